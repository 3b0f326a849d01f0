// A = U'U in float, by strips of columns that stay in the L2 cache. Unlike SciPy's potrf, which is
// slower, this runs without the GIL.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "steadfit/panels.hpp"

namespace steadfit::ldl {
namespace strips {

// One row of a strip, and the rows of a register tile.
using Row = Simd<float, std::max(3, 12 / Vec<float>::kLanes)>;
constexpr int kWidth = Row::kLanes, kRows = kAccumulators / 3;
static_assert(kWidth % kRows == 0);

// Entries below this change nothing, and their products could be denormal, which is slow.
constexpr float kNegligible = 1e-15f;

// rows[r] += the sum over k in [begin, end) of factors[k][r] * strip[k], for kRows rows.
inline void add_products(const float* factors, const float* strip, Index begin, Index end,
                         float* rows) {
  Row total[kRows];
  STEADFIT_UNROLL for (int r = 0; r < kRows; ++r) total[r] = Row::load(rows + r * kWidth);
  for (Index k = begin; k < end; ++k) {
    const Row row = Row::load(strip + k * kWidth);
    STEADFIT_UNROLL for (int r = 0; r < kRows; ++r) {
      total[r] = mul_add(factors[k * kRows + r], row, total[r]);
    }
  }
  STEADFIT_UNROLL for (int r = 0; r < kRows; ++r) total[r].store(rows + r * kWidth);
}

// Copies kRows columns of a strip, times `sign`, into the factors of `add_products`.
inline void copy_columns(const float* strip, Index column, Index rows, float sign, float* factors) {
  for (Index k = 0; k < rows; ++k) {
    for (int r = 0; r < kRows; ++r) factors[k * kRows + r] = sign * strip[k * kWidth + column + r];
  }
}

// U, as tiles of kRows columns that end at the diagonal. It holds -U, but 1 / U on the diagonal.
class Factor {
 public:
  explicit Factor(Index size) : entries_(size * (size + kRows) / 2) {}

  // Solves with U' in the rows [begin, end) of a strip that is 0 above them.
  void solve(float* strip, Index begin, Index end) const {
    for (Index i = begin; i < end; i += kRows) {
      add_products(tile(i), strip, begin, i, strip + i * kWidth);
      solve_diagonal(i, strip + i * kWidth);
    }
  }

  // Takes in the columns of A from `first` on, down to the diagonal. Those of U replace them.
  void extend(float* strip, Index first) {
    solve(strip, 0, first);
    for (Index i = first; i < first + kWidth; i += kRows) {
      float* rows = strip + i * kWidth;
      copy_columns(strip, i - first, i, -1, tile(i));
      add_products(tile(i), strip, 0, i, rows);
      factor_diagonal(rows + i - first, tile(i) + i * kRows);
      solve_diagonal(i, rows);
    }
  }

 private:
  float* tile(Index column) const { return entries_.data() + column * (column + kRows) / 2; }

  void solve_diagonal(Index i, float* rows) const {
    const float* u = tile(i) + i * kRows;
    for (int r = 0; r < kRows; ++r) {
      Row row = Row::load(rows + r * kWidth);
      for (int k = 0; k < r; ++k)
        row = mul_add(u[k * kRows + r], Row::load(rows + k * kWidth), row);
      row = row * u[r * kRows + r];
      unless(abs(row) < kNegligible, row).store(rows + r * kWidth);
    }
  }

  static void factor_diagonal(const float* block, float* u) {
    for (int r = 0; r < kRows; ++r) {
      for (int c = r; c < kRows; ++c) {
        float rest = block[r * kWidth + c];
        for (int k = 0; k < r; ++k) rest -= u[k * kRows + r] * u[k * kRows + c];
        if (c == r && !(rest > 0)) throw std::domain_error("the kernel is not positive definite");
        u[r * kRows + c] = c == r ? 1 / std::sqrt(rest) : -rest * u[r * kRows + r];
      }
    }
  }

  Buffer<float> entries_;
};

}  // namespace strips

// Replaces a symmetric matrix by U'. Throws std::domain_error if it is not positive definite.
inline void cholesky(Matrix<float> a, Execution execution = {}) {
  using namespace strips;
  const Index n = a.rows, size = ceil_div(n, kWidth) * kWidth;
  Factor factor(size);
  const Buffer<float> scratch(size * kWidth);
  float* strip = scratch.data();
  // Each strip needs all the earlier ones, so one thread runs them in order.
  parallel_for({1, execution.poll}, n, kWidth, 0, [&](Index first, Index end) {
    std::fill_n(strip, (first + kWidth) * kWidth, 0.0f);
    for (Index i = 0; i < end; ++i) {
      for (Index j = first; j < end; ++j) strip[i * kWidth + j - first] = a[j][i];
    }
    for (Index j = end; j < first + kWidth; ++j) strip[j * kWidth + j - first] = 1;
    factor.extend(strip, first);
    for (Index j = first; j < end; ++j) {
      for (Index i = 0; i <= j; ++i) a[j][i] = strip[i * kWidth + j - first];
      std::fill(a[j] + j + 1, a[j] + n, 0.0f);
    }
  });
}

}  // namespace steadfit::ldl
