// Products with the Laplacian of a neighbour graph, straight from its lists of edges.
#pragma once

#include "steadfit/graph/nearest_list.hpp"
#include "steadfit/parallel.hpp"
#include "steadfit/tiles.hpp"

namespace steadfit::graph {

// Row i of A holds its strengths at the columns ids[i]. L is the Laplacian of A + A'.
struct Edges {
  Matrix<const RowId> ids;
  const double* strengths;
};

namespace detail {

// Adds columns [first, first + Width) of L v to rows [begin, end) of `out`, and A + A''s row sums
// to `degrees` if that is not null. A row receives its terms in order of their source, whatever the
// range, so the sums do not depend on how the rows are shared among threads.
template <int Width>
void add_laplacian_columns(const Edges& edges, Matrix<const double> v, Index first, Index begin,
                           Index end, Matrix<double> out, double* degrees) {
  const Index n = v.rows, k = edges.ids.cols;
  const auto is_ours = [&](Index row) {
    return std::size_t(row - begin) < std::size_t(end - begin);
  };
  for (Index source = 0; source < n; ++source) {
    const RowId* targets = edges.ids[source];
    const bool source_is_ours = is_ours(source);
    if (source_is_ours) {
      const RowId* ahead = edges.ids[std::min(source + kRowsAhead, n - 1)];
      for (Index at = 0; at < k; ++at) {
        prefetch_row(v[ahead[at]] + first, Width);
        if (is_ours(ahead[at])) prefetch_row(out[ahead[at]] + first, Width);
      }
    } else if (std::none_of(targets, targets + k, is_ours)) {
      continue;
    }
    using Row = Eigen::Array<double, Width, 1>;
    const Row own = Row::Map(v[source] + first);
    Row total = Row::Zero();
    double degree = 0;
    for (Index at = 0; at < k; ++at) {
      const Index target = targets[at];
      if (!source_is_ours && !is_ours(target)) continue;
      const double strength = edges.strengths[source * k + at];
      // Each sum has a product of its own. A compiler fuses a shared one with its additions in
      // some branches only, and the branches taken depend on the threads.
      const Row other = Row::Map(v[target] + first);
      total += strength * (own - other);
      degree += strength;
      if (!is_ours(target)) continue;
      Row::Map(out[target] + first) += strength * (other - own);
      if (degrees) degrees[target] += strength;
    }
    if (!source_is_ours) continue;
    Row::Map(out[source] + first) += total;
    if (degrees) degrees[source] += degree;
  }
}

}  // namespace detail

// out = L v, and degrees = diag(L) if that is not null. Each thread reads every list and writes its
// own range of rows, which is cheap when neighbours lie near each other in memory.
inline void multiply_laplacian(const Edges& edges, Matrix<const double> v, Matrix<double> out,
                               double* degrees, Execution execution) {
  const double work = 10.0 * edges.ids.size() * (v.cols + 8);
  const Index range = ceil_div(v.rows, team_size(execution, v.rows, work));
  parallel_for(execution, v.rows, range, work, [&](Index begin, Index end) {
    std::fill(out[begin], out[end], 0.0);
    if (degrees) std::fill(degrees + begin, degrees + end, 0.0);
    // Two rows of 12 columns fit the registers of every instruction set.
    for_each_tile<12>(v.cols, [&](auto width, Index first) {
      detail::add_laplacian_columns<width>(edges, v, first, begin, end, out,
                                           first == 0 ? degrees : nullptr);
    });
  });
}

}  // namespace steadfit::graph
