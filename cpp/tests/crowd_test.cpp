#include "check.hpp"
#include "steadfit/crowd/posterior.hpp"

namespace steadfit::tests::voters {

constexpr Index kVoters = 3, kItems = 300;

Table<double> positive(Index rows, Index cols, unsigned seed) {
  Table<double> table = gaussian(rows, cols, seed);
  for (double& entry : table.entries) entry = 1 / (1 + std::exp(entry));
  return table;
}

// Some items have no votes. Only voter 1 has a matrix of their own.
struct Job {
  explicit Job(Index labels) : m(labels) {
    std::mt19937 draw(4);
    for (Index i = 0; i < kItems; ++i) {
      for (Index left = draw() % 12; left > 0; --left) {
        voters.push_back(std::int32_t(draw() % kVoters));
        given.push_back(std::int32_t(draw() % m));
      }
      starts.push_back(std::int64_t(given.size()));
    }
  }
  crowd::VotesByItem votes() const {
    return {starts.data(), voters.data(), given.data(), kItems, Index(given.size())};
  }
  crowd::Confusions<const double> confusions() const {
    return {shared.view(), attention[0], guess.view(), own_of, own.view()};
  }
  double by_attention(Index a, Index l, Index z) const { return attention[0][a] * shared[l][z]; }
  double mixture(Index a, Index l, Index z) const {
    return by_attention(a, l, z) + (1 - attention[0][a]) * guess[a][l];
  }

  Index m;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> voters, given;
  std::int32_t own_of[kVoters] = {-1, 0, -1};
  Table<double> shared = positive(m, m, 1), attention = positive(1, kVoters, 2),
                guess = positive(kVoters, m, 3), own = positive(m, m, 4);
};

TEST(the_posterior_is_the_product_of_the_votes) {
  for (const Index m : {2, 3, 8, 13}) {
    const Job job(m);
    const auto caseload = positive(kVoters, m, 5), prior = positive(1, m, 6);
    Table<double> found{kItems, m};
    const crowd::Beliefs beliefs{job.confusions(), caseload.view(), prior[0], {}};
    const auto sums = crowd::update_posterior(job.votes(), beliefs, {}, found.writable());
    double log_likelihood = 0;
    for (Index i = 0; i < kItems; ++i) {
      std::vector<double> joint(prior.entries);
      double total = 0;
      for (Index z = 0; z < m; ++z) {
        for (Index k = job.starts[i]; k < job.starts[i + 1]; ++k) {
          const Index a = job.voters[k], l = job.given[k];
          joint[z] *= (a == 1 ? job.own[l][z] : job.mixture(a, l, z)) * caseload[a][z];
        }
        total += joint[z];
      }
      for (Index z = 0; z < m; ++z) CHECK_CLOSE(found[i][z], joint[z] / total, 1e-12);
      log_likelihood += std::log(total);
    }
    CHECK_CLOSE(sums.log_likelihood, log_likelihood, 1e-12);
  }
}

TEST(the_m_step_splits_each_vote_between_attention_and_guessing) {
  for (const Index m : {2, 3, 8, 13}) {
    const Job job(m);
    std::vector<std::int64_t> starts(kVoters * m + 1);
    std::vector<std::int32_t> items(job.given.size());
    crowd::sort_by_voter(job.votes(), kVoters, m, starts.data(), items.data());
    const crowd::VotesByVoter by_voter{starts.data(), items.data(), kVoters, m, starts.back()};

    const auto posterior = positive(kItems, m, 7);
    const std::vector<double> ones(std::max(m, kVoters), 1.0);
    const crowd::VoterPriors priors{ones.data(), 0, ones.data(), ones.data(), ones.data()};
    Table<double> shared{m, m}, attention{1, kVoters}, guess{kVoters, m}, own{m, m};
    crowd::update_confusions(
        by_voter, posterior.view(), job.confusions(), priors,
        {shared.writable(), attention[0], guess.writable(), job.own_of, own.writable()});

    Table<double> expected{m, m};
    double attended[kVoters] = {}, all[kVoters] = {};
    for (Index i = 0; i < kItems; ++i) {
      for (Index k = job.starts[i]; k < job.starts[i + 1]; ++k) {
        const Index a = job.voters[k], l = job.given[k];
        for (Index z = 0; z < m; ++z) {
          const double part = posterior[i][z] * job.by_attention(a, l, z) / job.mixture(a, l, z);
          expected[l][z] += part;
          attended[a] += part;
          all[a] += posterior[i][z];
        }
      }
    }
    for (Index k = 0; k < m * m; ++k) CHECK_CLOSE(shared.entries[k], expected.entries[k], 1e-12);
    for (Index a = 0; a < kVoters; ++a) CHECK_CLOSE(attention[0][a], attended[a] / all[a], 1e-12);
    for (Index z = 0; z < m; ++z) {
      double total = 0;
      for (Index l = 0; l < m; ++l) total += own[l][z];
      CHECK_CLOSE(total, 1, 1e-12);
    }
  }
}

}  // namespace steadfit::tests::voters
