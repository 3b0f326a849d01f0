// The absolute loss, sum_j |h_j - d_j|.
#pragma once

#include "steadfit/losses/prediction.hpp"

namespace steadfit::losses {

struct Absolute {
  static constexpr const char* kName = "absolute";
  double smoothing;  // the half-width of the parabola that rounds the kink (Huber)

  template <class T>
  STEADFIT_INLINE Values<T> operator()(Prediction<T>& row) const {
    using V = Samples<T>;
    const V per_width = T(1 / smoothing), half_width = T(smoothing / 2);
    Values<T> value{T(0), T(0)};
    for (Index j = 0; j < row.labels; ++j) {
      const V h = row.h(j), error = h - row.d(j);
      const V slope = min(max(error * per_width, T(-1)), T(1));
      value.smooth = mul_add(slope, error - half_width * slope, value.smooth);
      value.exact += abs(error);
      row.set_gradient(j, slope * h);
    }
    return value;
  }
};

}  // namespace steadfit::losses
