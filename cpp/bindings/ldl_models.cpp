// The routines of the classifiers that stand outside the solver's pass over the rows.
#include <optional>
#include <utility>

#include "packed.hpp"
#include "steadfit/ldl/calibration.hpp"
#include "steadfit/ldl/expansion.hpp"
#include "steadfit/ldl/head.hpp"
#include "steadfit/ldl/ridge.hpp"
#include "steadfit/ldl/symmetric.hpp"

namespace steadfit::bindings {
namespace {

Doubles distances_among(const Doubles& points, const Doubles& packed, const Doubles& shift,
                        const Doubles& factor, int power, int threads) {
  require(power == 1 || power == 2, "the power must be 1 or 2");
  const Panels<const double> landmarks = panels(packed);
  const auto x = matrix(points, -1, landmarks.cols - ldl::kOwnColumns);
  require(landmarks.count == padded_panels<double>(x.rows), "the landmarks have the wrong shape");
  const double *offsets = vector(shift, x.cols), *scales = vector(factor, x.cols);
  Doubles result({x.rows, x.rows});
  const auto out = writable(result);
  const auto compute = power == 1 ? ldl::distances_among<1> : ldl::distances_among<2>;
  run(threads, [&](Execution e) { compute(x, offsets, scales, landmarks, out, e); });
  return result;
}

void cholesky(Array<float> gram, int threads) {
  require(gram.ndim() == 2 && gram.shape(0) == gram.shape(1), "the matrix has the wrong shape");
  const auto a = writable(gram);
  run(threads, [&](Execution e) { ldl::cholesky(a, e); });
}

template <class T>
void divide_by_transpose(Array<T> rows, const Array<T>& lower, const Array<T>& rotation,
                         int threads) {
  const auto a = writable(rows);
  const auto factor = matrix(lower, a.cols, a.cols), turn = matrix(rotation);
  require(turn.rows == turn.cols && turn.rows <= a.cols, "the rotation has the wrong shape");
  run(threads, [&](Execution e) { ldl::divide_by_transpose(a, factor, turn, e); });
}

py::tuple newton_sums(const Doubles& sources, const Doubles& targets, bool are_likelihoods,
                      const Doubles& weights, bool has_shift, const Doubles& parameters,
                      int threads) {
  const auto t = matrix(targets);
  require(
      sources.ndim() == 3 && t.rows > 0 && sources.shape(1) == t.rows && sources.shape(2) == t.cols,
      "the sources have the wrong shape");
  const ldl::Calibration data{{sources.data(), sources.shape(0) * t.rows, t.cols},
                              t,
                              are_likelihoods,
                              vector(weights, t.cols),
                              has_shift};
  const Index size = data.n_parameters();
  const double* x = vector(parameters, size);
  const auto sums = run(threads, [&](Execution e) { return ldl::newton_sums(data, x, e); });
  return py::make_tuple(sums.score, Doubles(size, sums.gradient.data()),
                        Doubles({size, size}, sums.curvature.data()));
}

py::tuple kernel_ridge(const Doubles& distances, double gamma, const Doubles& penalties,
                       const Doubles& targets, int threads) {
  const auto t = matrix(targets), d = matrix(distances, t.rows, t.rows);
  const double* own_penalties = vector(penalties, t.rows);
  Doubles coefficients({t.rows, t.cols}), diagonal(t.rows);
  const auto out = writable(coefficients);
  double* out_diagonal = diagonal.mutable_data();
  run(threads,
      [&](Execution e) { ldl::kernel_ridge(d, gamma, own_penalties, t, out, out_diagonal, e); });
  return py::make_tuple(coefficients, diagonal);
}

py::object softmax_in_step(py::handle logits, py::handle deciding,
                           const std::optional<Doubles>& weights,
                           const std::optional<Doubles>& bias, int threads) {
  return with_floats(logits, [&](const auto& array) -> py::object {
    using T = typename std::decay_t<decltype(array)>::value_type;
    const auto z = matrix(array);
    require(z.cols > 0, "the logits have the wrong shape");
    const auto deciding_array = deciding.cast<Array<T>>();
    const auto leading = matrix(deciding_array, z.rows, z.cols);
    const ldl::Head head{weights ? matrix(*weights, z.cols, z.cols).data : nullptr,
                         bias ? vector(*bias, z.cols) : nullptr};
    Array<T> result({z.rows, z.cols});
    const auto out = writable(result);
    run(threads, [&](Execution e) { ldl::softmax_in_step(z, leading, head, out, e); });
    return std::move(result);
  });
}

Doubles expand_row(const Doubles& row, py::handle points, const Doubles& factor,
                   const Doubles& kernels, const Doubles& coefficients) {
  return with_floats(points, [&](const auto& array) {
    using T = typename std::decay_t<decltype(array)>::value_type;
    const auto x = matrix(row, 1), pairs = matrix(kernels, -1, 2);
    require(array.ndim() == 3 && array.shape(1) == x.cols && array.shape(2) == ldl::kGroup &&
                coefficients.ndim() == 4 && coefficients.shape(0) == array.shape(0) &&
                coefficients.shape(1) == pairs.rows && coefficients.shape(3) == ldl::kGroup,
            "the expansion has the wrong shape");
    const ldl::Expansion<T> model{array.data(),           array.shape(0), x.cols,
                                  vector(factor, x.cols), pairs,          coefficients.data(),
                                  coefficients.shape(2)};
    Doubles result({Index{1}, model.outputs});
    double* out = result.mutable_data();
    run(1, [&](Execution) { ldl::expand_row(x.data, model, out); });
    return result;
  });
}

}  // namespace

void bind_ldl_models(py::module_& module) {
  module.def("distances_among", distances_among);
  module.def("cholesky", cholesky, py::arg().noconvert(), py::arg());
  module.def("divide_by_transpose", divide_by_transpose<float>, py::arg().noconvert(), py::arg(),
             py::arg(), py::arg());
  module.def("divide_by_transpose", divide_by_transpose<double>, py::arg().noconvert(), py::arg(),
             py::arg(), py::arg());
  module.def("newton_sums", newton_sums);
  module.def("kernel_ridge", kernel_ridge);
  module.def("softmax_in_step", softmax_in_step);
  module.def("expand_row", expand_row);
}

}  // namespace steadfit::bindings
