// One pass over the rows: the logits, any loss on their softmax, and its gradient on theta.
//
// `theta` and `gradient` have a row a label, and a column a feature and then the intercept. Softmax
// ignores a shift common to all logits. So the products leave out the last label, whose logit is
// taken as 0 and whose gradient is minus the sum of the others.
#pragma once

#include <vector>

#include "steadfit/ldl/dense.hpp"
#include "steadfit/ldl/sparse.hpp"

namespace steadfit::ldl {

struct Value {
  double smooth = 0;  // what the gradient belongs to
  double exact = 0;   // before its kinks were rounded

  void operator+=(const Value& other) {
    smooth += other.smooth;
    exact += other.exact;
  }
};

namespace detail {

// The cost of a logit in LDL4C's loss, in multiply-adds.
constexpr double kLossWork = 60;

template <class T>
DenseProducts<T> products_of(const DenseRows<T>& rows, Index labels) {
  return {rows, labels};
}
inline SparseProducts products_of(const SparseRows& rows, Index labels) { return {rows, labels}; }

inline void complete_last_label(Matrix<double> gradient) {
  double* last = gradient[gradient.rows - 1];
  std::fill_n(last, gradient.cols, 0.0);
  for (Index j = 0; j + 1 < gradient.rows; ++j) {
    for (Index f = 0; f < gradient.cols; ++f) last[f] -= gradient[j][f];
  }
}

}  // namespace detail

// `rows` is DenseRows<T> or SparseRows. Each chunk of rows gets its own `make_loss()`: a callable
// Value(Panels<T> logits, Index first_panel) that replaces the logits by the gradient on them, and
// by 0 in padding rows. It is given a multiple of kPanelMultiple panels. A null `theta.data`
// skips the logits; a null `gradient.data`, the gradient.
template <class Rows, class MakeLoss>
Value evaluate_rows(const Rows& rows, Matrix<const double> theta, MakeLoss&& make_loss,
                    Matrix<double> gradient, Execution execution) {
  using T = typename Rows::Scalar;
  constexpr int kRows = Panel<T>::kRows;
  const Index labels = theta.rows, panels = padded_panels<T>(rows.rows);
  auto products = detail::products_of(rows, labels);
  if (theta.data) products.set_weights(theta, execution);
  const Index block = products.block_panels(), sum_count = gradient.data ? products.size() : 0;

  struct Partial {
    std::vector<double> sums;
    Value value;
  };
  const auto compute = [&](Index begin, Index end) {
    const auto loss = make_loss();
    Partial partial{std::vector<double>(sum_count), {}};
    const Buffer<T> buffer(block * labels * kRows), scratch(products.scratch_size());
    for (Index first = begin; first < end; first += block) {
      const Panels<T> logits{buffer.data(), std::min(block, end - first), labels};
      if (theta.data) products.forward(first, end, logits, scratch.data());
      partial.value += loss(logits, first);
      if (gradient.data) products.backward(first, end, logits, scratch.data(), partial.sums.data());
    }
    return partial;
  };

  const double panel_work = products.panel_work() + labels * detail::kLossWork * 8;
  const Index chunk = std::max(block_rows(panel_work, block), products.least_chunk());
  Value value;
  std::vector<double> sums(sum_count);
  parallel_reduce(execution, panels, chunk, panels * panel_work, compute,
                  [&](const Partial& partial) {
                    value += partial.value;
                    for (Index i = 0; i < sum_count; ++i) sums[i] += partial.sums[i];
                  });
  if (gradient.data) {
    products.write_gradient(sums.data(), gradient, execution);
    detail::complete_last_label(gradient);
  }
  return value;
}

// The first half of a pass, for a loss that is computed elsewhere. `out` is rows x labels.
template <class Rows>
void logits(const Rows& rows, Matrix<const double> theta, Matrix<double> out,
            Execution execution = {}) {
  const auto copy_out = [&](auto block, Index first_panel) {
    const Index first = first_panel * block.kRows;
    for (Index i = 0; i < std::min(block.count * block.kRows, out.rows - first); ++i) {
      const auto panel = block[i / block.kRows];
      for (Index j = 0; j < out.cols; ++j) out[first + i][j] = panel.at(i % block.kRows, j);
    }
    return Value{};
  };
  evaluate_rows(rows, theta, [&] { return copy_out; }, {nullptr, 0, 0}, execution);
}

// The second half: the gradient on theta, from one on the logits whose rows sum to 0.
template <class Rows>
void back_project(const Rows& rows, Matrix<const double> on_logits, Matrix<double> gradient,
                  Execution execution = {}) {
  using T = typename Rows::Scalar;
  const auto copy_in = [&](Panels<T> block, Index first_panel) {
    for (Index i = 0; i < block.count * block.kRows; ++i) {
      const Index row = first_panel * block.kRows + i;
      const Panel<T> panel = block[i / block.kRows];
      for (Index j = 0; j < block.cols; ++j) {
        panel.at(i % block.kRows, j) = row < on_logits.rows ? T(on_logits[row][j]) : 0;
      }
    }
    return Value{};
  };
  evaluate_rows(rows, {nullptr, on_logits.cols, 0}, [&] { return copy_in; }, gradient, execution);
}

}  // namespace steadfit::ldl
