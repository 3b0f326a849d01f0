// Compares each cell of a wide row with its conditional mean under a few factors.
#pragma once

#include <Eigen/Cholesky>
#include <limits>
#include <vector>

#include "steadfit/cells/products.hpp"
#include "steadfit/cells/trust.hpp"
#include "steadfit/parallel.hpp"

namespace steadfit::cells {

namespace detail {

// Writes the row with zeros for the cells that start out: those missing or beyond their bound.
inline void starting_values(const double* row, const double* bounds, Index p, double* start) {
  Index balance = 0;
  for (Index j = 0; j < p; ++j) {
    balance += Index(std::abs(row[j]) > bounds[j]) - Index(std::abs(row[j]) <= bounds[j]);
  }
  const double widening = balance > 0 ? kFarRowWidening : 1;
  for (Index j = 0; j < p; ++j) {
    const double value = row[j];
    start[j] = std::abs(value) <= widening * bounds[j] ? value : 0;
  }
}

constexpr double kLeastFreedom = 1e-12;  // of a residual: 1 less its leverage

// The covariance is W W' + diag(noise). Here each column is divided by its noise's deviation.
// Rows are padded with cells that have no loadings and no value.
struct WhitenedFactors {
  const Index p, k;
  Values deviations, inverse_deviations;
  EigenMatrix of_column, of_factor;  // W, and its transpose
  EigenMatrix full_row_precision;
  Values full_row_inflation;  // of a residual, when the cell has no say in the row's factors

  WhitenedFactors(Matrix<const double> loadings, const double* noise)
      : p(loadings.rows), k(loadings.cols), deviations(Values::Ones(padded(p))) {
    deviations.head(p) = ConstRow(noise, p).sqrt();
    inverse_deviations = deviations.inverse();
    const EigenMatrix w =
        inverse_deviations.head(p).matrix().asDiagonal() * eigen_rows(loadings, 0, p);
    of_column = with_padding(w), of_factor = with_padding(w.transpose());
    const Eigen::MatrixXd precision = w.transpose() * w + Eigen::MatrixXd::Identity(k, k);
    full_row_precision = with_padding(precision);
    const EigenMatrix solved = precision.llt().solve(of_factor);
    const Values leverages = (solved.array() * of_factor.array()).colwise().sum();
    full_row_inflation = (1 - leverages).max(kLeastFreedom).inverse();
  }
};

// No one cell of a wide row sways the rest much, so a row changes many cells in each round.
class WideRowJudge {
 public:
  WideRowJudge(const WhitenedFactors& factors, const TrustRule& rule)
      : factors_(factors),
        rule_(rule),
        p_(factors.p),
        k_(factors.k),
        width_(padded(p_)),
        out_(p_ + 1),
        lost_(p_, padded(k_)),
        precision_(k_, padded(k_)),
        root_(k_, padded(k_)) {
    for (Values* one : {&squared_floors_, &values_, &barriers_, &is_in_, &residuals_, &fitted_,
                        &inflation_, &expected_, &variances_, &sizes_}) {
      one->setZero(width_);
    }
    squared_floors_.head(p_) = (ConstRow(rule.floors, p_) / factors.deviations.head(p_)).square();
    row_.setConstant(width_, std::numeric_limits<double>::quiet_NaN());
  }

  void judge(const double* row) {
    load(row);
    fit();
    for (int round = 0; round < kMostRounds && move(); ++round) fit();
    inflate();  // only now the leverages of this very row, which cost more than all the rounds
    compare(inflation_);
  }

  void write(Judgement out, Index row) {
    expected_ *= factors_.deviations;
    variances_ = variances_.sqrt() * factors_.deviations;
    std::copy_n(expected_.data(), p_, out.expected[row]);
    std::copy_n(variances_.data(), p_, out.deviations[row]);
    std::fill_n(out.trusted[row], p_, true);
    for (Index a = 0; a < n_out_; ++a) out.trusted[row][out_[a]] = false;
    out.distances[row] = distance_;
  }

  // Adds weight times the conditional variances of the cells that are out.
  void add_uncertainty(double weight, Values& total) const {
    total += (weight * (1 - is_in_) * inflation_ * factors_.deviations.square()).head(p_);
  }

 private:
  // Each round halves the largest residual that a row trusts, and the bounds catch gross ones.
  static constexpr int kMostRounds = 10;

  static STEADFIT_INLINE Lanes line(const Values& a, Index at) { return Lanes::load(&a[at]); }

  void load(const double* row) {
    std::copy_n(row, p_, row_.data());
    starting_values(row, rule_.bounds, p_, values_.data());
    Lanes observed = 0.0;
    for (Index at = 0; at < width_; at += kLanes) {
      const Lanes value = line(row_, at);
      const auto is_observed = value == line(row_, at);
      only(value == line(values_, at), Lanes(1.0)).store(&is_in_[at]);
      only(is_observed, value * line(factors_.inverse_deviations, at)).store(&values_[at]);
      unless(is_observed, Lanes(std::numeric_limits<double>::infinity())).store(&barriers_[at]);
      observed += only(is_observed, Lanes(1.0));
    }
    n_observed_ = Index(sum(observed));
  }

