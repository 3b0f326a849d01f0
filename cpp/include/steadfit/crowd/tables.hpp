// ln P(vote | true label) for every voter, in two forms. Lanes run across the true labels.
//
// The derivative of the log-likelihood by a table's entry is the expected number of votes that
// used it. So a second table of the same form, the tallies, holds the gradient.
#pragma once

#include "steadfit/tiles.hpp"

namespace steadfit::crowd {

// Votes pick rows at random, so a row takes as few cache lines as it can: it starts on one, and is
// padded to this width with finite values.
template <class T>
constexpr Index padded_labels(Index labels) {
  return ceil_div(labels, Line<T>::kLanes) * Line<T>::kLanes;
}

struct Vote {
  Index voter;
  Index label;
};

// Any confusion matrix for each voter.
template <class T>
struct FullTable {
  static constexpr bool kIsFactored = false;
  Matrix<T> by_pair;  // row voter * labels + label
  Index labels;

  STEADFIT_INLINE T* of_voter(Vote vote) const { return by_pair[vote.voter * labels + vote.label]; }
};

// For many labels: by_label[label] + by_voter[voter], plus agreement[voter] at the voted label.
template <class T>
struct FactoredTable {
  static constexpr bool kIsFactored = true;
  Matrix<T> by_label, by_voter;
  T* agreement;

  STEADFIT_INLINE T* of_voter(Vote vote) const { return by_voter[vote.voter]; }
};

// The votes of row i are at starts[i] to starts[i + 1]. Every id must be within the table.
struct VotedRows {
  const std::int64_t* starts;
  const std::int32_t* voters;
  const std::int32_t* labels;
  const std::int32_t* gold;  // a row's true label, or -1 if it is hidden
  const double* weights;
  Index rows;

  STEADFIT_INLINE Vote operator[](Index entry) const { return {voters[entry], labels[entry]}; }
};

namespace detail {

// Cache lines of labels that stay in registers across a row's votes.
constexpr int kLabelLines = std::max(1, 4 / kVecsPerLine);
// Far enough to hide a read of main memory behind the votes between.
constexpr Index kVotesAhead = 32;

template <int Lines, class Table>
STEADFIT_INLINE void fetch_ahead(const VotedRows& votes, Index entry, const Table& table,
                                 Index first_label) {
  const Vote later = votes[std::min<Index>(entry + kVotesAhead, votes.starts[votes.rows] - 1)];
  const auto* row = table.of_voter(later) + first_label;
  STEADFIT_UNROLL for (int line = 0; line < Lines; ++line) {
    prefetch(row + line * kLineBytes / sizeof(*row));
  }
}

}  // namespace detail

// sums[i] = the sum of the table over the votes of row first + i. Its rows are padded too.
template <class T, template <class> class Table>
void sum_votes(const VotedRows votes, Index first, const Table<T> table, Matrix<T> sums) {
  const std::int64_t* starts = votes.starts + first;
  for_each_tile<detail::kLabelLines>(sums.cols / Line<T>::kLanes, [&](auto lines, Index line) {
    using Tile = Line<T, lines>;
    const Index at = line * Line<T>::kLanes;
    for (Index i = 0; i < sums.rows; ++i) {
      Tile total = T(0);
      for (Index entry = starts[i], end = starts[i + 1]; entry < end; ++entry) {
        detail::fetch_ahead<lines>(votes, entry, table, at);
        total += Tile::load(table.of_voter(votes[entry]) + at);
        if constexpr (Table<T>::kIsFactored) {
          total += Tile::load(table.by_label[votes.labels[entry]] + at);
        }
      }
      total.store(sums[i] + at);
    }
  });
  if constexpr (Table<T>::kIsFactored) {
    for (Index i = 0; i < sums.rows; ++i) {
      for (Index entry = starts[i]; entry < starts[i + 1]; ++entry) {
        sums[i][votes.labels[entry]] += table.agreement[votes.voters[entry]];
      }
    }
  }
}

// The transpose of `sum_votes`: adds amounts[i] to the entries that row first + i's votes used.
template <template <class> class Table>
void tally_votes(const VotedRows votes, Index first, Matrix<const double> amounts,
                 const Table<double> tallies) {
  constexpr Index kLanes = Line<double>::kLanes;
  const std::int64_t* starts = votes.starts + first;
  for_each_tile<detail::kLabelLines>(amounts.cols / kLanes, [&](auto lines, Index line) {
    using Tile = Line<double, lines>;
    const Index at = line * kLanes;
    for (Index i = 0; i < amounts.rows; ++i) {
      const Tile amount = Tile::load(amounts[i] + at);
      const auto add_to = [&](double* row) { (Tile::load(row + at) + amount).store(row + at); };
      for (Index entry = starts[i], end = starts[i + 1]; entry < end; ++entry) {
        const Vote vote = votes[entry];
        detail::fetch_ahead<lines>(votes, entry, tallies, at);
        add_to(tallies.of_voter(vote));
        if constexpr (Table<double>::kIsFactored) add_to(tallies.by_label[vote.label]);
      }
    }
  });
  if constexpr (Table<double>::kIsFactored) {
    for (Index i = 0; i < amounts.rows; ++i) {
      for (Index entry = starts[i]; entry < starts[i + 1]; ++entry) {
        tallies.agreement[votes.voters[entry]] += amounts[i][votes.labels[entry]];
      }
    }
  }
}

}  // namespace steadfit::crowd
