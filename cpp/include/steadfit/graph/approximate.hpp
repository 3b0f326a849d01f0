// Approximate nearest neighbours, by a beam search down the levels of a group tree. A query's
// result depends on nothing but the points, the beam and its hints.
#pragma once

#include <bitset>
#include <cstring>

#include "steadfit/graph/candidates.hpp"
#include "steadfit/graph/group_tree.hpp"

namespace steadfit::graph {

namespace detail {

inline Index count_bits(unsigned mask) { return Index(std::bitset<kGroupSize>(mask).count()); }

// Holds one thread's scratch memory.
class BeamSearch {
  using Lanes = GroupLevel::Lanes;

 public:
  BeamSearch(const std::vector<GroupLevel>& levels, Index beam) : levels_(levels), beam_(beam) {}

  // At least `count` points near the query.
  std::vector<RowId>& search(const float* query, Index count) {
    chosen_.assign(1, 0);
    for (Index level = Index(levels_.size()) - 1; level > 0; --level) {
      // Above the leaves a group holds 32 times more, so fewer of them cover the same ground.
      descend(levels_[level], query, level == 1 ? beam_ : beam_ / 5 + 4);
    }
    descend(levels_[0], query, count);
    return chosen_;
  }

 private:
  // Replaces the chosen groups of `level` by the nearest of their members: `wanted`, or a few more.
  void descend(const GroupLevel& level, const float* query, Index wanted) {
    groups_.swap(chosen_);
    const Index groups = Index(groups_.size());
    // With four buckets for each wanted member, few of those share a bucket.
    const Index bucket_groups = std::min(groups, ceil_div(4 * wanted, kGroupSize));
    grow(distances_, groups * kGroupSize);
    minima_.assign(bucket_groups * kGroupSize, float(kInfinity));
    for (Index at = 0, bucket = 0; at < groups; ++at) {
      const Lanes distances = level.distances(query, groups_[at]);
      float* lowest = &minima_[bucket * kGroupSize];
      distances.store(&distances_[at * kGroupSize]);
      min(distances, Lanes::load(lowest)).store(lowest);
      if (++bucket == bucket_groups) bucket = 0;
    }
    collect(limit_for(wanted));
    if (Index(chosen_.size()) > 2 * wanted) keep_nearest(2 * wanted);
    for (RowId& at : chosen_) at = RowId(groups_[at / kGroupSize] * kGroupSize + at % kGroupSize);
  }

  Index buckets_below(float limit) const {
    Index count = 0;
    for (size_t at = 0; at < minima_.size(); at += kGroupSize) {
      count += count_bits(bits(Lanes::load(&minima_[at]) < limit));
    }
    return count;
  }

  // A limit with `wanted` bucket minima below it, within 2% of the lowest; else infinity.
  float limit_for(Index wanted) const {
    if (buckets_below(float(kInfinity)) <= wanted) return float(kInfinity);
    // Positive floats are ordered as their bits are, so the limit can be found bit by bit: those
    // of its exponent, then the first six of its fraction.
    constexpr std::uint32_t kFirstBit = 1u << 30, kLastBit = 1u << 17;
    const auto as_float = [](std::uint32_t pattern) {
      float value;
      std::memcpy(&value, &pattern, sizeof value);
      return value;
    };
    std::uint32_t too_low = 0;
    for (std::uint32_t bit = kFirstBit; bit >= kLastBit; bit /= 2) {
      too_low += bit * (buckets_below(as_float(too_low + bit)) < wanted);
    }
    return as_float(too_low + kLastBit);
  }

  // The positions of the distances below `limit`. Most groups have none, and cost no branch.
  void collect(float limit) {
    grow(hits_, Index(groups_.size()));
    Index found = 0, total = 0;
    for (Index at = 0; at < Index(groups_.size()) * kGroupSize; at += kGroupSize) {
      const unsigned mask = bits(Lanes::load(&distances_[at]) < limit);
      hits_[found] = {RowId(at), mask};
      found += mask != 0;
      total += count_bits(mask);
    }
    chosen_.resize(total);
    // One loop over all the set bits, so that no branch depends on how many a group has.
    for (Index at = 0, hit = 0; at < total; ++at) {
      auto& [first, mask] = hits_[hit];
      chosen_[at] = first + lowest_bit(mask);
      mask &= mask - 1;
      hit += mask == 0;
    }
  }

  // Ties, as among copies of a row, would otherwise let the beam grow without bound.
  void keep_nearest(Index count) {
    std::nth_element(chosen_.begin(), chosen_.begin() + count, chosen_.end(),
                     [&](RowId a, RowId b) {
                       return std::pair(distances_[a], a) < std::pair(distances_[b], b);
                     });
    chosen_.resize(count);
    std::sort(chosen_.begin(), chosen_.end());
  }

  template <class T>
  static void grow(std::vector<T>& buffer, Index size) {
    if (Index(buffer.size()) < size) buffer.resize(size);
  }

  const std::vector<GroupLevel>& levels_;
  Index beam_;
  std::vector<RowId> groups_, chosen_;
  std::vector<float> distances_, minima_;
  std::vector<std::pair<RowId, unsigned>> hits_;
};

// Appends the hints to `found`, without repeats.
inline void merge_hints(std::vector<RowId>& found, const RowId* hints, Index count) {
  Index kept = 0;
  for (const RowId id : found) {
    int repeats = 0;
    for (Index at = 0; at < count; ++at) repeats += hints[at] == id;
    found[kept] = id;
    kept += repeats == 0;
  }
  found.resize(kept);
  found.insert(found.end(), hints, hints + count);
}

}  // namespace detail

// Looks for each query's neighbours in about `beam` groups of 32 points, which should be in
// `tree_order`. With `skip_self`, query i is point i and is not its own neighbour. `hints`, if not
// null, holds k distinct neighbours of each query, and the result is never worse than they are.
inline void approximate_neighbors(Matrix<const double> points, Matrix<const double> queries,
                                  bool skip_self, const RowId* hints, Index beam, Neighbors out,
                                  Execution execution) {
  const Index d = points.cols, k = out.ids.cols;
  // The spare groups make up for the query itself and for a last group that is almost empty.
  beam = std::max(beam, k / kGroupSize + 3);
  const Frame frame(points);
  const std::vector<GroupLevel> levels = build_levels(points, frame, execution);
  const double row_work = 2.0 * beam * kGroupSize * (d + 4) + 400.0 * k;
  parallel_rows(execution, queries.rows, row_work, [&](Index begin, Index end) {
    detail::BeamSearch search(levels, beam);
    Ranker ranker;
    std::vector<float> query(d);
    for (Index q = begin; q < end; ++q) {
      for (Index f = 0; f < d; ++f) query[f] = float(frame.coordinate(queries[q], f));
      std::vector<RowId>& found = search.search(query.data(), k + skip_self);
      if (skip_self) found.erase(std::remove(found.begin(), found.end(), RowId(q)), found.end());
      if (hints) detail::merge_hints(found, hints + q * k, k);
      ranker.rank(points, queries[q], found.data(), Index(found.size()), out[q], found.data());
    }
  });
}

}  // namespace steadfit::graph
