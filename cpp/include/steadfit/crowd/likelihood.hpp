// The likelihood of votes on items whose true labels are hidden, in one pass over the features:
//
//   -sum_i weight_i ln sum_z h_iz exp(evidence_iz),  evidence_iz = sum of the table over i's votes.
//
// With Q the posterior of z, the gradient on the logits is weight * (h - Q).
#pragma once

#include <limits>

#include "steadfit/crowd/tables.hpp"
#include "steadfit/ldl/pass.hpp"
#include "steadfit/losses/prediction.hpp"

namespace steadfit::crowd {

namespace detail {

// The evidence for a label that gold rules out: finite, so that differences of it are too.
constexpr double kRuledOut = -1e30;

// The loss of one chunk of rows. It keeps their posteriors until `tally` is called.
template <class T, template <class> class Table>
class ChunkLikelihood {
  using V = losses::Samples<T>;
  using Columns = Panel<T, losses::kPanels>;
  static constexpr Index kPanelRows = Panel<T>::kRows, kRows = V::kLanes;

 public:
  ChunkLikelihood(const VotedRows& votes, const Table<T>& table, Index labels)
      : votes_(votes),
        table_(table),
        labels_(labels),
        by_row_(kRows * padded_labels<T>(labels)),
        by_label_(kRows * (labels + 1)) {}

  // Replaces the logits by the gradient on them.
  ldl::Value operator()(Panels<T> logits, Index first_panel) {
    const Index first = first_panel * kPanelRows, width = padded_labels<double>(labels_);
    const Index count = std::clamp<Index>(votes_.rows - first, 0, logits.count * kPanelRows);
    blocks_.push_back({Buffer<double>(count * width), first, count});

    const Panels<T> joint{by_label_.data(), losses::kPanels, labels_ + 1};
    double value = 0;
    for (Index panel = 0; panel < logits.count; panel += losses::kPanels) {
      const Index offset = std::min(panel * kPanelRows, count);
      const Index rows = std::min(count - offset, kRows);
      gather_evidence(first + offset, rows, joint);
      value += softmaxes(logits.template group<losses::kPanels>(panel),
                         joint.template group<losses::kPanels>(0));
      keep_posteriors(joint, {blocks_.back().posteriors.data() + offset * width, rows, width});
    }
    return {value, value};
  }

  void tally(const Table<double>& tallies) const {
    for (const Block& block : blocks_) {
      if (block.rows == 0) continue;
      tally_votes(votes_, block.first,
                  {block.posteriors.data(), block.rows, padded_labels<double>(labels_)}, tallies);
    }
  }

 private:
  struct Block {
    Buffer<double> posteriors;  // times the weights, a padded row each
    Index first, rows;
  };

  // Writes each row's evidence, and then its weight, to `out`. Padding rows get no weight.
  void gather_evidence(Index first, Index rows, Panels<T> out) const {
    if (rows < kRows) std::fill_n(out.data, out.cols * kRows, T(0));
    if (rows == 0) return;
    const Matrix<T> evidence{by_row_.data(), rows, padded_labels<T>(labels_)};
    sum_votes(votes_, first, table_, evidence);
    for (Index i = 0; i < rows; ++i) {
      T* column = &out[i / kPanelRows].at(i % kPanelRows, 0);
      for (Index j = 0; j < labels_; ++j) column[j * kPanelRows] = evidence[i][j];
      column[labels_ * kPanelRows] = T(votes_.weights[first + i]);
      const Index gold = votes_.gold[first + i];
      for (Index j = 0; gold >= 0 && j < labels_; ++j) {
        if (j != gold) column[j * kPanelRows] = T(kRuledOut);
      }
    }
  }

  // Turns the evidence into weight * Q and the logits into weight * (h - Q). Returns the loss.
  double softmaxes(const Columns logits, const Columns joint) const {
    V largest = logits[0], largest_joint = T(kRuledOut);
    for (Index j = 0; j < labels_; ++j) {
      joint.set(j, joint[j] + logits[j]);
      largest = max(largest, logits[j]);
      largest_joint = max(largest_joint, joint[j]);
    }
    V total = T(0), total_joint = T(0);
    for (Index j = 0; j < labels_; ++j) {
      logits.set(j, losses::floored_exp<T>(logits[j] - largest));
      joint.set(j, losses::floored_exp<T>(joint[j] - largest_joint));
      total += logits[j];
      total_joint += joint[j];
    }
    const V weight = joint[labels_], to_h = weight / total, to_q = weight / total_joint;
    for (Index j = 0; j < labels_; ++j) {
      joint.set(j, joint[j] * to_q);
      logits.set(j, logits[j] * to_h - joint[j]);
    }
    return sum(weight * (largest - largest_joint + log(total / total_joint)));
  }

  void keep_posteriors(Panels<T> joint, Matrix<double> out) const {
    for (Index i = 0; i < out.rows; ++i) {
      Line<double>(0.0).store(out[i] + out.cols - Line<double>::kLanes);
      const T* column = &joint[i / kPanelRows].at(i % kPanelRows, 0);
      for (Index j = 0; j < labels_; ++j) out[i][j] = column[j * kPanelRows];
    }
  }

  VotedRows votes_;
  Table<T> table_;
  Index labels_;
  Buffer<T> by_row_, by_label_;  // the evidence of kRows rows
  std::vector<Block> blocks_;
};

}  // namespace detail

// Adds each row's evidence to its logits, and makes them -inf where gold rules a label out.
template <template <class> class Table>
void add_evidence(const VotedRows& votes, const Table<double>& table, Matrix<double> logits,
                  Execution execution = {}) {
  const Index width = padded_labels<double>(logits.cols);
  const double votes_per_row = double(votes.starts[votes.rows]) / std::max<Index>(votes.rows, 1);
  parallel_rows(execution, votes.rows, (4 + 4 * votes_per_row) * width,
                [&](Index begin, Index end) {
                  const Buffer<double> memory((end - begin) * width);
                  const Matrix<double> evidence{memory.data(), end - begin, width};
                  sum_votes(votes, begin, table, evidence);
                  for (Index i = begin; i < end; ++i) {
                    for (Index j = 0; j < logits.cols; ++j) {
                      const bool is_possible = votes.gold[i] < 0 || votes.gold[i] == j;
                      logits[i][j] = is_possible ? logits[i][j] + evidence[i - begin][j]
                                                 : -std::numeric_limits<double>::infinity();
                    }
                  }
                });
}

// Returns the negative log-likelihood, writes its gradient on theta, and adds to `tallies`. The
// table is only read. Chunks are tallied in row order, while other threads compute the next.
template <class Rows, template <class> class Table>
double evaluate(const Rows& rows, const VotedRows& votes, Matrix<const double> theta,
                const Table<typename Rows::Scalar>& table, Matrix<double> gradient,
                const Table<double>& tallies, Execution execution = {}) {
  using Chunk = detail::ChunkLikelihood<typename Rows::Scalar, Table>;
  const auto make_chunk = [&] { return Chunk(votes, table, theta.rows); };
  const auto tally = [&](const Chunk& chunk) { chunk.tally(tallies); };
  return ldl::evaluate_rows(rows, theta, make_chunk, gradient, execution, tally).exact;
}

}  // namespace steadfit::crowd
