#include <string>
#include <tuple>

#include "packed.hpp"
#include "steadfit/ldl/distances.hpp"
#include "steadfit/ldl/objective.hpp"
#include "steadfit/optim/lbfgs.hpp"

namespace steadfit::bindings {
namespace {

// Width, weight, temperature, hinge and share_ties.
using MarginFields = std::tuple<double, double, double, bool, bool>;

template <class T>
py::object pack_blocks(const py::iterable& blocks, Index rows, const Doubles& shift,
                       const Doubles& factor, int threads) {
  const Index features = shift.size();
  const double *offsets = vector(shift, features), *scales = vector(factor, features);
  Array<T> packed = new_panels<T>(rows, features + 1);
  const Panels<T> out = writable_panels(packed);
  Index filled = 0;
  for (const py::handle block : blocks) {
    with_floats(block, [&](const auto& array) {
      const auto x = matrix(array, -1, features);
      require(filled % out.kRows == 0 && filled + x.rows <= rows, "a block has the wrong shape");
      const bool is_last = filled + x.rows == rows;
      run(threads,
          [&](Execution e) { ldl::pack_rows(x, offsets, scales, filled, is_last, out, e); });
      filled += x.rows;
    });
  }
  require(filled == rows, "the blocks have the wrong shape");
  return py::make_tuple(packed, rows);
}

py::object pack_dense(const py::iterable& blocks, Index rows, const Doubles& shift,
                      const Doubles& factor, bool single, int threads) {
  return (single ? pack_blocks<float> : pack_blocks<double>)(blocks, rows, shift, factor, threads);
}

py::tuple pack_sparse(const Starts& starts, const Ids& columns, const Doubles& values,
                      const Doubles& shift, const Doubles& factor) {
  return py::make_tuple(starts, columns, values, shift, factor);
}

py::object pack_targets(py::handle packed, const Doubles& distributions, const Ids& top,
                        const Doubles& weights, const Doubles& entropy, int threads) {
  return with_rows(packed, [&](auto rows) -> py::object {
    using T = typename decltype(rows)::Scalar;
    const auto d = matrix(distributions, rows.rows);
    const RowId* tops = vector(top, d.rows);
    const double *w = vector(weights, d.rows), *entropies = vector(entropy, d.rows);
    Array<T> targets = new_panels<T>(d.rows, d.cols + ldl::kExtraColumns);
    const Panels<T> out = writable_panels(targets);
    run(threads, [&](Execution e) { ldl::pack_targets(d, tops, w, entropies, out, e); });
    return std::move(targets);
  });
}

template <class Rows>
Matrix<const double> parameters_for(const Rows& rows, const Doubles& theta) {
  const auto view = matrix(theta, -1, rows.features + 1);
  require(view.rows >= 2, "theta has the wrong shape");
  return view;
}

// Gives (smooth, exact, gradient).
template <class Loss>
py::object evaluate_objective(py::handle packed, py::handle packed_targets, const Doubles& theta,
                              const ldl::Objective<Loss>& objective, int threads) {
  return with_rows(packed, [&](auto rows) -> py::object {
    using T = typename decltype(rows)::Scalar;
    const auto parameters = parameters_for(rows, theta);
    const auto target_array = packed_targets.cast<Array<T>>();
    const Panels<const T> targets = panels(target_array);
    require(targets.count == padded_panels<T>(rows.rows) &&
                targets.cols == parameters.rows + ldl::kExtraColumns,
            "the targets have the wrong shape");
    Doubles gradient({parameters.rows, parameters.cols});
    const auto out = writable(gradient);
    const ldl::Value value = run(threads, [&](Execution e) {
      return ldl::evaluate(rows, targets, parameters, objective, out, e);
    });
    return py::make_tuple(value.smooth, value.exact, gradient);
  });
}

// None if no loss in C++ has that name.
py::object evaluate(py::handle packed, py::handle targets, const Doubles& theta,
                    const std::string& name, double smoothing, const MarginFields& fields,
                    bool entropy_weighting, double alpha, int threads) {
  const auto margin = std::apply([](auto... field) { return losses::Margin{field...}; }, fields);
  py::object result = py::none();
  const auto try_loss = [&](auto loss) {
    if (name != loss.kName) return;
    loss.smoothing = smoothing;
    const ldl::Objective<decltype(loss)> objective{loss, margin, entropy_weighting, alpha};
    result = evaluate_objective(packed, targets, theta, objective, threads);
  };
  std::apply([&](auto... loss) { (try_loss(loss), ...); }, losses::All{});
  return result;
}

Doubles logits(py::handle packed, const Doubles& theta, int threads) {
  return with_rows(packed, [&](auto rows) {
    const auto parameters = parameters_for(rows, theta);
    Doubles result({rows.rows, parameters.rows});
    const auto out = writable(result);
    run(threads, [&](Execution e) { ldl::logits(rows, parameters, out, e); });
    return result;
  });
}

Doubles back_project(py::handle packed, const Doubles& on_logits, int threads) {
  return with_rows(packed, [&](auto rows) {
    const auto residuals = matrix(on_logits, rows.rows);
    require(residuals.cols >= 2, "the gradient has the wrong shape");
    Doubles gradient({residuals.cols, rows.features + 1});
    const auto out = writable(gradient);
    run(threads, [&](Execution e) { ldl::back_project(rows, residuals, out, e); });
    return gradient;
  });
}

py::tuple label_statistics(const Doubles& distributions, int threads) {
  const auto d = matrix(distributions);
  Ids top(d.rows);
  Doubles gap(d.rows), entropy(d.rows);
  RowId* tops = top.mutable_data();
  double *gaps = gap.mutable_data(), *entropies = entropy.mutable_data();
  run(threads, [&](Execution e) { ldl::label_statistics(d, tops, gaps, entropies, e); });
  return py::make_tuple(top, gap, entropy);
}

template <class Rows>
Doubles moments_of(Rows x, const Doubles& weights, const Doubles& origin, int threads) {
  const double *w = vector(weights, x.rows), *o = vector(origin, x.cols);
  Doubles sums({Index{ldl::kMoments}, x.cols});
  const auto out = writable(sums);
  run(threads, [&](Execution e) { ldl::column_moments(x, w, o, out, e); });
  return sums;
}

Doubles column_moments(py::handle x, const Doubles& weights, const Doubles& origin, int threads) {
  return with_floats(
      x, [&](const auto& a) { return moments_of(matrix(a), weights, origin, threads); });
}

Doubles sparse_column_moments(const Starts& starts, const Ids& columns, const Doubles& values,
                              const Doubles& weights, const Doubles& origin, int threads) {
  return moments_of(csr(starts, columns, values, origin.size()), weights, origin, threads);
}

Doubles pack_landmarks(const Doubles& points, const Doubles& shift, const Doubles& factor) {
  const auto x = matrix(points);
  const double *offsets = vector(shift, x.cols), *scales = vector(factor, x.cols);
  Doubles packed = new_panels<double>(x.rows, x.cols + ldl::kOwnColumns);
  const Panels<double> out = writable_panels(packed);
  run(1, [&](Execution e) { ldl::pack_landmarks(x, offsets, scales, out, e); });
  return packed;
}

template <class... Arguments>
Doubles distances_of(Index rows, Index count, int power, int threads, Arguments... arguments) {
  require(power == 1 || power == 2, "the power must be 1 or 2");
  Doubles result({rows, count});
  const auto out = writable(result);
  run(threads, [&](Execution e) {
    power == 1 ? ldl::distances<1>(arguments..., out, e) : ldl::distances<2>(arguments..., out, e);
  });
  return result;
}

Doubles distances(const Doubles& rows, const Doubles& packed, Index count, const Doubles& shift,
                  const Doubles& factor, int power, int threads) {
  const Panels<const double> landmarks = panels(packed);
  require(landmarks.count == padded_panels<double>(count), "the landmarks have the wrong shape");
  const auto x = matrix(rows, -1, landmarks.cols - ldl::kOwnColumns);
  return distances_of(x.rows, count, power, threads, x, vector(shift, x.cols),
                      vector(factor, x.cols), landmarks);
}

Doubles sparse_distances(const Starts& starts, const Ids& columns, const Doubles& values,
                         const Starts& b_starts, const Ids& b_columns, const Doubles& b_values,
                         const Doubles& own, const Doubles& factor, int power, int threads) {
  const Csr landmarks = csr(b_starts, b_columns, b_values, own.size()),
            x = csr(starts, columns, values, landmarks.rows);
  return distances_of(x.rows, landmarks.cols, power, threads, x, vector(factor, x.cols), landmarks,
                      own.data());
}

template <class T>
py::object decay_as(Matrix<const double> distances, double gamma, int threads) {
  Array<T> result({distances.rows, distances.cols});
  T* out = result.mutable_data();
  run(threads, [&](Execution e) { ldl::decay(distances.data, distances.size(), gamma, out, e); });
  return std::move(result);
}

py::object decay(const Doubles& distances, double gamma, bool single, int threads) {
  return (single ? decay_as<float> : decay_as<double>)(matrix(distances), gamma, threads);
}

Doubles lbfgs_direction(const Doubles& steps, const Doubles& changes, const Doubles& curvatures,
                        Index first, Index last, const Doubles& gradient, const Doubles& metric,
                        int threads) {
  const auto s = matrix(steps), y = matrix(changes, s.rows, s.cols);
  require(0 <= first && first <= last && last - first <= s.rows, "the history is out of range");
  const double *c = vector(curvatures, s.rows), *g = vector(gradient, s.cols),
               *h = vector(metric, s.cols);
  Doubles direction(s.cols);
  double* out = direction.mutable_data();
  const auto find = [&](Execution e) {
    optim::lbfgs_direction(s, y, c, first, last, g, h, out, e);
  };
  // On a small model, getting the GIL back from another thread takes longer than the work.
  s.size() < 50'000 ? find({1}) : run(threads, find);
  return direction;
}

}  // namespace

void bind_ldl_models(py::module_& module);

void bind_ldl(py::module_& module) {
  bind_ldl_models(module);
  module.def("pack_dense", pack_dense);
  module.def("pack_sparse", pack_sparse);
  module.def("pack_targets", pack_targets);
  module.def("evaluate", evaluate);
  module.def("logits", logits);
  module.def("back_project", back_project);
  module.def("label_statistics", label_statistics);
  module.def("column_moments", column_moments);
  module.def("sparse_column_moments", sparse_column_moments);
  module.def("pack_landmarks", pack_landmarks);
  module.def("distances", distances);
  module.def("sparse_distances", sparse_distances);
  module.def("decay", decay);
  module.def("lbfgs_direction", lbfgs_direction);
}

}  // namespace steadfit::bindings
