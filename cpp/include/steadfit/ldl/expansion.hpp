// The logits of one dense row under several kernels, in one pass over their common landmarks.
//
// One row cannot repay a load with arithmetic, so its time is that of reading the landmarks. They
// are therefore read once for both distances, and stay in float if they were stored so.
#pragma once

#include "steadfit/ldl/distances.hpp"

namespace steadfit::ldl {

// Landmarks are stored in groups of this many: by group, then by feature, then by landmark. The
// two sums of a larger group would not fit in AVX2's registers.
constexpr Index kGroup = 16;

template <class T>
struct Expansion {
  const T* points;  // groups x features x kGroup
  Index groups, features;
  const double* factor;
  // A row a kernel, exp(-gamma * sum_f |(x_f - point_f) * factor_f|^power): 1 or 2, then gamma.
  Matrix<const double> kernels;
  const double* coefficients;  // groups x kernels x outputs x kGroup, and 0 in the padding
  Index outputs;
};

template <class T>
void expand_row(const double* x, const Expansion<T>& model, double* out) {
  using V = Line<double, kGroup / Line<double>::kLanes>;
  const Buffer<double> buffer(model.outputs * kGroup);
  double* totals = buffer.data();
  std::fill_n(totals, model.outputs * kGroup, 0.0);
  const double* coefficients = model.coefficients;
  for (Index group = 0; group < model.groups; ++group) {
    const T* points = model.points + group * model.features * kGroup;
    V absolute = 0.0, squared = 0.0;
    for (Index f = 0; f < model.features; ++f) {
      double wide[kGroup];
      for (Index i = 0; i < kGroup; ++i) wide[i] = points[f * kGroup + i];
      const V difference = (V::load(wide) - x[f]) * model.factor[f];
      absolute += abs(difference);
      squared = mul_add(difference, difference, squared);
    }
    for (Index kernel = 0; kernel < model.kernels.rows; ++kernel) {
      const double power = model.kernels[kernel][0], gamma = model.kernels[kernel][1];
      const V exponent = (power == 1 ? absolute : squared) * gamma;
      const V k = exp_nonpositive(0.0 - where(exponent < kLargestDecay, exponent, kLargestDecay));
      for (Index j = 0; j < model.outputs; ++j, coefficients += kGroup) {
        mul_add(k, V::load(coefficients), V::load(totals + j * kGroup)).store(totals + j * kGroup);
      }
    }
  }
  for (Index j = 0; j < model.outputs; ++j) out[j] = sum(V::load(totals + j * kGroup));
}

}  // namespace steadfit::ldl
