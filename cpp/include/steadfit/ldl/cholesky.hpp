// A = U'U, and solves with U', by strips of columns that stay in the L2 cache. Unlike SciPy's potrf
// and trsm, these run without the GIL.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "steadfit/panels.hpp"

namespace steadfit::ldl {
namespace strips {

// One row of a strip, and the rows of a register tile.
template <class T>
using Row = Simd<T, std::max(3, 12 / Vec<T>::kLanes)>;
template <class T>
constexpr int kWidth = Row<T>::kLanes;
constexpr int kRows = kAccumulators / 3;
static_assert(kWidth<float> % kRows == 0);

// Entries below this change nothing, and their products could be denormal, which is slow.
template <class T>
constexpr T kNegligible = std::is_same_v<T, float> ? T(1e-15) : T(1e-100);

// rows[r] += the sum over k in [begin, end) of factors[k][r] * strip[k], for kRows rows.
template <class T>
void add_products(const T* factors, const T* strip, Index begin, Index end, T* rows) {
  Row<T> total[kRows];
  STEADFIT_UNROLL for (int r = 0; r < kRows; ++r) total[r] = Row<T>::load(rows + r * kWidth<T>);
  for (Index k = begin; k < end; ++k) {
    const Row<T> row = Row<T>::load(strip + k * kWidth<T>);
    STEADFIT_UNROLL for (int r = 0; r < kRows; ++r) {
      total[r] = mul_add(factors[k * kRows + r], row, total[r]);
    }
  }
  STEADFIT_UNROLL for (int r = 0; r < kRows; ++r) total[r].store(rows + r * kWidth<T>);
}

// Copies kRows columns of a strip, times `sign`, into the factors of `add_products`.
template <class T>
void copy_columns(const T* strip, Index column, Index rows, int sign, T* factors) {
  for (Index k = 0; k < rows; ++k) {
    const T* const row = strip + k * kWidth<T> + column;
    for (int r = 0; r < kRows; ++r) factors[k * kRows + r] = T(sign) * row[r];
  }
}

// U, as tiles of kRows columns that end at the diagonal. It holds -U, but 1 / U on the diagonal.
// Beyond the size of A, it is the identity.
template <class T>
class Factor {
 public:
  explicit Factor(Index size) : entries_(size * (size + kRows) / 2) {}

  // From U', for strips of `size` rows.
  Factor(Matrix<const T> lower, Index size) : Factor(size) {
    for (Index column = 0; column < size; ++column) {
      const Index r = column % kRows;
      T* const entries = tile(column - r) + r;
      const bool is_inside = column < lower.rows;
      for (Index k = 0; k < column; ++k) entries[k * kRows] = is_inside ? -lower[column][k] : 0;
      entries[column * kRows] = is_inside ? 1 / lower[column][column] : 1;
    }
  }

  // Solves with U' in the rows [begin, end) of a strip. Those above `top` are 0, and those from
  // there to `begin` are solved.
  void solve(T* strip, Index top, Index begin, Index end) const {
    for (Index i = begin; i < end; i += kRows) {
      add_products(tile(i), strip, top, i, strip + i * kWidth<T>);
      solve_diagonal(i, strip + i * kWidth<T>);
    }
  }

  // Takes in the columns of A from `first` on, solved above the diagonal. Those of U replace them.
  void extend(T* strip, Index first) {
    for (Index i = first; i < first + kWidth<T>; i += kRows) {
      T* rows = strip + i * kWidth<T>;
      copy_columns(strip, i - first, i, -1, tile(i));
      add_products(tile(i), strip, 0, i, rows);
      factor_diagonal(rows + i - first, tile(i) + i * kRows);
      solve_diagonal(i, rows);
    }
  }

 private:
  T* tile(Index column) const { return entries_.data() + column * (column + kRows) / 2; }

  void solve_diagonal(Index i, T* rows) const {
    const T* u = tile(i) + i * kRows;
    for (int r = 0; r < kRows; ++r) {
      Row<T> row = Row<T>::load(rows + r * kWidth<T>);
      for (int k = 0; k < r; ++k) {
        row = mul_add(u[k * kRows + r], Row<T>::load(rows + k * kWidth<T>), row);
      }
      row = row * u[r * kRows + r];
      unless(abs(row) < kNegligible<T>, row).store(rows + r * kWidth<T>);
    }
  }

  static void factor_diagonal(const T* block, T* u) {
    for (int r = 0; r < kRows; ++r) {
      for (int c = r; c < kRows; ++c) {
        T rest = block[r * kWidth<T> + c];
        for (int k = 0; k < r; ++k) rest -= u[k * kRows + r] * u[k * kRows + c];
        if (c == r && !(rest > 0)) throw std::domain_error("the kernel is not positive definite");
        u[r * kRows + c] = c == r ? 1 / std::sqrt(rest) : -rest * u[r * kRows + r];
      }
    }
  }

