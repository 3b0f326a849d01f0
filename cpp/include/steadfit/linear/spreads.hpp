// Robust centres and spreads of many short series: a sample's columns, or its projections.
#pragma once

#include <cmath>
#include <limits>

#include "steadfit/panels.hpp"
#include "steadfit/sorting.hpp"

namespace steadfit::linear {

// Which values count towards a column's spread, and when a column is discrete.
struct SpreadRule {
  double reach;           // in median distances, of the values that differ from the median
  double group_quantile;  // of all the distances
  double group_reach;     // in that quantile
  double rounding;        // a value within this share of the median equals it
  double discrete_share;  // of the values must repeat
};

struct ColumnSpread {
  double centre = 0, spread = 0;
  double moved_share = 0;  // of the values differ from the centre
  double level_gap = 0;    // the least between values that repeat, in a discrete column
};

namespace detail {

// The distance from `centre` of that rank, from 0. The nearest values are a run of the sorted ones.
inline double ranked_distance(const double* sorted, Index count, double centre, Index rank) {
  Index low = 0, high = count - 1 - rank;
  while (low < high) {
    const Index first = (low + high) / 2;
    if (centre - sorted[first] > sorted[first + rank + 1] - centre) {
      low = first + 1;
    } else {
      high = first;
    }
  }
  return std::max(std::abs(sorted[low] - centre), std::abs(sorted[low + rank] - centre));
}

inline Eigen::Map<const Eigen::ArrayXd> run_within(const double* sorted, Index count, double centre,
                                                   double reach) {
  const double* end = sorted + count;
  const double* first =
      std::partition_point(sorted, end, [=](double x) { return centre - x > reach; });
  return {first,
          std::partition_point(first, end, [=](double x) { return x - centre <= reach; }) - first};
}

inline double level_gap(const double* sorted, Index count, double discrete_share) {
  Index n_repeated = 0;
  double gap = std::numeric_limits<double>::infinity(), last_level = -gap;
  for (Index i = 1; i < count; ++i) {
    if (sorted[i] != sorted[i - 1]) continue;
    const bool is_new = sorted[i] != last_level;
    n_repeated += 1 + is_new;
    if (is_new) gap = std::min(gap, sorted[i] - last_level);
    last_level = sorted[i];
  }
  return n_repeated >= discrete_share * count && std::isfinite(gap) ? gap : 0;
}

}  // namespace detail

// Of one sorted column, whose NaN come last.
inline ColumnSpread column_spread(const double* sorted, Index size, const SpreadRule& rule) {
  using namespace detail;
  const Index n =
      std::partition_point(sorted, sorted + size, [](double x) { return !std::isnan(x); }) - sorted;
  if (n == 0) return {};
  const double centre = sorted[(n - 1) / 2] / 2 + sorted[n / 2] / 2;
  ColumnSpread result{centre, 0, double(n - run_within(sorted, n, centre, 0).size()) / n,
                      level_gap(sorted, n, rule.discrete_share)};
  const Index n_ties = run_within(sorted, n, centre, rule.rounding * std::abs(centre)).size();
  if (n_ties == n) return result;
  const double typical = ranked_distance(sorted, n, centre, (n_ties + n - 1) / 2);
  const double group = ranked_distance(sorted, n, centre, Index(rule.group_quantile * (n - 1)));
  const double reach = std::max(rule.reach * typical, rule.group_reach * group);
  // In units of the reach, so that squares neither overflow nor vanish.
  const Eigen::ArrayXd kept = (run_within(sorted, n, centre, reach) - centre) / reach;
  const double mean = kept.mean();
  result.spread = reach * std::sqrt(std::max(kept.square().mean() - mean * mean, 0.0));
  return result;
}

// For each row of `values`, the mean and the deviation of its tightest run of `size` once sorted.
// The runs tried begin at `starts`, and all of them hold the middle value. Each lane takes one row.
inline void tightest_majorities(Matrix<const float> values, const RowId* starts, Index n_starts,
                                Index size, float* centres, float* deviations,
                                Execution execution) {
  using Floats = Vec<float>;
  constexpr Index kLanes = Floats::kLanes;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Index n = values.cols, padded = sortable_count(n), half = n / 2;
  const auto on_rows = [&](Index begin, Index end) {
    const Buffer<float> sorted(padded * kLanes), sums((n + 1) * kLanes), squares((n + 1) * kLanes);
    const auto at = [](const Buffer<float>& buffer, Index i) {
      return buffer.data() + i * Floats::kLanes;
    };
    for (Index first = begin; first < end; first += kLanes) {
      for (Index lane = 0; lane < kLanes; ++lane) {
        const float* row = values[std::min(first + lane, end - 1)];
        for (Index i = 0; i < n; ++i) at(sorted, i)[lane] = row[i];
      }
      std::fill(at(sorted, n), at(sorted, padded), kInfinity);
      sort_lanes(sorted.data(), padded);

      // The sums grow outwards from the middle, so a far outlier spoils only the runs that hold it.
      const Floats middle = Floats::load(at(sorted, half));
      for (const Index step : {-1, 1}) {
        Floats sum = 0.0f, square = 0.0f;
        for (Index i = half; 0 <= i && i < n; i += step) {
          const Floats offset = Floats::load(at(sorted, i)) - middle;
          (sum += offset).store(at(sums, i));
          (square += offset * offset).store(at(squares, i));
        }
      }
      Floats centre = middle, least = kInfinity;
      for (Index run = 0; run < n_starts; ++run) {
        const auto mean_of = [&](const Buffer<float>& totals) {
          const Index low = starts[run], high = low + size - 1;
          return (Floats::load(at(totals, low)) + Floats::load(at(totals, high))) / float(size);
        };
        const Floats mean = mean_of(sums);
        const Floats variance = mean_of(squares) - mean * mean;
        centre = where(variance < least, middle + mean, centre);
        least = where(variance < least, variance, least);
      }
      float means[kLanes], variances[kLanes];
      centre.store(means);
      least.store(variances);
      for (Index lane = 0; lane < std::min(kLanes, end - first); ++lane) {
        centres[first + lane] = means[lane];
        deviations[first + lane] = std::sqrt(std::max(variances[lane], 0.0f));
      }
    }
  };
  parallel_rows(execution, values.rows, 60.0 * padded, on_rows);
}

}  // namespace steadfit::linear
