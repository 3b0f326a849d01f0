// Each cell of a mixed row, as a mixture predicts it from the row's other trusted cells.
#pragma once

#include <numeric>

#include "steadfit/cleaning/mixture.hpp"
#include "steadfit/cleaning/prediction.hpp"

namespace steadfit::cleaning::detail {

// What all rows share: each level's share, and P times its effects.
struct LevelTables {
  LaneVector shares, pulls;

  explicit LevelTables(const Mixture& m) : shares(m.terms()), pulls(m.terms() * m.p) {
    std::vector<Index> all(m.p);
    std::iota(all.begin(), all.end(), 0);
    for (Index t = 1; t < m.terms(); ++t) {
      shares[t] = exp_nonpositive(max(m.log_shares[t], -300.0));
      multiply_listed(m.precision.data(), m.effects(t), all.data(), m.p, m.p,
                      pulls.data() + t * m.p);
    }
  }
};

// A category without a level takes the posterior mean of its effects, and adds their variance to
// the row's distance: a mean-field approximation.
class LeaveOneOut {
 public:
  LeaveOneOut(const Mixture& mixture, const LevelTables& tables)
      : row_(mixture),
        mixture_(mixture),
        tables_(tables),
        p_(mixture.p),
        effects_(mixture.categories * p_),
        pulls_(mixture.categories * p_),
        variances_(mixture.categories),
        log_shares_(mixture.categories),
        chances_(mixture.terms()),
        squared_(mixture.terms()),
        new_effects_(p_),
        new_pulls_(p_),
        pull_(p_),
        white_(p_),
        extra_variances_(p_) {}

  // Writes a prediction for each number, and the probability of each level.
  void predict(const Interval* cells, const char* is_in, const RowId* terms,
               Prediction* predictions, double* levels) {
    row_.set([=](Index j) { return is_in[j] != 0; },
             [=](Index j, int s) { return cells[j].mean[s]; }, terms);
    settle_unknown_levels();
    std::fill_n(extra_variances_.data(), row_.n_out, 0.0);
    for (Index c = 0; c < mixture_.categories; ++c) predict_level(c, levels);
    predict_numbers(predictions);
  }

 private:
  // The row's density, summed over a category's levels, is total * root^(dof + cells).
  struct Levels {
    Lanes total, root;
  };

  Index first(Index category) const { return mixture_.first_terms[category]; }
  const Lanes* pulls_of(Index term) const { return tables_.pulls.data() + term * p_; }

  void settle_unknown_levels() {
    added_ = 0.0;
    unknown_.clear();
    for (Index c = 0; c < mixture_.categories; ++c) {
      if (row_.terms[c] >= 0) continue;
      unknown_.push_back(c);
      std::fill_n(effects_.data() + c * p_, p_, 0.0);
      std::fill_n(pulls_.data() + c * p_, p_, 0.0);
      variances_[c] = log_shares_[c] = 0.0;
    }
    for (std::size_t sweep = 0; sweep < std::min<std::size_t>(unknown_.size(), 2); ++sweep) {
      for (const Index c : unknown_) average_levels(c);
    }
  }

  // The row's distance once its means have moved from `from` to `to`. Leaves P times that step in
  // `pull_`, and that whitened in `white_`.
  Lanes distance_after(const Lanes* from, const Lanes* pull_from, const Lanes* to,
                       const Lanes* pull_to) {
    Lanes total = row_.distance;
    for (Index j = 0; j < p_; ++j) {
      const Lanes pull = pull_[j] = pull_to[j] - pull_from[j];
      total = mul_add(to[j] - from[j], mul_add(row_.gradient[j], -2.0, pull), total);
    }
    row_.whiten(pull_.data(), white_.data());
    for (Index a = 0; a < row_.n_out; ++a) {
      total = mul_add(white_[a], row_.whitened[a] * 2.0 - white_[a], total);
    }
    return total;
  }

  // Fills `squared_`, and `chances_` with each component's posterior over the levels.
  Levels compare_levels(Index c) {
    const Index term = row_.terms[c];
    const Lanes* from = term < 0 ? effects_.data() + c * p_ : mixture_.effects(term);
    const Lanes* pull_from = term < 0 ? pulls_.data() + c * p_ : pulls_of(term);
    const Lanes others = term < 0 ? added_ - variances_[c] : added_;
    Levels levels{0.0, 0.0};
    for (Index t = first(c); t < first(c + 1); ++t) {
      squared_[t] = t == term ? row_.distance
                              : distance_after(from, pull_from, mixture_.effects(t), pulls_of(t));
      chances_[t] = inverse_root(row_.with_dof(squared_[t] + others));
      levels.root = max(levels.root, chances_[t]);
    }
    const Lanes unit = Lanes(1.0) / levels.root;
    for (Index t = first(c); t < first(c + 1); ++t) {
      chances_[t] = tables_.shares[t] * power(chances_[t] * unit, mixture_.dof + row_.n_in);
      levels.total += chances_[t];
    }
    const Lanes scale = Lanes(1.0) / levels.total;
    for (Index t = first(c); t < first(c + 1); ++t) chances_[t] = chances_[t] * scale;
    return levels;
  }

