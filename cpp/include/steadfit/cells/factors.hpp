// The two halves of an EM step of probabilistic PCA on the trusted cells of a table: a small solve
// for each row's scores, and one for each column's loadings.
//
// Symmetric matrices are packed. Scores end with a constant 1.
#pragma once

#include <Eigen/Cholesky>
#include <cmath>
#include <cstdint>
#include <vector>

#include "steadfit/cells/packed.hpp"

namespace steadfit::cells {

// x / scale = mean + z loadings' + noise, where z is standard normal.
struct FactorModel {
  const double* scale;
  const double* mean;
  Matrix<const double> loadings;  // p x d
  double noise;                   // its variance
};

// Weighted sums over the rows, with m = E[(z, 1)'(z, 1)] and r = x / scale - mean.
struct RowSums {
  Eigen::RowVectorXd moments;  // of m, packed
  EigenMatrix left_out;        // for each column, of m over the rows where it is not trusted
  EigenMatrix cross;           // (d + 1) x p, of E[(z, 1)]' r over trusted cells
  double squares = 0;          // of r^2 over trusted cells
  double deviance = 0;         // of -2 log likelihood, without its 2 pi

  RowSums(Index p, Index d, bool is_padded)
      : moments(Eigen::RowVectorXd::Zero(is_padded ? detail::padded(packed_size(d + 1))
                                                   : packed_size(d + 1))),
        left_out(EigenMatrix::Zero(p, moments.size())),
        cross(EigenMatrix::Zero(d + 1, is_padded ? detail::padded(p) : p)) {}

  // `other` may be padded.
  void add(const RowSums& other) {
    moments += other.moments.head(moments.size());
    left_out += other.left_out.leftCols(left_out.cols());
    cross += other.cross.leftCols(cross.cols());
    squares += other.squares;
    deviance += other.deviance;
  }
};

namespace detail {

// Bit i is set where flag i is false, for up to kLanes flags.
inline unsigned false_bits(const bool* flags, Index room) {
  unsigned result = 0;
  if (room < kLanes) {
    for (Index i = 0; i < room; ++i) result |= unsigned(!flags[i]) << i;
    return result;
  }
  std::uint64_t bytes = 0;
  STEADFIT_UNROLL for (int i = 0; i < kLanes; ++i) bytes |= std::uint64_t(flags[i]) << 8 * i;
  return kEveryLane ^ unsigned(bytes * 0x0102040810204080 >> 56);  // gathers the bytes' last bits
}

// What all rows share: each column's part of the scores' precision, and the sum of those parts.
struct Precisions {
  EigenMatrix of_column;
  Eigen::RowVectorXd of_full_row;

  explicit Precisions(const FactorModel& model)
      : of_column(
            EigenMatrix::Zero(model.loadings.rows, padded(packed_size(model.loadings.cols)))) {
    const Matrix<const double> w = model.loadings;
    for (Index j = 0; j < w.rows; ++j) {
      for (Index a = 0, at = 0; a < w.cols; ++a) {
        for (Index b = 0; b <= a; ++b) of_column(j, at++) = w[j][a] * w[j][b] / model.noise;
      }
    }
    of_full_row = of_column.colwise().sum();
    for (Index a = 1; a <= w.cols; ++a) of_full_row[packed_size(a) - 1] += 1;
  }
};

// Solves a tile of rows. A row's sums are those of a full row less those of its few holes.
class TileSolver {
 public:
  static constexpr Index kRows = 64;  // a word has a bit for each

  TileSolver(const FactorModel& model, const Precisions& precisions)
      : model_(model),
        precisions_(precisions),
        p_(model.loadings.rows),
        d_(model.loadings.cols),
        inverse_scale_(Eigen::Map<const Eigen::ArrayXd>(model.scale, p_).inverse()),
        of_factor_(with_padding(eigen_rows(model.loadings, 0, p_).transpose())),
        centred_(EigenMatrix::Zero(kRows, padded(p_))),
        is_in_(centred_),
        pulls_(d_, kRows),
        scores_(d_ + 1, kRows),
        by_row_(kRows, padded(packed_size(d_ + 1))),
        holes_(kRows * p_),
        holed_rows_(p_),
        packed_(EigenMatrix::Zero(by_row_.cols(), kSolved)) {}

