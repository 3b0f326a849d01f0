// Kernel ridge regression, with all that its leave-one-out predictions need, in float.
//
// With A = exp(-gamma * distances) + diag(penalties) = U'U, everything is one operation on strips
// of columns: a solve with U'. On A it gives U itself, on the targets Y, and on the identity V.
// Then inv(A) = V'V, and the coefficients are V'Y. A strip stays in the L2 cache, and neither A nor
// V is ever stored. Unlike SciPy's potrf and trtri, which are slower, this runs without the GIL.
#pragma once

#include <cmath>
#include <stdexcept>
#include <vector>

#include "steadfit/ldl/distances.hpp"

namespace steadfit::ldl {
namespace ridge_detail {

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

  // Takes in the columns of A from `first` on, down to the diagonal. The strip is overwritten.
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

// The columns of A from `first` on, down to the diagonal. Beyond its size, A is the identity.
inline void fill_strip(Matrix<const double> distances, double gamma, const double* penalties,
                       Index first, float* strip) {
  const Index n = distances.rows, width = std::min<Index>(kWidth, n - first);
  std::fill_n(strip, (first + kWidth) * kWidth, 0.0f);
  for (Index i = 0; i < first + width; ++i) {
    float* row = strip + i * kWidth;
    if (i + 8 < n) {
      for (Index j = 0; j < width; j += 8) prefetch(distances[i + 8] + first + j);
    }
    for (Index j = 0; j < width; ++j) row[j] = float(gamma * distances[i][first + j]);
    const Row exponent = Row::load(row), largest = float(kLargestDecay);
    exp_nonpositive(0.0f - where(exponent < largest, exponent, largest)).store(row);
    std::fill(row + width, row + kWidth, 0.0f);
  }
  for (Index j = 0; j < kWidth; ++j) {
    strip[(first + j) * kWidth + j] = j < width ? float(1 + penalties[first + j]) : 1.0f;
  }
}

}  // namespace ridge_detail

// Writes inv(A) targets to `coefficients`, and the diagonal of inv(A) to `diagonal`. Row i's
// leave-one-out prediction is targets[i] - coefficients[i] / diagonal[i].
inline void kernel_ridge(Matrix<const double> distances, double gamma, const double* penalties,
                         Matrix<const double> targets, Matrix<double> coefficients,
                         double* diagonal, Execution execution = {}) {
  using namespace ridge_detail;
  const Index n = distances.rows, size = ceil_div(n, kWidth) * kWidth;
  Factor factor(size);
  const Buffer<float> scratch(size * kWidth);
  // Each strip needs all the earlier ones, so one thread runs them in order.
  parallel_for({1, execution.poll}, n, kWidth, 0, [&](Index first, Index) {
    fill_strip(distances, gamma, penalties, first, scratch.data());
    factor.extend(scratch.data(), first);
  });

  std::vector<float> solved(ceil_div(targets.cols, kRows) * kRows * size);  // Y, in tiles
  for (Index first = 0; first < targets.cols; first += kWidth) {
    const Index width = std::min<Index>(kWidth, targets.cols - first);
    float* strip = scratch.data();
    std::fill_n(strip, size * kWidth, 0.0f);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < width; ++j) strip[i * kWidth + j] = float(targets[i][first + j]);
    }
    factor.solve(strip, 0, size);
    for (Index j = 0; j < width; j += kRows) {
      copy_columns(strip, j, size, 1, &solved[(first + j) * size]);
    }
  }

  parallel_for(execution, n, kWidth, double(n) * n * n / 12, [&](Index first, Index end) {
    const Buffer<float> buffer(size * kWidth);
    float* strip = buffer.data();
    std::fill(strip + first * kWidth, strip + size * kWidth, 0.0f);
    for (Index j = 0; j < kWidth; ++j) strip[(first + j) * kWidth + j] = 1;
    factor.solve(strip, first, size);

    Row squares = 0.0f;
    for (Index k = first; k < size; ++k) {
      const Row row = Row::load(strip + k * kWidth);
      squares = mul_add(row, row, squares);
    }
    float sums[kRows * kWidth];
    squares.store(sums);
    std::copy_n(sums, end - first, diagonal + first);
    for (Index target = 0; target < targets.cols; target += kRows) {
      std::fill_n(sums, kRows * kWidth, 0.0f);
      add_products(&solved[target * size], strip, first, size, sums);
      for (Index r = 0; r < std::min<Index>(kRows, targets.cols - target); ++r) {
        for (Index i = first; i < end; ++i)
          coefficients[i][target + r] = sums[r * kWidth + i - first];
      }
    }
  });
}

}  // namespace steadfit::ldl
