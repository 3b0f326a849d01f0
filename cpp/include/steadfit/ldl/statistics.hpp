// One-pass statistics that set up an LDL4C fit.
#pragma once

#include <vector>

#include "steadfit/panels.hpp"

namespace steadfit::ldl {

// Each row's first largest label, its lead over the runner-up, and its entropy.
inline void label_statistics(Matrix<const double> d, RowId* top, double* gap, double* entropy,
                             Execution execution) {
  using V = Line<double>;
  parallel_rows(execution, d.rows, 60.0 * d.cols, [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += V::kLanes) {
      const Index rows = std::min<Index>(V::kLanes, end - first);
      V best = -1.0, second = -1.0, label = 0.0, total = 0.0;
      double lanes[3][V::kLanes] = {};
      for (Index j = 0; j < d.cols; ++j) {
        for (Index row = 0; row < rows; ++row) lanes[0][row] = d[first + row][j];
        const V share = V::load(lanes[0]);
        label = where(best < share, double(j), label);
        second = max(second, min(best, share));
        best = max(best, share);
        total = total - share * log(max(share, 1e-300));
      }
      label.store(lanes[0]);
      (best - second).store(lanes[1]);
      total.store(lanes[2]);
      for (Index row = 0; row < rows; ++row) {
        top[first + row] = RowId(lanes[0][row]);
        gap[first + row] = lanes[1][row];
        entropy[first + row] = lanes[2][row];
      }
    }
  });
}

// The rows of `sums`, which has a column a feature. All are weighted.
enum Moment { kDeviation, kSquaredDeviation, kNonzero, kMoments };

namespace detail {

// Adds up what add(row, sums) gives for each row.
template <class Add>
void sum_over_rows(Index rows, double row_work, Index least_chunk, Matrix<double> sums,
                   Execution execution, Add&& add) {
  std::fill_n(sums.data, sums.size(), 0.0);
  const auto compute = [&](Index begin, Index end) {
    std::vector<double> partial(sums.size());
    for (Index row = begin; row < end; ++row)
      add(row, Matrix<double>{partial.data(), sums.rows, sums.cols});
    return partial;
  };
  parallel_reduce(execution, rows, std::max(block_rows(row_work), least_chunk), rows * row_work,
                  compute, [&](const std::vector<double>& partial) {
                    for (Index i = 0; i < sums.size(); ++i) sums.data[i] += partial[i];
                  });
}

}  // namespace detail

// The column sums of x - origin, of its square, and of x != 0.
template <class T>
void column_moments(Matrix<const T> x, const double* weights, const double* origin,
                    Matrix<double> sums, Execution execution) {
  detail::sum_over_rows(
      x.rows, 8.0 * x.cols, 1, sums, execution, [&](Index row, Matrix<double> out) {
        double *first = out[kDeviation], *second = out[kSquaredDeviation], *nonzero = out[kNonzero];
        const double weight = weights[row];
        const T* values = x[row];
        for (Index f = 0; f < x.cols; ++f) {
          const double deviation = values[f] - origin[f], weighted = weight * deviation;
          first[f] += weighted;
          second[f] += weighted * deviation;
        }
        for (Index f = 0; f < x.cols; ++f) nonzero[f] += double(values[f]) != 0 ? weight : 0.0;
      });
}

inline void column_moments(Csr x, const double* weights, const double* origin, Matrix<double> sums,
                           Execution execution) {
  // Each chunk has sums of its own, so it must hold many more entries than columns.
  const double row_entries = (x.stored() + 1.0) / x.rows;
  const Index least_chunk = Index(16 * x.cols / row_entries);
  detail::sum_over_rows(
      x.rows, 60 * row_entries, least_chunk, sums, execution, [&](Index row, Matrix<double> out) {
        for (auto e = x.starts[row]; e < x.starts[row + 1]; ++e) {
          if (x.values[e] == 0) continue;
          const Index f = x.columns[e];
          const double deviation = x.values[e] - origin[f], weighted = weights[row] * deviation;
          out[kDeviation][f] += weighted;
          out[kSquaredDeviation][f] += weighted * deviation;
          out[kNonzero][f] += weights[row];
        }
      });
  const double total = Eigen::Map<const Eigen::VectorXd>(weights, x.rows).sum();
  for (Index f = 0; f < x.cols; ++f) {
    const double zeros = total - sums[kNonzero][f];
    if (zeros < 1e-12 * total) continue;  // rounding, in a column with no zeros
    sums[kDeviation][f] -= zeros * origin[f];
    sums[kSquaredDeviation][f] += zeros * origin[f] * origin[f];
  }
}

}  // namespace steadfit::ldl
