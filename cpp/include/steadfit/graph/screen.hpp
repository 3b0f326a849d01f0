// A float32 tiled product that rules out most pairs. It errs only towards keeping a pair, and kept
// pairs are measured in float64 by subtraction, so searches stay exact on any data.
#pragma once

#include <vector>

#include "steadfit/graph/frame.hpp"
#include "steadfit/panels.hpp"

namespace steadfit::graph {

constexpr int kQueriesPerTile = std::min(12, kAccumulators / kVecsPerLine);
constexpr int kScreenPanels = kAccumulators / (kQueriesPerTile * kVecsPerLine);

class Screen {
  using V = Line<float, kScreenPanels>;
  static constexpr int kRows = Panel<float>::kRows;

 public:
  explicit Screen(Matrix<const double> points)
      : dimensions_(points.cols),
        slack_((2.0 * dimensions_ + 16) * std::numeric_limits<float>::epsilon()),
        frame_(points),
        buffer_(ceil_div(points.rows, V::kLanes) * (dimensions_ + 1) * V::kLanes),
        panels_{buffer_.data(), ceil_div(points.rows, V::kLanes) * kScreenPanels, dimensions_ + 1} {
    const Index count = points.rows;
    for (Index i = 0; i < panels_.count * kRows; ++i) {
      float* column = &panels_[i / kRows].at(i % kRows, 0);
      const double norm = convert(points[std::min(i, count - 1)], 1, column, kRows);
      column[dimensions_ * kRows] = float(i < count ? norm : kInfinity);
    }
  }

  // Calls visit(q, i), with i ascending, for at least the references i within the squared radius
  // of query q. That is `radius(q)` at first, and then what `visit` last returned.
  template <class Point, class Radius, class Visit>
  void search(Index queries, Point&& point, Radius&& radius, Visit&& visit) const {
    const Index padded = ceil_div(queries, kQueriesPerTile) * kQueriesPerTile, d = dimensions_;
    std::vector<float> coordinates(padded * d), limits(padded, -float(kInfinity));
    std::vector<double> norms(queries);
    const double scale = frame_.scale();
    const auto set_limit = [&](Index q, double squared) {
      const double limit = squared * scale * scale * (1 + slack_) - norms[q] + 1e-30;
      limits[q] = squared < 0 ? -float(kInfinity) : float(std::min(limit, 3e38));
    };
    for (Index q = 0; q < queries; ++q) {
      const Index lane = q % kQueriesPerTile;
      norms[q] = convert(point(q), -2, &coordinates[(q - lane) * d + lane], kQueriesPerTile);
      set_limit(q, radius(q));
    }
    // Hits are gathered without a branch and visited afterwards, which keeps the products flowing.
    std::vector<std::pair<int, unsigned>> hits(padded);
    for (Index panel = 0; panel < panels_.count; panel += kScreenPanels) {
      Index found = 0;
      for (Index q = 0; q < padded; q += kQueriesPerTile) {
        const auto references = panels_.group<kScreenPanels>(panel);
        const float* tile = &coordinates[q * d];
        V total[kQueriesPerTile];
        STEADFIT_UNROLL for (int i = 0; i < kQueriesPerTile; ++i) total[i] = references[d];
        for (Index f = 0; f < d; ++f) {
          const V column = references[f];
          STEADFIT_UNROLL for (int i = 0; i < kQueriesPerTile; ++i) {
            total[i] = mul_add(tile[f * kQueriesPerTile + i], column, total[i]);
          }
        }
        STEADFIT_UNROLL for (int i = 0; i < kQueriesPerTile; ++i) {
          const unsigned mask = bits(total[i] < limits[q + i]);
          hits[found] = {int(q + i), mask};
          found += mask != 0;
        }
      }
      for (Index hit = 0; hit < found; ++hit) {
        auto [q, mask] = hits[hit];
        for (; mask; mask &= mask - 1) set_limit(q, visit(q, panel * kRows + lowest_bit(mask)));
      }
    }
  }

 private:
  // Writes factor * coordinates and returns a lower bound on their squared norm.
  double convert(const double* x, float factor, float* out, Index stride) const {
    double norm = 0;
    for (Index f = 0; f < dimensions_; ++f) {
      const double value = frame_.coordinate(x, f);
      out[f * stride] = factor * float(value);
      norm += value * value;
    }
    return norm * (1 - slack_);
  }

  Index dimensions_;
  double slack_;  // bounds the relative rounding error of the expanded formula
  Frame frame_;
  Buffer<float> buffer_;
  Panels<float> panels_;
};

// Queries searched together: enough to reuse each panel, few enough to stay in the L1 cache.
inline Index query_block(Index dimensions) {
  return kQueriesPerTile * std::clamp<Index>(5000 / (dimensions * kQueriesPerTile), 4, 32);
}

}  // namespace steadfit::graph
