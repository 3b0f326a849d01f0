// Compares each cell with its Gaussian conditional mean, given the trusted cells of its row.
#pragma once

#include <cmath>
#include <vector>

#include "steadfit/cells/trust.hpp"
#include "steadfit/parallel.hpp"

namespace steadfit::cells {

namespace detail {

// One row at a time. Leaving a cell out is one step of a pivoted Cholesky factorisation of the
// precision matrix P, so a row with m cells out costs m^2 p, and nothing is ever inverted whole.
class RowJudge {
 public:
  RowJudge(Matrix<const double> precision, const TrustRule& rule)
      : p_(precision.rows),
        precision_(eigen_rows(precision, 0, p_)),
        diagonal_(precision_.diagonal()),
        rule_(rule),
        squared_floors_(ConstRow(rule.floors, p_).square()),
        steps_(p_, p_),
        inverse_(p_, p_),
        whitened_(p_),
        out_expected_(p_),
        out_variance_(p_) {}

  // `gradient` is P times `start`.
  void judge(const double* row, const double* start, const double* gradient) {
    row_ = row;
    values_ = ConstRow(start, p_);
    first_gradient_ = ConstRow(gradient, p_);
    // Without branches, which would be mispredicted at every hole.
    out_.resize(p_ + 1);
    Index count = 0;
    for (Index j = 0; j < p_; ++j) {
      out_[count] = j;
      count += row[j] != start[j];
    }
    out_.resize(count);
    const auto is_missing = [&](Index j) { return std::isnan(row[j]); };
    n_missing_ = std::partition(out_.begin(), out_.end(), is_missing) - out_.begin();
    factorise();
    // Floors and the row's spread can make two cells take turns, so the moves are counted.
    for (Index move = 0; move < p_; ++move) {
      if (distrust_worst()) continue;
      predict_left_out();
      if (!restore_best()) return;
    }
    predict_left_out();
  }

  void write(Judgement out, Index row) {
    if (!has_variances_) trusted_variances();
    scratch_ = values_ - gradient_ * model_variance_;
    std::fill_n(out.trusted[row], p_, true);
    for (Index k = 0; k < n_out(); ++k) {
      const Index j = out_[k];
      scratch_[j] = out_expected_[k];
      variance_[j] = left_out_variance(k);
      out.trusted[row][j] = false;
    }
    copy_row(scratch_, out.expected[row]);
    scratch_ = variance_.sqrt();
    copy_row(scratch_, out.deviations[row]);
    out.distances[row] = distance();
  }

  // Adds weight times the conditional covariance of the cells that are out.
  void add_uncertainty(double weight, EigenMatrix& total) const {
    for (Index a = 0; a < n_out(); ++a) {
      for (Index b = 0; b <= a; ++b) {
        double covariance = 0;
        for (Index k = a; k < n_out(); ++k) covariance += inverse_(k, a) * inverse_(k, b);
        total(out_[a], out_[b]) += weight * covariance;
        if (a != b) total(out_[b], out_[a]) += weight * covariance;
      }
    }
  }

 private:
  double distance() const { return std::max(distance_, 0.0); }
  Index n_out() const { return Index(out_.size()); }

  void factorise() {
    has_variances_ = false;
    gradient_ = first_gradient_;
    remaining_ = diagonal_;
    is_in_.setOnes(p_);
    distance_ = (values_ * gradient_).sum();
    for (Index k = 0; k < n_out(); ++k) eliminate(k);
  }

  void eliminate(Index k) {
    const Index j = out_[k];
    const double inverse_root = 1 / std::sqrt(remaining_[j]);
    auto step = steps_.row(k);
    step = precision_.row(j);
    for (Index earlier = 0; earlier < k; ++earlier)
      step -= steps_(earlier, j) * steps_.row(earlier);
    step *= inverse_root;
    whitened_[k] = gradient_[j] * inverse_root;
    distance_ -= whitened_[k] * whitened_[k];
    gradient_ -= whitened_[k] * step.array();
    remaining_ -= step.array().square();
    is_in_[j] = 0;
    has_variances_ = false;
    // Row k of the inverse of the Cholesky factor, whose entry (k, e) is steps_(e, j).
    for (Index column = 0; column < k; ++column) {
      double sum = 0;
      for (Index e = column; e < k; ++e) sum += steps_(e, j) * inverse_(e, column);
      inverse_(k, column) = -sum * inverse_root;
    }
    inverse_(k, k) = inverse_root;
  }

