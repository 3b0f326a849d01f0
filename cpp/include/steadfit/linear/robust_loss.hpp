// The Geman-McClure loss and its half-quadratic weights.
#pragma once

#include <vector>

#include "steadfit/parallel.hpp"
#include "steadfit/simd.hpp"

namespace steadfit::linear {

// Writes the loss a2 q / (a2 + q) and the weight (a2 / (a2 + q))^2 of each squared distance q. The
// squared scale a2 may be infinite.
inline void geman_mcclure(const double* squared, Index count, double squared_scale, double* losses,
                          double* weights) {
  using V = Vec<double>;
  constexpr double kLargestRatio = 1e150;  // its inverse square is still a normal number
  const V inverse_scale = 1 / squared_scale;
  const auto evaluate = [&](const double* from, double* loss, double* weight) STEADFIT_INLINED {
    const V q = V::load(from), relative = q * inverse_scale;
    const V ratio = 1.0 / (1.0 + min(relative, kLargestRatio));
    where(relative < kLargestRatio, q * ratio, squared_scale).store(loss);
    (ratio * ratio).store(weight);
  };
  Index i = 0;
  for (; i + V::kLanes <= count; i += V::kLanes) evaluate(squared + i, losses + i, weights + i);
  double q[V::kLanes] = {}, loss[V::kLanes], weight[V::kLanes];
  std::copy(squared + i, squared + count, q);
  evaluate(q, loss, weight);
  std::copy_n(loss, count - i, losses + i);
  std::copy_n(weight, count - i, weights + i);
}

// Beyond `squared_rejection` the loss keeps only `rejected_slope` of its slope. That bend is
// concave, so reweighting still lowers the loss.
struct RobustLoss {
  double squared_scale;
  double squared_rejection;
  double rejected_slope;
};

// `robust_weights` on one thread. `losses` is scratch memory for `count` values.
inline double weigh_rows(const double* squared, Index count, RobustLoss loss, double* losses,
                         double* weights) {
  double at_bend, weight_at_bend;
  geman_mcclure(&loss.squared_rejection, 1, loss.squared_scale, &at_bend, &weight_at_bend);
  geman_mcclure(squared, count, loss.squared_scale, losses, weights);
  double total = 0;
  for (Index i = 0; i < count; ++i) {
    if (squared[i] > loss.squared_rejection) {
      weights[i] *= loss.rejected_slope;
      losses[i] = at_bend + loss.rejected_slope * (losses[i] - at_bend);
    }
    total += losses[i];
  }
  return total;
}

// Writes the weights and returns the sum of the losses.
inline double robust_weights(const double* squared, Index count, RobustLoss loss, double* weights,
                             Execution execution) {
  const auto compute = [&](Index begin, Index end) {
    std::vector<double> losses(end - begin);
    return weigh_rows(squared + begin, end - begin, loss, losses.data(), weights + begin);
  };
  constexpr double kRowWork = 160;  // a division and a branch
  double total = 0;
  parallel_reduce(execution, count, block_rows(kRowWork), kRowWork * count, compute,
                  [&](double partial) { total += partial; });
  return total;
}

}  // namespace steadfit::linear
