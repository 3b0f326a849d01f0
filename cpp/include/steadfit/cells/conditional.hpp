// Compares each cell with its Gaussian conditional mean, given the trusted cells of its row.
#pragma once

#include <cmath>
#include <vector>

#include "steadfit/cells/products.hpp"
#include "steadfit/cells/trust.hpp"
#include "steadfit/parallel.hpp"

namespace steadfit::cells {

namespace detail {

// One row at a time. Leaving a cell out is one step of a Cholesky factorisation of the precision
// matrix P, so a row with m cells out costs m^2 p, and nothing is ever inverted whole.
//
// With M'M the covariance of the cells that are out, `steps_` holds M P in the trusted columns and
// M itself in the others. As with the sweep operator, one update then serves both kinds of cell:
//
//                trusted                           out
//   gradient_    P x, given the trusted cells      its mean, less its entry in `values_`
//   remaining_   the diagonal of that P            minus its variance
class RowJudge {
 public:
  // `precision` is padded. The padding acts as trusted cells at their mean.
  RowJudge(Matrix<const double> precision, const TrustRule& rule)
      : p_(precision.rows),
        width_(precision.cols),
        precision_(precision),
        rule_(rule),
        diagonal_(Values::Ones(width_)),
        squared_floors_(Values::Zero(width_)),
        out_(p_ + 1),
        steps_(p_, width_),
        column_(p_),
        expected_(width_),
        variance_(width_) {
    diagonal_.head(p_) = eigen_rows(precision, 0, p_).diagonal();
    squared_floors_.head(p_) = ConstRow(rule.floors, p_).square();
  }

  // `start` and `gradient`, which is P times it, are padded, and are overwritten.
  void judge(const double* row, double* start, double* gradient) {
    row_ = row, values_ = start, gradient_ = gradient;
    leave_out_first();
    // Floors and the row's spread can make two cells take turns, so the moves are counted.
    for (Index move = 0;; ++move) {
      const bool has_misfit = compare();
      if (move == p_ || !((has_misfit && distrust_worst()) || restore_best())) return;
    }
  }

  void write(Judgement out, Index row) {
    variance_ = variance_.sqrt();
    std::copy_n(expected_.data(), p_, out.expected[row]);
    std::copy_n(variance_.data(), p_, out.deviations[row]);
    std::fill_n(out.trusted[row], p_, true);
    for (Index k = 0; k < n_out_; ++k) out.trusted[row][out_[k]] = false;
    out.distances[row] = distance();
  }

  // Adds weight times the conditional covariance of the cells that are out.
  void add_uncertainty(double weight, EigenMatrix& total) const {
    for (Index a = 0; a < n_out_; ++a) {
      for (Index b = 0; b <= a; ++b) {
        double covariance = 0;
        for (Index k = 0; k < n_out_; ++k) covariance += steps_(k, out_[a]) * steps_(k, out_[b]);
        total(out_[a], out_[b]) += weight * covariance;
        if (a != b) total(out_[b], out_[a]) += weight * covariance;
      }
    }
  }

 private:
  double distance() const { return std::max(distance_, 0.0); }

  // The missing cells, and then those that start distrusted.
  void leave_out_first() {
    Index *const out = out_.data(), count = 0;
    // Without branches, which would be mispredicted at every hole.
    for (Index j = 0, p = p_; j < p; ++j) {
      out[count] = j;
      count += row_[j] != values_[j];
    }
    n_missing_ =
        std::partition(out, out + count, [&](Index j) { return std::isnan(row_[j]); }) - out;
    remaining_ = diagonal_;
    is_in_.setOnes(width_);
    Lanes total = 0.0;
    for (Index at = 0; at < width_; at += kLanes) {
      total = mul_add(Lanes::load(values_ + at), Lanes::load(gradient_ + at), total);
    }
    distance_ = sum(total);
    for (n_out_ = 0; n_out_ < count;) leave_out(out[n_out_]);
  }

  void leave_out(Index j) {
    const Index m = n_out_++, width = width_;
    double *const steps = steps_.data(), *const column = column_.data();
    double *const gradient = gradient_, *const remaining = remaining_.data();
    const double *const precision = precision_[j], *const is_in = is_in_.data();
    const double root = 1 / std::sqrt(remaining[j]), score = gradient[j] * root;
    for (Index k = 0; k < m; ++k) column[k] = -steps[k * width + j];
    for_each_piece(width, [=](Index at, auto step) STEADFIT_INLINED {
      using Piece = decltype(step);
      step = Piece::load(precision + at) * Piece::load(is_in + at);
      for (Index k = 0; k < m; ++k) {
        step = mul_add(Piece::load(steps + k * width + at), column[k], step);
      }
      step = step * root;
      step.store(steps + m * width + at);
      mul_add(step, -score, Piece::load(gradient + at)).store(gradient + at);
      (Piece::load(remaining + at) - step * step).store(remaining + at);
    });
    for (Index k = 0; k < m; ++k) steps[k * width + j] = 0;
    steps[m * width + j] = root;
    gradient[j] = -score * root, remaining[j] = -root * root, is_in_[j] = 0;
    distance_ -= score * score;
    out_[m] = j;
  }