  // Each trusted cell's variance, with the row's spread judged from the other trusted cells.
  void trusted_variances() {
    has_variances_ = true;
    model_variance_ = is_in_ / (remaining_ * is_in_ + (1 - is_in_));
    const double per_cell = 1 / (rule_.row_dof + double(p_ - n_out() - 1));
    const auto spread =
        (rule_.row_dof + distance() - gradient_.square() * model_variance_) * per_cell;
    variance_ = (model_variance_ * spread.max(1 / rule_.row_limit).min(rule_.row_limit))
                    .max(squared_floors_);
  }

  double left_out_variance(Index k) const {
    const double spread = (rule_.row_dof + distance()) / (rule_.row_dof + double(p_ - n_out()));
    const double variance =
        out_variance_[k] * std::clamp(spread, 1 / rule_.row_limit, rule_.row_limit);
    return std::max(variance, squared_floors_[out_[k]]);
  }

  bool distrust_worst() {
    // Beyond half of its cells, it is the row that is wrong.
    if (2 * (n_out() - n_missing_) >= p_ - n_missing_) return false;
    trusted_variances();
    scratch_ = (gradient_ * model_variance_).square() / (variance_ + (1 - is_in_));
    const double worst = scratch_.maxCoeff();
    if (!(worst > rule_.cutoff * rule_.cutoff)) return false;
    Index j = 0;
    while (j + 1 < p_ && scratch_[j] != worst) ++j;
    out_.push_back(j);
    eliminate(n_out() - 1);
    return true;
  }

  void predict_left_out() {
    for (Index a = 0; a < n_out(); ++a) {
      double shift = 0, variance = 0;
      for (Index k = a; k < n_out(); ++k) {
        shift += inverse_(k, a) * whitened_[k];
        variance += inverse_(k, a) * inverse_(k, a);
      }
      out_expected_[a] = values_[out_[a]] - shift;
      out_variance_[a] = variance;
    }
  }

  bool restore_best() {
    Index best = -1;
    double least = rule_.cutoff * rule_.cutoff;
    for (Index k = n_missing_; k < n_out(); ++k) {
      const double residual = row_[out_[k]] - out_expected_[k];
      const double excess = residual * residual / left_out_variance(k);
      if (excess < least) least = excess, best = k;
    }
    if (best < 0) return false;
    const Index j = out_[best];
    first_gradient_ += (row_[j] - values_[j]) * precision_.row(j).array();
    values_[j] = row_[j];
    out_.erase(out_.begin() + best);
    factorise();
    return true;
  }

  const Index p_;
  const Eigen::Map<const EigenMatrix> precision_;
  const Values diagonal_;
  const TrustRule rule_;
  const Values squared_floors_;

  const double* row_ = nullptr;
  std::vector<Index> out_;  // the missing cells, then the distrusted ones
  Index n_missing_ = 0;
  Values values_, first_gradient_;
  // P x and the diagonal of P, once the cells that are out have been integrated away.
  Values gradient_, remaining_;
  Values is_in_;
  double distance_ = 0;
  bool has_variances_ = false;  // of the trusted cells as they are now
  EigenMatrix steps_, inverse_;
  Values whitened_, out_expected_, out_variance_, model_variance_, variance_, scratch_;
};

}  // namespace detail

// Judges the cells of centred rows, in which NaN is missing. If there are `weights`, `uncertainty`
// (p x p) gets the weighted sum of the untrusted cells' conditional covariances, which EM needs.
inline void judge_cells(Matrix<const double> y, Matrix<const double> precision,
                        const TrustRule& rule, const double* weights, Judgement out,
                        double* uncertainty, Execution execution) {
  constexpr Index kTileRows = 64;  // enough for a matrix product to run at full speed
  const Index p = y.cols, summed = weights ? p : 0;
  Eigen::Map<EigenMatrix> total(uncertainty, summed, summed);
  total.setZero();
  const auto compute = [&](Index begin, Index end) {
    detail::RowJudge judge(precision, rule);
    EigenMatrix partial = EigenMatrix::Zero(summed, summed), starts, gradients;
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      starts.resize(rows, p);
      for (Index i = 0; i < rows; ++i) {
        detail::starting_values(y[first + i], rule.bounds, p, &starts(i, 0));
      }
      gradients.noalias() = starts * eigen_rows(precision, 0, p);
      for (Index i = 0, row = first; i < rows; ++i, ++row) {
        judge.judge(y[row], &starts(i, 0), &gradients(i, 0));
        judge.write(out, row);
        if (weights && weights[row] > 0) judge.add_uncertainty(weights[row], partial);
      }
    }
    return partial;
  };
  const double row_work = 4.0 * p * (p + 64);
  parallel_reduce(execution, y.rows, block_rows(row_work, kTileRows), y.rows * row_work, compute,
                  [&](const EigenMatrix& partial) { total += partial; });
}

}  // namespace steadfit::cells
