// Coordinates in which points fit float32.
#pragma once

#include <cmath>

#include "steadfit/graph/nearest_list.hpp"

namespace steadfit::graph {

// Centred and scaled by medians, so that outliers cannot push the other points out of range.
class Frame {
 public:
  explicit Frame(Matrix<const double> points) : centre_(points.cols) {
    const Index size = std::min(points.rows, kSampleRows);
    std::vector<double> values(size);
    const auto median = [&](auto&& value) {
      for (Index i = 0; i < size; ++i) values[i] = value(points[i * points.rows / size]);
      std::nth_element(values.begin(), values.begin() + size / 2, values.end());
      return values[size / 2];
    };
    for (Index f = 0; f < points.cols; ++f) {
      centre_[f] = median([&](const double* x) { return x[f]; });
    }
    const double spread =
        median([&](const double* x) { return squared_distance(x, centre_.data(), points.cols); });
    scale_ = spread > 1e-300 && spread < 1e300 ? 1 / std::sqrt(spread) : 1;
  }

  double scale() const { return scale_; }

  // Clamping never lengthens a distance.
  double coordinate(const double* point, Index f) const {
    return std::clamp((point[f] - centre_[f]) * scale_, -kLargest, kLargest);
  }

 private:
  static constexpr Index kSampleRows = 31;  // the frame needs only the order of magnitude
  static constexpr double kLargest = 1e14;  // sums of its squares still fit float32
  std::vector<double> centre_;
  double scale_;
};

}  // namespace steadfit::graph