  // The row's factors, from its trusted cells.
  void fit() {
    Index *const out = out_.data(), count = 0;
    for (Index j = 0, p = p_; j < p; ++j) out[count] = j, count += is_in_[j] < 1;
    n_out_ = count;
    const Index columns = lost_.cols();
    for (Index a = 0; a < count; ++a) lost_.row(a) = factors_.of_column.row(out[a]);
    multiply({lost_.data(), k_, 1, columns}, {lost_.data(), count, columns},
             [&](Index a, Index at, const Lanes& lost) STEADFIT_INLINED {
               (Lanes::load(&factors_.full_row_precision(a, at)) - lost).store(&precision_(a, at));
             });
    invert_factor();
    residuals_ = values_ * is_in_;
    pulls_.noalias() = factors_.of_factor * residuals_.matrix().transpose();
    whitened_.noalias() = root_.leftCols(k_) * pulls_;
    scores_.noalias() = root_.leftCols(k_).transpose() * whitened_;
    fitted_.matrix().noalias() = scores_.transpose() * factors_.of_factor;
    residuals_ -= is_in_ * fitted_;
    distance_ = residuals_.square().sum() + scores_.squaredNorm();
  }

  // `root_` becomes the inverse of the Cholesky factor L of `precision_`, which becomes L'.
  void invert_factor() {
    const Index columns = root_.cols();
    double *const upper = precision_.data(), *const root = root_.data();
    root_.setIdentity();
    for (Index a = 0; a < k_; ++a) {
      const auto eliminate = [=](double* rows, Index begin, Index end) STEADFIT_INLINED {
        for_each_piece(end - begin, [=](Index at, auto total) STEADFIT_INLINED {
          using Piece = decltype(total);
          double* const first = rows + begin + at;
          total = Piece::load(first + a * columns);
          for (Index b = 0; b < a; ++b) {
            total = mul_add(Piece::load(first + b * columns), -upper[b * columns + a], total);
          }
          total.store(first + a * columns);
        });
      };
      eliminate(upper, a / kLanes * kLanes, columns), eliminate(root, 0, padded(a + 1));
      const double scale = 1 / std::sqrt(precision_(a, a));
      precision_.row(a) *= scale, root_.row(a) *= scale;
    }
  }

  void inflate() {
    constexpr Index kTogether = 6;  // rows of the triangle
    double* const leverages = inflation_.data();
    inflation_.setZero();
    for (Index first = 0; first < k_; first += kTogether) {
      const Index rows = std::min(kTogether, k_ - first);
      multiply({&root_(first, 0), rows, root_.cols(), 1},
               {factors_.of_factor.data(), first + rows, width_},
               [=](Index, Index at, const Lanes& part) STEADFIT_INLINED {
                 mul_add(part, part, Lanes::load(leverages + at)).store(leverages + at);
               });
    }
    for (Index at = 0; at < width_; at += kLanes) {
      const Lanes one = 1.0, leverage = line(inflation_, at);
      where(line(is_in_, at) == one, one / max(one - leverage, kLeastFreedom), one + leverage)
          .store(leverages + at);
    }
  }

  // Each cell's mean and variance, with the row's spread judged from its other trusted cells.
  void compare(const Values& inflations) {
    const double cells = rule_.row_dof + double(p_ - n_out_), total = rule_.row_dof + distance_;
    const double per_cell = 1 / cells, more_if_in = 1 / (cells - 1) - per_cell;
    const double most = rule_.row_limit, least = 1 / most;
    for (Index at = 0; at < width_; at += kLanes) {
      const Lanes residual = line(residuals_, at), inflation = line(inflations, at);
      const Lanes spread = (Lanes(total) - residual * residual * inflation) *
                           mul_add(line(is_in_, at), more_if_in, per_cell);
      (line(fitted_, at) - residual * (inflation - 1.0)).store(&expected_[at]);
      max(inflation * min(max(spread, least), most), line(squared_floors_, at))
          .store(&variances_[at]);
    }
  }

  // Distrusts the worst cells and restores those that fit. False if there are none.
  bool move() {
    compare(factors_.full_row_inflation);
    sizes_ = (values_ - expected_).square() / variances_;
    const double cutoff = rule_.cutoff * rule_.cutoff, worst = (sizes_ * is_in_).maxCoeff();
    // Beyond half of its cells, it is the row that is wrong.
    const bool has_room = 2 * (p_ - n_out_) > n_observed_;
    const double kept_up_to = std::max(cutoff, has_room ? worst / 4 : worst);
    Lanes changes = 0.0;
    for (Index at = 0; at < width_; at += kLanes) {
      const Lanes was_in = line(is_in_, at), size = line(sizes_, at) + line(barriers_, at);
      const Lanes stays =
          unless(where(was_in == 1.0, Lanes(kept_up_to), cutoff) < size, Lanes(1.0));
      changes += abs(stays - was_in);
      stays.store(&is_in_[at]);
    }
    return sum(changes) > 0;
  }

  const WhitenedFactors& factors_;
  const TrustRule rule_;
  const Index p_, k_, width_;

  Values squared_floors_, row_, values_, is_in_;
  Values barriers_;  // infinite for a hole, which is never restored
  Values residuals_, fitted_, inflation_, expected_, variances_, sizes_;
  std::vector<Index> out_;
  Index n_observed_ = 0, n_out_ = 0;
  double distance_ = 0;
  EigenMatrix lost_, precision_, root_;
  Eigen::VectorXd pulls_, whitened_, scores_;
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
