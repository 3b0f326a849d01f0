// The likelihood of votes, five on each row. Arguments are rows / features / labels / voters.
#include "harness.hpp"
#include "steadfit/crowd/likelihood.hpp"

namespace steadfit::bench::votes {
namespace {

constexpr Index kVotesPerRow = 5;

struct Sizes {
  explicit Sizes(const benchmark::State& state)
      : n(rows(state.range(0))), p(state.range(1)), m(state.range(2)), v(rows(state.range(3))) {}

  Index n, p, m, v;
};

template <class T>
Array<T> label_rows(Index count, Index m) {
  return Array<T>::uniform(count, crowd::padded_labels<T>(m), -3, 0);
}

// `table_bytes` covers the table, and the tallies as both an input and an output.
template <class T, template <class> class Table>
void measure_votes(benchmark::State& state, const Table<T>& table, const Table<double>& tallies,
                   double table_bytes) {
  const auto [n, p, m, v] = Sizes(state);
  const ldl::PackedRows<T> x(Array<T>::uniform(n, p).in());
  const auto theta = Array<double>::uniform(m, p + 1, -0.1, 0.1);
  const Array<double> gradient(m, p + 1);

  const auto voters = Array<std::int32_t>::uniform(n, kVotesPerRow, 0, double(v)),
             labels = Array<std::int32_t>::uniform(1, n * kVotesPerRow, 0, double(m));
  const std::vector<std::int32_t> gold(n, -1);
  const std::vector<double> weights(n, 1.0);
  std::vector<std::int64_t> starts(n + 1);
  for (Index i = 0; i <= n; ++i) starts[i] = i * kVotesPerRow;
  const crowd::VotedRows votes{starts.data(), voters.data(),  labels.data(),
                               gold.data(),   weights.data(), n};

  // One label's products are implied by the others, and are not counted.
  const double row_flops = 4.0 * (p + 1) * (m - 1) + 2.0 * kVotesPerRow * m;
  const double row_bytes = (p + 1) * sizeof(T) + 8.0 * kVotesPerRow + 20;
  measure(state, {n * row_flops, n * row_bytes + table_bytes, sizeof(T) == 4}, [&] {
    benchmark::DoNotOptimize(
        crowd::evaluate(x.view(), votes, theta.in(), table, gradient.view, tallies));
  });
}

template <class T>
void evaluate_full_votes(benchmark::State& state) {
  const Sizes sizes(state);
  const auto table = label_rows<T>(sizes.v * sizes.m, sizes.m);
  const auto tallies = label_rows<double>(sizes.v * sizes.m, sizes.m);
  measure_votes(state, crowd::FullTable<T>{table.view, sizes.m},
                crowd::FullTable<double>{tallies.view, sizes.m},
                table.bytes() + 2 * tallies.bytes());
}
STEADFIT_BENCHMARK(evaluate_full_votes<double>)->Args({100000, 128, 10, 1000});
STEADFIT_BENCHMARK(evaluate_full_votes<float>)
    ->Args({1000, 512, 8, 60})
    ->Args({100000, 128, 10, 1000})
    ->Args({1000000, 128, 10, 10000});

template <class T>
struct Factors {
  explicit Factors(Sizes sizes)
      : by_label(label_rows<T>(sizes.m, sizes.m)),
        by_voter(label_rows<T>(sizes.v, sizes.m)),
        agreement(Array<T>::uniform(1, sizes.v)) {}

  crowd::FactoredTable<T> view() const { return {by_label.view, by_voter.view, agreement.data()}; }
  double bytes() const { return by_label.bytes() + by_voter.bytes() + agreement.bytes(); }

  Array<T> by_label, by_voter, agreement;
};

template <class T>
void evaluate_factored_votes(benchmark::State& state) {
  const Factors<T> table{Sizes(state)};
  const Factors<double> tallies{Sizes(state)};
  measure_votes(state, table.view(), tallies.view(), table.bytes() + 2 * tallies.bytes());
}
STEADFIT_BENCHMARK(evaluate_factored_votes<float>)->Args({50000, 128, 200, 1000});

}  // namespace
}  // namespace steadfit::bench::votes
