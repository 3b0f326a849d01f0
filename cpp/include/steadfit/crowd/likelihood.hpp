// The likelihood of votes on items whose true labels are hidden, in one pass over the features:
//
//   -sum_i weight_i ln sum_z h_iz exp(evidence_iz),  evidence_iz = sum of the table over i's votes.
//
// With Q the posterior of z, the gradient on the logits is weight * (h - Q).
#pragma once

#include "steadfit/crowd/tables.hpp"
#include "steadfit/ldl/pass.hpp"
#include "steadfit/losses/prediction.hpp"

namespace steadfit::crowd {

// The votes of row i are at starts[i] to starts[i + 1]. Every id must be within the table.
struct VotedRows {
  const std::int64_t* starts;
  const std::int32_t* voters;
  const std::int32_t* labels;
  const std::int32_t* gold;  // a row's true label, or -1 if it is hidden
  const double* weights;
  Index rows;

  STEADFIT_INLINE Vote operator[](Index entry) const { return {voters[entry], labels[entry]}; }
  // Far enough ahead to hide a read of main memory behind the votes between.
  STEADFIT_INLINE Vote ahead_of(Index entry) const {
    return (*this)[std::min<Index>(entry + 24, starts[rows] - 1)];
  }
};

namespace detail {

// The evidence for a label that gold rules out: finite, so that differences of it are too.
constexpr double kRuledOut = -1e30;
// Vectors of labels in registers at once, across a row's votes.
constexpr int kLabelVectors = 4;

// The loss of one chunk of rows. It keeps their posteriors until `tally` is called.
template <class T, class Table>
class ChunkLikelihood {
  using V = losses::Samples<T>;
  using Columns = Panel<T, losses::kPanels>;
  static constexpr Index kPanelRows = Panel<T>::kRows, kRows = V::kLanes;
  static constexpr Index kLanes = Vec<double>::kLanes;

 public:
  ChunkLikelihood(const VotedRows& votes, const Table& table, Index labels)
      : votes_(votes),
        table_(table),
        labels_(labels),
        width_(ceil_div(labels, kLanes) * kLanes),
        evidence_(width_),
        scratch_((labels + 1) * kRows) {}

  // Replaces the logits by the gradient on them.
  ldl::Value operator()(Panels<T> logits, Index first_panel) {
    const Index first = first_panel * kPanelRows;
    const Index count = std::clamp<Index>(votes_.rows - first, 0, logits.count * kPanelRows);
    if (blocks_.empty()) first_row_ = first;
    blocks_.push_back({Buffer<double>(count * width_), count});
    double* posteriors = blocks_.back().posteriors.data();

    const Panels<T> joint{scratch_.data(), losses::kPanels, labels_ + 1};
    double value = 0;
    for (Index panel = 0; panel < logits.count; panel += losses::kPanels) {
      const Index offset = panel * kPanelRows, rows = std::clamp<Index>(count - offset, 0, kRows);
      value -= gather_evidence(first + offset, rows, joint);
      value += softmaxes(logits.template group<losses::kPanels>(panel),
                         joint.template group<losses::kPanels>(0));
      for (Index i = 0; i < rows; ++i) {
        double* posterior = posteriors + (offset + i) * width_;
        Vec<double>(0.0).store(posterior + width_ - kLanes);
        const T* column = &joint[i / kPanelRows].at(i % kPanelRows, 0);
        for (Index j = 0; j < labels_; ++j) posterior[j] = column[j * kPanelRows];
      }
    }
    return {value, value};
  }

  // Adds each row's weighted posterior to the entries that its votes used.
  void tally(Table& tallies) const {
    Index row = first_row_;
    for (const Block& block : blocks_) {
      for (Index i = 0; i < block.rows; ++i, ++row) {
        tally_row(row, block.posteriors.data() + i * width_, tallies);
      }
    }
  }

 private:
  struct Block {
    Buffer<double> posteriors;  // rows x width_, times the weights; 0 past the last label
    Index rows;
  };

  // Writes each row's evidence, and then its weight, to `out`. A row's evidence is taken relative
  // to one label's, so that it stays small in T; the weighted sum of those parts is returned.
  double gather_evidence(Index first, Index rows, Panels<T> out) {
    double taken_out = 0;
    if (rows < kRows) std::fill_n(out.data, out.cols * kRows, T(0));
    for (Index i = 0; i < rows; ++i) {
      const Index row = first + i, gold = votes_.gold[row];
      sum_votes(row);
      const double reference = evidence_[std::max<Index>(gold, 0)];
      T* column = &out[i / kPanelRows].at(i % kPanelRows, 0);
      for (Index j = 0; j < labels_; ++j) {
        column[j * kPanelRows] = T(gold < 0 || j == gold ? evidence_[j] - reference : kRuledOut);
      }
      column[labels_ * kPanelRows] = T(votes_.weights[row]);
      taken_out += votes_.weights[row] * reference;
    }
    return taken_out;
  }

  STEADFIT_INLINE void sum_votes(Index row) {
    const Index begin = votes_.starts[row], end = votes_.starts[row + 1];
    for_each_tile<kLabelVectors>(width_ / kLanes, [&](auto size, Index vector) STEADFIT_INLINED {
      using Tile = Simd<double, size>;
      Tile total = 0.0;
      for (Index entry = begin; entry < end; ++entry) {
        if (vector == 0) table_.fetch(votes_.ahead_of(entry));
        total += table_.template load<Tile>(votes_[entry], vector * kLanes);
      }
      total.store(evidence_.data() + vector * kLanes);
    });
    if constexpr (Table::kHasAgreement) {
      for (Index entry = begin; entry < end; ++entry) {
        evidence_[votes_.labels[entry]] += table_.agreement[votes_.voters[entry]];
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

  STEADFIT_INLINE void tally_row(Index row, const double* posterior, Table& tallies) const {
    const Index begin = votes_.starts[row], end = votes_.starts[row + 1];
    for_each_tile<kLabelVectors>(width_ / kLanes, [&](auto size, Index vector) STEADFIT_INLINED {
      const auto amount = Simd<double, size>::load(posterior + vector * kLanes);
      for (Index entry = begin; entry < end; ++entry) {
        if (vector == 0) tallies.fetch(votes_.ahead_of(entry));
        tallies.add(votes_[entry], vector * kLanes, amount);
      }
    });
    if constexpr (Table::kHasAgreement) {
      for (Index entry = begin; entry < end; ++entry) {
        tallies.agreement[votes_.voters[entry]] += posterior[votes_.labels[entry]];
      }
    }
  }

  const VotedRows& votes_;
  const Table& table_;
  Index labels_, width_, first_row_ = 0;
  std::vector<double> evidence_;  // of one row
  Buffer<T> scratch_;
  std::vector<Block> blocks_;
};

}  // namespace detail

// Returns the negative log-likelihood, writes its gradient on theta, and adds to `tallies`, which
// has the shape of `table`. Chunks are tallied in row order, while other threads compute the next.
template <class Rows, class Table>
double evaluate(const Rows& rows, const VotedRows& votes, Matrix<const double> theta,
                const Table& table, Matrix<double> gradient, Table& tallies,
                Execution execution = {}) {
  using Chunk = detail::ChunkLikelihood<typename Rows::Scalar, Table>;
  return ldl::evaluate_rows(
             rows, theta, [&] { return Chunk(votes, table, theta.rows); }, gradient, execution,
             [&](const Chunk& chunk) { chunk.tally(tallies); })
      .exact;
}

}  // namespace steadfit::crowd
