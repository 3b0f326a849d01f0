// Compares each cell with its Gaussian conditional mean, given the trusted cells of its row.
#pragma once

#include <cmath>
#include <vector>

#include "steadfit/cells/first_out.hpp"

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
        out_(p_),
        suspects_(p_),
        steps_(p_, width_),
        column_(p_),
        remaining_(width_),
        is_in_(width_) {
    diagonal_.head(p_) = eigen_rows(precision, 0, p_).diagonal();
    squared_floors_.head(p_) = ConstRow(rule.floors, p_).square();
  }

  // `values` and `gradient`, which is P times them, are padded, and are overwritten.
  void judge(const double* row, double* values, double* gradient, const RowStart& start) {
    row_ = row, values_ = values, gradient_ = gradient;
    leave_out_first(start);
    // Floors and the row's spread can make two cells take turns, so the moves are counted.
    for (Index move = 0; move < p_; ++move) {
      if (!distrust_worst() && !restore_best()) return;
    }
  }

  void write(Judgement out, Index row) const {
    const Spread spread = row_spread();
    for (Index at = 0; at < width_; at += kLanes) {
      const auto is_out = Lanes::load(&is_in_[at]) == Lanes(0.0);
      const Lanes gradient = Lanes::load(gradient_ + at), remaining = Lanes::load(&remaining_[at]);
      const Lanes unscaled = where(is_out, Lanes(0.0) - remaining, Lanes(1.0) / remaining);
      const Lanes residual = unless(is_out, gradient * unscaled);
      const Lanes factor = where(is_out, spread.of_all, spread.without(gradient * residual));
      const Lanes variance = max(unscaled * factor, Lanes::load(&squared_floors_[at]));
      const Lanes expected = Lanes::load(values_ + at) - residual + only(is_out, gradient);
      store_up_to(expected, out.expected[row] + at, p_ - at);
      store_up_to(sqrt(variance), out.deviations[row] + at, p_ - at);
    }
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

  // The factor on a cell's variance: the row's spread, judged from its other trusted cells.
  struct Spread {
    double total, per_other_cell, least, most, of_all;

    // For a trusted cell that adds `own` to the row's distance.
    template <class T>
    T without(const T& own) const {
      using std::max, std::min;
      return min(max((total - own) * per_other_cell, T(least)), T(most));
    }
  };

  Spread row_spread() const {
    const double cells = rule_.row_dof + double(p_ - n_out_), total = rule_.row_dof + distance();
    const double most = rule_.row_limit, least = 1 / most;
    return {total, 1 / (cells - 1), least, most, std::clamp(total / cells, least, most)};
  }

  static void store_up_to(const Lanes& values, double* to, Index room) {
    if (room >= kLanes) return values.store(to);
    double lanes[kLanes];
    values.store(lanes);
    std::copy_n(lanes, room, to);
  }

  void leave_out_first(const RowStart& start) {
    n_out_ = start.n_out, n_missing_ = start.n_missing;
    Lanes total = 0.0;
    for (Index at = 0; at < width_; at += kLanes) {
      Lanes(1.0).store(&is_in_[at]);
      total = mul_add(Lanes::load(values_ + at), Lanes::load(gradient_ + at), total);
    }
    distance_ = sum(total);
    for (Index k = 0; k < n_out_; ++k) {
      is_in_[out_[k] = start.out[k]] = 0;
      distance_ -= start.scores[k * kLanes] * start.scores[k * kLanes];
    }
    solve_steps(start);
    take_steps(start);
  }

  // All the first steps at once, by a solve with the Cholesky factor of their cells.
  void solve_steps(const RowStart& start) {
    const Index m = n_out_, width = width_;
    double* const steps = steps_.data();
    const double *const precision = precision_.data, *const is_in = is_in_.data();
    for_each_piece(width, [=](Index at, auto step) STEADFIT_INLINED {
      using Piece = decltype(step);
      const double* factor = start.factor;
      for (Index k = 0; k < m; ++k, factor += kLanes) {
        const Index j = start.out[k];
        step = Piece::load(precision + j * width + at) * Piece::load(is_in + at);
        for (Index l = 0; l < k; ++l, factor += kLanes) {
          step = mul_add(Piece::load(steps + l * width + at), *factor, step);
        }
        (step * *factor).store(steps + k * width + at);
        steps[k * width + j] = *factor;
      }
    });
  }

  // Gives `gradient_` and `remaining_` their first values.
  void take_steps(const RowStart& start) {
    const Index m = n_out_, width = width_;
    double *const gradient = gradient_, *const remaining = remaining_.data();
    const double *const steps = steps_.data(), *const is_in = is_in_.data();
    const double* const diagonal = diagonal_.data();
    for_each_piece<4>(width, [=](Index at, auto step) STEADFIT_INLINED {
      using Piece = decltype(step);
      Piece pulled = Piece::load(gradient + at) * Piece::load(is_in + at);
      Piece left = Piece::load(diagonal + at) * Piece::load(is_in + at);
      for (Index k = 0; k < m; ++k) {
        step = Piece::load(steps + k * width + at);
        pulled = mul_add(step, start.scores[k * kLanes], pulled);
        left = left - step * step;
      }
      pulled.store(gradient + at);
      left.store(remaining + at);
    });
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
    const double deviation = direction.norm(), score = residual_of_out(j) / deviation;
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

  double residual_of_out(Index j) const { return row_[j] - values_[j] - gradient_[j]; }

  bool distrust_worst() {
    // Beyond half of its cells, it is the row that is wrong.
    if (2 * (n_out_ - n_missing_) >= p_ - n_missing_) return false;
    // A cell beyond the cutoff adds at least this to the distance. That test needs no division.
    const Spread spread = row_spread();
    const double cutoff = rule_.cutoff * rule_.cutoff, share = cutoff * spread.per_other_cell;
    const double least_own =
        std::clamp(share * spread.total / (1 + share), cutoff * spread.least, cutoff * spread.most);
    const Index n_suspects = list_lanes(p_, suspects_.data(), [&](Index at) {
      const Lanes gradient = Lanes::load(gradient_ + at);
      const Lanes excess = gradient * gradient - Lanes::load(&remaining_[at]) * least_own;
      return bits(Lanes(0.0) < excess * Lanes::load(&is_in_[at]));
    });
    Index worst = -1;
    double largest = cutoff;
    for (Index k = 0; k < n_suspects; ++k) {
      const Index j = suspects_[k];
      const double unscaled = 1 / remaining_[j], residual = gradient_[j] * unscaled;
      const double variance = unscaled * spread.without(gradient_[j] * residual);
      const double size = residual * residual / std::max(variance, squared_floors_[j]);
      if (size > largest) largest = size, worst = j;
    }
    if (worst >= 0) leave_out(worst);
    return worst >= 0;
  }

  bool restore_best() {
    Index best = -1;
    double least = rule_.cutoff * rule_.cutoff;
    for (Index k = n_missing_; k < n_out_; ++k) {
      const Index j = out_[k];
      const double variance = std::max(-remaining_[j] * row_spread().of_all, squared_floors_[j]);
      const double size = residual_of_out(j) * residual_of_out(j) / variance;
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
  std::vector<RowId> suspects_;
  Index n_out_ = 0, n_missing_ = 0;
  double distance_ = 0;
  EigenMatrix steps_;
  Eigen::VectorXd column_;
  Values remaining_, is_in_, step_;
};

}  // namespace detail

// Judges the cells of centred rows, in which NaN is missing. If there are `weights`, `uncertainty`
// (p x p) gets the weighted sum of the untrusted cells' conditional covariances, which EM needs.
inline void judge_cells(Matrix<const double> y, Matrix<const double> precision,
                        const TrustRule& rule, const double* weights, Judgement out,
                        double* uncertainty, Execution execution) {
  constexpr Index kTileRows = detail::FirstOut::kRows;
  const Index p = y.cols, summed = weights ? p : 0;
  Eigen::Map<EigenMatrix> total(uncertainty, summed, summed);
  total.setZero();
  const EigenMatrix padded = detail::with_padding(eigen_rows(precision, 0, p));
  const auto compute = [&](Index begin, Index end) {
    detail::RowJudge judge(detail::view(padded), rule);
    EigenMatrix partial = EigenMatrix::Zero(summed, summed);
    detail::FirstOut tile(detail::view(padded), rule.bounds);
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      tile.load({y[first], rows, p});
      for (Index i = 0, row = first; i < rows; ++i, ++row) {
        // Memory can fetch this row's results and the next tile meanwhile.
        for (Index at = 0; at < p; at += detail::kLanes) {
          prefetch(out.expected[row] + at), prefetch(out.deviations[row] + at);
          prefetch(y[std::min(row + kTileRows, end - 1)] + at);
        }
        judge.judge(y[row], tile.values(i), tile.gradient(i), tile.start(i));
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
