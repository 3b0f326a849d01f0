// The nearest of a few hundred or thousand reference rows.
//
// So few references leave a screen little to skip: many of them enter a row's list at some time.
// For many rows each lane therefore takes one row, and keeps its list sorted without any branch.
// For a single row each lane takes one reference. Both add a distance's terms in the same order,
// so a row's result does not depend on its batch.
#pragma once

#include <limits>
#include <vector>

#include "steadfit/panels.hpp"

namespace steadfit::detector {

namespace detail {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The sorted lists of up to kRows rows.
class BatchSearch {
 public:
  using Floats = Simd<float, 2>;  // two vectors share each broadcast of a reference's value
  static constexpr Index kRows = Floats::kLanes;

  BatchSearch(Matrix<const float> references, Index longest)
      : references_(references),
        longest_(longest),
        rows_(references.cols * kRows),
        nearest_(longest * kRows),
        ids_(longest * kRows) {
    std::fill_n(rows_.data(), references.cols * kRows, 0.0f);
  }

  void set_row(Index lane, const float* row) {
    float* column = rows_.data() + lane;
    for (Index j = 0; j < references_.cols; ++j) column[j * kRows] = row[j];
  }

  void clear() { std::fill_n(nearest_.data(), longest_ * kRows, kInfinity); }

  // Offers the references [begin, end) to the first `length` ranks of each list.
  void scan(Index begin, Index end, Index length) {
    for_each_tile<kTile>(end - begin, [&](auto size, Index first) STEADFIT_INLINED {
      Floats distances[decltype(size)::value];
      measure(begin + first, distances);
      insert(distances, length);
    });
  }

  // All the references, at more than twice the work for the lists.
  void scan_with_ids() {
    std::fill_n(ids_.data(), longest_ * kRows, 0.0f);
    for_each_tile<kTile>(references_.rows, [&](auto size, Index first) STEADFIT_INLINED {
      Floats distances[decltype(size)::value];
      measure(first, distances);
      insert_with_ids(first, distances);
    });
  }

  float squared(Index lane, Index rank) const { return nearest_.data()[rank * kRows + lane]; }
  RowId id(Index lane, Index rank) const { return RowId(ids_.data()[rank * kRows + lane]); }

 private:
  static constexpr int kTile = kAccumulators / 3;  // two vectors each, and room for differences

  // Differences, not dot products: a row that is a reference must be exactly 0 away.
  template <int Size>
  STEADFIT_INLINE void measure(Index first, Floats (&distances)[Size]) const {
    STEADFIT_UNROLL for (int r = 0; r < Size; ++r) distances[r] = 0.0f;
    const Index p = references_.cols;
    const float *tile = references_[first], *rows = rows_.data();
    for (Index j = 0; j < p; ++j) {
      const Floats values = Floats::load(rows + j * kRows);
      STEADFIT_UNROLL for (int r = 0; r < Size; ++r) {
        const Floats difference = values - tile[r * p + j];
        distances[r] = mul_add(difference, difference, distances[r]);
      }
    }
  }

  // Each rank keeps the nearest of its own entry and the candidates, and passes the others on.
  template <int Size>
  STEADFIT_INLINE void insert(Floats (&candidates)[Size], Index length) {
    float* entry = nearest_.data();
    for (const float* end = entry + length * kRows; entry < end; entry += kRows) {
      Floats held = Floats::load(entry);
      STEADFIT_UNROLL for (int r = 0; r < Size; ++r) {
        const Floats passed = max(held, candidates[r]);
        held = min(held, candidates[r]);
        candidates[r] = passed;
      }
      held.store(entry);
    }
  }

  template <int Size>
  STEADFIT_INLINE void insert_with_ids(Index first, Floats (&candidates)[Size]) {
    float *const nearest = nearest_.data(), *const ids = ids_.data();
    const Index size = longest_ * kRows;
    STEADFIT_UNROLL for (int r = 0; r < Size; ++r) {
      Floats candidate = candidates[r], id = float(first + r);
      for (Index at = 0; at < size; at += kRows) {
        const Floats held = Floats::load(nearest + at), held_id = Floats::load(ids + at);
        const auto is_nearer = candidate < held;
        min(held, candidate).store(nearest + at);
        where(is_nearer, id, held_id).store(ids + at);
        candidate = max(held, candidate);
        id = where(is_nearer, held_id, id);
      }
    }
  }

