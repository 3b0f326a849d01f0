// The robust subspace's passes over the data. Rows are centred, scaled and widened to float64 a
// block at a time, so X is never copied.
#pragma once

#include <cmath>
#include <vector>

#include "steadfit/panels.hpp"

namespace steadfit::linear {

// The rows (x - centre) * factor, of an x in any layout. Strides count entries.
template <class T>
struct CentredRows {
  const T* data;
  Index rows, cols, row_stride, column_stride;
  const double* centre;
  const double* factor;
};

namespace detail {

using Doubles = Vec<double>;

// A block of 64 features then takes half of a 32 KiB L1 cache.
constexpr Index kBlockRows = 32;
constexpr int kProductRows = 4, kProductVectors = std::min(4, kAccumulators / kProductRows);

constexpr Index round_up(Index size, Index multiple) { return ceil_div(size, multiple) * multiple; }

// A matrix of zeros whose sides are whole tiles.
class Padded {
 public:
  Padded(Index rows, Index cols)
      : rows_(round_up(rows, kProductRows)),
        cols_(round_up(cols, std::max<Index>(Doubles::kLanes, kProductRows))),
        buffer_(rows_ * cols_) {
    clear();
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  double* operator[](Index row) const { return buffer_.data() + row * cols_; }
  void clear() const { std::fill_n(buffer_.data(), rows_ * cols_, 0.0); }

 private:
  Index rows_, cols_;
  Buffer<double> buffer_;
};

// A padded matrix or its transpose, as the left factor of a product.
struct Factor {
  const double* data;
  Index row_stride, depth_stride;

  static Factor plain(const Padded& a) { return {a[0], a.cols(), 1}; }
  static Factor transposed(const Padded& a) { return {a[0], 1, a.cols()}; }
};

// c += a b on the tile of c that starts at (row, column).
template <int Vectors>
STEADFIT_INLINE void add_tile(Factor a, const Padded& b, Index depth, const Padded& c, Index row,
                              Index column) {
  using Tile = Simd<double, Vectors>;
  const double *left = a.data + row * a.row_stride, *right = b[0] + column;
  Tile total[kProductRows];
  STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) total[i] = Tile::load(c[row + i] + column);
  for (Index k = 0; k < depth; ++k, left += a.depth_stride, right += b.cols()) {
    const Tile values = Tile::load(right);
    STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) {
      total[i] = mul_add(left[i * a.row_stride], values, total[i]);
    }
  }
  STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) total[i].store(c[row + i] + column);
}

// c += a b on the first `rows` rows of c. With `upper`, tiles below the diagonal are left out.
inline void add_product(Factor a, const Padded& b, Index depth, const Padded& c, Index rows,
                        bool upper = false) {
  for (Index row = 0; row < rows; row += kProductRows) {
    const Index skipped = upper ? row / Doubles::kLanes : 0;
    for_each_tile<kProductVectors>(
        c.cols() / Doubles::kLanes - skipped, [&](auto vectors, Index first) STEADFIT_INLINED {
          add_tile<vectors>(a, b, depth, c, row, (skipped + first) * Doubles::kLanes);
        });
  }
}

template <class T>
void load_block(const CentredRows<T>& x, Index first, Index count, const Padded& block) {
  const T* corner = x.data + first * x.row_stride;
  const Index p = x.cols, ahead = first + 2 * kBlockRows <= x.rows ? kBlockRows * x.row_stride : 0;
  if (x.column_stride == 1) {
    for (Index i = 0; i < count; ++i) {
      const T* row = corner + i * x.row_stride;
      double* out = block[i];
      for (Index j = 0; j < p; j += kLineBytes / sizeof(T)) prefetch(row + ahead + j);
      for (Index j = 0; j < p; ++j) out[j] = (row[j] - x.centre[j]) * x.factor[j];
    }
    return;
  }
  for (Index j = 0; j < p; ++j) {
    const T* column = corner + j * x.column_stride;
    const double centre = x.centre[j], factor = x.factor[j];
    for (Index i = 0; i < count; i += kLineBytes / sizeof(T)) {
      prefetch(column + ahead + i * x.row_stride);
    }
    for (Index i = 0; i < count; ++i) block[i][j] = (column[i * x.row_stride] - centre) * factor;
  }
}

