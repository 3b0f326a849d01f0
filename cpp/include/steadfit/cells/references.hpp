// The nearest of a few hundred reference rows, for each of very many rows.
//
// So few references leave a screen nothing to skip: a fifth of them enter a row's list at some
// time. Each lane therefore takes one row, and keeps its list sorted without any branch.
#pragma once

#include <limits>
#include <vector>

#include "steadfit/parallel.hpp"
#include "steadfit/tiles.hpp"

namespace steadfit::cells {

namespace detail {

class ReferenceSearch {
 public:
  using Floats = Vec<float>;
  static constexpr Index kRows = Floats::kLanes;

  ReferenceSearch(Matrix<const float> references, Index k)
      : references_(references), k_(k), rows_(references.cols * kRows), lists_(2 * k * kRows) {}

  // At most kRows rows.
  void search(Matrix<const float> rows, RowId* ids, double* squared) {
    for (Index lane = 0; lane < rows.rows; ++lane) {
      for (Index j = 0; j < rows.cols; ++j) rows_[j * kRows + lane] = rows[lane][j];
    }
    for (Index rank = 0; rank < k_; ++rank) {
      Floats(std::numeric_limits<float>::infinity()).store(distance_at(rank));
      Floats(0.0f).store(id_at(rank));
    }
    for_each_tile<kTile>(references_.rows, [&](auto size, Index first) STEADFIT_INLINED {
      offer<decltype(size)::value>(first);
    });
    for (Index lane = 0; lane < rows.rows; ++lane) {
      for (Index rank = 0; rank < k_; ++rank) {
        ids[lane * k_ + rank] = RowId(id_at(rank)[lane]);
        squared[lane * k_ + rank] = distance_at(rank)[lane];
      }
    }
  }

 private:
  static constexpr int kTile = kAccumulators / 3;  // each needs an id too, and temporaries

  float* distance_at(Index rank) { return &lists_[2 * rank * kRows]; }
  float* id_at(Index rank) { return &lists_[(2 * rank + 1) * kRows]; }

  // Differences, not dot products: a row that is a reference must be exactly 0 away.
  template <int Size>
  STEADFIT_INLINE void offer(Index first) {
    Floats distances[Size], ids[Size];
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
    STEADFIT_UNROLL for (int r = 0; r < Size; ++r) ids[r] = float(first + r);
    // Each rank keeps the nearest of its own entry and the candidates, and passes the others on.
    for (float *entry = distance_at(0), *end = entry + 2 * k_ * kRows; entry < end;
         entry += 2 * kRows) {
      Floats held = Floats::load(entry), held_id = Floats::load(entry + kRows);
      STEADFIT_UNROLL for (int r = 0; r < Size; ++r) {
        const auto is_nearer = distances[r] < held;
        const Floats passed = max(held, distances[r]),
                     passed_id = where(is_nearer, held_id, ids[r]);
        held = min(held, distances[r]);
        held_id = where(is_nearer, ids[r], held_id);
        distances[r] = passed;
        ids[r] = passed_id;
      }
      held.store(entry);
      held_id.store(entry + kRows);
    }
  }

  const Matrix<const float> references_;
  const Index k_;
  std::vector<float> rows_, lists_;
};

}  // namespace detail

constexpr Index kMostReferences = Index(1) << 24;  // their ids travel as floats

// Each row's `ids.cols` nearest references and its squared distances from them, nearest first.
inline void nearest_references(Matrix<const float> references, Matrix<const float> rows,
                               Matrix<RowId> ids, Matrix<double> squared, Execution execution) {
  constexpr Index kRows = detail::ReferenceSearch::kRows;
  const double work = double(references.rows) * (rows.cols + 3 * ids.cols);
  parallel_rows(execution, rows.rows, work, [&](Index begin, Index end) {
    detail::ReferenceSearch search(references, ids.cols);
    for (Index first = begin; first < end; first += kRows) {
      search.search({rows[first], std::min(kRows, end - first), rows.cols}, ids[first],
                    squared[first]);
    }
  });
}

}  // namespace steadfit::cells