  void average_levels(Index c) {
    const Levels levels = compare_levels(c);
    Lanes *const effects = effects_.data() + c * p_, *const pulls = pulls_.data() + c * p_;
    Lanes mean_squared = 0.0;
    for (Index t = first(c); t < first(c + 1); ++t) mean_squared += chances_[t] * squared_[t];
    for (Index j = 0; j < p_; ++j) {
      Lanes effect = 0.0, pull = 0.0;
      for (Index t = first(c); t < first(c + 1); ++t) {
        effect = mul_add(chances_[t], mixture_.effects(t)[j], effect);
        pull = mul_add(chances_[t], pulls_of(t)[j], pull);
      }
      new_effects_[j] = effect, new_pulls_[j] = pull;
    }
    row_.distance = distance_after(effects, pulls, new_effects_.data(), new_pulls_.data());
    for (Index j = 0; j < p_; ++j) {
      row_.gradient[j] = row_.gradient[j] - pull_[j];
      effects[j] = new_effects_[j], pulls[j] = new_pulls_[j];
    }
    for (Index a = 0; a < row_.n_out; ++a) row_.whitened[a] = row_.whitened[a] - white_[a];
    const Lanes variance = mean_squared - row_.distance;
    added_ += variance - variances_[c];
    variances_[c] = variance;
    // What the sum over the levels has, beyond the density at their mean distance.
    const Lanes ratio = levels.root / inverse_root(row_.with_dof(row_.distance + added_));
    const Lanes log_share = logarithm(levels.total * power(ratio, mixture_.dof + row_.n_in));
    row_.log_prior += log_share - log_shares_[c];
    log_shares_[c] = log_share;
  }

  void predict_level(Index c, double* out) {
    const bool is_known = row_.terms[c] >= 0;
    const Levels levels = compare_levels(c);
    const Lanes own = is_known ? mixture_.log_shares[row_.terms[c]] : log_shares_[c];
    const Lanes prior = relative_exp(row_.log_prior - own) * levels.total;
    const Lanes shares = row_.posterior(prior, levels.root, row_.n_in);
    for (Index t = first(c); t < first(c + 1); ++t) {
      out[t] = sum(shares * chances_[t]) * (1.0 / kScales);
      if (!is_known) add_variance_of_level(c, t);
    }
  }

  // The numbers that are out have other centres at each level.
  void add_variance_of_level(Index c, Index term) {
    for (Index a = 0; a < row_.n_out; ++a) {
      const Index j = row_.out[a];
      pull_[j] = pulls_of(term)[j] - pulls_[c * p_ + j];
    }
    row_.whiten(pull_.data(), white_.data());
    for (Index a = 0; a < row_.n_out; ++a) {
      const Lanes shift = row_.unwhiten(white_.data(), a);
      extra_variances_[a] = mul_add(chances_[term] * shift, shift, extra_variances_[a]);
    }
  }

  void predict_numbers(Prediction* predictions) {
    const Lanes prior = relative_exp(row_.log_prior), distance = row_.distance + added_;
    const double cells = double(mixture_.dof + row_.n_in), root_of_others = std::sqrt(cells - 1);
    for (Index k = 0; k < row_.n_in; ++k) {
      const Index j = row_.in[k];
      const Lanes* precision = mixture_.precision.data() + j * p_;
      row_.whiten(precision, white_.data());
      Lanes pivot = precision[j], gradient = row_.gradient[j];
      for (Index a = 0; a < row_.n_out; ++a) {
        pivot = pivot - white_[a] * white_[a];
        gradient = gradient - white_[a] * row_.whitened[a];
      }
      const Lanes deviation = inverse_root(pivot), score = gradient * deviation;
      const Lanes roots = inverse_root(row_.with_dof(distance - score * score));
      predictions[j] = {row_.posterior(prior * deviation, roots, row_.n_in - 1),
                        row_.values[j] - score * deviation,
                        pivot * deviation * roots * root_of_others};
    }
    if (row_.n_out == 0) return;
    const Lanes rest = row_.with_dof(distance), inflation = rest * (1 / cells);
    const Lanes weights = row_.posterior(prior, inverse_root(rest), row_.n_in);
    for (Index a = 0; a < row_.n_out; ++a) {
      const Lanes variance = mul_add(row_.covariance(a, a), inflation, extra_variances_[a]);
      predictions[row_.out[a]] = {weights, row_.centre(a), inverse_root(variance)};
    }
  }

  RowState row_;
  const Mixture& mixture_;
  const LevelTables& tables_;
  const Index p_;
  std::vector<Index> unknown_;
  LaneVector effects_, pulls_, variances_, log_shares_;  // of each unknown category
  Lanes added_ = 0.0;                                    // the sum of `variances_`
  LaneVector chances_, squared_, new_effects_, new_pulls_, pull_, white_, extra_variances_;
};

}  // namespace steadfit::cleaning::detail
