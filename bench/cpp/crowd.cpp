// The two steps of EM, on five votes an item. Arguments are items / labels / voters / whether each
// voter has a matrix of their own.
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

void update_confusions(benchmark::State& state) {
  const Job job(state), next(state);
  std::vector<std::int64_t> starts(job.v * job.m + 1);
  std::vector<std::int32_t> items(job.size);
  crowd::sort_by_voter(job.votes(), job.v, job.m, starts.data(), items.data());
  const crowd::VotesByVoter votes{starts.data(), items.data(), job.v, job.m, job.size};
  const double* weights = job.attention.data();
  const crowd::VoterPriors priors{weights, 3, job.shared.data(), weights, weights};
  const double n_pairs = double(std::min(job.size, job.v * job.m));
  const double flops = double(job.m) * (job.size + 8 * n_pairs + 6 * job.n_own * job.m);
  measure(state, {flops, 4.0 * job.size + job.posterior.bytes() + job.own.bytes()}, [&] {
    crowd::update_confusions(votes, job.posterior.in(), job.confusions(), priors,
                             {next.shared.view, next.attention.data(), next.guess.view,
                              job.own_of.data(), next.own.view});
  });
}
STEADFIT_BENCHMARK(update_confusions)->Apply(sizes);

}  // namespace
}  // namespace steadfit::bench::votes