  Buffer<T> entries_;
};

// Factors an A of `size` rows, in whole strips. fill(first, strip) writes the columns of A from
// `first` on, down to the diagonal, and use(first, strip) gets those of U.
template <class Fill, class Use>
Factor<float> factorise(Index size, Execution execution, Fill&& fill, Use&& use) {
  // A strip needs all the earlier ones. So threads share a batch of strips as far as the earlier
  // batches reach, and one finishes them. The order of each sum is the same for any batch.
  constexpr Index kStrip = kWidth<float>;
  const Index batch = kStrip * 2 * available_threads(execution);
  Factor<float> factor(size);
  const Buffer<float> scratch(size * batch);
  parallel_for({1, execution.poll}, size, batch, 0, [&](Index begin, Index end) {
    const double work = 0.5 * begin * begin * (end - begin);
    parallel_for(execution, end - begin, kStrip, work, [&](Index at, Index) {
      fill(begin + at, scratch.data() + at * size);
      factor.solve(scratch.data() + at * size, 0, 0, begin);
    });
    for (Index first = begin; first < end; first += kStrip) {
      float* const strip = scratch.data() + (first - begin) * size;
      factor.solve(strip, 0, begin, first);
      factor.extend(strip, first);
      use(first, strip);
    }
  });
  return factor;
}

}  // namespace strips

// Replaces a symmetric matrix by U'. Throws std::domain_error if it is not positive definite.
inline void cholesky(Matrix<float> a, Execution execution = {}) {
  constexpr Index kWidth = strips::kWidth<float>;
  const Index n = a.rows;
  const auto fill = [&](Index first, float* strip) {
    const Index end = std::min(first + kWidth, n);
    std::fill_n(strip, (first + kWidth) * kWidth, 0.0f);
    for (Index i = 0; i < end; ++i) {
      for (Index j = first; j < end; ++j) strip[i * kWidth + j - first] = a[j][i];
    }
    for (Index j = end; j < first + kWidth; ++j) strip[j * kWidth + j - first] = 1;
  };
  const auto write = [&](Index first, const float* strip) {
    for (Index j = first; j < std::min(first + kWidth, n); ++j) {
      for (Index i = 0; i <= j; ++i) a[j][i] = strip[i * kWidth + j - first];
      std::fill(a[j] + j + 1, a[j] + n, 0.0f);
    }
  };
  strips::factorise(ceil_div(n, kWidth) * kWidth, execution, fill, write);
}

// Replaces `a` by a inv(lower'), whose leading columns are then multiplied by `rotation`.
template <class T>
void divide_by_transpose(Matrix<T> a, Matrix<const T> lower, Matrix<const T> rotation,
                         Execution execution = {}) {
  using strips::kRows;
  constexpr Index kWidth = strips::kWidth<T>;
  const Index n = lower.rows, size = ceil_div(n, kRows) * kRows, turned = rotation.rows;
  const strips::Factor<T> factor(lower, size);
  const Index padded_turned = ceil_div(turned, kRows) * kRows;
  std::vector<T> turns(padded_turned * turned);  // in tiles of kRows columns
  for (Index k = 0; k < turned; ++k) {
    for (Index j = 0; j < turned; ++j) {
      turns[(j - j % kRows) * turned + k * kRows + j % kRows] = rotation[k][j];
    }
  }
  const double row_work = 0.5 * n * n + turned * turned;
  const auto on_rows = [&](Index begin, Index end) {
    const Buffer<T> buffer((size + padded_turned) * kWidth);
    T *const strip = buffer.data(), *const rotated = strip + size * kWidth;
    for (Index first = begin; first < end; first += kWidth) {
      const Index rows = std::min(kWidth, end - first);
      std::fill_n(strip, (size + padded_turned) * kWidth, T(0));
      for (Index j = 0; j < n; ++j) {
        for (Index i = 0; i < rows; ++i) strip[j * kWidth + i] = a[first + i][j];
      }
      factor.solve(strip, 0, 0, size);
      for (Index j = 0; j < turned; j += kRows) {
        strips::add_products(&turns[j * turned], strip, 0, turned, rotated + j * kWidth);
      }
      std::copy_n(rotated, turned * kWidth, strip);
      for (Index j = 0; j < n; ++j) {
        for (Index i = 0; i < rows; ++i) a[first + i][j] = strip[j * kWidth + i];
      }
    }
  };
  parallel_for(execution, a.rows, block_rows(row_work, kWidth), a.rows * row_work, on_rows);
}

}  // namespace steadfit::ldl
