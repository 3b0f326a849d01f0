// The k nearest points seen so far, kept sorted in the caller's output rows.
#pragma once

#include <limits>

#include "steadfit/simd.hpp"

namespace steadfit::graph {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

STEADFIT_INLINE double squared_distance(const double* a, const double* b, Index dimensions) {
  using V = Vec<double>;
  V lanes = 0.0;
  Index f = 0;
  for (; f + V::kLanes <= dimensions; f += V::kLanes) {
    const V difference = V::load(a + f) - V::load(b + f);
    lanes = mul_add(difference, difference, lanes);
  }
  double total = sum(lanes);
  for (; f < dimensions; ++f) total = mul_add(a[f] - b[f], a[f] - b[f], total);
  return total;
}

// Ordered by distance, then by id.
struct NearestList {
  RowId* ids;
  double* distances;
  Index size;

  double radius() const { return distances[size - 1]; }

  void clear() const {
    std::fill_n(ids, size, std::numeric_limits<RowId>::max());
    std::fill_n(distances, size, kInfinity);
  }

  bool contains(RowId id) const {
    bool found = false;
    for (Index at = 0; at < size; ++at) found |= ids[at] == id;
    return found;
  }

  STEADFIT_INLINE bool precedes(RowId id, double distance, Index at) const {
    return distance < distances[at] || (distance == distances[at] && id < ids[at]);
  }

  STEADFIT_INLINE bool admits(RowId id, double distance) const {
    return precedes(id, distance, size - 1);
  }

  STEADFIT_INLINE void insert(RowId id, double distance) const {
    Index at = size - 1;
    for (; at > 0 && precedes(id, distance, at - 1); --at) {
      ids[at] = ids[at - 1];
      distances[at] = distances[at - 1];
    }
    ids[at] = id;
    distances[at] = distance;
  }

  // For a point that may be in the list already.
  STEADFIT_INLINE void offer(RowId id, double distance) const {
    if (admits(id, distance) && !contains(id)) insert(id, distance);
  }
};

// One list a row.
struct Neighbors {
  Matrix<RowId> ids;
  Matrix<double> distances;

  NearestList operator[](Index row) const { return {ids[row], distances[row], ids.cols}; }
};

}  // namespace steadfit::graph
