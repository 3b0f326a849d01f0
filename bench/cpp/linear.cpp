// Prediction, projection and RGDR's passes over X. Arguments are rows / features / outputs.
#include "harness.hpp"
#include "steadfit/linear/affine.hpp"
#include "steadfit/linear/robust_loss.hpp"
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

void reweighted_scatter(benchmark::State& state) {
  const Product a(state);
  const Array<double> scatter(a.p, a.p), sums(1, a.p);
  measure(state, {2 * a.cost.flops + 1.0 * a.n * a.p * (a.p + 1), a.x.bytes()}, [&] {
    benchmark::DoNotOptimize(linear::reweighted_scatter(
        centred(a), a.weights.in(), {4, 8, 1e-3}, a.per_row.data(), scatter.view, sums.data(), {}));
  });
}
STEADFIT_BENCHMARK(reweighted_scatter)->Args({1797, 64, 10})->Args({400000, 64, 10});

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
