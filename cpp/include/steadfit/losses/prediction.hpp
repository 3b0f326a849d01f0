// What a loss sees: the softmax of a few panels of samples, beside their targets. SIMD lanes run
// across samples, so a loss is written as if for one sample.
#pragma once

#include "steadfit/ldl/targets.hpp"

namespace steadfit::losses {

// A loss is a long chain of dependent steps; several panels at once keep the CPU busy.
constexpr int kPanels = std::max(1, 4 / kVecsPerLine);

template <class T>
using Samples = Line<T, kPanels>;

template <class T>
struct Values {
  Samples<T> smooth;  // what the gradient belongs to
  Samples<T> exact;   // before its kinks were rounded
};

// Stops far below rounding error but short of denormal products, which are slow.
template <class T>
STEADFIT_INLINE Samples<T> floored_exp(const Samples<T>& nonpositive) {
  return exp_nonpositive(max(nonpositive, T(sizeof(T) == 8 ? -200 : -30)));
}

// h = softmax(logits), and the distribution d that it should match.
template <class T>
class Prediction {
  using V = Samples<T>;

 public:
  using Columns = Panel<T, kPanels>;
  using Targets = Panel<const T, kPanels>;

  // `h` and `gradient` are scratch, with a column a label.
  STEADFIT_INLINE Prediction(Index label_count, Columns logits, Targets targets, Columns h,
                             Columns gradient)
      : labels(label_count), logits_(logits), h_(h), gradient_(gradient), targets_(targets) {
    largest_ = logits[0];
    for (Index j = 1; j < labels; ++j) largest_ = max(largest_, logits[j]);
    for (Index j = 0; j < labels; ++j) {
      const V e = floored_exp<T>(shifted_logit(j));
      h.set(j, e);
      total_ += e;
    }
    const V normaliser = T(1) / total_;
    for (Index j = 0; j < labels; ++j) h.set(j, h[j] * normaliser);
  }

  const Index labels;

  STEADFIT_INLINE V h(Index j) const { return h_[j]; }
  STEADFIT_INLINE V d(Index j) const { return targets_[j]; }
  STEADFIT_INLINE V top() const { return targets_[labels + ldl::kTop]; }
  STEADFIT_INLINE V weight() const { return targets_[labels + ldl::kWeight]; }
  STEADFIT_INLINE V entropy() const { return targets_[labels + ldl::kEntropy]; }

  // ln h(j) is shifted_logit(j) - log_total(). Call the second once: it takes a logarithm.
  STEADFIT_INLINE V shifted_logit(Index j) const { return logits_[j] - largest_; }
  STEADFIT_INLINE V log_total() const { return log(total_); }

  // A loss calls this once for each label, with its derivative by ln h(j).
  STEADFIT_INLINE void set_gradient(Index j, const V& on_log_h) {
    gradient_.set(j, on_log_h);
    gradient_total_ += on_log_h;
  }
  STEADFIT_INLINE V gradient(Index j) const { return gradient_[j]; }
  STEADFIT_INLINE V gradient_total() const { return gradient_total_; }

 private:
  Columns logits_, h_, gradient_;
  Targets targets_;
  V largest_, total_ = T(0), gradient_total_ = T(0);
};

}  // namespace steadfit::losses
