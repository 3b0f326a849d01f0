#include "arrays.hpp"
#include "steadfit/graph/solve.hpp"
#include "steadfit/graph/weights.hpp"

namespace steadfit::bindings {
namespace {

py::tuple update_graph(const Doubles& distances, double squared_scale, double ridge, int threads) {
  const auto q = matrix(distances);
  require(q.cols > 0, "each row needs a neighbour");
  Doubles shares({q.rows, q.cols}), weights({q.rows, q.cols});
  const auto s = writable(shares), c = writable(weights);
  const double cost = run(
      threads, [&](Execution e) { return graph::update_graph(q, squared_scale, ridge, s, c, e); });
  return py::make_tuple(shares, weights, cost);
}

py::tuple smooth(const Ids& ids, const Doubles& shares, const Doubles& weights,
                 const Doubles& row_weights, double lambda, const Doubles& target,
                 const Doubles& start, double tolerance, int max_steps, int threads) {
  const auto lists = matrix(ids);
  const Index n = lists.rows, k = lists.cols;
  const graph::Edges edges{lists, matrix(shares, n, k).data, matrix(weights, n, k).data};
  const graph::SmoothingSystem system{edges, vector(row_weights, n), lambda, matrix(target, n)};
  const Index d = system.target.cols;
  const auto first = matrix(start, n, d);
  // numpy's allocator asks for huge pages, which the random reads of the product need.
  Doubles result({n, d}), shifts(n), scratch(graph::smoothing_scratch(n, d, max_steps));
  const auto z = writable(result);
  double *space = scratch.mutable_data(), *squared = shifts.mutable_data();
  run(threads, [&](Execution e) {
    graph::smooth(system, first, tolerance, max_steps, space, z, squared, e);
  });
  return py::make_tuple(result, shifts);
}

}  // namespace

void bind_graph(py::module_& module) {
  module.def("update_graph", update_graph);
  module.def("smooth", smooth);
}

}  // namespace steadfit::bindings
