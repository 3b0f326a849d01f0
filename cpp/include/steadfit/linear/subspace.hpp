// The robust subspace's passes over the data. Rows are centred, scaled and widened to float64 a
// block at a time, so X is never copied.
#pragma once

#include <cmath>
#include <vector>

#include "steadfit/linear/robust_loss.hpp"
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

// 32 rows of 64 features take half of a 32 KiB L1 cache. Where the other factor has so many rows
// that it outgrows the L2 cache, more rows of X share each read of it.
constexpr Index kTallestBlock = 96;
constexpr Index block_height(Index features, Index other_rows) {
  return other_rows > 64 && other_rows * features > 50'000 ? kTallestBlock : 32;
}
// A strip of the right factor this deep stays in the L1 cache while the left one passes by.
constexpr Index kProductDepth = 96;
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

// totals += a b, for the tile that starts at (row, column) and rows [from, to) of b.
template <class Tile>
STEADFIT_INLINE void accumulate(Factor a, const Padded& b, Index from, Index to, Index row,
                                Index column, Tile (&totals)[kProductRows]) {
  const double* left = a.data + row * a.row_stride + from * a.depth_stride;
  const double* right = b[from] + column;
  for (Index k = from; k < to; ++k, left += a.depth_stride, right += b.cols()) {
    const Tile values = Tile::load(right);
    STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) {
      totals[i] = mul_add(left[i * a.row_stride], values, totals[i]);
    }
  }
}

// c += a b on one tile.
template <int Vectors>
STEADFIT_INLINE void add_tile(Factor a, const Padded& b, Index from, Index to, const Padded& c,
                              Index row, Index column) {
  using Tile = Simd<double, Vectors>;
  Tile total[kProductRows];
  STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) total[i] = Tile::load(c[row + i] + column);
  accumulate(a, b, from, to, row, column, total);
  STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) total[i].store(c[row + i] + column);
}

// Adds the squares of one tile of c + a b to `squares`, which has a vector for each row.
template <int Vectors>
STEADFIT_INLINE void add_squared_tile(Factor a, const Padded& b, Index depth, const Padded& c,
                                      Index row, Index column, Doubles* squares) {
  using Tile = Simd<double, Vectors>;
  Tile total[kProductRows];
  STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) total[i] = Tile::load(c[row + i] + column);
  accumulate(a, b, 0, depth, row, column, total);
  STEADFIT_UNROLL for (int i = 0; i < kProductRows; ++i) {
    STEADFIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      Doubles part;
      part.part[0] = total[i].part[v];
      squares[row + i] = mul_add(part, part, squares[row + i]);
    }
  }
}

// c += a b on the first `rows` rows of c.
inline void add_product(Factor a, const Padded& b, Index depth, const Padded& c, Index rows) {
  for (Index from = 0; from < depth; from += kProductDepth) {
    const Index to = std::min(from + kProductDepth, depth);
    for_each_tile<kProductVectors>(
        c.cols() / Doubles::kLanes, [&](auto vectors, Index first) STEADFIT_INLINED {
          for (Index row = 0; row < rows; row += kProductRows) {
            add_tile<vectors>(a, b, from, to, c, row, first * Doubles::kLanes);
          }
        });
  }
}

// c += a' a for the first `depth` rows of a, without the tiles below the diagonal.
inline void add_scatter(const Padded& a, Index depth, const Padded& c) {
  for (Index row = 0; row < c.rows(); row += kProductRows) {
    const Index skipped = row / Doubles::kLanes;
    for_each_tile<kProductVectors>(c.cols() / Doubles::kLanes - skipped,
                                   [&](auto vectors, Index first) STEADFIT_INLINED {
                                     add_tile<vectors>(Factor::transposed(a), a, 0, depth, c, row,
                                                       (skipped + first) * Doubles::kLanes);
                                   });
  }
}

inline void scale_rows(const Padded& a, Index rows, const double* factors) {
  for (Index i = 0; i < rows; ++i) {
    const Doubles factor = factors[i];
    for (double *at = a[i], *end = at + a.cols(); at < end; at += Doubles::kLanes) {
      (Doubles::load(at) * factor).store(at);
    }
  }
}