  template <class T>
  void add_rows(Matrix<const T> x, Matrix<const bool> trusted, const double* weights,
                RowSums& sums) {
    load(x, trusted, weights);
    const Index width = centred_.cols();
    const double per_noise = 1 / model_.noise;
    pull();
    for (Index first = 0; first < kRows; first += kSolved) solve_lanes(first, sums);
    add_moments(sums);

    // From the residuals: a difference of sums of squares would cancel where the noise is small.
    Lanes squares = 0.0, residual_squares = 0.0;
    const double *centred = centred_.data(), *is_in = is_in_.data(), *row_weights = weights_.data();
    multiply({scores_.data(), kRows, 1, kRows}, view(of_factor_),
             [&](Index i, Index at, const Lanes& fitted) STEADFIT_INLINED {
               const Lanes value = Lanes::load(centred + i * width + at);
               const Lanes residual = value - fitted * Lanes::load(is_in + i * width + at);
               squares += value * value * row_weights[i];
               residual_squares += residual * residual * row_weights[i];
             });
    sums.squares += sum(squares);
    double cells = 0;
    for (Index i = 0; i < kRows; ++i) cells += weights_[i] * double(p_ - n_holes_[i]);
    sums.deviance += sum(residual_squares) * per_noise + cells * std::log(model_.noise);

    scores_.array().rowwise() *= weights_.transpose().array();
    double* const cross = sums.cross.data();
    multiply({scores_.data(), d_ + 1, kRows, 1}, view(centred_),
             [=](Index a, Index at, const Lanes& line) STEADFIT_INLINED {
               (line + Lanes::load(cross + a * width + at)).store(cross + a * width + at);
             });
  }

 private:
  // So many rows are solved at once, which fill a quarter of the registers.
  using Packed = PackedLanes<std::clamp(packet::kRegisters / 4 / kVecsPerLine, 1, 4)>;
  using Solved = Packed::Value;
  static constexpr Index kSolved = Packed::kStep;

  // Rows past the end, and rows without weight, become full rows at the mean.
  template <class T>
  void load(Matrix<const T> x, Matrix<const bool> trusted, const double* weights) {
    std::fill(holed_rows_.begin(), holed_rows_.end(), 0);
    for (Index i = 0; i < kRows; ++i) {
      weights_[i] = i < x.rows ? weights[i] : 0;
      n_holes_[i] = 0;
      if (weights_[i] == 0) {
        centred_.row(i).setZero();
        continue;
      }
      double* row = &centred_(i, 0);
      const T* values = x[i];
      const double *inverse_scale = inverse_scale_.data(), *mean = model_.mean;
      const Index p = p_;
      for (Index j = 0; j < p; ++j) row[j] = values[j] * inverse_scale[j] - mean[j];
      RowId* holes = &holes_[i * p];
      const bool* is_trusted = trusted[i];
      const Index count =
          list_lanes(p, holes, [=](Index j) { return false_bits(is_trusted + j, p - j); });
      double* is_in = &is_in_(i, 0);
      std::fill_n(is_in, p, 1.0);
      for (Index h = 0; h < count; ++h) {
        row[holes[h]] = is_in[holes[h]] = 0;
        holed_rows_[holes[h]] |= std::uint64_t{1} << i;
      }
      n_holes_[i] = count;
    }
  }

  // The loadings times each row, over the noise.
  void pull() {
    const Index width = centred_.cols();
    const double per_noise = 1 / model_.noise;
    for_each_tile<kAccumulators / 2>(d_, [&](auto count, Index first) STEADFIT_INLINED {
      using V = Vec<double>;
      constexpr int kCount = decltype(count)::value;
      const double* const factors = &of_factor_(first, 0);
      for (Index i = 0; i < kRows; i += 2) {
        const double* const row = &centred_(i, 0);
        V totals[kCount][2];
        STEADFIT_UNROLL for (auto& pair : totals) pair[0] = pair[1] = 0.0;
        for (Index at = 0; at < width; at += V::kLanes) {
          const V one = V::load(row + at), next = V::load(row + width + at);
          STEADFIT_UNROLL for (int a = 0; a < kCount; ++a) {
            const V loading = V::load(factors + a * width + at);
            totals[a][0] = mul_add(loading, one, totals[a][0]);
            totals[a][1] = mul_add(loading, next, totals[a][1]);
          }
        }
        STEADFIT_UNROLL for (int a = 0; a < kCount; ++a) {
          pulls_(first + a, i) = sum(totals[a][0]) * per_noise;
          pulls_(first + a, i + 1) = sum(totals[a][1]) * per_noise;
        }
      }
    });
  }

  void solve_lanes(Index first, RowSums& sums) {
    const Index d = d_;
    const Packed packed{packed_.data()};
    double* const by_row = &by_row_(first, 0);
    for (Index i = first; i < first + kSolved; ++i) load_precision(i, &by_row_(i, 0));
    transpose(by_row, kSolved, precisions_.of_column.cols(), by_row_.cols(), packed.data, kSolved);
    for (Index a = 0; a < d; ++a) packed.set(d, a, Solved::load(&pulls_(a, first)));
    packed.factor(d);
    packed.invert_factor(d);

    Solved deviance = 0.0, product = 1.0;
    for (Index a = 0; a < d; ++a) {
      product = product * packed(a, a);  // of ten at most, which cannot vanish
      if (a % 10 == 9 || a + 1 == d) deviance += -2.0 * log(product), product = 1.0;
      Solved z = 0.0;
      for (Index k = a; k < d; ++k) z = z - packed(k, a) * packed(d, k);
      z.store(&scores_(a, first));
      deviance += z * z;
    }
    Solved(1.0).store(&scores_(d, first));
    const Solved weight = Solved::load(&weights_[first]);
    sums.deviance += sum(weight * deviance);

    // The scores' covariance is inv(L)' inv(L), and the constant has none.
    for (Index a = 0; a <= d; ++a) {
      const Solved z = Solved::load(&scores_(a, first));
      for (Index b = 0; b <= a; ++b) {
        Solved moment = z * Solved::load(&scores_(b, first));
        for (Index k = a; k < d; ++k) moment = mul_add(packed(k, a), packed(k, b), moment);
        packed.set(a, b, weight * moment);
      }
    }
    transpose(packed.data, packed_.rows(), kSolved, kSolved, by_row, by_row_.cols());
  }

