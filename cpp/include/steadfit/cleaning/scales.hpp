// A written number is an interval, and a scale is a rising, piecewise linear map of its column.
#pragma once

#include <algorithm>
#include <cmath>

#include "steadfit/cleaning/lanes.hpp"
#include "steadfit/parallel.hpp"

namespace steadfit::cleaning {

// On the first scale, the copula, each column is standard normal.
struct Scales {
  Matrix<const double> knots;   // columns x knots, ascending
  const double* heights;        // columns x knots x scales
  const double* steps;          // the width of each column's intervals
  Matrix<const double> bounds;  // columns x 2: a value at a bound stands for all beyond it too

  const double* heights_of(Index column) const { return heights + column * knots.cols * kScales; }
};

namespace detail {

constexpr double kOpenEnd = 1e9;

// The segment of ascending `knots` that holds `value`. The first and last go on for ever.
STEADFIT_INLINE Index find_segment(const double* knots, Index count, double value) {
  Index first = 0;
  for (Index size = count - 1; size > 1; size -= size / 2) {
    first += Index(knots[first + size / 2] <= value) * (size / 2);
  }
  return first;
}

// A value on each scale.
struct Interval {
  double low[kScales], high[kScales], mean[kScales], variance[kScales];

  Interval() = default;

  // With the moments of a uniform distribution.
  STEADFIT_INLINE Interval(const Scales& scales, Index column, double value) {
    const double *knots = scales.knots[column], *heights = scales.heights_of(column);
    const double half = std::max(scales.steps[column] / 2, 1e-12 * std::abs(value));
    const auto interpolate = [=](Index at, double x, double* to) {
      const double share = (x - knots[at]) / (knots[at + 1] - knots[at]);
      const double* ends = heights + at * kScales;
      for (int s = 0; s < kScales; ++s) {
        const double z = ends[s] + share * (ends[kScales + s] - ends[s]);
        to[s] = std::min(std::max(z, -kOpenEnd), kOpenEnd);
      }
    };
    interpolate(find_segment(knots, scales.knots.cols, value - half), value - half, low);
    interpolate(find_segment(knots, scales.knots.cols, value + half), value + half, high);
    const bool is_lowest = std::abs(value - scales.bounds[column][0]) < half;
    const bool is_highest = std::abs(value - scales.bounds[column][1]) < half;
    for (int s = 0; s < kScales; ++s) {
      mean[s] = (low[s] + high[s]) / 2;
      variance[s] = (high[s] - low[s]) * (high[s] - low[s]) * (1.0 / 12);
      low[s] = is_lowest ? -kOpenEnd : low[s];
      high[s] = is_highest ? kOpenEnd : high[s];
    }
  }
};

// Gives an interval, on the copula, the moments of a standard normal that is cut to it. It
// remembers each column's wide intervals, which are few and costly.
class NormalCutter {
 public:
  explicit NormalCutter(Index columns) : cuts_(columns * kSlots) {}

  // Returns the interval's probability.
  STEADFIT_INLINE double operator()(Index column, Interval& cell) {
    const double low = cell.low[0], high = cell.high[0];
    if (high - low < kNarrow) return density(cell.mean[0]) * (high - low);
    Cut& cut = cuts_[column * kSlots + (Index(high * (1 / kNarrow) + 1e6) & (kSlots - 1))];
    if (cut.low != low || cut.high != high) cut = cut_to(low, high);
    if (cut.mass >= kLeastMass) cell.mean[0] = cut.mean, cell.variance[0] = cut.variance;
    return cut.mass;
  }

 private:
  static constexpr double kNarrow = 0.1, kLeastMass = 1e-9;
  static constexpr Index kSlots = 64;
  struct Cut {
    double low = 0, high = 0, mass = 0, mean = 0, variance = 0;
  };

  static double density(double z) {
    return 0.3989422804014327 * std::exp(-0.5 * std::min(z * z, 1000.0));
  }

  static Cut cut_to(double a, double b) {
    const auto above = [](double z) { return 0.5 * std::erfc(0.7071067811865476 * z); };
    const double mass = a + b > 0 ? above(a) - above(b) : above(-b) - above(-a);
    const double at_a = density(a) / std::max(mass, kLeastMass);
    const double at_b = density(b) / std::max(mass, kLeastMass), mean = at_a - at_b;
    return {a, b, mass, mean, 1 + a * at_a - b * at_b - mean * mean};
  }

  std::vector<Cut> cuts_;
};

}  // namespace detail

// A cell on each scale. A hole has NaN throughout.
struct Scaled {
  double mean[kScales], variance[kScales];
};

inline void scale_cells(Matrix<const double> x, const Scales& scales, Scaled* out,
                        Execution execution) {
  parallel_rows(execution, x.rows, 300.0 * x.cols, [&](Index begin, Index end) {
    detail::NormalCutter cut(x.cols);
    for (Index i = begin; i < end; ++i) {
      for (Index j = 0; j < x.cols; ++j) {
        Scaled& to = out[i * x.cols + j];
        const double value = x[i][j];
        if (std::isnan(value)) {
          to = {{value, value, value}, {value, value, value}};
          continue;
        }
        detail::Interval cell(scales, j, value);
        cut(j, cell);
        std::copy_n(cell.mean, kScales, to.mean);
        std::copy_n(cell.variance, kScales, to.variance);
      }
    }
  });
}

}  // namespace steadfit::cleaning
