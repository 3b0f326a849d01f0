#include "steadfit/linear/subspace.hpp"

#include "centred.hpp"

namespace steadfit::bindings {
namespace {

// Calls body(rows) in the precision and the layout that x has.
template <class Body>
py::tuple with_rows(const py::array& x, const Doubles& centre, const Doubles& factor, Body&& body) {
  return with_strided(x, [&](auto rows) {
    rows.centre = vector(centre, rows.cols);
    rows.factor = vector(factor, rows.cols);
    return body(rows);
  });
}

py::tuple locate(const py::array& x, const Doubles& centre, const Doubles& factor,
                 const Doubles& basis, int threads) {
  return with_rows(x, centre, factor, [&](const auto& rows) {
    const auto axes = matrix(basis, -1, rows.cols);
    Doubles scores({rows.rows, axes.rows}), squared(rows.rows);
    const auto z = writable(scores);
    double* distances = squared.mutable_data();
    run(threads, [&](Execution e) { linear::locate(rows, axes, z, distances, e); });
    return py::make_tuple(scores, squared);
  });
}

py::tuple weighted_cross(const py::array& x, const Doubles& centre, const Doubles& factor,
                         const Doubles& weights, const Doubles& embedding, int threads) {
  return with_rows(x, centre, factor, [&](const auto& rows) {
    const auto z = matrix(embedding, rows.rows);
    const double* b = vector(weights, rows.rows);
    Doubles sums(rows.cols), cross({z.cols, rows.cols});
    const auto out = writable(cross);
    double* total = sums.mutable_data();
    run(threads, [&](Execution e) { linear::weighted_cross(rows, b, z, out, total, e); });
    return py::make_tuple(sums, cross);
  });
}

py::tuple reweighted_scatter(const py::array& x, const Doubles& centre, const Doubles& factor,
                             const Doubles& basis, double squared_scale, double squared_rejection,
                             double rejected_slope, int threads) {
  return with_rows(x, centre, factor, [&](const auto& rows) {
    const auto axes = matrix(basis, -1, rows.cols);
    const linear::RobustLoss loss{squared_scale, squared_rejection, rejected_slope};
    Doubles weights(rows.rows), sums(rows.cols), scatter({rows.cols, rows.cols});
    const auto out = writable(scatter);
    double *b = weights.mutable_data(), *total = sums.mutable_data();
    const double objective = run(threads, [&](Execution e) {
      return linear::reweighted_scatter(rows, axes, loss, b, out, total, e);
    });
    return py::make_tuple(weights, objective, sums, scatter);
  });
}

py::tuple robust_weights(const Doubles& squared, double squared_scale, double squared_rejection,
                         double rejected_slope, int threads) {
  const Index n = squared.size();
  const double* q = vector(squared, n);
  const linear::RobustLoss loss{squared_scale, squared_rejection, rejected_slope};
  Doubles weights(n);
  double* out = weights.mutable_data();
  const double total =
      run(threads, [&](Execution e) { return linear::robust_weights(q, n, loss, out, e); });
  return py::make_tuple(weights, total);
}

}  // namespace

void bind_subspace(py::module_& module) {
  module.def("locate", locate);
  module.def("weighted_cross", weighted_cross);
  module.def("reweighted_scatter", reweighted_scatter);
  module.def("robust_weights", robust_weights);
}

}  // namespace steadfit::bindings
