// The two halves of an EM step of probabilistic PCA on the trusted cells of a table: a small solve
// for each row's scores, and one for each column's loadings.
//
// A symmetric matrix is packed: its lower triangle, row by row. Scores end with a constant 1.
#pragma once

#include <Eigen/Cholesky>
#include <cmath>
#include <vector>

#include "steadfit/parallel.hpp"
#include "steadfit/simd.hpp"

namespace steadfit::cells {

constexpr Index packed_size(Index order) { return order * (order + 1) / 2; }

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

  RowSums(Index p, Index d, Index width)
      : moments(Eigen::RowVectorXd::Zero(width)),
        left_out(EigenMatrix::Zero(p, width)),
        cross(EigenMatrix::Zero(d + 1, p)) {}

  // `other` may be padded.
  void add(const RowSums& other) {
    moments += other.moments.head(moments.size());
    left_out += other.left_out.leftCols(left_out.cols());
    cross += other.cross;
    squares += other.squares;
    deviance += other.deviance;
  }
};

namespace detail {

// The rows' systems are too small to vectorise, so each lane solves that of a different row.
using Lanes = Line<double>;
constexpr Index kLanes = Lanes::kLanes;
using LaneMatrix = Eigen::Matrix<double, Eigen::Dynamic, kLanes, Eigen::RowMajor>;

// Entry (a, b) of a packed matrix in each lane.
inline double* lanes_at(double* packed, Index a, Index b) {
  return packed + kLanes * (packed_size(std::max(a, b)) + std::min(a, b));
}

// Replaces packed positive definite matrices by minus their inverses, with the sweep operator, and
// returns their log determinants. `column` is scratch for `order` entries.
inline Lanes sweep(double* packed, Index order, double* column) {
  const auto in_column = [=](Index a) { return Lanes::load(column + a * kLanes); };
  Lanes log_determinant = 0.0;
  for (Index k = 0; k < order; ++k) {
    const Lanes pivot = Lanes::load(lanes_at(packed, k, k)), inverse = Lanes(1.0) / pivot;
    log_determinant += log(pivot);
    for (Index a = 0; a < order; ++a)
      Lanes::load(lanes_at(packed, a, k)).store(column + a * kLanes);
    double* entry = packed;
    for (Index a = 0; a < order; ++a) {
      const Lanes factor = Lanes(0.0) - in_column(a) * inverse;
      for (Index b = 0; b <= a; ++b, entry += kLanes) {
        mul_add(factor, in_column(b), Lanes::load(entry)).store(entry);
      }
    }
    for (Index a = 0; a < order; ++a) (in_column(a) * inverse).store(lanes_at(packed, a, k));
    (Lanes(0.0) - inverse).store(lanes_at(packed, k, k));
  }
  return log_determinant;
}

// Packed rows are padded to whole lines, so that adding one to another has no scalar ends.
inline Index padded(Index size) { return kLanes * ceil_div(size, kLanes); }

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
  static constexpr Index kRows = 8 * kLanes;

  TileSolver(const FactorModel& model, const Precisions& precisions)
      : model_(model),
        precisions_(precisions),
        p_(model.loadings.rows),
        d_(model.loadings.cols),
        inverse_scale_(Eigen::Map<const Eigen::ArrayXd>(model.scale, p_).inverse()),
        centred_(kRows, p_),
        scores_(d_ + 1, kRows),
        holes_(kRows * p_),
        packed_(LaneMatrix::Zero(padded(packed_size(d_ + 1)), kLanes)),
        column_(d_, kLanes) {}

  template <class T>
  void add_rows(Matrix<const T> x, Matrix<const bool> trusted, const double* weights,
                RowSums& sums) {
    load(x, trusted, weights);
    const auto loadings = eigen_rows(model_.loadings, 0, p_);
    pulls_.noalias() = loadings.transpose() * centred_.transpose() / model_.noise;
    for (Index first = 0; first < kRows; first += kLanes) solve_lanes(first, sums);

    sums.cross.noalias() += (scores_ * weights_.asDiagonal()) * centred_;
    sums.squares += centred_.rowwise().squaredNorm().dot(weights_);
    // From the residuals: a difference of sums of squares would cancel where the noise is small.
    centred_.noalias() -= scores_.topRows(d_).transpose() * loadings.transpose();
    const double log_noise = std::log(model_.noise);
    for (Index i = 0; i < x.rows; ++i) {
      for (Index h = 0; h < n_holes_[i]; ++h) centred_(i, holes_[i * p_ + h]) = 0;
      sums.deviance += weights_[i] * (centred_.row(i).squaredNorm() / model_.noise +
                                      double(p_ - n_holes_[i]) * log_noise);
    }
  }

