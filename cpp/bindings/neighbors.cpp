#include <pybind11/stl.h>

#include <optional>

#include "arrays.hpp"
#include "steadfit/graph/approximate.hpp"
#include "steadfit/graph/exact.hpp"

namespace steadfit::bindings {
namespace {

// Runs search(points, queries, out, execution). Without queries, the points are their own.
template <class Search>
py::tuple find(const Doubles& points, const std::optional<Doubles>& queries, Index k, int threads,
               Search&& search) {
  const auto x = matrix(points), q = queries ? matrix(*queries, -1, x.cols) : x;
  require(x.cols > 0 && k > 0 && k <= x.rows - !queries, "there are too few points");
  Ids ids({q.rows, k});
  Doubles distances({q.rows, k});
  const graph::Neighbors out{writable(ids), writable(distances)};
  run(threads, [&](Execution e) { search(x, q, out, e); });
  return py::make_tuple(ids, distances);
}

// Without a beam, the search is exact.
py::tuple nearest_neighbors(const Doubles& points, const std::optional<Doubles>& queries, Index k,
                            const std::optional<Ids>& hints, std::optional<Index> beam,
                            int threads) {
  const Index rows = matrix(queries ? *queries : points).rows;
  const RowId* known = hints ? matrix(*hints, rows, k).data : nullptr;
  return find(points, queries, k, threads, [&](auto x, auto q, auto out, Execution e) {
    if (beam) return graph::approximate_neighbors(x, q, !queries, known, *beam, out, e);
    graph::nearest_neighbors(x, q, !queries, known, out, e);
  });
}

py::tuple rank_candidates(const Doubles& points, const std::optional<Doubles>& queries,
                          const Ids& candidates, Index k, int threads) {
  const auto lists = matrix(candidates, matrix(queries ? *queries : points).rows);
  require(k <= lists.cols, "there are too few candidates");
  return find(points, queries, k, threads, [&](auto x, auto q, auto out, Execution e) {
    graph::rank_candidates(x, q, lists, out, e);
  });
}

Ids tree_order(const Doubles& points, int threads) {
  const auto x = matrix(points);
  require(x.cols > 0, "the points have no coordinates");
  Ids order(x.rows);
  RowId* out = order.mutable_data();
  run(threads, [&](Execution e) { graph::tree_order(x, out, e); });
  return order;
}

}  // namespace

void bind_neighbors(py::module_& module) {
  module.def("nearest_neighbors", nearest_neighbors);
  module.def("rank_candidates", rank_candidates);
  module.def("tree_order", tree_order);
}

}  // namespace steadfit::bindings
