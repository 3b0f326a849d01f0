// The margin term, which asks the top label to lead every other by `width` in probability.
#pragma once

#include "steadfit/losses/prediction.hpp"

namespace steadfit::losses {

// With u_j = (h_j - h_top) / width, plus 1 if j is not a top label, the smooth value is
// weight * temperature * ln sum_j exp(u_j / temperature).
struct Margin {
  double width = 0.1;
  double weight = 0;  // 0 removes the term
  // 1 is the soft margin, and towards 0 it becomes the hinge.
  double temperature = 1;
  // Whether the exact value is the hinge, max_j u_j, or else the smooth value.
  bool hinge = false;
  // Whether h_top is the mean over tied top labels, or else that of the first.
  bool share_ties = false;

  // What the first of tied labels keeps for itself, so that it wins when nothing else decides.
  static constexpr double kFirstLabelsEdge = 0.02;

  // The gradient on h is scale * direction[j]; `along_h` is its product with h.
  template <class T>
  struct Result {
    Values<T> value;
    Samples<T> scale, along_h;
  };

  // Includes the row's weight. `direction` is scratch, with a column a label.
  template <class T>
  STEADFIT_INLINE Result<T> operator()(const Prediction<T>& row,
                                       Panel<T, kPanels> direction) const {
    return share_ties ? evaluate<true>(row, direction) : evaluate<false>(row, direction);
  }

 private:
  template <bool ShareTies, class T>
  STEADFIT_INLINE Result<T> evaluate(const Prediction<T>& row, Panel<T, kPanels> direction) const {
    using V = Samples<T>;
    const Index m = row.labels;
    const V first = row.top(), lead = T(width), sharpness = T(1 / (width * temperature));
    const T per_width = T(1 / width);
    V highest = T(0), each = T(0);
    if constexpr (ShareTies) {
      for (Index j = 0; j < m; ++j) highest = max(highest, row.d(j));
      for (Index j = 0; j < m; ++j) each += only(row.d(j) == highest, T(1));
      each = T(1 - kFirstLabelsEdge) / each;
    }
    const auto is_top = [&](Index j, const V& label) STEADFIT_INLINED {
      return ShareTies ? row.d(j) == highest : first == label;
    };
    // Label j's part in `amount`, which the top labels divide among themselves.
    const auto credit = [&](Index j, const V& label, const V& amount) STEADFIT_INLINED {
      if constexpr (!ShareTies) return only(first == label, amount);
      return amount * (only(is_top(j, label), each) + only(first == label, T(kFirstLabelsEdge)));
    };

    V h_top = T(0), peak = T(0) - lead, label = T(0);
    for (Index j = 0; j < m; ++j, label += T(1)) {
      const V handicapped = row.h(j) - only(is_top(j, label), lead);
      h_top += credit(j, label, row.h(j));
      peak = max(peak, handicapped);
      direction.set(j, handicapped);
    }
    V total = T(0), along_h = T(0);
    for (Index j = 0; j < m; ++j) {
      const V e = floored_exp<T>((direction[j] - peak) * sharpness);
      direction.set(j, e);
      total += e;
      along_h = mul_add(e, row.h(j), along_h);
    }
    label = T(0);
    for (Index j = 0; j < m; ++j, label += T(1)) {
      direction.set(j, direction[j] - credit(j, label, total));
    }

    const V shortfall = (peak - (h_top - lead)) * per_width;
    const V soft = mul_add(T(temperature), log(total), shortfall);
    const V row_weight = row.weight() * T(weight), scale = row_weight / (total * lead);
    return {{row_weight * soft, row_weight * (hinge ? shortfall : soft)},
            scale,
            scale * (along_h - total * h_top)};
  }
};

}  // namespace steadfit::losses