 private:
  // Rows past the end, and rows without weight, become full rows at the mean.
  template <class T>
  void load(Matrix<const T> x, Matrix<const bool> trusted, const double* weights) {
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
      Index count = 0;
      for (Index j = 0; j < p; ++j) {
        holes[count] = RowId(j);
        count += !is_trusted[j];
      }
      for (Index h = 0; h < count; ++h) row[holes[h]] = 0;
      n_holes_[i] = count;
    }
  }

  void solve_lanes(Index first, RowSums& sums) {
    const Index d = d_;
    double *const packed = packed_.data(), *const scores = &scores_(0, first);
    const double* const pulls = &pulls_(0, first);
    for (Index lane = 0; lane < kLanes; ++lane) load_precision(first + lane, packed + lane);
    Lanes deviance = sweep(packed, d, column_.data());
    for (Index a = 0; a < d; ++a) {
      Lanes z = 0.0;
      for (Index b = 0; b < d; ++b) {
        z = z - Lanes::load(lanes_at(packed, a, b)) * Lanes::load(pulls + b * kRows);
      }
      z.store(scores + a * kRows);
      deviance += z * z;
    }
    Lanes(1.0).store(scores + d * kRows);
    const Lanes weight = Lanes::load(&weights_[first]);
    sums.deviance += sum(weight * deviance);

    packed_.middleRows(packed_size(d), d + 1).setZero();  // the constant has no variance
    double* entry = packed;
    for (Index a = 0; a <= d; ++a) {
      const Lanes z = Lanes::load(scores + a * kRows);
      for (Index b = 0; b <= a; ++b, entry += kLanes) {
        (weight * (z * Lanes::load(scores + b * kRows) - Lanes::load(entry))).store(entry);
      }
    }
    moments_ = packed_.transpose();
    for (Index lane = 0; lane < kLanes; ++lane) add_moments(first + lane, &moments_(lane, 0), sums);
  }

  void load_precision(Index i, double* lane) const {
    const RowId* const holes = &holes_[i * p_];
    const Index n_holes = n_holes_[i], width = precisions_.of_column.cols();
    const double *const full = precisions_.of_full_row.data(), *const parts =
                                                                   precisions_.of_column.data();
    for (Index at = 0; at < width; at += kLanes) {
      Lanes total = Lanes::load(full + at);
      for (Index h = 0; h < n_holes; ++h)
        total = total - Lanes::load(parts + holes[h] * width + at);
      double entries[kLanes];
      total.store(entries);
      for (Index e = 0; e < kLanes; ++e) lane[(at + e) * kLanes] = entries[e];
    }
  }

  void add_moments(Index i, const double* moments, RowSums& sums) const {
    const Index width = moments_.cols();
    const auto add_to = [=](double* total) {
      for (Index at = 0; at < width; at += kLanes) {
        (Lanes::load(total + at) + Lanes::load(moments + at)).store(total + at);
      }
    };
    add_to(sums.moments.data());
    for (Index h = 0; h < n_holes_[i]; ++h) add_to(&sums.left_out(holes_[i * p_ + h], 0));
  }

  const FactorModel& model_;
  const Precisions& precisions_;
  const Index p_, d_;
  const Eigen::ArrayXd inverse_scale_;
  EigenMatrix centred_, pulls_, scores_, moments_;
  Eigen::VectorXd weights_ = Eigen::VectorXd(kRows);
  std::vector<RowId> holes_;
  Index n_holes_[kRows];
  LaneMatrix packed_, column_;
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
    RowSums sums(p, d, detail::padded(packed_size(d + 1)));
    detail::TileSolver solver(model, precisions);
    for (Index first = begin; first < end; first += kTileRows) {
      const Index rows = std::min(kTileRows, end - first);
      solver.add_rows<T>({x[first], rows, p}, {trusted[first], rows, p}, weights + first, sums);
    }
    return sums;
  };
  RowSums total(p, d, packed_size(d + 1));
  const double row_work = 6.0 * p * (d + 8) + double(d) * d * d;
  // Several tiles a block, since clearing and adding a block's sums costs as much as a tile.
  parallel_reduce(execution, x.rows, block_rows(row_work, 4 * kTileRows), x.rows * row_work,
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
