#include "steadfit/linear/subspace.hpp"

#include "centred.hpp"
#include "steadfit/linear/bulk.hpp"
#include "steadfit/linear/spreads.hpp"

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
                             double rejected_slope, bool along_basis, int threads) {
  return with_rows(x, centre, factor, [&](const auto& rows) {
    const auto axes = matrix(basis, -1, rows.cols);
    const linear::RobustLoss loss{squared_scale, squared_rejection, rejected_slope};
    Doubles weights(rows.rows), sums(rows.cols),
        scatter({along_basis ? axes.rows : rows.cols, rows.cols});
    require(!along_basis || axes.rows < rows.cols, "the basis spans every column");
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

Doubles sorted_spreads(const Doubles& columns,
                       const std::tuple<double, double, double, double, double>& constants) {
  const auto sorted = matrix(columns);
  const auto rule = std::apply([](auto... each) { return linear::SpreadRule{each...}; }, constants);
  require(0 <= rule.group_quantile && rule.group_quantile <= 1, "a quantile is out of range");
  Doubles result({Index(4), sorted.rows});
  const auto out = writable(result);
  run(1, [&](Execution) {
    for (Index j = 0; j < sorted.rows; ++j) {
      const auto found = linear::column_spread(sorted[j], sorted.cols, rule);
      out[0][j] = found.centre;
      out[1][j] = found.spread;
      out[2][j] = found.moved_share;
      out[3][j] = found.level_gap;
    }
  });
  return result;
}

py::tuple tightest_majorities(const Array<float>& series, const Ids& starts, Index size,
                              int threads) {
  const auto values = matrix(series);
  const Index n_starts = starts.size(), n = values.cols;
  const RowId* first = vector(starts, n_starts);
  const auto holds_middle = [&](Index at) {
    return 0 <= at && at <= n / 2 && n / 2 < at + size && at + size <= n;
  };
  require(std::all_of(first, first + n_starts, holds_middle), "a run is out of range");
  Array<float> centres(values.rows), deviations(values.rows);
  float *means = centres.mutable_data(), *spreads = deviations.mutable_data();
  run(threads, [&](Execution e) {
    linear::tightest_majorities(values, first, n_starts, size, means, spreads, e);
  });
  return py::make_tuple(centres, deviations);
}

Doubles squared_mahalanobis(const Doubles& columns, const Doubles& centre, const Doubles& whitening,
                            int threads) {
  const auto points = matrix(columns), axes = matrix(whitening, -1, points.rows);
  const double* location = vector(centre, points.rows);
  Doubles squared(points.cols);
  double* out = squared.mutable_data();
  run(threads, [&](Execution e) { linear::squared_mahalanobis(points, location, axes, out, e); });
  return squared;
}

py::tuple kept_moments(const Doubles& columns, const Starts& kept, int threads) {
  const auto points = matrix(columns);
  const Index n_kept = kept.size();
  const std::int64_t* at = vector(kept, n_kept);
  require(std::all_of(at, at + n_kept, [&](Index i) { return 0 <= i && i < points.cols; }),
          "a point is out of range");
  Doubles mean(points.rows), products({points.rows, points.rows});
  const auto out = writable(products);
  double* centre = mean.mutable_data();
  run(threads, [&](Execution e) { linear::kept_moments(points, at, n_kept, centre, out, e); });
  return py::make_tuple(mean, products);
}

}  // namespace

void bind_subspace(py::module_& module) {
  module.def("locate", locate);
  module.def("weighted_cross", weighted_cross);
  module.def("reweighted_scatter", reweighted_scatter);
  module.def("robust_weights", robust_weights);
  module.def("sorted_spreads", sorted_spreads);
  module.def("tightest_majorities", tightest_majorities);
  module.def("squared_mahalanobis", squared_mahalanobis);
  module.def("kept_moments", kept_moments);
}

}  // namespace steadfit::bindings
