// The Kullback-Leibler divergence, sum_j d_j ln(d_j / h_j).
#pragma once

#include "steadfit/losses/prediction.hpp"

namespace steadfit::losses {

struct KL {
  static constexpr const char* kName = "kl";
  double smoothing;  // unused: there is no kink

  template <class T>
  STEADFIT_INLINE Values<T> operator()(Prediction<T>& row) const {
    Samples<T> value = row.log_total() - row.entropy();
    for (Index j = 0; j < row.labels; ++j) {
      const Samples<T> minus_d = T(0) - row.d(j);
      value = mul_add(minus_d, row.shifted_logit(j), value);
      row.set_gradient(j, minus_d);
    }
    return {value, value};
  }
};

}  // namespace steadfit::losses
