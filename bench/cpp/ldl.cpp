// LDL4C's kernels. Arguments are rows / features / labels.
#include "harness.hpp"
#include "steadfit/ldl/calibration.hpp"
#include "steadfit/ldl/distances.hpp"
#include "steadfit/ldl/expansion.hpp"
#include "steadfit/ldl/head.hpp"
#include "steadfit/ldl/objective.hpp"
#include "steadfit/ldl/ridge.hpp"
#include "steadfit/ldl/symmetric.hpp"
#include "steadfit/optim/lbfgs.hpp"

namespace steadfit::bench {
namespace {

constexpr ldl::Objective<losses::Absolute> kObjective{{0.01}, {0.1, 1.0}};

template <class T>
struct RandomPanels {
  RandomPanels(Index n, Index cols, double high)
      : memory(Array<T>::uniform(padded_panels<T>(n) * Panel<T>::kRows, cols, 0, high)),
        view{memory.data(), padded_panels<T>(n), cols} {}

  Array<T> memory;
  Panels<T> view;
};

template <class T>
RandomPanels<T> random_targets(Index n, Index m) {
  RandomPanels<T> targets(n, m + ldl::kExtraColumns, 2.0 / m);
  for (Index i = 0; i < targets.view.count; ++i) targets.view[i].set(m + ldl::kTop, T(i % m));
  return targets;
}

template <class T>
void evaluate_dense(benchmark::State& state) {
  const Index n = rows(state.range(0)), p = state.range(1) + 1, m = state.range(2);
  const RandomPanels<T> x(n, p, 1), targets = random_targets<T>(n, m);
  const auto theta = Array<double>::uniform(m, p, -0.1, 0.1);
  const Array<double> gradient(m, p);
  // One label's products are implied by the others, and are not counted.
  const Cost cost{4.0 * n * p * (m - 1), x.memory.bytes() + targets.memory.bytes(), sizeof(T) == 4};
  measure(state, cost, [&] {
    benchmark::DoNotOptimize(ldl::evaluate(ldl::DenseRows<T>{x.view, n, p - 1}, targets.view,
                                           theta.in(), kObjective, gradient.view, {}));
  });
}
STEADFIT_BENCHMARK(evaluate_dense<double>)
    ->Args({2465, 24, 18})
    ->Args({2465, 24, 4})
    ->Args({2500, 243, 6})
    ->Args({100000, 128, 10})
    ->Args({20000, 128, 68})
    ->Args({5000, 128, 1000});
STEADFIT_BENCHMARK(evaluate_dense<float>)->Args({2000, 500, 6})->Args({100000, 128, 10});

void evaluate_sparse(benchmark::State& state) {
  const Index n = rows(state.range(0)), p = rows(state.range(1)), m = state.range(2), per_row = 30;
  const auto columns = Array<std::int32_t>::uniform(n, per_row, 0, double(p));
  const auto values = Array<double>::uniform(n, per_row), scale = Array<double>::uniform(1, p),
             theta = Array<double>::uniform(m, p + 1, -0.01, 0.01);
  const Array<double> gradient(m, p + 1);
  const Array<std::int64_t> starts(1, n + 1);
  for (Index i = 0; i <= n; ++i) starts.data()[i] = i * per_row;
  const Csr x{starts.data(), columns.data(), values.data(), n, p};
  const auto targets = random_targets<double>(n, m);
  const double bytes = 12.0 * x.stored() + targets.memory.bytes() + 2 * theta.bytes();
  measure(state, {4.0 * x.stored() * (m - 1), bytes}, [&] {
    benchmark::DoNotOptimize(ldl::evaluate(ldl::SparseRows{x, scale.data(), scale.data()},
                                           targets.view, theta.in(), kObjective, gradient.view,
                                           {}));
  });
}
STEADFIT_BENCHMARK(evaluate_sparse)
    ->Args({5000, 20000, 2})
    ->Args({7755, 1869, 5})
    ->Args({1000000, 100000, 10});

void pack(benchmark::State& state) {
  const Index n = rows(state.range(0)), p = state.range(1);
  const auto x = Array<double>::uniform(n, p), scale = Array<double>::uniform(1, p);
  const RandomPanels<double> out(n, p, 1);
  measure(state, {2.0 * n * p, 2 * x.bytes()},
          [&] { pack_panels(x.in(), scale.data(), scale.data(), out.view, {}); });
}
STEADFIT_BENCHMARK(pack)->Args({100000, 128});

void column_moments(benchmark::State& state) {
  const Index n = rows(state.range(0)), p = state.range(1);
  const auto x = Array<double>::uniform(n, p), weights = Array<double>::uniform(1, n);
  const Array<double> sums(ldl::kMoments, p);
  measure(state, {5.0 * n * p, x.bytes()},
          [&] { ldl::column_moments(x.in(), weights.data(), x.data(), sums.view, {}); });
}
STEADFIT_BENCHMARK(column_moments)->Args({100000, 128});

void label_statistics(benchmark::State& state) {
  const Index n = rows(state.range(0)), m = state.range(1);
  const auto d = Array<double>::uniform(n, m, 0, 2.0 / m);
  const Array<RowId> top(1, n);
  const Array<double> out(2, n);
  measure(state, {2.0 * n * m, d.bytes() + top.bytes() + out.bytes()},
          [&] { ldl::label_statistics(d.in(), top.data(), out.view[0], out.view[1], {}); });
}
STEADFIT_BENCHMARK(label_statistics)->Args({100000, 10});

template <int Power>
void distances(benchmark::State& state) {
  const Index n = rows(state.range(0)), p = state.range(1), count = 700;
  const auto x = Array<double>::uniform(n, p), scale = Array<double>::uniform(1, p);
  const RandomPanels<double> landmarks(count, p + ldl::kOwnColumns, 1);
  const Array<double> out(n, count);
  measure(state, {2.0 * n * count * p, x.bytes() + landmarks.memory.bytes() + out.bytes()}, [&] {
    ldl::distances<Power>(x.in(), scale.data(), scale.data(), landmarks.view, out.view);
  });
}
STEADFIT_BENCHMARK(distances<1>)->Args({2500, 24})->Args({2500, 243});
STEADFIT_BENCHMARK(distances<2>)->Args({2500, 24})->Args({2500, 243});

template <int Power>
void distances_among(benchmark::State& state) {
  const Index n = rows(state.range(0)), p = state.range(1);
  const auto x = Array<double>::uniform(n, p), scale = Array<double>::uniform(1, p);
  const RandomPanels<double> landmarks(n, p + ldl::kOwnColumns, 1);
  const Array<double> out(n, n);
  measure(state, {1.0 * n * n * p, x.bytes() + landmarks.memory.bytes() + out.bytes()}, [&] {
    ldl::distances_among<Power>(x.in(), scale.data(), scale.data(), landmarks.view, out.view);
  });
}
STEADFIT_BENCHMARK(distances_among<1>)->Args({1200, 243});
STEADFIT_BENCHMARK(distances_among<2>)->Args({1200, 243});

void decay(benchmark::State& state) {
  const Index size = rows(state.range(0));
  const auto distances = Array<double>::uniform(1, size, 0, 10);
  const Array<double> out(1, size);
  // An exponential is about a dozen multiply-adds.
  measure(state, {24.0 * size, 2 * out.bytes()},
          [&] { ldl::decay(distances.data(), size, 1.0, out.data()); });
}
STEADFIT_BENCHMARK(decay)->Arg(500000);

void cholesky(benchmark::State& state) {
  const Index n = rows(state.range(0));
  const auto gram = Array<float>::uniform(n, n);
  for (Index i = 0; i < n; ++i) gram.view[i][i] = float(n);
  const Array<float> out(n, n);
  measure(state, {1.0 * n * n * n / 3, 2 * out.bytes(), true}, [&] {
    std::copy_n(gram.data(), n * n, out.data());
    ldl::cholesky(out.view);
  });
}
STEADFIT_BENCHMARK(cholesky)->Arg(2000);

// Arguments are rows / landmarks.
void divide_by_transpose(benchmark::State& state) {
  const Index n = rows(state.range(0)), m = state.range(1), turned = 256;
  const auto given = Array<float>::uniform(n, m), lower = Array<float>::uniform(m, m),
             rotation = Array<float>::uniform(turned, turned);
  for (Index i = 0; i < m; ++i) lower.view[i][i] = float(m);
  const Array<float> out(n, m);
  measure(state, {n * (1.0 * m * m + 2.0 * turned * turned), 2 * out.bytes(), true}, [&] {
    std::copy_n(given.data(), n * m, out.data());
    ldl::divide_by_transpose(out.view, lower.in(), rotation.in());
  });
}
STEADFIT_BENCHMARK(divide_by_transpose)->Args({768, 700});

// Arguments are rows / labels. There is one scale, and a shift.
void newton_sums(benchmark::State& state) {
  const Index n = rows(state.range(0)), m = state.range(1);
  const auto logits = Array<double>::uniform(m, n), shares = Array<double>::uniform(m, n, 0, 1),
             weights = Array<double>::uniform(1, n, 0, 1), x = Array<double>::uniform(1, m + 1);
  const ldl::Calibration data{logits.in(), shares.in(), false, weights.data(), true};
  measure(state, {n * m * (m + 25.0), 2 * logits.bytes()},
          [&] { benchmark::DoNotOptimize(ldl::newton_sums(data, x.data()).score); });
}
STEADFIT_BENCHMARK(newton_sums)->Args({3000, 5})->Args({1000, 70});

// Arguments are rows / targets.
void kernel_ridge(benchmark::State& state) {
  const Index n = rows(state.range(0)), t = state.range(1);
  const auto distances = Array<double>::uniform(n, n, 9, 10),
             targets = Array<double>::uniform(n, t);
  const std::vector<double> penalties(n, 1.0);
  const Array<double> coefficients(n, t), diagonal(1, n);
  measure(state, {2.0 * n * n * (n / 3.0 + t), distances.bytes() / 2, true}, [&] {
    ldl::kernel_ridge(distances.in(), 1.0, penalties.data(), targets.in(), coefficients.view,
                      diagonal.data());
  });
}
STEADFIT_BENCHMARK(kernel_ridge)->Args({1200, 12})->Args({3000, 12});

// Arguments are rows / labels.
void softmax_in_step(benchmark::State& state) {
  const Index n = rows(state.range(0)), m = state.range(1);
  const auto logits = Array<double>::uniform(n, m), weights = Array<double>::uniform(m, m, 0, 0.1);
  for (Index j = 0; j < m; ++j) weights.view[j][j] = 1;
  const Array<double> out(n, m);
  measure(state, {2.0 * n * m * m, 2 * out.bytes()}, [&] {
    ldl::softmax_in_step(logits.in(), logits.in(), {weights.data(), nullptr}, out.view);
  });
}
STEADFIT_BENCHMARK(softmax_in_step)->Args({100000, 10});

// Arguments are landmarks / features / labels.
void expand_row(benchmark::State& state) {
  const Index groups = rows(state.range(0)) / ldl::kGroup, p = state.range(1), m = state.range(2);
  const auto points = Array<float>::uniform(groups * p, ldl::kGroup);
  const auto x = Array<double>::uniform(2, p),
             coef = Array<double>::uniform(groups * 2 * m, ldl::kGroup);
  const double kernels[] = {1, 0.01, 2, 0.01};
  const Array<double> out(1, m);
  const ldl::Expansion<float> model{points.data(),   groups,      p, x.view[1],
                                    {kernels, 2, 2}, coef.data(), m};
  measure(state, {5.0 * points.view.size(), points.bytes() + coef.bytes()},
          [&] { ldl::expand_row(x.data(), model, out.data()); });
}
STEADFIT_BENCHMARK(expand_row)->Args({2000, 294, 9});

void lbfgs_direction(benchmark::State& state) {
  const Index size = rows(state.range(0)), pairs = 10;
  const auto steps = Array<double>::uniform(pairs, size), g = Array<double>::uniform(2, size, 1, 2);
  const std::vector<double> curvatures(pairs, double(size));
  const Array<double> out(1, size);
  measure(state, {8.0 * pairs * size, 2 * steps.bytes()}, [&] {
    optim::lbfgs_direction(steps.in(), steps.in(), curvatures.data(), 0, pairs, g.view[0],
                           g.view[1], out.data());
  });
}
STEADFIT_BENCHMARK(lbfgs_direction)->Arg(1290);

}  // namespace
}  // namespace steadfit::bench
