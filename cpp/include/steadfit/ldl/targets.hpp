// The targets as a loss reads them. They are packed apart from the rows, so either can change.
#pragma once

#include <vector>

#include "steadfit/ldl/statistics.hpp"

namespace steadfit::ldl {

// Packed targets hold the distribution, then these columns. Padding rows have weight 0.
enum TargetColumn { kTop, kWeight, kEntropy, kExtraColumns };

// `out` has padded_panels<T>(d.rows) panels of d.cols + kExtraColumns columns.
template <class T>
void pack_targets(Matrix<const double> d, const RowId* top, const double* weights,
                  const double* entropy, Panels<T> out, Execution execution = {}) {
  const std::vector<double> zeros(d.cols, 0.0), ones(d.cols, 1.0);
  pack_panels(d, zeros.data(), ones.data(), out, execution);
  for (Index row = 0; row < out.count * out.kRows; ++row) {
    const Panel<T> panel = out[row / out.kRows];
    const Index lane = row % out.kRows;
    const bool is_real = row < d.rows;
    panel.at(lane, d.cols + kTop) = is_real ? T(top[row]) : 0;
    panel.at(lane, d.cols + kWeight) = is_real ? T(weights[row]) : 0;
    panel.at(lane, d.cols + kEntropy) = is_real ? T(entropy[row]) : 0;
  }
}

// Packed targets that own their memory.
template <class T>
class PackedTargets {
 public:
  // Each row of `d` sums to 1. Without `weights`, every row has weight 1.
  explicit PackedTargets(Matrix<const double> d, const double* weights = nullptr,
                         Execution execution = {})
      : memory_(padded_panels<T>(d.rows) * (d.cols + kExtraColumns) * Panel<T>::kRows),
        panels_{memory_.data(), padded_panels<T>(d.rows), d.cols + kExtraColumns} {
    std::vector<RowId> top(d.rows);
    std::vector<double> gap(d.rows), entropy(d.rows), ones(d.rows, 1.0);
    label_statistics(d, top.data(), gap.data(), entropy.data(), execution);
    pack_targets(d, top.data(), weights ? weights : ones.data(), entropy.data(), panels_,
                 execution);
  }

  Panels<const T> view() const { return panels_; }

 private:
  Buffer<T> memory_;
  Panels<T> panels_;
};

}  // namespace steadfit::ldl