  // A Householder reflection gathers the cell's column of M in the last step, which is then undone.
  void restore(Index slot) {
    const Index j = out_[slot], last = --n_out_;
    std::copy_n(out_.begin() + slot + 1, last - slot, out_.begin() + slot);
    auto direction = column_.head(last + 1);
    direction = steps_.col(j).head(last + 1);
    const double deviation = direction.norm(), score = (row_[j] - expected_[j]) / deviation;
    direction /= deviation;
    step_.setZero(width_);
    for (Index k = 0; k <= last; ++k) step_ += direction[k] * steps_.row(k).array();
    Eigen::Map<Values>(gradient_, width_) += score * step_;
    remaining_ += step_.square();

    step_ += std::copysign(1.0, direction[last]) * steps_.row(last).array();
    step_ /= 1 + std::abs(direction[last]);
    for (Index k = 0; k < last; ++k) {
      steps_.row(k).array() -= direction[k] * step_;
      double entry = 0;
      for (Index a = 0; a < last; ++a) entry += steps_(k, out_[a]) * precision_[j][out_[a]];
      steps_(k, j) = entry;
    }
    values_[j] = row_[j], is_in_[j] = 1;
    gradient_[j] = score / deviation, remaining_[j] = 1 / (deviation * deviation);
    distance_ += score * score;
  }

  // Each cell's mean and variance, with the row's spread judged from its other trusted cells.
  // Returns whether a trusted cell lies beyond the cutoff.
  bool compare() {
    const double cells = rule_.row_dof + double(p_ - n_out_), total = rule_.row_dof + distance();
    const double per_other_cell = 1 / (cells - 1), spread_of_all = total / cells;
    const double most = rule_.row_limit, least = 1 / most, cutoff = rule_.cutoff * rule_.cutoff;
    Lanes excess = 0.0;
    for (Index at = 0; at < width_; at += kLanes) {
      const auto is_out = Lanes::load(&is_in_[at]) == Lanes(0.0);
      const Lanes gradient = Lanes::load(gradient_ + at), remaining = Lanes::load(&remaining_[at]);
      const Lanes unscaled = where(is_out, Lanes(0.0) - remaining, Lanes(1.0) / remaining);
      const Lanes residual = unless(is_out, gradient * unscaled);
      const Lanes spread =
          where(is_out, spread_of_all, (Lanes(total) - gradient * residual) * per_other_cell);
      const Lanes variance =
          max(unscaled * min(max(spread, least), most), Lanes::load(&squared_floors_[at]));
      (Lanes::load(values_ + at) - residual + only(is_out, gradient)).store(&expected_[at]);
      variance.store(&variance_[at]);
      excess += max(residual * residual - variance * cutoff, 0.0);
    }
    return sum(excess) > 0;
  }

  double squared_residual(Index j) const {
    return (row_[j] - expected_[j]) * (row_[j] - expected_[j]) / variance_[j];
  }

  bool distrust_worst() {
    // Beyond half of its cells, it is the row that is wrong.
    if (2 * (n_out_ - n_missing_) >= p_ - n_missing_) return false;
    step_ = is_in_ * (ConstRow(values_, width_) - expected_).square() / (variance_ + (1 - is_in_));
    const double worst = step_.maxCoeff();
    if (!(worst > rule_.cutoff * rule_.cutoff)) return false;
    leave_out(std::find(step_.data(), step_.data() + p_ - 1, worst) - step_.data());
    return true;
  }

  bool restore_best() {
    Index best = -1;
    double least = rule_.cutoff * rule_.cutoff;
    for (Index k = n_missing_; k < n_out_; ++k) {
      const double size = squared_residual(out_[k]);
      if (size < least) least = size, best = k;
    }
    if (best >= 0) restore(best);
    return best >= 0;
  }

  const Index p_, width_;
  const Matrix<const double> precision_;
  const TrustRule rule_;
  Values diagonal_, squared_floors_;

  const double* row_ = nullptr;
  double *values_ = nullptr, *gradient_ = nullptr;
  std::vector<Index> out_;  // the missing cells, then the distrusted ones
  Index n_out_ = 0, n_missing_ = 0;
  double distance_ = 0;
  EigenMatrix steps_;
  Eigen::VectorXd column_;
  Values remaining_, is_in_, step_, expected_, variance_;
};

}  // namespace detail

// Judges the cells of centred rows, in which NaN is missing. If there are `weights`, `uncertainty`
// (p x p) gets the weighted sum of the untrusted cells' conditional covariances, which EM needs.
inline void judge_cells(Matrix<const double> y, Matrix<const double> precision,
                        const TrustRule& rule, const double* weights, Judgement out,
                        double* uncertainty, Execution execution) {
  constexpr Index kTileRows = 24;  // they stay in the first cache, and fill the tiles of a product
  const Index p = y.cols, summed = weights ? p : 0;
  Eigen::Map<EigenMatrix> total(uncertainty, summed, summed);
  total.setZero();
  const EigenMatrix padded = detail::with_padding(eigen_rows(precision, 0, p));
  const auto compute = [&](Index begin, Index end) {
    detail::RowJudge judge(detail::view(padded), rule);
    EigenMatrix partial = EigenMatrix::Zero(summed, summed);
    EigenMatrix starts = EigenMatrix::Zero(kTileRows, padded.cols()), gradients = starts;
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      for (Index i = 0; i < rows; ++i) {
        detail::starting_values(y[first + i], rule.bounds, p, &starts(i, 0));
      }
      detail::multiply({starts.data(), rows, starts.cols(), 1}, detail::view(padded),
                       [&](Index i, Index at, const auto& line) { line.store(&gradients(i, at)); });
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