// sums += weights' a, for the first `rows` rows of a.
inline void add_weighted_rows(const Padded& a, Index rows, const double* weights, double* sums) {
  for_each_tile<8>(a.cols() / Doubles::kLanes, [&](auto vectors, Index first) STEADFIT_INLINED {
    using Tile = Simd<double, decltype(vectors)::value>;
    const Index column = first * Doubles::kLanes;
    Tile total = Tile::load(sums + column);
    for (Index i = 0; i < rows; ++i) total = mul_add(weights[i], Tile::load(a[i] + column), total);
    total.store(sums + column);
  });
}

template <class T>
void load_block(const CentredRows<T>& x, Index first, Index count, const Padded& block) {
  const T* corner = x.data + first * x.row_stride;
  const Index p = x.cols, ahead = first + 2 * count <= x.rows ? count * x.row_stride : 0;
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

// Finds the coordinates of blocks of rows, and their squared distances from the span of a basis.
class Projector {
 public:
  explicit Projector(Matrix<const double> basis)
      : d_(basis.rows), p_(basis.cols), forward_(p_, d_), backward_(d_, p_) {
    for (Index k = 0; k < d_; ++k) {
      for (Index j = 0; j < p_; ++j) backward_[k][j] = -(forward_[j][k] = basis[k][j]);
    }
  }

  double row_work() const { return 2.0 * p_ * (d_ + 8); }

  // A distance comes from the residual itself, so it is accurate however small it is.
  void locate(const Padded& block, Index count, const Padded& z, double* squared) const {
    z.clear();
    add_product(Factor::plain(block), forward_, p_, z, count);
    measure_residuals(block, count, z, squared);
  }

  // By Pythagoras, at half the work, unless that would leave a distance fewer than 13 digits.
  void locate_quickly(const Padded& block, Index count, const Padded& z, double* squared) const {
    z.clear();
    add_product(Factor::plain(block), forward_, p_, z, count);
    for (Index i = 0; i < count; ++i) {
      const double whole = squared_norm(block, i);
      squared[i] = whole - squared_norm(z, i);
      if (!(squared[i] > 1e-3 * whole)) return measure_residuals(block, count, z, squared);
    }
  }

 private:
  static double squared_norm(const Padded& rows, Index i) {
    Doubles total = 0.0;
    for (Index j = 0; j < rows.cols(); j += Doubles::kLanes) {
      const Doubles values = Doubles::load(rows[i] + j);
      total = mul_add(values, values, total);
    }
    return sum(total);
  }

  void measure_residuals(const Padded& block, Index count, const Padded& z, double* squared) const {
    Doubles squares[kTallestBlock];
    std::fill_n(squares, round_up(count, kProductRows), Doubles(0.0));
    for_each_tile<kProductVectors>(
        block.cols() / Doubles::kLanes, [&](auto vectors, Index first) STEADFIT_INLINED {
          for (Index row = 0; row < count; row += kProductRows) {
            add_squared_tile<vectors>(Factor::plain(z), backward_, d_, block, row,
                                      first * Doubles::kLanes, squares);
          }
        });
    for (Index i = 0; i < count; ++i) squared[i] = sum(squares[i]);
  }

  Index d_, p_;
  Padded forward_, backward_;
};

// One task's part of a weighted product with X.
struct Moments {
  Padded products, sums;
  double loss = 0;

  void add_to(Matrix<double> all_products, double* all_sums) const {
    for (Index j = 0; j < all_products.cols; ++j) all_sums[j] += sums[0][j];
    for (Index i = 0; i < all_products.rows; ++i) {
      for (Index j = 0; j < all_products.cols; ++j) all_products[i][j] += products[i][j];
    }
  }
};

// Sums compute(begin, end) over the rows, and returns the total loss.
template <class Compute>
double reduce_moments(Index rows, double row_work, Matrix<double> products, double* sums,
                      Execution execution, Compute&& compute) {
  std::fill_n(products.data, products.size(), 0.0);
  std::fill_n(sums, products.cols, 0.0);
  double loss = 0;
  // A task of 8 blocks or more costs far more than merging its result.
  const Index task_rows = block_rows(row_work / 4, 8 * block_height(products.cols, products.rows));
  parallel_reduce(execution, rows, task_rows, rows * row_work, compute, [&](const Moments& part) {
    part.add_to(products, sums);
    loss += part.loss;
  });
  return loss;
}

}  // namespace detail