  const Matrix<const float> references_;
  const Index longest_;
  const Buffer<float> rows_, nearest_, ids_;
};

// The sorted list of one row, with BatchSearch's methods.
class SingleSearch {
 public:
  static constexpr Index kRows = 1;

  SingleSearch(Panels<const float> references, Index longest)
      : references_(references), distances_(references.count * kLanes), nearest_(longest) {}

  void set_row(Index, const float* row) {
    using Floats = Line<float, kGroup>;
    for (Index panel = 0; panel < references_.count; panel += kGroup) {
      const auto group = references_.group<kGroup>(panel);
      Floats total = 0.0f;
      for (Index j = 0; j < references_.cols; ++j) {
        const Floats difference = row[j] - group[j];
        total = mul_add(difference, difference, total);
      }
      total.store(distances_.data() + panel * kLanes);
    }
  }

  void clear() { std::fill(nearest_.begin(), nearest_.end(), kInfinity); }

  void scan(Index begin, Index end, Index length) {
    const float* distances = distances_.data();
    float* const list = nearest_.data();
    for (Index first = begin - begin % kLanes; first < end; first += kLanes) {
      unsigned nearer = bits(Line<float>::load(distances + first) < list[length - 1]);
      for (; nearer; nearer &= nearer - 1) {
        const Index id = first + lowest_bit(nearer);
        if (id < begin || id >= end) continue;
        const float candidate = distances[id];
        for (Index rank = length - 1; rank > 0; --rank) {
          list[rank] = std::min(list[rank], std::max(list[rank - 1], candidate));
        }
        list[0] = std::min(list[0], candidate);
      }
    }
  }

  float squared(Index, Index rank) const { return nearest_[rank]; }

 private:
  static constexpr Index kLanes = Panel<float>::kRows;
  static constexpr int kGroup = kPanelMultiple / kVecsPerLine;  // four vectors of sums

  const Panels<const float> references_;
  const Buffer<float> distances_;
  std::vector<float> nearest_;
};

}  // namespace detail

constexpr Index kMostReferences = Index(1) << 24;  // their ids travel as floats

// Each row's squared distances from its `squared.cols` nearest references, nearest first. `ids` is
// null, or has the shape of `squared` and gets those references.
inline void nearest_references(Matrix<const float> references, Matrix<const float> rows, RowId* ids,
                               Matrix<double> squared, Execution execution) {
  constexpr Index kRows = detail::BatchSearch::kRows;
  const Index k = squared.cols;
  const double work = double(references.rows) * (rows.cols + 2 * k);
  const auto search_block = [&](Index begin, Index end) {
    detail::BatchSearch search(references, k);
    for (Index first = begin; first < end; first += kRows) {
      const Index count = std::min(kRows, end - first);
      for (Index lane = 0; lane < count; ++lane) search.set_row(lane, rows[first + lane]);
      search.clear();
      ids ? search.scan_with_ids() : search.scan(0, references.rows, k);
      for (Index lane = 0; lane < count; ++lane) {
        for (Index rank = 0; rank < k; ++rank) {
          if (ids) ids[(first + lane) * k + rank] = search.id(lane, rank);
          squared[first + lane][rank] = search.squared(lane, rank);
        }
      }
    }
  };
  parallel_for(execution, rows.rows, block_rows(work, kRows), rows.rows * work, search_block);
}

// out[i][j] is the mean of (rows[i][j] - references[id][j])^2 over the `ids` of row i.
inline void mean_squared_gaps(Matrix<const float> references, Matrix<const float> rows,
                              Matrix<const RowId> ids, Matrix<double> out, Execution execution) {
  using Row = Eigen::Map<const Eigen::ArrayXf>;
  const Index p = rows.cols, k = ids.cols;
  parallel_rows(execution, rows.rows, 2.0 * p * k, [&](Index begin, Index end) {
    Eigen::ArrayXf total(p);
    for (Index i = begin; i < end; ++i) {
      total.setZero();
      for (Index rank = 0; rank < k; ++rank) {
        total += (Row(rows[i], p) - Row(references[ids[i][rank]], p)).square();
      }
      Eigen::Map<Eigen::ArrayXd>(out[i], p) = total.cast<double>() * (1.0 / double(k));
    }
  });
}

}  // namespace steadfit::detector
