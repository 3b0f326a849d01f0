// The two steps of EM and the sums around them, on five votes an item. Arguments are items / labels
// / voters / whether each voter has a matrix of their own.
#include <numeric>

#include "harness.hpp"
#include "steadfit/crowd/posterior.hpp"

namespace steadfit::bench::votes {
namespace {

constexpr Index kVotesPerItem = 5;

struct Job {
  explicit Job(const benchmark::State& state)
      : n(rows(state.range(0))),
        m(state.range(1)),
        v(rows(state.range(2))),
        n_own(state.range(3) ? v : 0) {
    for (Index i = 0; i <= n; ++i) starts.push_back(i * kVotesPerItem);
    if (n_own) std::iota(own_of.begin(), own_of.end(), 0);
  }

  static Array<double> chances(Index rows, Index cols) {
    return Array<double>::uniform(rows, cols, 0.1, 0.9);
  }
  crowd::VotesByItem votes() const {
    return {starts.data(), voters.data(), labels.data(), n, size};
  }
  crowd::Confusions<const double> confusions() const {
    return {shared.in(), attention.data(), guess.in(), own_of.data(), own.in()};
  }

  Index n, m, v, n_own, size = n * kVotesPerItem;
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> own_of = std::vector<std::int32_t>(v, -1);
  Array<std::int32_t> voters = Array<std::int32_t>::uniform(n, kVotesPerItem, 0, double(v)),
                      labels = Array<std::int32_t>::uniform(1, size, 0, double(m));
  Array<double> shared = chances(m, m), attention = chances(1, v), guess = chances(v, m),
                own = chances(n_own * m, m), posterior = chances(n, m);
};

constexpr auto sizes = [](auto* benchmark) {
  benchmark->Args({20000, 2, 700, 1})
      ->Args({20000, 8, 100, 1})
      ->Args({2000000, 10, 10000, 1})
      ->Args({50000, 200, 1000, 0});
};

void update_posterior(benchmark::State& state) {
  const Job job(state);
  const crowd::Beliefs beliefs{job.confusions(), job.guess.in(), job.shared.data(), {}};
  const crowd::ItemFacts facts{nullptr, nullptr, nullptr, true};
  const double flops = double(job.m) * ((job.n_own ? 2 : 4) * job.size + 7 * job.n);
  const double bytes = 8.0 * (job.size + job.n) + 2 * job.posterior.bytes() + job.own.bytes();
  measure(state, {flops, bytes}, [&] {
    benchmark::DoNotOptimize(
        crowd::update_posterior(job.votes(), beliefs, facts, job.posterior.view));
  });
}
STEADFIT_BENCHMARK(update_posterior)->Apply(sizes);

struct SortedJob : Job {
  explicit SortedJob(const benchmark::State& state) : Job(state) { sort(); }
  void sort() { crowd::sort_by_voter(votes(), v, m, firsts.data(), items.data()); }
  crowd::VotesByVoter by_voter() const { return {firsts.data(), items.data(), v, m, size}; }

  std::vector<std::int64_t> firsts = std::vector<std::int64_t>(v * m + 1);
  std::vector<std::int32_t> items = std::vector<std::int32_t>(size);
};

void sort_by_voter(benchmark::State& state) {
  SortedJob job(state);
  measure(state, {0, 20.0 * job.size + 16.0 * job.n}, [&] { job.sort(); });
}
STEADFIT_BENCHMARK(sort_by_voter)->Apply(sizes);

void sum_by_voter(benchmark::State& state) {
  const SortedJob job(state);
  const auto weights = Job::chances(1, job.n), by_label = Job::chances(job.v, job.m);
  const crowd::VoterSums sums{by_label.view, job.guess.view, job.attention.data()};
  measure(state, {2.0 * job.m * job.size, 4.0 * job.size + job.posterior.bytes()},
          [&] { crowd::sum_by_voter(job.by_voter(), job.posterior.in(), weights.data(), sums); });
}
STEADFIT_BENCHMARK(sum_by_voter)->Apply(sizes);

void update_confusions(benchmark::State& state) {
  const SortedJob job(state);
  const Job next(state);
  const double* weights = job.attention.data();
  const crowd::VoterPriors priors{weights, 3, job.shared.data(), weights, weights};
  const double n_pairs = double(std::min(job.size, job.v * job.m));
  const double flops = double(job.m) * (job.size + 8 * n_pairs + 6 * job.n_own * job.m);
  measure(state, {flops, 4.0 * job.size + job.posterior.bytes() + job.own.bytes()}, [&] {
    crowd::update_confusions(job.by_voter(), job.posterior.in(), job.confusions(), priors,
                             {next.shared.view, next.attention.data(), next.guess.view,
                              job.own_of.data(), next.own.view});
  });
}
STEADFIT_BENCHMARK(update_confusions)->Apply(sizes);

}  // namespace
}  // namespace steadfit::bench::votes
