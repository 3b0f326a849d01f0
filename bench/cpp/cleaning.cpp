// The mixture of true rows, and the odds of mistakes. A tenth of the numbers are missing.
#include <memory>

#include "harness.hpp"
#include "steadfit/cleaning/em.hpp"
#include "steadfit/cleaning/weigh.hpp"

namespace steadfit::cleaning {
namespace {

using bench::Array, bench::measure;

constexpr double kHoleShare = 0.1;
constexpr Index kKnots = 64, kLevels = 4;

// Arguments are rows / numbers / categories. Every scale leaves a number as it is.
struct MixedTable {
  explicit MixedTable(const benchmark::State& state)
      : n(bench::rows(state.range(0))), p(state.range(1)), q(state.range(2)) {
    const auto draws = Array<double>::uniform(1, n * p, 0, 1);
    for (Index at = 0; at < n * p; ++at) {
      if (draws.data()[at] < kHoleShare) x.data()[at] = std::nan("");
    }
    for (Index at = 0; at < p * kKnots; ++at) {
      knots.data()[at] = double(at % kKnots - kKnots / 2) / 4;
      std::fill_n(heights.data() + at * kScales, kScales, knots.data()[at]);
    }
    for (Index c = 0; c <= q; ++c) first_terms.push_back(RowId(1 + c * kLevels));
    for (Index at = 0; at < n * q; ++at) terms.data()[at] += first_terms[at % q];
    mixture = {LaneVector(n_terms, -1.0),
               LaneVector(n_terms * p, 0.0),
               LaneVector(p * p, 0.0),
               first_terms.data(),
               p,
               q,
               8};
    for (Index j = 0; j < p; ++j) mixture.precision[j * p + j] = 1.0;
    cleaning::scale_cells(x.in(), scales, scaled.data(), {});
  }

  Index n, p, q, n_terms = 1 + q * kLevels;
  double holes = kHoleShare * p;
  Array<double> x = Array<double>::uniform(n, p, -2, 2), knots{p, kKnots};
  Array<double> heights{p, kKnots * kScales}, steps = Array<double>::uniform(1, p, 0.01, 0.02);
  Array<double> bounds = Array<double>::uniform(p, 2, 50, 60);
  Array<RowId> terms = Array<RowId>::uniform(n, q, 0, kLevels);
  std::vector<RowId> first_terms;
  std::vector<Scaled> scaled = std::vector<Scaled>(n * p);
  Scales scales{knots.in(), heights.data(), steps.data(), bounds.in()};
  Mixture mixture{};
};

void scale_cells(benchmark::State& state) {
  MixedTable a(state);
  measure(state, {10.0 * kScales * a.n * a.p, 7 * a.x.bytes()},
          [&] { cleaning::scale_cells(a.x.in(), a.scales, a.scaled.data(), {}); });
}
STEADFIT_BENCHMARK(scale_cells)->Args({20000, 20, 0});

// One round of EM.
void improve_mixture(benchmark::State& state) {
  MixedTable a(state);
  const double p = a.p, lane_flops = 3 * p * p + p * (2 * a.q + 6) + std::pow(a.holes, 3);
  measure(state, {a.n * kLanes * lane_flops, 6 * a.x.bytes()}, [&] {
    cleaning::improve_mixture({a.scaled.data(), a.terms.in()}, {kComponents, 0.3, 10, 10, 0.5, 2},
                              1, a.mixture, {});
  });
}
STEADFIT_BENCHMARK(improve_mixture)->Args({2000, 10, 4})->Args({20000, 20, 0})->Args({5000, 60, 0});

void weigh_cells(benchmark::State& state) {
  const MixedTable a(state);
  const Index n = a.n, p = a.p, q = a.q;
  Column column{};
  column.wide_spread = column.small = column.exposure = column.per_step = 1;
  std::fill(std::begin(column.blend), std::end(column.blend), 1.0 / (kScales * kTails));
  std::fill(std::begin(column.rates), std::end(column.rates), 0.001);
  const std::vector<Column> columns(p, column);
  const MistakeModel mistakes{a.scales, columns.data(), a.bounds.in(), 1.5};
  const auto shares = Array<double>::uniform(a.n_terms, a.n_terms, 0.1, 0.3);
  const LevelModel levels{shares.data(), shares.data(), shares.in(), 1e-4};
  const std::unique_ptr<bool[]> out(new bool[n * (p + q)]());
  const Array<double> odds(n, p + q), chances(n, a.n_terms);
  const Array<std::int8_t> reasons(n, p);
  const Evidence evidence{odds.view, chances.view, reasons.view, nullptr,
                          nullptr,   nullptr,      nullptr,      0};
  // A cell's prediction, and four distribution functions, take about 120.
  const double lane_flops = p * (2.0 * p + a.holes * a.holes + 120 + 6 * (a.n_terms - 1 - q));
  measure(state, {n * kLanes * lane_flops, 2 * a.x.bytes()}, [&] {
    cleaning::weigh_cells({a.x.in(), a.terms.in(), {out.get(), n, p + q}}, mistakes, a.mixture,
                          levels, evidence, {});
  });
}
STEADFIT_BENCHMARK(weigh_cells)->Args({2000, 10, 4})->Args({20000, 20, 0})->Args({5000, 60, 0});

}  // namespace
}  // namespace steadfit::cleaning
