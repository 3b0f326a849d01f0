// Lists of neighbours, ordered by squared distance and then by id.
#pragma once

#include <limits>
#include <vector>

#include "steadfit/simd.hpp"

namespace steadfit::graph {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

STEADFIT_INLINE double squared_distance(const double* a, const double* b, Index dimensions) {
  using V = Vec<double>;
  Index f = 0;
  double total = 0;
  if (dimensions >= V::kLanes) {
    V lanes = 0.0;
    for (; f + V::kLanes <= dimensions; f += V::kLanes) {
      const V difference = V::load(a + f) - V::load(b + f);
      lanes = mul_add(difference, difference, lanes);
    }
    total = sum(lanes);
  }
  // The bound tells the compiler that this tail is too short to be worth vectorising.
  for (int left = V::kLanes - 1; left > 0 && f < dimensions; --left, ++f) {
    total += (a[f] - b[f]) * (a[f] - b[f]);
  }
  return total;
}

// Two rows' work takes about as long as a read of main memory.
constexpr Index kRowsAhead = 2;

// Asks for a row's first and last cache line; the processor follows a longer row by itself.
template <class T>
STEADFIT_INLINE void prefetch_row(const T* row, Index size) {
  prefetch(row);
  prefetch(row + size - 1);
}

// The nearest points seen so far, kept sorted in the caller's output rows.
struct NearestList {
  RowId* ids;
  double* distances;
  Index size;

  double radius() const { return distances[size - 1]; }

  void clear() const {
    std::fill_n(ids, size, std::numeric_limits<RowId>::max());
    std::fill_n(distances, size, kInfinity);
  }

  STEADFIT_INLINE void offer(RowId id, double distance) const {
    Index at = size - 1;
    if (!precedes(id, distance, at)) return;
    for (; at > 0 && precedes(id, distance, at - 1); --at) {
      ids[at] = ids[at - 1];
      distances[at] = distances[at - 1];
    }
    ids[at] = id;
    distances[at] = distance;
  }

 private:
  STEADFIT_INLINE bool precedes(RowId id, double distance, Index at) const {
    return distance < distances[at] || (distance == distances[at] && id < ids[at]);
  }
};

// One list a row.
struct Neighbors {
  Matrix<RowId> ids;
  Matrix<double> distances;

  NearestList operator[](Index row) const { return {ids[row], distances[row], ids.cols}; }
};

// Sorts as a neighbour list does.
using Measured = std::pair<double, RowId>;

inline void write_nearest(std::vector<Measured>& measured, NearestList out) {
  const auto end = measured.begin() + out.size;
  std::nth_element(measured.begin(), end - 1, measured.end());
  std::sort(measured.begin(), end);
  for (Index at = 0; at < out.size; ++at) {
    out.distances[at] = measured[at].first;
    out.ids[at] = measured[at].second;
  }
}

}  // namespace steadfit::graph