// Each row's coordinates along the orthonormal rows of `basis`, and its squared distance from their
// span.
template <class T>
void locate(const CentredRows<T>& x, Matrix<const double> basis, Matrix<double> scores,
            double* squared, Execution execution) {
  using namespace detail;
  const Index p = x.cols, d = basis.rows, height = std::min(block_height(p, d), x.rows);
  const Projector projector(basis);
  const Index task_rows = block_rows(projector.row_work(), block_height(p, d));
  const auto locate_rows = [&](Index begin, Index end) {
    const Padded block(height, p), z(height, d);
    for (Index first = begin; first < end; first += height) {
      const Index count = std::min(height, end - first);
      load_block(x, first, count, block);
      projector.locate(block, count, z, squared + first);
      for (Index i = 0; i < count; ++i) std::copy_n(z[i], d, scores[first + i]);
    }
  };
  parallel_for(execution, x.rows, task_rows, x.rows * projector.row_work(), locate_rows);
}

// out = Z' diag(weights) X, and sums = weights' X.
template <class T>
void weighted_cross(const CentredRows<T>& x, const double* weights, Matrix<const double> z,
                    Matrix<double> out, double* sums, Execution execution) {
  using namespace detail;
  const Index p = x.cols, d = z.cols, height = block_height(p, d);
  const double row_work = double(p) * (d + 16);
  reduce_moments(x.rows, row_work, out, sums, execution, [&](Index begin, Index end) {
    Moments part{Padded(d, p), Padded(1, p)};
    const Padded block(height, p), weighted(height, d);
    for (Index first = begin; first < end; first += height) {
      const Index count = std::min(height, end - first);
      load_block(x, first, count, block);
      add_weighted_rows(block, count, weights + first, part.sums[0]);
      for (Index i = 0; i < count; ++i) {
        for (Index k = 0; k < d; ++k) weighted[i][k] = weights[first + i] * z[first + i][k];
      }
      add_product(Factor::transposed(weighted), block, count, part.products, d);
    }
    return part;
  });
}

// A whole iteration in one read of a finite X: each row's robust weight by its distance from the
// span of `basis`, sums = weights' X, and out = X' diag(weights) X. If `out` has only as many rows
// as `basis`, it gets their product. Returns the sum of the losses.
template <class T>
double reweighted_scatter(const CentredRows<T>& x, Matrix<const double> basis, RobustLoss loss,
                          double* weights, Matrix<double> out, double* sums, Execution execution) {
  using namespace detail;
  const Index p = x.cols, height = block_height(p, out.rows);
  const bool is_whole = out.rows == p;
  const Projector projector(basis);
  const auto compute = [&](Index begin, Index end) {
    Moments part{Padded(out.rows, p), Padded(1, p)};
    const Padded block(height, p), z(height, basis.rows);
    Eigen::ArrayXd squared(height), losses(height), roots(height);
    for (Index first = begin; first < end; first += height) {
      const Index count = std::min(height, end - first);
      double* const block_weights = weights + first;
      load_block(x, first, count, block);
      projector.locate_quickly(block, count, z, squared.data());
      part.loss += weigh_rows(squared.data(), count, loss, losses.data(), block_weights);
      add_weighted_rows(block, count, block_weights, part.sums[0]);
      if (is_whole) {
        for (Index i = 0; i < count; ++i) roots[i] = std::sqrt(block_weights[i]);
        scale_rows(block, count, roots.data());
        add_scatter(block, count, part.products);
      } else {
        scale_rows(z, count, block_weights);
        add_product(Factor::transposed(z), block, count, part.products, out.rows);
      }
    }
    return part;
  };
  const double row_work = projector.row_work() + 0.5 * p * out.rows;
  const double total = reduce_moments(x.rows, row_work, out, sums, execution, compute);
  for (Index i = 0; is_whole && i < p; ++i) {
    for (Index j = 0; j < i; ++j) out[i][j] = out[j][i];
  }
  return total;
}

}  // namespace steadfit::linear
