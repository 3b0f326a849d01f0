// The probability of each item's true label: softmax(offsets + ln prior + evidence). The evidence
// for z is the sum, over the item's votes, of ln P(vote | z) + ln caseload[voter][z].
#pragma once

#include <limits>
#include <optional>

#include "steadfit/crowd/confusions.hpp"

namespace steadfit::crowd {

// How the posterior allows for shared mistakes. _backend/types/crowd.py has the formula.
struct Doubts {
  const double* voter_weights;
  double correlation, dissent, blend;
};

struct Beliefs {
  Confusions<const double> confusions;
  Matrix<const double> caseload;
  const double* prior;
  std::optional<Doubts> doubts;
  double trust = 1;  // multiplies ln prior + evidence
};

// What is known of each item beside its votes. Any of these may be null.
struct ItemFacts {
  const double* offsets;     // items x labels
  const std::int32_t* gold;  // a true label, which overrules all else, or -1
  const double* weights;     // multiply the posterior's rows
  // Whether the posterior holds an earlier one, to measure the change from. Fresh memory must not
  // be read: each page would fault twice, and the second fault stops every thread.
  bool has_earlier;
};

struct PosteriorSums {
  double log_likelihood = 0;  // weighted, and without the doubts
  double change = 0;          // the sum of the absolute changes to the posterior
  Eigen::ArrayXd totals;      // of the posterior's columns
};

namespace detail {

// Items whose logits stay in the nearest cache, with a column a label: lanes run across the items.
// With a power of two, the columns would compete for the same few sets of the cache.
constexpr Index items_at_once(Index labels) { return labels > 32 ? 24 : 120; }
constexpr Index kCachedEntries = 1 << 16;
// Products of probabilities are far cheaper than sums of logarithms. After so many votes, one that
// has become this small is moved to the logarithms, long before it could underflow.
constexpr Index kVotesPerCheck = 8;
constexpr double kSmallProduct = 1e-60;
constexpr double kSmallest = std::numeric_limits<double>::min();
// exp() of less would be subnormal, and slow.
constexpr double kLowestLogit = -600;

// Tables beyond the nearer caches are read at random, so ask early for the rows of a later vote.
STEADFIT_INLINE void fetch_rows(const Beliefs& beliefs, Index a, Index l, Index first, Index size) {
  const Confusions<const double>& voters = beliefs.confusions;
  const Index own = voters.own_of[a];
  const double* row = own < 0 ? nullptr : voters.own[own * voters.own.cols + l] + first;
  prefetch(row ? row : voters.guess[a] + l);
  prefetch(row ? row + size - 1 : voters.attention + a);
  prefetch(beliefs.caseload[a] + first);
  prefetch(beliefs.caseload[a] + first + size - 1);
}

// The prior times P(vote | z) and the caseloads is `products` times exp(`logs`). Returns whether it
// added to the latter.
template <int Size>
bool multiply_votes(const VotesByItem votes, Index begin, Index count, const Beliefs beliefs,
                    Index first, Eigen::ArrayXXd& products, Eigen::ArrayXXd& logs) {
  const Confusions<const double>& voters = beliefs.confusions;
  const Index m = beliefs.caseload.cols;
  const bool is_large = voters.own.size() + beliefs.caseload.size() > kCachedEntries;
  const Index fetch_until = is_large ? votes.starts[begin + count] - kVotesAhead : 0;
  bool has_logs = false;
  for (Index i = 0; i < count; ++i) {
    Labels<Size> product = labels_at<Size>(beliefs.prior + first);
    const Index end = votes.starts[begin + i + 1];
    for (Index k = votes.starts[begin + i];;) {
      for (const Index stop = std::min(k + kVotesPerCheck, end); k < stop; ++k) {
        if (k < fetch_until) {
          const Index later = k + kVotesAhead;
          fetch_rows(beliefs, votes.voters[later], votes.labels[later], first, Size);
        }
        const Index a = votes.voters[k], l = votes.labels[k], own = voters.own_of[a];
        const auto caseload = labels_at<Size>(beliefs.caseload[a] + first);
        if (own >= 0) {
          product *= labels_at<Size>(voters.own[own * m + l] + first) * caseload;
        } else {
          const double attention = voters.attention[a];
          product *= caseload * (attention * labels_at<Size>(voters.shared[l] + first) +
                                 (1 - attention) * voters.guess[a][l]);
        }
      }
      if (k == end) break;
      if (product.minCoeff() < kSmallProduct || product.maxCoeff() > 1 / kSmallProduct) {
        logs.template block<1, Size>(i, first) += product.max(kSmallest).log().transpose();
        product.setOnes();
        has_logs = true;
      }
    }
    products.template block<1, Size>(i, first) = product.transpose();
  }
  return has_logs;
}

// Holds the work space for a run of items.
class PosteriorBlock {
 public:
  PosteriorBlock(const VotesByItem& votes, const Beliefs& beliefs, const ItemFacts& facts)
      : votes_(votes), beliefs_(beliefs), facts_(facts), m_(beliefs.caseload.cols) {}

