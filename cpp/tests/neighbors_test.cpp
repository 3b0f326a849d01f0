#include <algorithm>
#include <numeric>

#include "check.hpp"
#include "steadfit/graph/exact.hpp"

namespace steadfit::tests::neighbors {

TEST(the_exact_search_matches_sorting_every_distance) {
  constexpr Index kPoints = 300, kNeighbors = 7;
  for (const Index dimensions : {1, 5, 19}) {
    const auto points = gaussian(kPoints, dimensions, 5);
    Table<RowId> ids{kPoints, kNeighbors};
    Table<double> distances{kPoints, kNeighbors};
    graph::nearest_neighbors(points.view(), points.view(), true, nullptr,
                             {ids.writable(), distances.writable()}, {});
    for (Index i = 0; i < kPoints; ++i) {
      std::vector<double> squared(kPoints);
      for (Index j = 0; j < kPoints; ++j) {
        for (Index f = 0; f < dimensions; ++f)
          squared[j] += std::pow(points[i][f] - points[j][f], 2);
      }
      std::vector<RowId> order(kPoints);
      std::iota(order.begin(), order.end(), 0);
      std::sort(order.begin(), order.end(),
                [&](RowId a, RowId b) { return squared[a] < squared[b]; });
      for (Index at = 0; at < kNeighbors; ++at) {  // the nearest of all is the point itself
        CHECK(ids[i][at] == order[at + 1]);
        CHECK_CLOSE(distances[i][at], squared[order[at + 1]], 1e-13);
      }
    }
  }
}

}  // namespace steadfit::tests::neighbors
