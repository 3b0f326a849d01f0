// Compares each cell of a wide row with its conditional mean under a few factors.
#pragma once

#include <Eigen/Cholesky>

#include "steadfit/cells/trust.hpp"
#include "steadfit/parallel.hpp"

namespace steadfit::cells {

namespace detail {

// The covariance is W W' + diag(noise). Here each column is divided by its noise's deviation.
struct WhitenedFactors {
  Values deviations;
  EigenMatrix of_column, of_factor;  // W, and its transpose
  Eigen::MatrixXd full_row_precision;
  Values full_row_inflation;  // of a residual, when the cell has no say in the row's factors

  WhitenedFactors(Matrix<const double> loadings, const double* noise)
      : deviations(ConstRow(noise, loadings.rows).sqrt()),
        of_column(deviations.inverse().matrix().asDiagonal() *
                  eigen_rows(loadings, 0, loadings.rows)),
        of_factor(of_column.transpose()),
        full_row_precision(of_factor * of_column) {
    full_row_precision.diagonal().array() += 1;
    const EigenMatrix solved = full_row_precision.llt().solve(of_factor);
    full_row_inflation = inflation((solved.array() * of_factor.array()).colwise().sum());
  }

  static Values inflation(const Values& leverages) { return (1 - leverages).max(1e-12).inverse(); }
};

// No one cell of a wide row sways the rest much, so a row changes many cells in each round.
class WideRowJudge {
 public:
  WideRowJudge(const WhitenedFactors& factors, const TrustRule& rule)
      : factors_(factors),
        rule_(rule),
        p_(factors.of_column.rows()),
        k_(factors.of_column.cols()),
        squared_floors_((ConstRow(rule.floors, p_) / factors.deviations).square()),
        values_(p_),
        is_in_(p_),
        lost_(p_, k_) {}

  void judge(const double* row) {
    starting_values(row, rule_.bounds, p_, values_.data());
    is_in_ = (ConstRow(row, p_) == values_).cast<double>();
    values_ = ConstRow(row, p_);
    values_ /= factors_.deviations;
    n_observed_ = (values_ == values_).count();
    fit();
    for (int round = 0; round < kMostRounds && move(); ++round) fit();

    // Only now the leverages of this very row, which cost more than all the rounds.
    root_ = cholesky_.matrixL().solve(Eigen::MatrixXd::Identity(k_, k_));
    solved_.noalias() = root_ * factors_.of_factor;
    scratch_.setZero(p_);
    for (Index a = 0; a < k_; ++a) scratch_ += solved_.row(a).array().square();
    inflation_ =
        is_in_ * WhitenedFactors::inflation(is_in_ * scratch_) + (1 - is_in_) * (1 + scratch_);
    compare(inflation_);
  }

  void write(Judgement out, Index row) {
    scratch_ = expected_ * factors_.deviations;
    copy_row(scratch_, out.expected[row]);
    scratch_ = variances_.sqrt() * factors_.deviations;
    copy_row(scratch_, out.deviations[row]);
    for (Index j = 0; j < p_; ++j) out.trusted[row][j] = is_in_[j] != 0;
    out.distances[row] = distance_;
  }

  // Adds weight times the conditional variances of the cells that are out.
  void add_uncertainty(double weight, Values& total) const {
    total += weight * (1 - is_in_) * inflation_ * factors_.deviations.square();
  }

 private:
  // Each round halves the largest residual that a row trusts, and the bounds catch gross ones.
  static constexpr int kMostRounds = 10;

  // The row's factors, from its trusted cells.
  void fit() {
    residuals_ = values_;
    n_out_ = 0;
    for (Index j = 0; j < p_; ++j) {
      if (is_in_[j] != 0) continue;
      residuals_[j] = 0;
      lost_.row(n_out_++) = factors_.of_column.row(j);
    }
    precision_ = factors_.full_row_precision;
    precision_.noalias() -= lost_.topRows(n_out_).transpose() * lost_.topRows(n_out_);
    scores_ =
        cholesky_.compute(precision_).solve(factors_.of_factor * residuals_.matrix().transpose());
    fitted_.setZero(p_);
    for (Index a = 0; a < k_; ++a) fitted_ += scores_[a] * factors_.of_factor.row(a).array();
    residuals_ -= is_in_ * fitted_;
    distance_ = residuals_.square().sum() + scores_.squaredNorm();
  }

  // Each cell's mean and variance, with the row's spread judged from its other trusted cells.
  void compare(const Values& inflation) {
    expected_ = fitted_ - residuals_ * (inflation - 1);
    const double cells = rule_.row_dof + double(p_ - n_out_);
    const auto per_cell = 1 / cells + is_in_ * (1 / (cells - 1) - 1 / cells);
    const auto spread = (rule_.row_dof + distance_ - residuals_.square() * inflation) * per_cell;
    variances_ =
        (inflation * spread.max(1 / rule_.row_limit).min(rule_.row_limit)).max(squared_floors_);
  }

  // Distrusts the worst cells and restores those that fit. False if there are none.
  bool move() {
    compare(factors_.full_row_inflation);
    scratch_ = (values_ - expected_).square() / variances_;
    const double cutoff = rule_.cutoff * rule_.cutoff;
    double worst = 0;
    for (Index j = 0; j < p_; ++j) {
      if (scratch_[j] > cutoff && is_in_[j] != 0) worst = std::max(worst, scratch_[j]);
    }
    // Beyond half of its cells, it is the row that is wrong.
    const bool has_room = 2 * (p_ - n_out_) > n_observed_;
    const double kept_up_to = std::max(cutoff, has_room ? worst / 4 : worst);
    Index changes = 0;
    for (Index j = 0; j < p_; ++j) {
      const double stays = scratch_[j] <= (is_in_[j] != 0 ? kept_up_to : cutoff);
      changes += stays != is_in_[j];
      is_in_[j] = stays;
    }
    return changes > 0;
  }

  const WhitenedFactors& factors_;
  const TrustRule rule_;
  const Index p_, k_;
  const Values squared_floors_;

  Values values_, is_in_, residuals_, fitted_, inflation_, expected_, variances_, scratch_;
  Index n_observed_ = 0, n_out_ = 0;
  double distance_ = 0;
  EigenMatrix lost_, solved_;
  Eigen::MatrixXd precision_, root_;
  Eigen::LLT<Eigen::MatrixXd> cholesky_;
  Eigen::VectorXd scores_;
};

}  // namespace detail

// As `judge_cells`, for the covariance loadings loadings' + diag(noise), with at least one factor.
// `uncertainty` is only the diagonal.
inline void judge_wide_cells(Matrix<const double> y, Matrix<const double> loadings,
                             const double* noise, const TrustRule& rule, const double* weights,
                             Judgement out, double* uncertainty, Execution execution) {
  const detail::WhitenedFactors factors(loadings, noise);
  const Index summed = weights ? y.cols : 0, k = loadings.cols;
  Eigen::Map<detail::Values> total(uncertainty, summed);
  total.setZero();
  const auto compute = [&](Index begin, Index end) {
    detail::WideRowJudge judge(factors, rule);
    detail::Values partial = detail::Values::Zero(summed);
    for (Index row = begin; row < end; ++row) {
      judge.judge(y[row]);
      judge.write(out, row);
      if (weights) judge.add_uncertainty(weights[row], partial);
    }
    return partial;
  };
  const double row_work = double(y.cols) * (k * (k + 16) + 200);
  parallel_reduce(execution, y.rows, block_rows(row_work), y.rows * row_work, compute,
                  [&](const detail::Values& partial) { total += partial; });
}

}  // namespace steadfit::cells
