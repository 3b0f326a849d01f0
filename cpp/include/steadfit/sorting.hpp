// Sorting networks, which sort each SIMD lane by itself and take no branch.
#pragma once

#include "steadfit/simd.hpp"

namespace steadfit {

template <class Lanes>
STEADFIT_INLINE void compare_exchange(Lanes& low, Lanes& high) {
  const Lanes least = min(low, high);
  high = max(low, high);
  low = least;
}

// Batcher's 19 comparisons, in registers.
template <class Lanes>
STEADFIT_INLINE void sort_eight(Lanes (&v)[8]) {
  constexpr int kPairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                                 {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                                 {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
  STEADFIT_UNROLL for (int i = 0; i < 19; ++i) compare_exchange(v[kPairs[i][0]], v[kPairs[i][1]]);
}

namespace sorting {

// `Size` vectors of a bitonic merge, `step` apart, go through its next levels in registers.
template <int Size, class Lanes, class T>
STEADFIT_INLINE void merge_levels(T* values, Index count, Index step) {
  const Index stride = step * Lanes::kLanes;
  for (Index block = 0; block < count; block += Size * step) {
    T* first = values + block * Lanes::kLanes;
    for (const T* end = first + stride; first < end; first += Lanes::kLanes) {
      Lanes v[Size];
      STEADFIT_UNROLL for (int i = 0; i < Size; ++i) v[i] = Lanes::load(first + i * stride);
      STEADFIT_UNROLL for (int gap = Size / 2; gap > 0; gap /= 2) {
        STEADFIT_UNROLL for (int i = 0; i < Size; ++i) {
          if (!(i & gap)) compare_exchange(v[i], v[i + gap]);
        }
      }
      STEADFIT_UNROLL for (int i = 0; i < Size; ++i) v[i].store(first + i * stride);
    }
  }
}

}  // namespace sorting

// The least number of vectors, from `count` on, that `sort_lanes` takes.
inline Index sortable_count(Index count) {
  Index padded = 8;
  while (padded < count) padded *= 2;
  return padded;
}

// A bitonic sort of consecutive vectors.
template <class T>
void sort_lanes(T* values, Index count) {
  using Lanes = Vec<T>;
  const auto at = [values](Index i) { return values + i * Lanes::kLanes; };
  for (Index first = 0; first < count; first += 8) {
    Lanes v[8];
    STEADFIT_UNROLL for (int i = 0; i < 8; ++i) v[i] = Lanes::load(at(first + i));
    sort_eight(v);
    STEADFIT_UNROLL for (int i = 0; i < 8; ++i) v[i].store(at(first + i));
  }
  for (Index sorted = 8; sorted < count; sorted *= 2) {
    // Each pair of sorted runs is compared in mirror image, which leaves two bitonic halves.
    for (Index first = 0; first < count; first += 2 * sorted) {
      for (Index i = first, j = first + 2 * sorted - 1; i < j; ++i, --j) {
        Lanes low = Lanes::load(at(i)), high = Lanes::load(at(j));
        compare_exchange(low, high);
        low.store(at(i));
        high.store(at(j));
      }
    }
    Index size = sorted;
    for (; size >= 8; size /= 8) sorting::merge_levels<8, Lanes>(values, count, size / 8);
    if (size == 4) sorting::merge_levels<4, Lanes>(values, count, 1);
    if (size == 2) sorting::merge_levels<2, Lanes>(values, count, 1);
  }
}

}  // namespace steadfit
