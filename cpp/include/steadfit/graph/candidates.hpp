// The nearest of a few given candidates: all that most iterations of a fit need of a search.
#pragma once

#include "steadfit/graph/nearest_list.hpp"
#include "steadfit/parallel.hpp"

namespace steadfit::graph {

// Holds one thread's scratch memory.
class Ranker {
 public:
  // `candidates` are distinct rows of `points`, and at least as many as `out` holds. As many
  // `upcoming` rows are fetched meanwhile.
  void rank(Matrix<const double> points, const double* query, const RowId* candidates, Index count,
            NearestList out, const RowId* upcoming) {
    if (count > kMostCounted) {
      measured_.clear();
      for (Index at = 0; at < count; ++at) {
        const RowId id = candidates[at];
        measured_.emplace_back(squared_distance(query, points[id], points.cols), id);
      }
      return write_nearest(measured_, out);
    }
    for (Index at = 0; at < count; ++at) {
      prefetch_row(points[upcoming[at]], points.cols);
      distances_[at] = squared_distance(query, points[candidates[at]], points.cols);
    }
    count_nearer(count);
    // Ties give two candidates one place, and so leave another place empty.
    std::fill_n(by_place_, count, -1);
    for (Index at = 0; at < count; ++at) by_place_[int(places_[at])] = int(at);
    for (Index place = 0; place < std::min(out.size + 1, count); ++place) {
      if (by_place_[place] < 0) return insert_each(candidates, count, out);
    }
    for (Index place = 0; place < out.size; ++place) {
      out.ids[place] = candidates[by_place_[place]];
      out.distances[place] = distances_[by_place_[place]];
    }
  }

 private:
  using V = Simd<double, 2>;
  // Counting is quadratic, but has no branch to mispredict: it beats a sort up to about here.
  static constexpr Index kMostCounted = 256;

  void count_nearer(Index count) {
    for (Index first = 0; first < count; first += V::kLanes) {
      const V own = V::load(distances_ + first);
      V nearer = 0.0;
      for (Index at = 0; at < count; ++at) nearer += only(distances_[at] < own, 1.0);
      nearer.store(places_ + first);
    }
  }

  void insert_each(const RowId* candidates, Index count, NearestList out) const {
    out.clear();
    for (Index at = 0; at < count; ++at) out.offer(candidates[at], distances_[at]);
  }

  double distances_[kMostCounted] = {}, places_[kMostCounted] = {};
  int by_place_[kMostCounted] = {};
  std::vector<Measured> measured_;
};

inline double ranking_work(Index candidates, Index dimensions) {
  return 10.0 * candidates * (dimensions + 16);
}

// The nearest of each query's row of `candidates`.
inline void rank_candidates(Matrix<const double> points, Matrix<const double> queries,
                            Matrix<const RowId> candidates, Neighbors out, Execution execution) {
  const double row_work = ranking_work(candidates.cols, points.cols);
  parallel_rows(execution, queries.rows, row_work, [&](Index begin, Index end) {
    Ranker ranker;
    for (Index q = begin; q < end; ++q) {
      ranker.rank(points, queries[q], candidates[q], candidates.cols, out[q],
                  candidates[std::min(q + kRowsAhead, end - 1)]);
    }
  });
}

}  // namespace steadfit::graph