  void load_precision(Index i, double* to) const {
    const RowId* const holes = &holes_[i * p_];
    const Index n_holes = n_holes_[i], width = precisions_.of_column.cols();
    const double *const full = precisions_.of_full_row.data(), *const parts =
                                                                   precisions_.of_column.data();
    for_each_piece(width, [=](Index at, auto total) STEADFIT_INLINED {
      using Piece = decltype(total);
      total = Piece::load(full + at);
      for (Index h = 0; h < n_holes; ++h)
        total = total - Piece::load(parts + holes[h] * width + at);
      total.store(to + at);
    });
  }

  void add_moments(RowSums& sums) const {
    const Index width = by_row_.cols();
    for_each_piece(width, [&](Index at, auto zero) STEADFIT_INLINED {
      using Piece = decltype(zero);
      const double* const moments = by_row_.data() + at;
      const auto add_rows_to = [&](double* to, std::uint64_t rows) STEADFIT_INLINED {
        Piece total = Piece::load(to + at);
        for (; rows; rows &= rows - 1) total += Piece::load(moments + lowest_bit(rows) * width);
        total.store(to + at);
      };
      add_rows_to(sums.moments.data(), ~std::uint64_t{0});
      for (Index j = 0; j < p_; ++j) add_rows_to(&sums.left_out(j, 0), holed_rows_[j]);
    });
  }

  const FactorModel& model_;
  const Precisions& precisions_;
  const Index p_, d_;
  const Eigen::ArrayXd inverse_scale_;
  const EigenMatrix of_factor_;  // the loadings, transposed and padded
  EigenMatrix centred_, is_in_, pulls_, scores_;
  EigenMatrix by_row_;  // each row's precision, and then its moments
  Eigen::VectorXd weights_ = Eigen::VectorXd(kRows);
  std::vector<RowId> holes_;
  Index n_holes_[kRows];
  std::vector<std::uint64_t> holed_rows_;  // for each column, a bit for each row
  EigenMatrix packed_;
};

}  // namespace detail

// Solves for each row's scores given its trusted cells, and sums what the columns' solves need.
template <class T>
RowSums solve_rows(Matrix<const T> x, Matrix<const bool> trusted, const double* weights,
                   const FactorModel& model, Execution execution) {
  constexpr Index kTileRows = detail::TileSolver::kRows;
  const Index p = x.cols, d = model.loadings.cols;
  const detail::Precisions precisions(model);
  const auto compute = [&](Index begin, Index end) {
    RowSums sums(p, d, true);
    detail::TileSolver solver(model, precisions);
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      solver.add_rows<T>({x[first], rows, p}, {trusted[first], rows, p}, weights + first, sums);
    }
    return sums;
  };
  RowSums total(p, d, false);
  const double row_work = 6.0 * p * (d + 8) + double(d) * d * d;
  // Several tiles a block, since clearing and adding a block's sums costs as much as a tile.
  parallel_reduce(execution, x.rows, block_rows(row_work, 6 * kTileRows), x.rows * row_work,
                  compute, [&](const RowSums& sums) { total.add(sums); });
  return total;
}

// out[j] solves grams[j] out[j] = targets[j], for packed positive definite `grams`.
inline void solve_columns(Matrix<const double> grams, Matrix<const double> targets,
                          Matrix<double> out, Execution execution) {
  const Index order = targets.cols;
  const double work = double(order) * order * (order + 32);
  parallel_rows(execution, grams.rows, work, [&](Index begin, Index end) {
    Eigen::MatrixXd gram(order, order);
    Eigen::LDLT<Eigen::MatrixXd> factor(order);
    for (Index j = begin; j < end; ++j) {
      for (Index a = 0, at = 0; a < order; ++a) {
        for (Index b = 0; b <= a; ++b) gram(a, b) = grams[j][at++];
      }
      Eigen::Map<Eigen::VectorXd>(out[j], order) =
          factor.compute(gram).solve(Eigen::Map<const Eigen::VectorXd>(targets[j], order));
    }
  });
}

}  // namespace steadfit::cells
