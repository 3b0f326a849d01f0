// What a cell may hold, given its row: on each scale a mixture of Student distributions, with
// heavy tails or with light ones.
#pragma once

#include "steadfit/cleaning/scales.hpp"

namespace steadfit::cleaning {

constexpr int kTails = 2;

namespace detail {

// With an even number of degrees of freedom, Student's distribution is a polynomial of this.
STEADFIT_INLINE Lanes beta_variate(const Lanes& t, double dof, double spread) {
  return mul_add(t * 0.5, inverse_root(mul_add(t, t, dof * spread * spread)), 0.5);
}

// Student's with 8 degrees of freedom, at 1.2 times the spread.
STEADFIT_INLINE Lanes heavy_cdf(const Lanes& t) {
  const Lanes y = beta_variate(t, 8, 1.2), y2 = y * y;
  return y2 * y2 * mul_add(mul_add(y, -20.0, 70.0), y2, mul_add(y, -84.0, 35.0));
}

// Student's with 16, at 0.8 times.
STEADFIT_INLINE Lanes light_cdf(const Lanes& t) {
  const Lanes y = beta_variate(t, 16, 0.8), z = Lanes(1.0) - y;
  const Lanes y2 = y * y, y4 = y2 * y2, z2 = z * z;
  const Lanes first = mul_add(mul_add(z, 120.0, 36.0), z2, mul_add(z, 8.0, 1.0));
  const Lanes second = mul_add(mul_add(z, 3432.0, 1716.0), z2, mul_add(z, 792.0, 330.0));
  return y4 * y4 * mul_add(second, z2 * z2, first);
}

// The weights sum to 1 on each scale.
struct Prediction {
  Lanes weights, centres, inverse_spreads;
};

// A column's shares of the scales and the tails, which sum to 1.
struct Blend {
  Lanes heavy, light;

  explicit Blend(const double* shares)
      : heavy(by_scale([=](int s) { return shares[s * kTails]; })),
        light(by_scale([=](int s) { return shares[s * kTails + 1]; })) {}
};

// Each component's part of an interval's probability.
struct Masses {
  Lanes heavy, light;

  double blended(const Blend& blend) const {
    return std::max(sum(mul_add(heavy, blend.heavy, light * blend.light)), 0.0);
  }
};

inline Masses masses(const Prediction& p, const Interval& cell) {
  const Lanes a = (by_scale([&](int s) { return cell.low[s]; }) - p.centres) * p.inverse_spreads;
  const Lanes b = (by_scale([&](int s) { return cell.high[s]; }) - p.centres) * p.inverse_spreads;
  // Mirrored into the lower tail, where small probabilities keep their digits.
  const Lanes low = min(a, Lanes(0.0) - b), high = min(b, Lanes(0.0) - a);
  return {p.weights * (heavy_cdf(high) - heavy_cdf(low)),
          p.weights * (light_cdf(high) - light_cdf(low))};
}

// Bisects among the knots, and then between two of them. The result may lie beyond a bound.
inline double quantile(const Prediction& p, const Blend& blend, const Scales& scales, Index column,
                       double level) {
  constexpr int kHalvings = 16;
  const auto is_below = [&](Index segment, double share) {
    const double* ends = scales.heights_of(column) + segment * kScales;
    const Lanes z =
        by_scale([=](int s) { return ends[s] + share * (ends[kScales + s] - ends[s]); });
    const Lanes t = (z - p.centres) * p.inverse_spreads;
    return sum(p.weights * mul_add(blend.heavy, heavy_cdf(t), blend.light * light_cdf(t))) <= level;
  };
  Index first = 0, size = scales.knots.cols - 1;
  double share = 0, step = 0.5;
  for (int halvings = 0; halvings < kHalvings;) {
    const Index jump = size / 2;
    const double move = jump ? 0 : step;
    const bool goes_up = is_below(first + jump, share + move);
    first += goes_up * jump, share += goes_up * move;
    size -= jump, step -= move / 2, halvings += !jump;
  }
  const double* knots = scales.knots[column] + first;
  return knots[0] + (share + step) * (knots[1] - knots[0]);
}

// Each scale's mean in the column's units, between `lowest` and `highest`, as if its tails were
// normal.
inline void means_in_units(const Prediction& p, const Scales& scales, Index column, double lowest,
                           double highest, double* means) {
  constexpr int kNodes = 4;  // of Gauss and Hermite's rule
  constexpr double kPlaces[] = {-2.3344142183389773, -0.7419637843027258, 0.7419637843027258,
                                2.3344142183389773};
  constexpr double kShares[] = {0.04587585476806849, 0.4541241452319315, 0.4541241452319315,
                                0.04587585476806849};
  constexpr double kLeastWeight = 0.01;
  double weights[kLanes], centres[kLanes], spreads[kLanes];
  p.weights.store(weights), p.centres.store(centres);
  (Lanes(1.0) / p.inverse_spreads).store(spreads);
  const double* knots = scales.knots[column];
  for (int s = 0; s < kScales; ++s) {
    const double* heights = scales.heights_of(column) + s;
    double z[kComponents * kNodes], shares[kComponents * kNodes], total = 0, weight = 0;
    int count = 0;
    for (int k = s * kComponents; k < (s + 1) * kComponents; ++k) {
      for (int n = 0; n < kNodes; ++n) {
        z[count + n] = centres[k] + kPlaces[n] * spreads[k];
        shares[count + n] = kShares[n] * weights[k];
      }
      count += weights[k] >= kLeastWeight ? kNodes : 0;
    }
    for (int first = 0; first < count; first += kNodes) {
      const double* at[kNodes] = {heights, heights, heights, heights};
      // The searches run in step, so that they wait for memory together.
      for (Index size = scales.knots.cols - 1; size > 1; size -= size / 2) {
        const Index jump = size / 2 * kScales;
        STEADFIT_UNROLL for (int n = 0; n < kNodes; ++n) {
          at[n] += jump & -Index(at[n][jump] <= z[first + n]);
        }
      }
      for (int n = 0; n < kNodes; ++n) {
        const double* ends = knots + (at[n] - heights) / kScales;
        const double rise = std::max(at[n][kScales] - at[n][0], 1e-12);
        const double value = ends[0] + (z[first + n] - at[n][0]) / rise * (ends[1] - ends[0]);
        total += shares[first + n] * std::min(std::max(value, lowest), highest);
        weight += shares[first + n];
      }
    }
    means[s] = total / weight;
  }
}

}  // namespace detail
}  // namespace steadfit::cleaning