// out = L' X and sums = weights' X, where fill_left(i, x_i, out) writes row i of L.
template <class T, class FillLeft>
void reduce_products(const CentredRows<T>& x, const double* weights, bool upper, Matrix<double> out,
                     double* sums, Execution execution, FillLeft&& fill_left) {
  const Index p = x.cols;
  const auto compute = [&](Index begin, Index end) {
    std::pair partial{Padded(out.rows, p), std::vector<double>(p)};
    const Padded block(kBlockRows, p), left(kBlockRows, out.rows);
    double* partial_sums = partial.second.data();
    for (Index first = begin; first < end; first += kBlockRows) {
      const Index count = std::min(kBlockRows, end - first);
      load_block(x, first, count, block);
      for (Index i = 0; i < count; ++i) {
        const double *row = block[i], weight = weights[first + i];
        for (Index j = 0; j < p; ++j) partial_sums[j] += weight * row[j];
        fill_left(first + i, row, left[i]);
      }
      add_product(Factor::transposed(left), block, count, partial.first, out.rows, upper);
    }
    return partial;
  };
  std::fill_n(out.data, out.size(), 0.0);
  std::fill_n(sums, p, 0.0);
  // A task of 8 blocks or more costs far more than merging its result.
  const double row_work = double(p) * (out.rows + 16);
  parallel_reduce(execution, x.rows, block_rows(row_work / 4, 8 * kBlockRows), x.rows * row_work,
                  compute, [&](const auto& partial) {
                    for (Index j = 0; j < p; ++j) sums[j] += partial.second[j];
                    for (Index i = 0; i < out.rows; ++i) {
                      for (Index j = 0; j < p; ++j) out[i][j] += partial.first[i][j];
                    }
                  });
}

}  // namespace detail

// Each row's coordinates along the orthonormal rows of `basis`, and its squared distance from their
// span. The distance comes from the residual itself, so it is accurate however small it is.
template <class T>
void locate(const CentredRows<T>& x, Matrix<const double> basis, Matrix<double> scores,
            double* squared, Execution execution) {
  using namespace detail;
  const Index p = x.cols, d = basis.rows;
  const Padded forward(p, d), backward(d, p);
  for (Index k = 0; k < d; ++k) {
    for (Index j = 0; j < p; ++j) backward[k][j] = -(forward[j][k] = basis[k][j]);
  }
  parallel_rows(execution, x.rows, 2.0 * p * (d + 8), [&](Index begin, Index end) {
    const Index height = std::min(kBlockRows, end - begin);
    const Padded block(height, p), z(height, d);
    for (Index first = begin; first < end; first += kBlockRows) {
      const Index count = std::min(kBlockRows, end - first);
      load_block(x, first, count, block);
      z.clear();
      add_product(Factor::plain(block), forward, p, z, count);
      add_product(Factor::plain(z), backward, d, block, count);
      for (Index i = 0; i < count; ++i) {
        Doubles total = 0.0;
        for (Index j = 0; j < block.cols(); j += Doubles::kLanes) {
          const Doubles residual = Doubles::load(block[i] + j);
          total = mul_add(residual, residual, total);
        }
        squared[first + i] = sum(total);
        std::copy_n(z[i], d, scores[first + i]);
      }
      // NaN in a row would reach its padding, and through that a later row.
      for (Index i = 0; i < block.rows(); ++i)
        std::fill(block[i] + p, block[i] + block.cols(), 0.0);
    }
  });
}

// out = Z' diag(weights) X, and sums = weights' X.
template <class T>
void weighted_cross(const CentredRows<T>& x, const double* weights, Matrix<const double> z,
                    Matrix<double> out, double* sums, Execution execution) {
  detail::reduce_products(x, weights, false, out, sums, execution,
                          [&](Index i, const double*, double* left) {
                            for (Index k = 0; k < z.cols; ++k) left[k] = weights[i] * z[i][k];
                          });
}

// out = X' diag(weights) X, and sums = weights' X.
template <class T>
void weighted_scatter(const CentredRows<T>& x, const double* weights, Matrix<double> out,
                      double* sums, Execution execution) {
  detail::reduce_products(x, weights, true, out, sums, execution,
                          [&](Index i, const double* row, double* left) {
                            const double weight = weights[i];
                            for (Index j = 0; j < x.cols; ++j) left[j] = weight * row[j];
                          });
  for (Index i = 0; i < x.cols; ++i) {
    for (Index j = 0; j < i; ++j) out[i][j] = out[j][i];
  }
}

}  // namespace steadfit::linear
