#include "harness.hpp"
#include "steadfit/detector/scores.hpp"

namespace steadfit::bench {
namespace {

// Rows and features, with a full precision matrix or stretch.
struct Problem {
  Index n, p;
  Array<double> x = Array<double>::uniform(n, p), axes = Array<double>::uniform(p, p, -0.1, 0.1);
  Array<double> ones = Array<double>::uniform(1, p, 1, 2), scores{n, 1};

  detector::Units units() const { return {x.data(), ones.data(), ones.data()}; }
  detector::Symmetric matrix() const { return {ones.data(), axes.in(), ones.data()}; }

  template <class Scorer>
  void time(benchmark::State& state, const Scorer& scorer, Index n_references) const {
    const linear::CentredRows<double> all{x.data(), n, p, p, 1, nullptr, nullptr};
    measure(state, {n * p * (2.0 * n_references + 2 * p), x.bytes(), true},
            [&] { scorer.score(all, scores.view, {}); });
  }
};

void outlier_scores(benchmark::State& state) {
  const Problem problem{rows(state.range(0)), state.range(1)};
  const auto references = Array<float>::uniform(500, problem.p);
  const detector::OutlierScorer scorer(problem.units(), problem.x.data(), problem.matrix(),
                                       references.in(), {0, 300, 10}, {0, 500, 5},
                                       problem.ones.data());
  problem.time(state, scorer, 500);
}
STEADFIT_BENCHMARK(outlier_scores)->Args({1, 20})->Args({10000, 20})->Args({100000, 64});

void novelty_scores(benchmark::State& state) {
  const Problem problem{rows(state.range(0)), state.range(1)};
  const auto references = Array<float>::uniform(rows(5000), problem.p);
  const detector::NoveltyScorer scorer(problem.units(), problem.matrix(), references.in(), 3);
  problem.time(state, scorer, references.view.rows);
}
STEADFIT_BENCHMARK(novelty_scores)->Args({1, 20})->Args({10000, 64});

void nearest_references(benchmark::State& state) {
  const Index n = rows(state.range(0)), p = state.range(1), m = 300, k = 11;
  const auto x = Array<float>::uniform(n, p), references = Array<float>::uniform(m, p);
  const Array<RowId> ids(n, k);
  const Array<double> squared(n, k), gaps(n, p);
  measure(state, {3.0 * n * p * (m + k), x.bytes() + gaps.bytes(), true}, [&] {
    detector::nearest_references(references.in(), x.in(), ids.data(), squared.view, {});
    detector::mean_squared_gaps(references.in(), x.in(), ids.in(), gaps.view, {});
  });
}
STEADFIT_BENCHMARK(nearest_references)->Args({100000, 64});

}  // namespace
}  // namespace steadfit::bench
