// The nearest of a few hundred or thousand reference rows.
//
// So few references leave a screen little to skip: many of them enter a row's list at some time.
// For many rows each lane therefore takes one row, and keeps its list sorted without any branch.
// For a single row each lane takes one reference. Both add a distance's terms in the same order,
// so a row's result does not depend on its batch.
//
// A search that is given the references' squared norms measures |r|^2 - 2 x'r, and leaves |x|^2 to
// its caller. That takes half the operations of summing squared differences, but can cancel.
#pragma once

#include <limits>
#include <vector>

#include "steadfit/panels.hpp"
#include "steadfit/sorting.hpp"

namespace steadfit::detector {

namespace detail {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The sorted lists of up to kRows rows.
class BatchSearch {
 public:
  using Floats = Simd<float, 2>;  // two vectors share each broadcast of a reference's value
  static constexpr Index kRows = Floats::kLanes;

  BatchSearch(Matrix<const float> references, const float* norms, Index longest)
      : references_(references),
        norms_(norms),
        longest_(longest),
        rows_(references.cols * kRows),
        distances_(kChunk * kRows),
        lists_(kGroup * longest * kRows),
        ids_(longest * kRows) {
    std::fill_n(rows_.data(), references.cols * kRows, 0.0f);
  }

  void set_row(Index lane, const float* row) {
    float* column = rows_.data() + lane;
    const float factor = norms_ ? -2 : 1;
    for (Index j = 0; j < references_.cols; ++j) column[j * kRows] = factor * row[j];
  }

  void clear() { std::fill_n(list(1), longest_ * kRows, kInfinity); }

  // Offers the references [begin, end) to the first `length` ranks of each list.
  //
  // They are sorted in groups. The j-th of a group is among the nearest only along with those
  // before it, so at most length / j groups need theirs kept, each in a list for that j.
  void scan(Index begin, Index end, Index length) {
    Index lengths[kGroup];
    for (int j = 1; j <= kGroup; ++j) lengths[j - 1] = length / j;
    for (int j = 2; j <= kGroup; ++j) std::fill_n(list(j), lengths[j - 1] * kRows, kInfinity);
    for (Index first = begin; first < end; first += kChunk) {
      const Index count = std::min(kChunk, end - first);
      measure(first, count);
      for (Index group = 0; group < count; group += kGroup) offer_group(group, lengths);
    }
    for (int j = 2; j <= kGroup; ++j) {
      for (Index rank = 0; rank < lengths[j - 1]; ++rank) {
        const Index n_nearer = j * (rank + 1) - 1;
        insert(Floats::load(list(j) + rank * kRows), list(1) + n_nearer * kRows, length - n_nearer);
      }
    }
  }

  // All the references, at several times the work for the lists.
  void scan_with_ids() {
    std::fill_n(ids_.data(), longest_ * kRows, 0.0f);
    for (Index first = 0; first < references_.rows; first += kChunk) {
      const Index count = std::min(kChunk, references_.rows - first);
      measure(first, count);
      for (Index r = 0; r < count; ++r) {
        insert_with_id(Floats::load(distances_.data() + r * kRows), float(first + r));
      }
    }
  }

  float squared(Index lane, Index rank) const { return list(1)[rank * kRows + lane]; }
  RowId id(Index lane, Index rank) const { return RowId(ids_.data()[rank * kRows + lane]); }

 private:
  static constexpr int kGroup = 8;
  static constexpr Index kChunk = 48;  // whole groups and whole tiles

  float* list(int j) const { return lists_.data() + (j - 1) * longest_ * kRows; }

  // Fills `distances_`, up to a whole group.
  void measure(Index first, Index count) {
    const auto on_tile = [&](auto by_products) {
      return [this, first](auto size, Index at) STEADFIT_INLINED {
        measure_tile<decltype(size)::value, decltype(by_products)::value>(
            first + at, distances_.data() + at * kRows);
      };
    };
    if (norms_) {
      for_each_tile<kAccumulators / 2>(count, on_tile(std::true_type{}));
    } else {  // the differences need registers too
      for_each_tile<kAccumulators / 3>(count, on_tile(std::false_type{}));
    }
    float* const distances = distances_.data();
    std::fill(distances + count * kRows, distances + ceil_div(count, kGroup) * kGroup * kRows,
              kInfinity);
  }

