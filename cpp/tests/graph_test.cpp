#include "check.hpp"
#include "steadfit/graph/approximate.hpp"
#include "steadfit/graph/connect.hpp"
#include "steadfit/graph/exact.hpp"
#include "steadfit/graph/settle.hpp"

namespace steadfit::tests::smoothing {

struct Lists {
  Lists(Index n, Index k) : ids{n, k}, distances{n, k} {}
  graph::Neighbors writable() { return {ids.writable(), distances.writable()}; }

  Table<RowId> ids;
  Table<double> distances;
};

TEST(a_narrow_beam_in_tree_order_finds_nearly_every_neighbour) {
  const Index n = 1500, d = 3, k = 6;
  const auto unordered = gaussian(n, d, 1);
  std::vector<RowId> order(n);
  graph::tree_order(unordered.view(), order.data(), {});
  Table<double> points{n, d};
  for (Index i = 0; i < n; ++i) std::copy_n(unordered[order[i]], d, points[i]);
  Lists exact(n, k), found(n, k);
  graph::nearest_neighbors(points.view(), points.view(), true, nullptr, exact.writable(), {});
  graph::approximate_neighbors(points.view(), points.view(), true, nullptr, 10, found.writable(),
                               {});
  Index same = 0;
  for (Index at = 0; at < n * k; ++at) same += found.ids.entries[at] == exact.ids.entries[at];
  CHECK(same > 0.98 * n * k);
}

TEST(smoothing_solves_the_system_of_the_connected_graph) {
  const Index n = 90, d = 13, k = 4;
  const auto points = gaussian(n, d, 1);
  Lists candidates(n, 7), edges(n, k);
  graph::nearest_neighbors(points.view(), points.view(), true, nullptr, candidates.writable(), {});
  // With an infinite scale every robust weight is 1, so the strengths are the shares.
  Table<double>& strengths = edges.distances;
  graph::connect(points.view(), candidates.ids.view(), graph::kInfinity, 5, edges.ids.writable(),
                 strengths.writable(), {});

  const std::vector<double> weights(n, 0.5);
  const graph::SmoothingSystem system{
      {edges.ids.view(), strengths[0]}, weights.data(), 2, points.view()};
  std::vector<double> scratch(graph::smoothing_scratch(n, d, 200)), shifts(n);
  Table<double> z{n, d}, gradient{n, d};
  graph::smooth(system, points.view(), 1e-12, 200, scratch.data(), z.writable(), shifts.data(), {});
  for (Index i = 0; i < n; ++i) {
    CHECK_CLOSE(std::accumulate(strengths[i], strengths[i] + k, 0.0), 1, 1e-12);
    CHECK(std::equal(edges.ids[i], edges.ids[i] + k, candidates.ids[i]));
    for (Index f = 0; f < d; ++f) {
      gradient[i][f] += 0.5 * (z[i][f] - points[i][f]);
      for (Index at = 0; at < k; ++at) {
        const double pull = 2 * strengths[i][at] * (z[i][f] - z[edges.ids[i][at]][f]);
        gradient[i][f] += pull;
        gradient[edges.ids[i][at]][f] -= pull;
      }
    }
  }
  for (const double entry : gradient.entries) CHECK_CLOSE(entry, 0, 1e-9);
}

TEST(a_loose_row_settles_between_its_data_and_its_neighbours) {
  // Row 0 points to row 1, and rows 1 and 2 point to row 0.
  const double target[] = {0, 3, 9}, strengths[] = {1, 1, 1}, weights[] = {1, 1, 1};
  const RowId ids[] = {1, 0, 0}, loose[] = {0};
  const graph::SmoothingSystem system{{{ids, 3, 1}, strengths}, weights, 1, {target, 3, 1}};
  double z[] = {0, 3, 9};
  graph::settle(system, {{ids, 3, 1}, graph::kInfinity, 1}, loose, 1, 20, {z, 3, 1}, {});
  CHECK_CLOSE(z[0], (0 + 3 + 3 + 9) / 4.0, 1e-12);
  CHECK(z[1] == 3 && z[2] == 9);
}

}  // namespace steadfit::tests::smoothing
