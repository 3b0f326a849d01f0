#include "arrays.hpp"
#include "steadfit/graph/connect.hpp"
#include "steadfit/graph/settle.hpp"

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

py::tuple connect_candidates(const Doubles& points, const Ids& candidates, Index k,
                             double squared_scale, double ridge, int threads) {
  const auto x = matrix(points);
  const auto lists = matrix(candidates, x.rows);
  require(0 < k && k <= lists.cols, "there are too few candidates");
  Ids ids({x.rows, k});
  Doubles strengths({x.rows, k});
  const auto out_ids = writable(ids);
  const auto out = writable(strengths);
  const double cost = run(threads, [&](Execution e) {
    return graph::connect(x, lists, squared_scale, ridge, out_ids, out, e);
  });
  return py::make_tuple(ids, strengths, cost);
}

py::tuple smooth(const Ids& ids, const Doubles& strengths, const Doubles& row_weights,
                 double lambda, const Doubles& target, const Doubles& start, double tolerance,
                 int max_steps, int threads) {
  const auto lists = matrix(ids);
  const Index n = lists.rows;
  const graph::Edges edges{lists, matrix(strengths, n, lists.cols).data};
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

void settle(const Ids& ids, const Doubles& strengths, const Doubles& row_weights, double lambda,
            const Doubles& target, const Ids& candidates, double squared_scale, double ridge,
            const Ids& loose, int steps, Doubles points, int threads) {
  const auto lists = matrix(ids);
  const Index n = lists.rows, count = loose.size();
  const graph::Edges edges{lists, matrix(strengths, n, lists.cols).data};
  const auto z = writable(points);
  const graph::SmoothingSystem system{edges, vector(row_weights, n), lambda,
                                      matrix(target, n, z.cols)};
  const graph::EdgeRule rule{matrix(candidates, n), squared_scale, ridge};
  require(z.rows == n && lists.cols <= rule.candidates.cols, "a matrix has the wrong shape");
  const RowId* rows = vector(loose, count);
  run(threads, [&](Execution e) { graph::settle(system, rule, rows, count, steps, z, e); });
}

}  // namespace

void bind_graph(py::module_& module) {
  module.def("update_graph", update_graph);
  module.def("connect", connect_candidates);
  module.def("smooth", smooth);
  module.def("settle", settle);
}

}  // namespace steadfit::bindings
