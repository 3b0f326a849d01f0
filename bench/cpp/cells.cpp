// Missing and wrong cells. A tenth of the cells are missing.
#include <memory>

#include "harness.hpp"
#include "steadfit/cells/conditional.hpp"
#include "steadfit/cells/factors.hpp"
#include "steadfit/cells/wide.hpp"

namespace steadfit::bench {
namespace {

constexpr double kMissingShare = 0.1, kWrongShare = 0.02;

struct HoledTable {
  explicit HoledTable(const benchmark::State& state) : n(rows(state.range(0))), p(state.range(1)) {
    const auto draws = Array<double>::uniform(1, n * p, 0, 1);
    for (Index at = 0; at < n * p; ++at) {
      trusted[at] = draws.data()[at] > kMissingShare;
      if (!trusted[at]) x.data()[at] = std::nan("");
      if (draws.data()[at] > 1 - kWrongShare) x.data()[at] = 4;
    }
  }

  Index n, p;
  Array<double> x = Array<double>::uniform(n, p);
  std::unique_ptr<bool[]> trusted{new bool[n * p]};
};

// The results of a judge, and its rule.
struct JudgedTable : HoledTable {
  using HoledTable::HoledTable;

  Array<double> expected{n, p}, deviations{n, p}, distances{1, n};
  std::vector<double> bounds = std::vector<double>(p, 4.5), floors = std::vector<double>(p, 0.0);
  cells::TrustRule rule{3, bounds.data(), floors.data(), 8, 1};
  cells::Judgement out{expected.view, deviations.view, {trusted.get(), n, p}, distances.data()};
};

// Arguments are rows / features.
void judge_cells(benchmark::State& state) {
  const JudgedTable a(state);
  const Index p = a.p;
  const Array<double> precision(p, p);  // of unit noise and one common factor
  Eigen::Map<EigenMatrix>(precision.data(), p, p) =
      EigenMatrix::Identity(p, p) - EigenMatrix::Constant(p, p, 1.0 / (p + 1));
  const double holes = kMissingShare * p;
  measure(state, {a.n * p * (2.0 * p + holes * holes), 3 * a.x.bytes()}, [&] {
    cells::judge_cells(a.x.in(), precision.in(), a.rule, nullptr, a.out, nullptr, {});
  });
}
STEADFIT_BENCHMARK(judge_cells)->Args({3000, 36})->Args({100000, 64});

// Arguments are rows / features / factors.
void judge_wide_cells(benchmark::State& state) {
  const JudgedTable a(state);
  const Index k = state.range(2);
  const auto loadings = Array<double>::uniform(a.p, k);
  const std::vector<double> noise(a.p, 1.0);
  measure(state, {double(a.n) * a.p * k * (k + 8), 3 * a.x.bytes()}, [&] {
    cells::judge_wide_cells(a.x.in(), loadings.in(), noise.data(), a.rule, nullptr, a.out, nullptr,
                            {});
  });
}
STEADFIT_BENCHMARK(judge_wide_cells)->Args({2000, 640, 5})->Args({2000, 640, 30});

// Arguments are rows / features / components.
void solve_rows(benchmark::State& state) {
  const HoledTable a(state);
  const Index n = a.n, p = a.p, d = state.range(2);
  const auto loadings = Array<double>::uniform(p, d), scale = Array<double>::uniform(1, p, 1, 2),
             weights = Array<double>::uniform(1, n, 0.5, 1);
  const cells::FactorModel model{scale.data(), scale.data(), loadings.in(), 0.1};
  const double row_flops = 6.0 * p * d + kMissingShare * p * d * d + double(d) * d * d;
  measure(state, {n * row_flops, a.x.bytes() + double(n) * p}, [&] {
    auto sums = cells::solve_rows(a.x.in(), {a.trusted.get(), n, p}, weights.data(), model, {});
    benchmark::DoNotOptimize(sums.deviance);
  });
}
STEADFIT_BENCHMARK(solve_rows)->Args({3000, 36, 10})->Args({100000, 64, 10});

// Arguments are features / components.
void solve_columns(benchmark::State& state) {
  const Index p = rows(state.range(0)), order = state.range(1) + 1;
  const auto grams = Array<double>::uniform(p, cells::packed_size(order)),
             targets = Array<double>::uniform(p, order);
  for (Index j = 0; j < p; ++j) {
    for (Index a = 1; a <= order; ++a) grams.view[j][cells::packed_size(a) - 1] = double(order);
  }
  const Array<double> out(p, order);
  measure(state, {p * order * order * (order / 3.0 + 2), grams.bytes() + 2 * out.bytes()},
          [&] { cells::solve_columns(grams.in(), targets.in(), out.view, {}); });
}
STEADFIT_BENCHMARK(solve_columns)->Args({4000, 10});

}  // namespace
}  // namespace steadfit::bench
