// Extra iterations for a few loose rows, with all the others held still. Distrusted rows drift on
// long after the rest have settled, and this spares whole iterations for their sake.
#pragma once

#include "steadfit/graph/candidates.hpp"
#include "steadfit/graph/solve.hpp"
#include "steadfit/graph/weights.hpp"

namespace steadfit::graph {

// How a row chooses its edges, as in `connect`.
struct EdgeRule {
  Matrix<const RowId> candidates;
  double squared_scale, ridge;
};

namespace detail {

// For each loose row, the total strength of its pulls, and their ends times their strengths.
class Pulls {
 public:
  Pulls(Index rows, Index cols) : cols_(cols), strengths_(rows), ends_(rows * cols) {}

  void add(Index row, double strength, const double* end) {
    strengths_[row] += strength;
    double* total = &ends_[row * cols_];
    for (Index j = 0; j < cols_; ++j) total[j] += strength * end[j];
  }

  void jacobi_step(Index row, double* z) const {
    if (!(strengths_[row] > 1e-290)) return;  // every weight has underflowed
    const double inverse = 1 / strengths_[row], *total = &ends_[row * cols_];
    for (Index j = 0; j < cols_; ++j) z[j] += kJacobiDamping * (total[j] * inverse - z[j]);
  }

 private:
  Index cols_;
  std::vector<double> strengths_, ends_;
};

// The pulls of the loose rows' own data, and of the edges from the other rows. `slots` holds each
// row's place among the loose ones, or -1.
inline Pulls fixed_pulls(const SmoothingSystem& system, const std::vector<RowId>& slots,
                         Index count, Matrix<const double> z) {
  Pulls pulls(count, z.cols);
  const Index k = system.edges.ids.cols;
  for (Index source = 0; source < z.rows; ++source) {
    if (slots[source] >= 0) {
      pulls.add(slots[source], system.row_weights[source], system.target[source]);
      continue;
    }
    for (Index at = 0; at < k; ++at) {
      const Index slot = slots[system.edges.ids[source][at]];
      if (slot < 0) continue;
      pulls.add(slot, system.lambda * system.edges.strengths[source * k + at], z[source]);
    }
  }
  return pulls;
}

}  // namespace detail

// Moves the `count` distinct `loose` rows of z, in place. Each of the `steps` renews their own
// edges and takes a Jacobi step, so none can raise the objective.
inline void settle(const SmoothingSystem& system, const EdgeRule& rule, const RowId* loose,
                   Index count, int steps, Matrix<double> z, Execution execution) {
  const Index k = system.edges.ids.cols;
  const Matrix<const double> points{z.data, z.rows, z.cols};
  std::vector<RowId> slots(z.rows, -1), ids(count * k);
  for (Index slot = 0; slot < count; ++slot) slots[loose[slot]] = RowId(slot);
  const detail::Pulls fixed = detail::fixed_pulls(system, slots, count, points);
  detail::Pulls pulls = fixed;
  std::vector<double> strengths(count * k);

  const auto renew_edges = [&](Index begin, Index end) {
    Ranker ranker;
    std::vector<double> distances(k), weights(k);
    for (Index slot = begin; slot < end; ++slot) {
      const Index row = loose[slot], upcoming = loose[std::min(slot + kRowsAhead, end - 1)];
      ranker.rank(points, z[row], rule.candidates[row], rule.candidates.cols,
                  {&ids[slot * k], distances.data(), k}, rule.candidates[upcoming]);
      double* own = &strengths[slot * k];
      update_rows({distances.data(), 1, k}, rule.squared_scale, rule.ridge, own, weights.data());
      for (Index at = 0; at < k; ++at) {
        own[at] *= system.lambda * weights[at];
        pulls.add(slot, own[at], z[ids[slot * k + at]]);
      }
    }
  };
  for (int step = 0; step < steps; ++step) {
    // Scattered rows miss the cache, which about doubles their work.
    parallel_rows(execution, count, 2 * ranking_work(rule.candidates.cols, z.cols), renew_edges);
    for (Index slot = 0; slot < count; ++slot) {
      for (Index edge = slot * k; edge < (slot + 1) * k; ++edge) {
        if (slots[ids[edge]] >= 0) pulls.add(slots[ids[edge]], strengths[edge], z[loose[slot]]);
      }
    }
    for (Index slot = 0; slot < count; ++slot) pulls.jacobi_step(slot, z[loose[slot]]);
    pulls = fixed;
  }
}

}  // namespace steadfit::graph
