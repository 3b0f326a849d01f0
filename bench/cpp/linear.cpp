// Prediction, projection and RGDR's passes over X. Arguments are rows / features / outputs.
#include <numeric>

#include "harness.hpp"
#include "steadfit/linear/affine.hpp"
#include "steadfit/linear/bulk.hpp"
#include "steadfit/linear/robust_loss.hpp"
#include "steadfit/linear/spreads.hpp"
#include "steadfit/linear/subspace.hpp"

namespace steadfit::bench {
namespace {

struct Product {
  explicit Product(const benchmark::State& state)
      : n(rows(state.range(0))), p(state.range(1)), d(state.range(2)) {}

  Index n, p, d;
  Array<double> x = Array<double>::uniform(n, p), weights = Array<double>::uniform(d, p),
                z = Array<double>::uniform(n, d), per_row = Array<double>::uniform(1, n);
  Cost cost{2.0 * n * p * d, x.bytes() + z.bytes()};
};

void predict_proba(benchmark::State& state) {
  const Product a(state);
  const linear::Affine<double> map{a.weights.in(), nullptr, a.weights.data(), true};
  measure(state, a.cost, [&] { linear::apply(a.x.in(), map, a.z.view, {}); });
}
STEADFIT_BENCHMARK(predict_proba)->Args({1, 128, 10})->Args({200000, 128, 10});

void transform(benchmark::State& state) {
  const Product a(state);
  const linear::Affine<double> map{a.weights.in(), a.x.data(), nullptr, false};
  measure(state, a.cost, [&] { linear::apply(a.x.in(), map, a.z.view, {}); });
}
STEADFIT_BENCHMARK(transform)->Args({1797, 64, 10})->Args({400000, 64, 10});

// Any numbers will do as a centre and as factors.
linear::CentredRows<double> centred(const Product& a) {
  return {a.x.data(), a.n, a.p, a.p, 1, a.x.data(), a.weights.data()};
}

void locate(benchmark::State& state) {
  const Product a(state);
  measure(state, {2 * a.cost.flops, a.cost.bytes},
          [&] { linear::locate(centred(a), a.weights.in(), a.z.view, a.per_row.data(), {}); });
}
STEADFIT_BENCHMARK(locate)->Args({1797, 64, 10})->Args({400000, 64, 10})->Args({1000, 1000, 400});

void weighted_cross(benchmark::State& state) {
  const Product a(state);
  const Array<double> cross(a.d, a.p), sums(1, a.p);
  measure(state, a.cost, [&] {
    linear::weighted_cross(centred(a), a.per_row.data(), a.z.in(), cross.view, sums.data(), {});
  });
}
STEADFIT_BENCHMARK(weighted_cross)->Args({1797, 64, 10})->Args({400000, 64, 10});

// The last argument is the scatter's rows: one for each feature, or for each axis of the basis.
void reweighted_scatter(benchmark::State& state) {
  const Product a(state);
  const Index m = state.range(3);
  const Array<double> scatter(m, a.p), sums(1, a.p), axes(a.d, a.p);
  for (Index k = 0; k < a.d; ++k) {
    for (Index j = 0; j < a.p; ++j) axes.view[k][j] = j == k;
  }
  const double scatter_flops = m == a.p ? 1.0 * a.n * a.p * (a.p + 1) : a.cost.flops;
  measure(state, {a.cost.flops + scatter_flops, a.x.bytes()}, [&] {
    benchmark::DoNotOptimize(linear::reweighted_scatter(
        centred(a), axes.in(), {4, 8, 1e-3}, a.per_row.data(), scatter.view, sums.data(), {}));
  });
}
STEADFIT_BENCHMARK(reweighted_scatter)
    ->Args({1797, 64, 10, 64})
    ->Args({400000, 64, 10, 64})
    ->Args({400000, 64, 10, 10});

// The 55 levels of a network for 1,024 values take one minimum or maximum a value each.
void tightest_majorities(benchmark::State& state) {
  const Index n = 1000, directions = state.range(0);
  const auto values = Array<float>::uniform(directions, n);
  const Array<float> found(2, directions);
  const RowId starts[] = {0, 150, 300, 450};
  measure(state, {55.0 * 1024 * directions, values.bytes(), true}, [&] {
    linear::tightest_majorities(values.in(), starts, 4, 550, found.view[0], found.view[1], {});
  });
}
STEADFIT_BENCHMARK(tightest_majorities)->Arg(250);

// Arguments are points / dimensions.
void reweighting_step(benchmark::State& state) {
  const Index n = rows(state.range(0)), d = state.range(1);
  const auto points = Array<double>::uniform(d, n), whitening = Array<double>::uniform(d, d);
  const Array<double> squared(1, n), mean(1, d), products(d, d);
  std::vector<std::int64_t> kept(n);
  std::iota(kept.begin(), kept.end(), 0);
  measure(state, {n * d * (3.0 * d + 6), 2 * points.bytes()}, [&] {
    linear::kept_moments(points.in(), kept.data(), n, mean.data(), products.view, {});
    linear::squared_mahalanobis(points.in(), mean.data(), whitening.in(), squared.data(), {});
  });
}
STEADFIT_BENCHMARK(reweighting_step)->Args({10000, 10})->Args({10000, 200});

void column_spread(benchmark::State& state) {
  const Index n = state.range(0);
  const auto column = Array<double>::uniform(1, n);
  std::sort(column.data(), column.data() + n);
  measure(state, {5.0 * n, column.bytes()}, [&] {
    benchmark::DoNotOptimize(linear::column_spread(column.data(), n, {5.2, 0.67, 2, 1e-14, 0.9}));
  });
}
STEADFIT_BENCHMARK(column_spread)->Arg(4000);

void robust_weights(benchmark::State& state) {
  const Index n = rows(state.range(0));
  const auto squared = Array<double>::uniform(1, n, 0, 9);
  const Array<double> weights(1, n);
  measure(state, {6.0 * n, 2 * squared.bytes()}, [&] {
    benchmark::DoNotOptimize(
        linear::robust_weights(squared.data(), n, {4, 8, 1e-3}, weights.data(), {}));
  });
}
STEADFIT_BENCHMARK(robust_weights)->Arg(1000000);

}  // namespace
}  // namespace steadfit::bench
