// Kernel ridge regression, with all that its leave-one-out predictions need, in float.
//
// With A = exp(-gamma * distances) + diag(penalties) = U'U, everything is one operation on strips
// of columns: a solve with U'. On A it gives U itself, on the targets Y, and on the identity V.
// Then inv(A) = V'V, and the coefficients are V'Y. Neither A nor V is ever stored.
#pragma once

#include <vector>

#include "steadfit/ldl/cholesky.hpp"
#include "steadfit/ldl/distances.hpp"

namespace steadfit::ldl {
namespace ridge_detail {

using strips::add_products, strips::copy_columns, strips::kRows;
using Row = strips::Row<float>;
constexpr int kWidth = Row::kLanes;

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
  const auto fill = [&](Index first, float* strip) {
    fill_strip(distances, gamma, penalties, first, strip);
  };
  const auto factor = strips::factorise(size, execution, fill, [](Index, const float*) {});

  const Buffer<float> scratch(size * kWidth);
  std::vector<float> solved(ceil_div(targets.cols, kRows) * kRows * size);  // Y, in tiles
  for (Index first = 0; first < targets.cols; first += kWidth) {
    const Index width = std::min<Index>(kWidth, targets.cols - first);
    float* strip = scratch.data();
    std::fill_n(strip, size * kWidth, 0.0f);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < width; ++j) strip[i * kWidth + j] = float(targets[i][first + j]);
    }
    factor.solve(strip, 0, 0, size);
    for (Index j = 0; j < width; j += kRows) {
      copy_columns(strip, j, size, 1, &solved[(first + j) * size]);
    }
  }

  parallel_for(execution, n, kWidth, double(n) * n * n / 12, [&](Index first, Index end) {
    const Buffer<float> buffer(size * kWidth);
    float* strip = buffer.data();
    std::fill(strip + first * kWidth, strip + size * kWidth, 0.0f);
    for (Index j = 0; j < kWidth; ++j) strip[(first + j) * kWidth + j] = 1;
    factor.solve(strip, first, first, size);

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