  template <int Size, bool ByProducts>
  STEADFIT_INLINE void measure_tile(Index first, float* out) const {
    Floats totals[Size];
    STEADFIT_UNROLL for (int r = 0; r < Size; ++r) totals[r] = ByProducts ? norms_[first + r] : 0;
    const Index p = references_.cols;
    const float *tile = references_[first], *rows = rows_.data();
    for (Index j = 0; j < p; ++j) {
      const Floats values = Floats::load(rows + j * kRows);
      STEADFIT_UNROLL for (int r = 0; r < Size; ++r) {
        if constexpr (ByProducts) {
          totals[r] = mul_add(values, tile[r * p + j], totals[r]);
        } else {
          const Floats difference = values - tile[r * p + j];
          totals[r] = mul_add(difference, difference, totals[r]);
        }
      }
    }
    STEADFIT_UNROLL for (int r = 0; r < Size; ++r) totals[r].store(out + r * kRows);
  }

  STEADFIT_INLINE void offer_group(Index first, const Index (&lengths)[kGroup]) {
    using Half = Vec<float>;  // a group of whole rows would not fit in the registers
    const float* const distances = distances_.data() + first * kRows;
    float* const lists = list(1);
    const Index stride = longest_ * kRows;
    for (Index lane = 0; lane < kRows; lane += Half::kLanes) {
      Half group[kGroup];
      STEADFIT_UNROLL for (int j = 0; j < kGroup; ++j) {
        group[j] = Half::load(distances + j * kRows + lane);
      }
      sort_eight(group);
      STEADFIT_UNROLL for (int j = 0; j < kGroup; ++j) {
        insert(group[j], lists + j * stride + lane, lengths[j]);
      }
    }
  }

  // Each rank keeps the nearer of its own entry and the candidate, and passes the other on.
  template <class Lanes>
  static STEADFIT_INLINE void insert(Lanes candidate, float* entry, Index length) {
    for (const float* end = entry + length * kRows; entry < end; entry += kRows) {
      Lanes held = Lanes::load(entry);
      compare_exchange(held, candidate);
      held.store(entry);
    }
  }

  STEADFIT_INLINE void insert_with_id(Floats candidate, Floats id) {
    float *const nearest = list(1), *const ids = ids_.data();
    for (Index at = 0, size = longest_ * kRows; at < size; at += kRows) {
      const Floats held = Floats::load(nearest + at), held_id = Floats::load(ids + at);
      const auto is_nearer = candidate < held;
      min(held, candidate).store(nearest + at);
      where(is_nearer, id, held_id).store(ids + at);
      candidate = max(held, candidate);
      id = where(is_nearer, held_id, id);
    }
  }

  const Matrix<const float> references_;
  const float* const norms_;
  const Index longest_;
  const Buffer<float> rows_, distances_, lists_, ids_;
};

// The sorted list of one row, with BatchSearch's methods.
class SingleSearch {
 public:
  static constexpr Index kRows = 1;

  // `norms` has an entry for each row of the panels.
  SingleSearch(Panels<const float> references, const float* norms, Index longest)
      : references_(references),
        norms_(norms),
        distances_(references.count * kLanes),
        nearest_(longest) {}

  void set_row(Index, const float* row) {
    using Floats = Line<float, kGroup>;
    for (Index panel = 0; panel < references_.count; panel += kGroup) {
      const auto group = references_.group<kGroup>(panel);
      Floats total = norms_ ? Floats::load(norms_ + panel * kLanes) : 0.0f;
      if (norms_) {
        for (Index j = 0; j < references_.cols; ++j) total = mul_add(-2 * row[j], group[j], total);
      } else {
        for (Index j = 0; j < references_.cols; ++j) {
          const Floats difference = row[j] - group[j];
          total = mul_add(difference, difference, total);
        }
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
  const float* const norms_;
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
    detail::BatchSearch search(references, nullptr, k);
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
