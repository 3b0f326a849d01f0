#include "steadfit/linear/subspace.hpp"

#include <climits>

#include "centred.hpp"
#include "steadfit/linear/majority.hpp"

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

py::tuple tightest_majorities(const Doubles& values, const Starts& starts, Index size,
                              int threads) {
  const auto rows = matrix(values);
  const linear::Runs runs{starts.data(), starts.size(), size};
  const Index n = rows.cols;
  require(runs.count > 0 && std::is_sorted(runs.starts, runs.starts + runs.count) &&
              runs.starts[0] == 0 && runs.starts[runs.count - 1] == n - size && size > n / 2,
          "the runs must be majorities, in order");
  require(n < INT_MAX && std::all_of(
                             rows.data, rows.data + rows.size(),
                             [](double value) { return std::abs(value) < 1e300; }),
          "X holds rows too far from the rest for float64. Rescale or drop them.");
  Doubles means(rows.rows), deviations(rows.rows);
  double *mean = means.mutable_data(), *deviation = deviations.mutable_data();
  run(threads, [&](Execution e) { linear::tightest_majorities(rows, runs, mean, deviation, e); });
  return py::make_tuple(means, deviations);
}

}  // namespace

void bind_subspace(py::module_& module) {
  module.def("tightest_majorities", tightest_majorities);
  module.def("locate", locate);
  module.def("weighted_cross", weighted_cross);
  module.def("reweighted_scatter", reweighted_scatter);
  module.def("robust_weights", robust_weights);
}

}  // namespace steadfit::bindings
