// ln P(vote | true label) for every voter, in two forms. Lanes run across the true labels.
//
// The derivative of the log-likelihood by a table's entry is the expected number of votes that
// used it. So a second table of the same form, the tallies, holds the gradient.
#pragma once

#include <vector>

#include "steadfit/tiles.hpp"

namespace steadfit::crowd {

// A matrix whose rows can be read and added to in whole vectors. The lanes past a row's end fall
// on the next row, or on padding: a reader ignores them, and a writer adds 0 to them.
class LabelRows {
 public:
  LabelRows(Index rows, Index labels)
      : rows_(rows), labels_(labels), values_(rows * labels + Vec<double>::kLanes) {}
  explicit LabelRows(Matrix<const double> from) : LabelRows(from.rows, from.cols) {
    std::copy_n(from.data, from.size(), values_.data());
  }

  LabelRows zeros() const { return {rows_, labels_}; }
  Matrix<const double> view() const { return {values_.data(), rows_, labels_}; }

  template <class Tile>
  STEADFIT_INLINE Tile load(Index row, Index first_label) const {
    return Tile::load(values_.data() + row * labels_ + first_label);
  }
  template <class Tile>
  STEADFIT_INLINE void add(Index row, Index first_label, const Tile& amount) {
    (load<Tile>(row, first_label) + amount).store(values_.data() + row * labels_ + first_label);
  }
  // Asks for the start of a row. The hardware follows a long one by itself.
  STEADFIT_INLINE void fetch(Index row) const {
    prefetch(values_.data() + row * labels_);
    prefetch(values_.data() + row * labels_ + std::min<Index>(labels_, 16) - 1);
  }

 private:
  Index rows_, labels_;
  std::vector<double> values_;
};

struct Vote {
  Index voter;
  Index label;
};

// Any confusion matrix for each voter: row voter * labels + label of `by_pair`.
struct FullTable {
  LabelRows by_pair;
  Index labels = by_pair.view().cols;
  static constexpr bool kHasAgreement = false;

  FullTable zeros() const { return {by_pair.zeros()}; }
  STEADFIT_INLINE void fetch(Vote vote) const { by_pair.fetch(vote.voter * labels + vote.label); }

  template <class Tile>
  STEADFIT_INLINE Tile load(Vote vote, Index first_label) const {
    return by_pair.load<Tile>(vote.voter * labels + vote.label, first_label);
  }
  template <class Tile>
  STEADFIT_INLINE void add(Vote vote, Index first_label, const Tile& amount) {
    by_pair.add(vote.voter * labels + vote.label, first_label, amount);
  }
};

// For many labels: by_label[label] + by_voter[voter], plus agreement[voter] at the voted label.
struct FactoredTable {
  LabelRows by_label, by_voter;
  std::vector<double> agreement;
  static constexpr bool kHasAgreement = true;

  FactoredTable zeros() const {
    return {by_label.zeros(), by_voter.zeros(), std::vector<double>(agreement.size())};
  }
  STEADFIT_INLINE void fetch(Vote vote) const { by_voter.fetch(vote.voter); }

  template <class Tile>
  STEADFIT_INLINE Tile load(Vote vote, Index first_label) const {
    return by_label.load<Tile>(vote.label, first_label) +
           by_voter.load<Tile>(vote.voter, first_label);
  }
  template <class Tile>
  STEADFIT_INLINE void add(Vote vote, Index first_label, const Tile& amount) {
    by_label.add(vote.label, first_label, amount);
    by_voter.add(vote.voter, first_label, amount);
  }
};

}  // namespace steadfit::crowd
