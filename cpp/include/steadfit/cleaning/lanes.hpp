// A mixture has eight components on each of three scales. They all meet the same holes, so a row
// takes the same steps in each, and they run side by side in the lanes of one long vector.
#pragma once

#include <vector>

#include "steadfit/simd.hpp"

namespace steadfit::cleaning {

constexpr int kScales = 3;  // the copula, the logarithm and the column's own
constexpr int kComponents = 8;
constexpr int kLanes = kScales * kComponents;

using Lanes = Line<double, kScales>;
using LaneVector = std::vector<Lanes>;

namespace detail {

namespace ei = Eigen::internal;
constexpr int kPartsPerScale = kComponents / Lanes::kPacketLanes;

// Each scale's lanes get value(scale).
template <class Value>
STEADFIT_INLINE Lanes by_scale(Value&& value) {
  Lanes result;
  STEADFIT_UNROLL for (int s = 0; s < kScales; ++s) {
    const auto packet = ei::pset1<Lanes::Packet>(value(s));
    STEADFIT_UNROLL for (int i = 0; i < kPartsPerScale; ++i) {
      result.part[s * kPartsPerScale + i] = packet;
    }
  }
  return result;
}

STEADFIT_INLINE double sum_of_scale(const Lanes& a, int scale) {
  auto total = a.part[scale * kPartsPerScale];
  for (int i = 1; i < kPartsPerScale; ++i) {
    total = ei::padd(total, a.part[scale * kPartsPerScale + i]);
  }
  return ei::predux(total);
}

STEADFIT_INLINE double max_of_scale(const Lanes& a, int scale) {
  auto most = a.part[scale * kPartsPerScale];
  for (int i = 1; i < kPartsPerScale; ++i) {
    most = ei::pmax(most, a.part[scale * kPartsPerScale + i]);
  }
  return ei::predux_max(most);
}

STEADFIT_INLINE Lanes sums_by_scale(const Lanes& a) {
  return by_scale([&](int s) { return sum_of_scale(a, s); });
}

// Of positive normal numbers. The hardware's estimate and a short series beat a division.
template <class Vector>
STEADFIT_INLINE Vector inverse_root(Vector a) {
#if defined(EIGEN_VECTORIZE_AVX512)
  for (auto& x : a.part) {
    const __m512d root = _mm512_rsqrt14_pd(x), error = 1.0 - x * root * root;
    x = root + root * error * (0.5 + error * (0.375 + error * 0.3125));
  }
#else
  for (auto& x : a.part) x = ei::pdiv(ei::pset1<Lanes::Packet>(1), ei::psqrt(x));
#endif
  return a;
}

STEADFIT_INLINE Lanes power(Lanes base, Index exponent) {
  Lanes result = exponent & 1 ? base : Lanes(1.0);
  while (exponent >>= 1) {
    base = base * base;
    if (exponent & 1) result = result * base;
  }
  return result;
}

inline Lanes logarithm(const Lanes& a) { return log(a); }

// exp(a), up to a factor on each scale, and never so small that a product with it vanishes.
inline Lanes relative_exp(const Lanes& a) {
  return exp_nonpositive(max(a - by_scale([&](int s) { return max_of_scale(a, s); }), -300.0));
}

inline LaneVector load_lanes(const double* from, Index count) {
  LaneVector result(count);
  for (Index i = 0; i < count; ++i) result[i] = Lanes::load(from + i * kLanes);
  return result;
}

inline void store_lanes(const LaneVector& from, double* to) {
  for (const Lanes& lanes : from) lanes.store(to), to += kLanes;
}

}  // namespace detail
}  // namespace steadfit::cleaning