  void run(Index begin, Index count, Matrix<double> posterior, PosteriorSums& sums) {
    weights_.setOnes(count);
    if (facts_.weights) weights_ = ConstRow(facts_.weights + begin, count);
    if (facts_.offsets) offsets_ = Eigen::Map<const Rows>(facts_.offsets + begin * m_, count, m_);

    const bool has_logs = multiply(begin, count);
    if (has_logs || facts_.offsets || facts_.gold || beliefs_.doubts || beliefs_.trust != 1) {
      logits_ = beliefs_.trust * (logits_ + values_.log());
      values_ = logits_;
      softmax(values_);
      log_totals_ = largest_ + totals_.log();
    } else {  // as in most steps of EM
      normalise(values_);
      log_totals_ = totals_.log();
    }
    if (beliefs_.doubts) apply_doubts(begin, *beliefs_.doubts);
    if (facts_.gold) apply_gold(facts_.gold + begin);
    sums.log_likelihood += (weights_ * log_totals_).sum();

    for (Index z = 0; z < m_; ++z) {
      values_.col(z) *= weights_;
      sums.totals[z] += values_.col(z).sum();
    }
    // The transposed copy lies as the posterior does, so that the two compare in whole vectors.
    by_item_.resize(count * m_);
    for (Index z = 0; z < m_; ++z) {
      for (Index i = 0; i < count; ++i) by_item_[i * m_ + z] = values_(i, z);
    }
    Row out(posterior[begin], count * m_);
    if (facts_.has_earlier) sums.change += (out - by_item_).abs().sum();
    out = by_item_;
  }

 private:
  using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  bool multiply(Index begin, Index count) {
    values_.resize(count, m_);
    logits_.setZero(count, m_);
    bool has_logs = false;
    for_each_tile<kLabelTile>(m_, [&](auto size, Index first) {
      has_logs |= multiply_votes<size>(votes_, begin, count, beliefs_, first, values_, logits_);
    });
    values_ = values_.max(kSmallest);
    return has_logs;
  }

  // Adds the offsets first. The normalisers are left as exp(largest_) * totals_.
  void softmax(Eigen::ArrayXXd& logits) {
    if (facts_.offsets) logits += offsets_;
    largest_ = logits.col(0);
    for (Index z = 1; z < m_; ++z) largest_ = largest_.max(logits.col(z));
    for (Index z = 0; z < m_; ++z) {
      logits.col(z) = (logits.col(z) - largest_).max(kLowestLogit).exp();
    }
    normalise(logits);
  }

  void normalise(Eigen::ArrayXXd& odds) {
    totals_ = odds.col(0);
    for (Index z = 1; z < m_; ++z) totals_ += odds.col(z);
    scale_ = totals_.inverse();
    odds.colwise() *= scale_;
  }

  void apply_doubts(Index begin, const Doubts& doubts) {
    const Index count = values_.rows();
    counts_.setZero(count, m_);
    n_votes_.setZero(count);
    for (Index i = 0; i < count; ++i) {
      for (Index k = votes_.starts[begin + i]; k < votes_.starts[begin + i + 1]; ++k) {
        counts_(i, votes_.labels[k]) += doubts.voter_weights[votes_.voters[k]];
        n_votes_[i] += doubts.voter_weights[votes_.voters[k]];
      }
    }
    largest_ = counts_.col(0);
    for (Index z = 1; z < m_; ++z) largest_ = largest_.max(counts_.col(z));
    const auto n_correlated = largest_ + doubts.dissent * (n_votes_ - largest_);
    trust_ = (1 + doubts.correlation * (n_correlated - 1).max(0.0)).inverse();
    tempered_ = logits_.colwise() * trust_;
    correlated_.resize(count, m_);
    for (Index z = 0; z < m_; ++z) {
      correlated_.col(z) = tempered_.col(z) + (1 - trust_) * std::log(beliefs_.prior[z]);
    }
    softmax(tempered_);
    softmax(correlated_);
    values_ = tempered_.min(values_.max(correlated_));
    normalise(values_);

    const auto blend = doubts.blend * n_votes_.min(1.0);
    scale_ = blend / (n_votes_ + 1);
    for (Index z = 0; z < m_; ++z) {
      values_.col(z) = (1 - blend) * values_.col(z) + scale_ * (counts_.col(z) + beliefs_.prior[z]);
    }
  }

  void apply_gold(const std::int32_t* gold) {
    for (Index i = 0; i < values_.rows(); ++i) {
      if (gold[i] < 0) continue;
      if (gold[i] >= m_) throw std::invalid_argument("an id is out of range");
      values_.row(i) = 0;
      values_(i, gold[i]) = 1;
      log_totals_[i] = logits_(i, gold[i]) + (facts_.offsets ? offsets_(i, gold[i]) : 0);
    }
  }

  const VotesByItem& votes_;
  const Beliefs& beliefs_;
  const ItemFacts& facts_;
  Index m_;
  // Items x labels. The logits are without the offsets, and the values end as the posterior.
  Eigen::ArrayXXd offsets_, logits_, values_, counts_, tempered_, correlated_;
  Eigen::ArrayXd weights_, n_votes_, trust_, largest_, totals_, log_totals_, scale_, by_item_;
};

}  // namespace detail

// Overwrites `posterior`.
inline PosteriorSums update_posterior(const VotesByItem& votes, const Beliefs& beliefs,
                                      const ItemFacts& facts, Matrix<double> posterior,
                                      Execution execution = {}) {
  const Index m = posterior.cols, at_once = detail::items_at_once(m);
  const double work = detail::work_of(votes.size + 3 * votes.items, m);
  const auto run_block = [&](Index begin, Index end) {
    detail::check_items(votes, begin, end, beliefs.caseload.rows, m);
    PosteriorSums sums{0, 0, Eigen::ArrayXd::Zero(m)};
    detail::PosteriorBlock block(votes, beliefs, facts);
    for (Index first = begin; first < end; first += at_once) {
      block.run(first, std::min(at_once, end - first), posterior, sums);
    }
    return sums;
  };
  PosteriorSums all{0, 0, Eigen::ArrayXd::Zero(m)};
  const Index block = block_rows(work / double(votes.items + 1), at_once);
  parallel_reduce(execution, votes.items, block, work, run_block, [&](const PosteriorSums& part) {
    all.log_likelihood += part.log_likelihood;
    all.change += part.change;
    all.totals += part.totals;
  });
  return all;
}

}  // namespace steadfit::crowd
