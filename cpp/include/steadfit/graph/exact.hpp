// Exact nearest neighbours, with no n x n array. Ties go to the lower id.
#pragma once

#include "steadfit/graph/screen.hpp"

namespace steadfit::graph {

namespace detail {

// Insertion costs the length of the list, so a longer one is trimmed now and then instead.
constexpr Index kLongestSortedList = 32;

class SortedList {
 public:
  explicit SortedList(NearestList out) : out_(out) { out.clear(); }

  double radius() const { return out_.radius(); }
  void offer(RowId id, double distance) const { out_.offer(id, distance); }
  void finish() const {}

 private:
  NearestList out_;
};

class TrimmedList {
 public:
  explicit TrimmedList(NearestList out) : out_(out) {}

  double radius() const { return radius_; }
  void offer(RowId id, double distance) {
    kept_.emplace_back(distance, id);
    if (Index(kept_.size()) < 2 * out_.size) return;
    std::nth_element(kept_.begin(), kept_.begin() + out_.size - 1, kept_.end());
    kept_.resize(out_.size);
    radius_ = kept_.back().first;
  }
  void finish() { write_nearest(kept_, out_); }

 private:
  NearestList out_;
  std::vector<Measured> kept_;
  double radius_ = kInfinity;
};

template <class List>
void search_all(Matrix<const double> points, Matrix<const double> queries, bool skip_self,
                const RowId* hints, Neighbors out, Execution execution) {
  const Index d = points.cols, k = out.ids.cols;
  const Screen screen(points);
  const double work = queries.rows * (0.5 * points.rows * (d + 4) + 2000.0 * k);
  // Long lists go fewer at a time, so that they stay in the cache.
  const Index block = std::min(query_block(d), kQueriesPerTile * (1 + 2000 / k));
  parallel_for(execution, queries.rows, block, work, [&](Index begin, Index end) {
    std::vector<double> bounds(end - begin, hints ? 0 : kInfinity);
    std::vector<List> lists;
    for (Index q = begin; q < end; ++q) {
      lists.emplace_back(out[q]);
      for (Index at = 0; hints && at < k; ++at) {
        const double distance = squared_distance(queries[q], points[hints[q * k + at]], d);
        bounds[q - begin] = std::max(bounds[q - begin], distance);
      }
    }
    screen.search(
        end - begin, [&](Index q) { return queries[begin + q]; },
        [&](Index q) { return bounds[q]; },
        [&](Index q, Index i) {
          List& list = lists[q];
          if (!(skip_self && i == begin + q)) {
            list.offer(RowId(i), squared_distance(queries[begin + q], points[i], d));
          }
          // Nothing beats a full list of exact copies, so that ends the query's search.
          return list.radius() > 0 ? std::min(bounds[q], list.radius()) : -1;
        });
    for (List& list : lists) list.finish();
  });
}

}  // namespace detail

// With `skip_self`, query i is point i and is not its own neighbour. `hints`, if not null, holds k
// distinct possible neighbours of each query; it makes the search faster and changes no result.
inline void nearest_neighbors(Matrix<const double> points, Matrix<const double> queries,
                              bool skip_self, const RowId* hints, Neighbors out,
                              Execution execution) {
  if (out.ids.cols <= detail::kLongestSortedList) {
    detail::search_all<detail::SortedList>(points, queries, skip_self, hints, out, execution);
  } else {
    detail::search_all<detail::TrimmedList>(points, queries, skip_self, hints, out, execution);
  }
}

}  // namespace steadfit::graph
