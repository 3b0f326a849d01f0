// Points in float32, in groups of 32 consecutive ones; their centres, grouped likewise; and so on.
#pragma once

#include "steadfit/graph/frame.hpp"
#include "steadfit/graph/tree_order.hpp"
#include "steadfit/panels.hpp"

namespace steadfit::graph {

// Each group is stored axis by axis, so that SIMD lanes run across its members.
class GroupLevel {
 public:
  using Lanes = Line<float, 2>;
  static_assert(Lanes::kLanes == kGroupSize);

  GroupLevel(Index members, Index dimensions)
      : members_(members), dimensions_(dimensions), buffer_(groups() * dimensions * kGroupSize) {
    // The last group is padded with members that are infinitely far from everything.
    std::fill_n(group(groups() - 1), dimensions * kGroupSize, float(kInfinity));
  }

  Index members() const { return members_; }
  Index groups() const { return ceil_div(members_, kGroupSize); }
  float* group(Index g) const { return buffer_.data() + g * dimensions_ * kGroupSize; }
  float& at(Index member, Index f) const {
    return group(member / kGroupSize)[f * kGroupSize + member % kGroupSize];
  }

  // The squared distances from `query` to the members of group g.
  STEADFIT_INLINE Lanes distances(const float* query, Index g) const {
    const float* axis = group(g);
    Lanes total = 0.0f;
    for (Index f = 0; f < dimensions_; ++f, axis += kGroupSize) {
      const Lanes difference = Lanes::load(axis) - query[f];
      total = mul_add(difference, difference, total);
    }
    return total;
  }

  // The mean of group g without its far outliers, which would hide the others from every search.
  void write_centre(Index g, float* centre) const {
    const Index size = std::min(kGroupSize, members_ - g * kGroupSize);
    for (Index f = 0; f < dimensions_; ++f) {
      const float* axis = group(g) + f * kGroupSize;
      const auto [low, high] = std::minmax(axis[0], axis[size - 1]);
      centre[f] = std::clamp(axis[size / 2], low, high);
    }
    float squared[kGroupSize], sorted[kGroupSize];
    distances(centre, g).store(squared);
    std::copy_n(squared, size, sorted);
    std::nth_element(sorted, sorted + size / 2, sorted + size);
    const float limit = 25 * sorted[size / 2];  // five times the median distance
    const auto is_near = Lanes::load(squared) < std::nextafter(limit, float(kInfinity));
    const float count = sum(only(is_near, 1.0f));
    for (Index f = 0; f < dimensions_; ++f) {
      centre[f] = sum(only(is_near, Lanes::load(group(g) + f * kGroupSize))) / count;
    }
  }

 private:
  Index members_, dimensions_;
  Buffer<float> buffer_;
};

// Level 0 holds the points. Member i of each later level is the centre of group i of the one
// before, and the last level is a single group.
inline std::vector<GroupLevel> build_levels(Matrix<const double> points, const Frame& frame,
                                            Execution execution) {
  const Index d = points.cols;
  std::vector<GroupLevel> levels;
  levels.emplace_back(points.rows, d);
  parallel_rows(execution, points.rows, 40.0 * d, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      for (Index f = 0; f < d; ++f) levels[0].at(i, f) = float(frame.coordinate(points[i], f));
    }
  });
  while (levels.back().groups() > 1) {
    const GroupLevel& below = levels.back();
    GroupLevel centres(below.groups(), d);
    parallel_rows(execution, below.groups(), 1e4 + 200.0 * d, [&](Index begin, Index end) {
      std::vector<float> centre(d);
      for (Index g = begin; g < end; ++g) {
        below.write_centre(g, centre.data());
        for (Index f = 0; f < d; ++f) centres.at(g, f) = centre[f];
      }
    });
    levels.push_back(std::move(centres));
  }
  return levels;
}

}  // namespace steadfit::graph
