// The tightest majority of a set of numbers: the run with the least variance, were they sorted.
//
// Only a few runs are tried, so the numbers need only be in order across the ends of those runs.
// Dealing them into buckets nearly does that, and just the buckets that hold an end are sorted.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "steadfit/parallel.hpp"
#include "steadfit/views.hpp"

namespace steadfit::linear {

// Runs of `size` ranks. `starts` ascend from 0 to n - size, and all runs hold the rank n / 2.
struct Runs {
  const std::int64_t* starts;
  Index count;
  Index size;
};

namespace detail {

struct Majority {
  double mean;
  double deviation;
};

class MajorityFinder {
 public:
  MajorityFinder(Index n, Runs runs)
      : n_(n), runs_(runs), bucket_of_(n), ends_(n / kPerBucket + 2), ordered_(n) {}

  Majority operator()(const double* values) {
    deal_into_buckets(values);
    Index bucket = 0;
    for (Index run = 0; run < runs_.count; ++run) bucket = settle(runs_.starts[run], bucket);
    bucket = settle(n_ / 2, bucket);
    for (Index run = 0; run + 1 < runs_.count; ++run) bucket = settle(end_of(run), bucket);
    return tightest();
  }

 private:
  static constexpr Index kPerBucket = 4, kGlance = 16;

  struct Sums {
    double values = 0, squares = 0;
    Sums operator+(Sums other) const { return {values + other.values, squares + other.squares}; }
  };

  Index end_of(Index run) const { return runs_.starts[run] + runs_.size; }

  // The buckets widen away from the middle, so that tails and far outliers are spread too.
  void deal_into_buckets(const double* values) {
    std::array<double, kGlance> glance;
    for (Index i = 0; i < kGlance; ++i) glance[i] = values[i * n_ / kGlance];
    std::sort(glance.begin(), glance.end());
    const double middle = glance[kGlance / 2], half = double(ends_.size() - 1) / 2;
    const double width = glance[3 * kGlance / 4] - glance[kGlance / 4] + 1e-300;
    for (Index i = 0; i < n_; ++i) {
      const double offset = values[i] - middle;
      const double squashed = std::copysign(1 - width / (width + std::abs(offset)), offset);
      bucket_of_[i] = int(half + half * squashed);
    }
    std::fill(ends_.begin(), ends_.end(), 0);
    for (const int bucket : bucket_of_) ++ends_[bucket];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0);
    for (Index i = 0; i < n_; ++i) ordered_[ends_[bucket_of_[i]]++] = values[i];
  }

  // Puts the value of this rank in its place. Returns the first bucket that is not yet sorted.
  Index settle(Index rank, Index bucket) {
    if (bucket > 0 && rank < ends_[bucket - 1]) return bucket;
    while (ends_[bucket] <= rank) ++bucket;
    const auto first = ordered_.begin();
    std::sort(first + (bucket ? ends_[bucket - 1] : 0), first + ends_[bucket]);
    return bucket + 1;
  }

  Sums sums_between(Index begin, Index end) const {
    const double middle = ordered_[n_ / 2];
    Sums sums;
    for (Index i = begin; i < end; ++i) {
      const double offset = ordered_[i] - middle;
      sums = sums + Sums{offset, offset * offset};
    }
    return sums;
  }

  // Sums grow outwards from the runs' overlap, so a far outlier spoils only the runs that hold it.
  Majority tightest() const {
    const Index last = runs_.count - 1;
    std::vector<Sums> before_overlap(runs_.count);
    for (Index run = last - 1; run >= 0; --run) {
      before_overlap[run] =
          before_overlap[run + 1] + sums_between(runs_.starts[run], runs_.starts[run + 1]);
    }
    Sums from_overlap;
    double best_mean = 0, best_variance = std::numeric_limits<double>::infinity();
    for (Index run = 0, done = runs_.starts[last]; run <= last; done = end_of(run++)) {
      from_overlap = from_overlap + sums_between(done, end_of(run));
      const Sums sums = before_overlap[run] + from_overlap;
      const double mean = sums.values / runs_.size;
      const double variance = sums.squares / runs_.size - mean * mean;
      if (variance < best_variance) {
        best_mean = mean;
        best_variance = variance;
      }
    }
    return {ordered_[n_ / 2] + best_mean, std::sqrt(std::max(best_variance, 0.0))};
  }

  Index n_;
  Runs runs_;
  std::vector<int> bucket_of_, ends_;
  std::vector<double> ordered_;
};

}  // namespace detail

// One for each row of `values`, which must be below 1e300 in size.
inline void tightest_majorities(Matrix<const double> values, Runs runs, double* means,
                                double* deviations, Execution execution = {}) {
  parallel_rows(execution, values.rows, 100.0 * values.cols, [&](Index begin, Index end) {
    detail::MajorityFinder find(values.cols, runs);
    for (Index row = begin; row < end; ++row) {
      const detail::Majority found = find(values[row]);
      means[row] = found.mean;
      deviations[row] = found.deviation;
    }
  });
}

}  // namespace steadfit::linear
