// The nearest of a few hundred reference rows, for each of very many rows.
//
// So few references leave a screen little to skip: many of them enter a row's list at some time.
// Each lane therefore takes one row, and keeps its list sorted without any branch.
#pragma once

#include <limits>
#include <vector>

#include "steadfit/parallel.hpp"
#include "steadfit/tiles.hpp"

namespace steadfit::cells {

namespace detail {

class ReferenceSearch {
 public:
  using Floats = Simd<float, 2>;  // two vectors share each broadcast of a reference's value
  static constexpr Index kRows = Floats::kLanes;

  ReferenceSearch(Matrix<const float> references, Index k)
      : references_(references),
        rows_(Lists::Zero(references.cols, kRows)),
        nearest_(k, kRows),
        ids_(k, kRows) {}

  // At most kRows rows. Without `ids`, the lists take less than half the work.
  void search(Matrix<const float> rows, RowId* ids, double* squared) {
    for (Index lane = 0; lane < rows.rows; ++lane) {
      for (Index j = 0; j < rows.cols; ++j) rows_(j, lane) = rows[lane][j];
    }
    nearest_.setConstant(std::numeric_limits<float>::infinity());
    ids_.setZero();
    for_each_tile<kTile>(references_.rows, [&](auto size, Index first) STEADFIT_INLINED {
      Floats distances[decltype(size)::value];
      measure(first, distances);
      ids ? insert_with_ids(first, distances) : insert(distances);
    });
    const Index k = nearest_.rows();
    for (Index lane = 0; lane < rows.rows; ++lane) {
      for (Index rank = 0; rank < k; ++rank) {
        if (ids) ids[lane * k + rank] = RowId(ids_(rank, lane));
        squared[lane * k + rank] = nearest_(rank, lane);
      }
    }
  }

 private:
  using Lists = Eigen::Matrix<float, Eigen::Dynamic, kRows, Eigen::RowMajor>;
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
  STEADFIT_INLINE void insert(Floats (&candidates)[Size]) {
    float* const end = nearest_.data() + nearest_.size();
    for (float* entry = nearest_.data(); entry < end; entry += kRows) {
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
    const Index size = nearest_.size();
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
  Lists rows_, nearest_, ids_;
};

}  // namespace detail

constexpr Index kMostReferences = Index(1) << 24;  // their ids travel as floats

// Each row's squared distances from its `squared.cols` nearest references, nearest first. `ids` is
// null, or has the shape of `squared` and gets those references.
inline void nearest_references(Matrix<const float> references, Matrix<const float> rows, RowId* ids,
                               Matrix<double> squared, Execution execution) {
  constexpr Index kRows = detail::ReferenceSearch::kRows;
  const Index k = squared.cols;
  const double work = double(references.rows) * (rows.cols + 2 * k);
  const auto search_block = [&](Index begin, Index end) {
    detail::ReferenceSearch search(references, k);
    for (Index first = begin; first < end; first += kRows) {
      search.search({rows[first], std::min(kRows, end - first), rows.cols},
                    ids ? ids + first * k : nullptr, squared[first]);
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

}  // namespace steadfit::cells
