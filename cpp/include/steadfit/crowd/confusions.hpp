// How voters err, and EM's step that learns it from the posterior of the items' true labels.
#pragma once

#include "steadfit/crowd/votes.hpp"

namespace steadfit::crowd {

// Voter a answers l, when the truth is z, with the probability own[own_of[a] * labels + l][z]. If
// own_of[a] is -1, it is attention[a] * shared[l][z] + (1 - attention[a]) * guess[a][l].
template <class T>
struct Confusions {
  Matrix<T> shared;
  T* attention;
  Matrix<T> guess;
  const std::int32_t* own_of;
  Matrix<T> own;
};

// What the step adds to a voter's votes, and how it weighs them.
struct VoterPriors {
  const double* attention;      // each voter's, before their votes are seen
  double attention_votes;       // what that is worth
  const double* guesses;        // pseudo-counts of the labels
  const double* own_weight;     // of a vote in the voter's own matrix, where its prior counts as 1
  const double* shared_weight;  // of each voter's votes in the shared matrix
};

namespace detail {

// Eigen orders a sum over a map, and rounds a write to one, by the alignment of its address. So
// arithmetic goes into arrays that Eigen owns, and maps are only read or copied to.
using Row = Eigen::Map<Eigen::ArrayXd>;
using ConstRow = Eigen::Map<const Eigen::ArrayXd>;

// Turns a voter's tallies into probabilities, around the mixture that they would have without.
inline void smooth_own_matrix(Matrix<const double> shared, double attention, const double* guess,
                              double weight, Matrix<double> own) {
  const Index m = shared.cols;
  for_each_tile<kLabelTile>(m, [&](auto size, Index first) STEADFIT_INLINED {
    const auto counts = [&](Index l) STEADFIT_INLINED -> Labels<size> {
      return weight * labels_at<size>(own[l] + first) +
             attention * labels_at<size>(shared[l] + first) + (1 - attention) * guess[l];
    };
    Labels<size> totals = Labels<size>::Zero();
    for (Index l = 0; l < m; ++l) totals += counts(l);
    const Labels<size> scale = totals.inverse();
    for (Index l = 0; l < m; ++l) Eigen::Map<Labels<size>>(own[l] + first) = counts(l) * scale;
  });
}

}  // namespace detail

// One M-step. The rows of `posterior` are times the items' weights. `next.shared` gets the expected
// votes that went through the shared matrix, which the caller makes probabilities.
inline void update_confusions(const VotesByVoter& votes, Matrix<const double> posterior,
                              const Confusions<const double>& last, const VoterPriors& priors,
                              const Confusions<double>& next, Execution execution = {}) {
  using detail::ConstRow, detail::Row;
  const Index m = votes.labels;
  const auto update_block = [&](Index begin, Index end) {
    detail::check_voters(votes, begin, end, posterior.rows);
    Eigen::ArrayXd shared = Eigen::ArrayXd::Zero(m * m), tally(m), attentive(m), guess(m);
    for (Index a = begin; a < end; ++a) {
      const std::int64_t* starts = votes.starts_of(a);
      const Index own = last.own_of[a];
      const double attention = last.attention[a];
      double all_votes = 0, attentive_votes = 0;
      std::copy_n(priors.guesses, m, guess.data());
      for (Index l = 0; l < m; ++l) {
        if (own < 0 && starts[l] == starts[l + 1]) continue;
        detail::sum_rows(votes, starts[l], starts[l + 1], posterior, tally.data());
        if (own >= 0) std::copy_n(tally.data(), m, next.own[own * m + l]);
        const auto by_attention = attention * ConstRow(last.shared[l], m);
        attentive = tally * by_attention / (by_attention + (1 - attention) * last.guess[a][l]);
        shared.segment(l * m, m) += priors.shared_weight[a] * attentive;
        const double given = tally.sum(), attended = attentive.sum();
        guess[l] += std::max(given - attended, 0.0);
        all_votes += given;
        attentive_votes += attended;
      }
      next.attention[a] = (attentive_votes + priors.attention_votes * priors.attention[a]) /
                          (all_votes + priors.attention_votes);
      Row(next.guess[a], m) = guess * (1 / guess.sum());
      if (own >= 0) {
        detail::smooth_own_matrix(last.shared, next.attention[a], next.guess[a],
                                  priors.own_weight[a], {next.own[own * m], m, m});
      }
    }
    return shared;
  };
  Row total(next.shared.data, m * m);
  total.setZero();
  parallel_reduce(execution, votes.voters, detail::voters_per_block(votes),
                  detail::work_of(votes.size + 4 * next.own.rows, m), update_block,
                  [&](const Eigen::ArrayXd& part) { total += part; });
}

}  // namespace steadfit::crowd
