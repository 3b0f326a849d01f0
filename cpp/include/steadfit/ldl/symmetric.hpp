// Distances among the landmarks themselves, of which only one triangle needs computing.
#pragma once

#include "steadfit/ldl/distances.hpp"

namespace steadfit::ldl {

// `landmarks` are the rows of x, packed with the same shift and factor.
template <int Power>
void distances_among(Matrix<const double> x, const double* shift, const double* factor,
                     Panels<const double> landmarks, Matrix<double> out, Execution execution = {}) {
  constexpr Index kBlock = kPanelMultiple * Panel<double>::kRows;
  const Index n = x.rows;
  parallel_for(execution, n, kBlock, double(x.size()) * n, [&](Index begin, Index end) {
    const Buffer<double> buffer((end - begin) * (n - begin));
    const Matrix<double> block{buffer.data(), end - begin, n - begin};
    distances<Power>(Matrix<const double>{x[begin], block.rows, x.cols}, shift, factor,
                     landmarks.slice(begin / landmarks.kRows, landmarks.count), block, {1});
    for (Index i = 0; i < block.rows; ++i)
      std::copy_n(block[i], block.cols, out[begin + i] + begin);
    for (Index j = end; j < n; ++j) {
      for (Index i = 0; i < block.rows; ++i) out[j][begin + i] = block[i][j - begin];
    }
  });
}

}  // namespace steadfit::ldl
