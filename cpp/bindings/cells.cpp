#include "arrays.hpp"
#include "steadfit/cells/conditional.hpp"
#include "steadfit/cells/factors.hpp"
#include "steadfit/cells/wide.hpp"

namespace steadfit::bindings {
namespace {

// cutoff, bounds, floors, row_dof, row_limit
using TrustFields = std::tuple<double, Doubles, Doubles, double, double>;

// Allocates a judgement and has judge(rule, weights, out, uncertainty, execution) fill it.
template <class Judge>
py::tuple judge_with(Matrix<const double> y, const TrustFields& fields,
                     const std::optional<Doubles>& weights, Doubles uncertainty, int threads,
                     Judge&& judge) {
  const Index n = y.rows, p = y.cols;
  const auto& [cutoff, bounds, floors, row_dof, row_limit] = fields;
  require(p > 0 && row_limit >= 1, "there are no columns, or row_limit is below 1");
  const cells::TrustRule rule{cutoff, vector(bounds, p), vector(floors, p), row_dof, row_limit};
  const double* row_weights = weights ? vector(*weights, n) : nullptr;
  Doubles expected({n, p}), deviations({n, p}), distances(n);
  Array<bool> trusted({n, p});
  const cells::Judgement out{writable(expected), writable(deviations), writable(trusted),
                             distances.mutable_data()};
  double* total = uncertainty.mutable_data();
  run(threads, [&](Execution e) { judge(rule, row_weights, out, total, e); });
  return py::make_tuple(expected, deviations, trusted, distances, uncertainty);
}

py::tuple judge_cells(const Doubles& rows, const Doubles& precision, const TrustFields& rule,
                      const std::optional<Doubles>& weights, int threads) {
  const auto y = matrix(rows), inverse = matrix(precision, y.cols, y.cols);
  const Index summed = weights ? y.cols : 0;
  return judge_with(y, rule, weights, Doubles({summed, summed}), threads,
                    [&](auto... rest) { cells::judge_cells(y, inverse, rest...); });
}

py::tuple judge_wide_cells(const Doubles& rows, const Doubles& loadings, const Doubles& noise,
                           const TrustFields& rule, const std::optional<Doubles>& weights,
                           int threads) {
  const auto y = matrix(rows), w = matrix(loadings, y.cols);
  require(w.cols > 0, "there are no loadings");
  const double* variances = vector(noise, y.cols);
  return judge_with(y, rule, weights, Doubles(weights ? y.cols : 0), threads,
                    [&](auto... rest) { cells::judge_wide_cells(y, w, variances, rest...); });
}

Doubles to_array(const EigenMatrix& values) {
  return Doubles({values.rows(), values.cols()}, values.data());
}

template <class T>
py::tuple solve_rows_of(const Array<T>& table, const Array<bool>& trusted, const Doubles& weights,
                        const cells::FactorModel& model, int threads) {
  const auto x = matrix(table, -1, model.loadings.rows);
  const auto mask = matrix(trusted, x.rows, x.cols);
  const double* row_weights = vector(weights, x.rows);
  const auto sums =
      run(threads, [&](Execution e) { return cells::solve_rows(x, mask, row_weights, model, e); });
  return py::make_tuple(Doubles(sums.moments.size(), sums.moments.data()), to_array(sums.left_out),
                        to_array(sums.cross), sums.squares, sums.deviance);
}

py::tuple solve_rows(const py::array& table, const Array<bool>& trusted, const Doubles& weights,
                     const Doubles& scale, const Doubles& mean, const Doubles& loadings,
                     double noise, int threads) {
  const auto w = matrix(loadings);
  require(w.size() > 0, "there are no loadings");
  const cells::FactorModel model{vector(scale, w.rows), vector(mean, w.rows), w, noise};
  return py::isinstance<py::array_t<float>>(table)
             ? solve_rows_of<float>(table, trusted, weights, model, threads)
             : solve_rows_of<double>(table, trusted, weights, model, threads);
}

Doubles solve_columns(const Doubles& grams, const Doubles& targets, int threads) {
  const auto b = matrix(targets), a = matrix(grams, b.rows, cells::packed_size(b.cols));
  Doubles result({b.rows, b.cols});
  const auto out = writable(result);
  run(threads, [&](Execution e) { cells::solve_columns(a, b, out, e); });
  return result;
}

}  // namespace

void bind_cells(py::module_& module) {
  module.def("judge_cells", judge_cells);
  module.def("judge_wide_cells", judge_wide_cells);
  module.def("solve_rows", solve_rows);
  module.def("solve_columns", solve_columns);
}

}  // namespace steadfit::bindings
