// The features as a pass reads them: (x - shift) * factor, then a 1 for the intercept.
#pragma once

#include <vector>

#include "steadfit/panels.hpp"

namespace steadfit::ldl {

// A view of packed rows. They are the same in every instruction set.
template <class T>
struct DenseRows {
  using Scalar = T;
  Panels<const T> panels;  // padded_panels<T>(rows) of them, with features + 1 columns
  Index rows;
  Index features;
};

// CSR rows are not copied: the shift and the factor are folded into the weights.
struct SparseRows {
  using Scalar = double;
  Csr x;
  const double* shift;
  const double* factor;
  Index rows = x.rows;
  Index features = x.cols;
};

// Packs `block` into the rows of `all` from `first_row` on, which must start a panel. After the
// last block, it also fills the padding.
template <class Source, class T>
void pack_rows(Matrix<const Source> block, const double* shift, const double* factor,
               Index first_row, bool is_last, Panels<T> all, Execution execution = {}) {
  const Index first = first_row / all.kRows;
  const Panels<T> out =
      all.slice(first, is_last ? all.count : first + ceil_div(block.rows, all.kRows));
  pack_panels(block, shift, factor, out, execution);
  for (Index panel = 0; panel < out.count; ++panel) out[panel].set(block.cols, T(1));
}

// Packed rows that own their memory.
template <class T>
class PackedRows {
 public:
  template <class Source>
  PackedRows(Matrix<const Source> x, const double* shift, const double* factor,
             Execution execution = {})
      : memory_(padded_panels<T>(x.rows) * (x.cols + 1) * Panel<T>::kRows) {
    const Panels<T> panels{memory_.data(), padded_panels<T>(x.rows), x.cols + 1};
    pack_rows(x, shift, factor, 0, true, panels, execution);
    view_ = {panels, x.rows, x.cols};
  }

  // The features as they are.
  template <class Source>
  explicit PackedRows(Matrix<const Source> x)
      : PackedRows(x, std::vector<double>(x.cols, 0.0).data(),
                   std::vector<double>(x.cols, 1.0).data()) {}

  DenseRows<T> view() const { return view_; }

 private:
  Buffer<T> memory_;
  DenseRows<T> view_{};
};

}  // namespace steadfit::ldl
