// Votes, by item and by voter, and their plain sums. Every id is checked where it is used.
#pragma once

#include <stdexcept>
#include <utility>
#include <vector>

#include "steadfit/parallel.hpp"
#include "steadfit/tiles.hpp"

namespace steadfit::crowd {

// The votes on item i are at starts[i] to starts[i + 1].
struct VotesByItem {
  const std::int64_t* starts;
  const std::int32_t* voters;
  const std::int32_t* labels;
  Index items, size;
};

// Voter a gave the label l to the items at starts[a * labels + l] and up to the next start.
struct VotesByVoter {
  const std::int64_t* starts;
  const std::int32_t* items;
  Index voters, labels, size;

  const std::int64_t* starts_of(Index voter) const { return starts + voter * labels; }
};

namespace detail {

// A vote costs about as long as this many vectorised multiply-adds, for each label and once more.
constexpr double kWorkPerEntry = 12;
// Labels whose sums or products stay in registers across a run of votes.
constexpr int kLabelTile = 8;
// Far enough to hide a read of main memory behind the votes between.
constexpr Index kVotesAhead = 24;

template <int Size>
using Labels = Eigen::Array<double, Size, 1>;

template <int Size>
STEADFIT_INLINE Eigen::Map<const Labels<Size>> labels_at(const double* first) {
  return Eigen::Map<const Labels<Size>>(first);
}

inline double work_of(Index entries, Index labels) {
  return kWorkPerEntry * double(entries) * double(labels + 2);
}

inline void check_starts(const std::int64_t* starts, Index count, Index size) {
  bool falls = starts[0] < 0 || starts[count] > size;
  for (Index i = 0; i < count; ++i) falls |= starts[i] > starts[i + 1];
  if (falls) throw std::invalid_argument("the votes are not in order");
}

inline void check_ids(const std::int32_t* ids, Index begin, Index end, Index limit) {
  std::uint32_t largest = 0;  // a negative id wraps around
  for (Index k = begin; k < end; ++k) largest = std::max(largest, std::uint32_t(ids[k]));
  if (begin < end && Index(largest) >= limit) throw std::invalid_argument("an id is out of range");
}

inline void check_items(const VotesByItem& votes, Index begin, Index end, Index voters,
                        Index labels) {
  check_starts(votes.starts + begin, end - begin, votes.size);
  check_ids(votes.voters, votes.starts[begin], votes.starts[end], voters);
  check_ids(votes.labels, votes.starts[begin], votes.starts[end], labels);
}

inline void check_voters(const VotesByVoter& votes, Index begin, Index end, Index items) {
  check_starts(votes.starts_of(begin), (end - begin) * votes.labels, votes.size);
  check_ids(votes.items, *votes.starts_of(begin), *votes.starts_of(end), items);
}

// Voters in a task: few, because some have far more votes than others.
inline Index voters_per_block(const VotesByVoter& votes) {
  const double per_voter = double(votes.size) / double(std::max<Index>(votes.voters, 1));
  return 1 + Index(double(std::max<Index>(8192, 8 * votes.labels)) / (per_voter + 1));
}

// The item of a later vote, whose id may not have been checked yet.
STEADFIT_INLINE Index item_ahead(const VotesByVoter& votes, Index k, Index items) {
  const auto later = std::uint32_t(votes.items[std::min(k + kVotesAhead, votes.size - 1)]);
  return std::min<Index>(later, items - 1);
}

// out = the sum of the rows of `values` for the votes from `begin` to `end`.
inline void sum_rows(const VotesByVoter& votes, Index begin, Index end, Matrix<const double> values,
                     double* out) {
  for_each_tile<kLabelTile>(values.cols, [&](auto size, Index first) STEADFIT_INLINED {
    Labels<size> total = Labels<size>::Zero();
    for (Index k = begin; k < end; ++k) {
      const double* row = values[item_ahead(votes, k, values.rows)] + first;
      prefetch(row);
      prefetch(row + size - 1);
      total += labels_at<size>(values[votes.items[k]] + first);
    }
    Eigen::Map<Labels<size>>(out + first) = total;
  });
}

}  // namespace detail

// A stable counting sort. Its result is unique, so the number of threads may set the parts.
inline void sort_by_voter(const VotesByItem& votes, Index voters, Index labels,
                          std::int64_t* starts, std::int32_t* items, Execution execution = {}) {
  const Index pairs = voters * labels;
  const double work = detail::work_of(votes.size, 2);
  const Index parts = team_size(execution, votes.size / (4 * pairs + 1), work);
  const Index block = std::max<Index>(ceil_div(votes.items, parts), 1);
  std::vector<std::int64_t> next(parts * pairs, 0);
  const auto for_each_vote = [&](auto&& visit) {
    parallel_for(execution, votes.items, block, work, [&](Index begin, Index end) {
      detail::check_items(votes, begin, end, voters, labels);
      std::int64_t* own = next.data() + begin / block * pairs;
      for (Index i = begin; i < end; ++i) {
        for (Index k = votes.starts[i], last = votes.starts[i + 1]; k < last; ++k) {
          visit(own[votes.voters[k] * labels + votes.labels[k]], i);
        }
      }
    });
  };
  for_each_vote([](std::int64_t& count, Index) { ++count; });
  std::int64_t total = 0;
  for (Index pair = 0; pair < pairs; ++pair) {
    starts[pair] = total;
    for (Index part = 0; part < parts; ++part)
      total += std::exchange(next[part * pairs + pair], total);
  }
  starts[pairs] = total;
  for_each_vote([&](std::int64_t& place, Index item) { items[place++] = std::int32_t(item); });
}

// counts[i][l] = the votes for l on item i, with each voter's multiplied by their weight. `totals`
// has the sums of its rows, and `top` the first label with the most, or -1 where there are none.
inline void count_votes(const VotesByItem& votes, const double* voter_weights, Index voters,
                        Matrix<double> counts, double* totals, std::int32_t* top,
                        Execution execution = {}) {
  const double work = detail::work_of(votes.size + votes.items, counts.cols);
  parallel_rows(execution, votes.items, work / double(votes.items + 1),
                [&](Index begin, Index end) {
                  detail::check_items(votes, begin, end, voters, counts.cols);
                  std::fill(counts[begin], counts[end], 0.0);
                  for (Index i = begin; i < end; ++i) {
                    double total = 0;
                    for (Index k = votes.starts[i]; k < votes.starts[i + 1]; ++k) {
                      counts[i][votes.labels[k]] += voter_weights[votes.voters[k]];
                      total += voter_weights[votes.voters[k]];
                    }
                    totals[i] = total;
                  }
                  for (Index i = begin; i < end; ++i) {
                    const Index largest = std::max_element(counts[i], counts[i + 1]) - counts[i];
                    top[i] = totals[i] > 0 ? std::int32_t(largest) : -1;
                  }
                });
}

// Sums over each voter's votes. All are times the items' weights.
struct VoterSums {
  Matrix<double> by_label;  // of 1, for each label that the voter gave
  Matrix<double> seen;      // of the item's row of `values`
  double* agreed;           // of that row's entry for the label that they gave
};

inline void sum_by_voter(const VotesByVoter& votes, Matrix<const double> values,
                         const double* weights, VoterSums out, Execution execution = {}) {
  const Index m = votes.labels;
  const auto sum_block = [&](Index begin, Index end) {
    detail::check_voters(votes, begin, end, values.rows);
    for (Index a = begin; a < end; ++a) {
      const std::int64_t* starts = votes.starts_of(a);
      std::fill_n(out.seen[a], m, 0.0);
      std::fill_n(out.by_label[a], m, 0.0);
      out.agreed[a] = 0;
      for (Index l = 0; l < m; ++l) {
        if (starts[l] == starts[l + 1]) continue;
        for_each_tile<detail::kLabelTile>(m, [&](auto size, Index first) STEADFIT_INLINED {
          detail::Labels<size> total = detail::Labels<size>::Zero();
          double n_votes = 0;
          for (Index k = starts[l]; k < starts[l + 1]; ++k) {
            const Index later = detail::item_ahead(votes, k, values.rows);
            prefetch(weights + later);
            prefetch(values[later] + first);
            prefetch(values[later] + first + size - 1);
            const double weight = weights[votes.items[k]];
            total += weight * detail::labels_at<size>(values[votes.items[k]] + first);
            n_votes += weight;
          }
          Eigen::Map<detail::Labels<size>>(out.seen[a] + first) += total;
          if (first <= l && l < first + size) out.agreed[a] += total[l - first];
          out.by_label[a][l] = n_votes;
        });
      }
    }
  };
  parallel_for(execution, votes.voters, detail::voters_per_block(votes),
               detail::work_of(votes.size, m), sum_block);
}

}  // namespace steadfit::crowd
