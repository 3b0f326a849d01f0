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

// An edge into a loose row. Tasks list theirs, which are then added in order.
struct Pull {
  Index slot;
  double strength;
  const double* end;
};

// For each loose row, the total strength of its pulls, and their ends times their strengths.
class Pulls {
 public:
  Pulls(Index rows, Index cols) : cols_(cols), strengths_(rows), ends_(rows * cols) {}

  void add(Index row, double strength, const double* end) {
    strengths_[row] += strength;
    double* total = &ends_[row * cols_];
    for (Index j = 0; j < cols_; ++j) total[j] += strength * end[j];
  }

  void add(const std::vector<Pull>& pulls) {
    for (const Pull& pull : pulls) add(pull.slot, pull.strength, pull.end);
  }

  void clear(Index row) {
    strengths_[row] = 0;
    std::fill_n(&ends_[row * cols_], cols_, 0.0);
  }

  // By these pulls and the `others`.
  void jacobi_step(Index row, const Pulls& others, double* z) const {
    const double strength = strengths_[row] + others.strengths_[row];
    if (!(strength > 1e-290)) return;  // every weight has underflowed
    const double inverse = 1 / strength, *own = &ends_[row * cols_],
                 *other = &others.ends_[row * cols_];
    for (Index j = 0; j < cols_; ++j)
      z[j] += kJacobiDamping * ((own[j] + other[j]) * inverse - z[j]);
  }

 private:
  Index cols_;
  std::vector<double> strengths_, ends_;
};

// The pulls of the loose rows' own data, and of the edges from the other rows. `slots` holds each
// row's place among the loose ones, or -1.
inline Pulls fixed_pulls(const SmoothingSystem& system, const std::vector<RowId>& slots,
                         Index count, Matrix<const double> z, Execution execution) {
  const Index k = system.edges.ids.cols;
  const auto find = [&](Index begin, Index end) {
    std::vector<Pull> found;
    for (Index source = begin; source < end; ++source) {
      if (slots[source] >= 0) {
        found.push_back({slots[source], system.row_weights[source], system.target[source]});
        continue;
      }
      for (Index at = 0; at < k; ++at) {
        const Index slot = slots[system.edges.ids[source][at]];
        if (slot < 0) continue;
        found.push_back({slot, system.lambda * system.edges.strengths[source * k + at], z[source]});
      }
    }
    return found;
  };
  Pulls pulls(count, z.cols);
  const double row_work = 50.0 * k;
  parallel_reduce(execution, z.rows, block_rows(row_work), z.rows * row_work, find,
                  [&](const std::vector<Pull>& found) { pulls.add(found); });
  return pulls;
}

}  // namespace detail

// Moves the `count` distinct `loose` rows of z, in place. Each of the `steps` renews their own
// edges and takes a Jacobi step, so none can raise the objective.
inline void settle(const SmoothingSystem& system, const EdgeRule& rule, const RowId* loose,
                   Index count, int steps, Matrix<double> z, Execution execution) {
  const Index k = system.edges.ids.cols;
  const Matrix<const double> points{z.data, z.rows, z.cols};
  std::vector<RowId> slots(z.rows, -1);
  for (Index slot = 0; slot < count; ++slot) slots[loose[slot]] = RowId(slot);
  const detail::Pulls fixed = detail::fixed_pulls(system, slots, count, points, execution);
  detail::Pulls inward = fixed, outward(count, z.cols);

  // Returns the new edges that end at loose rows.
  const auto renew_edges = [&](Index begin, Index end) {
    Ranker ranker;
    std::vector<RowId> ids(k);
    std::vector<double> distances(k), shares(k), weights(k);
    std::vector<detail::Pull> found;
    found.reserve((end - begin) * k);
    for (Index slot = begin; slot < end; ++slot) {
      const Index row = loose[slot], upcoming = loose[std::min(slot + kRowsAhead, end - 1)];
      ranker.rank(points, z[row], rule.candidates[row], rule.candidates.cols,
                  {ids.data(), distances.data(), k}, rule.candidates[upcoming]);
      update_rows({distances.data(), 1, k}, rule.squared_scale, rule.ridge, shares.data(),
                  weights.data());
      outward.clear(slot);
      for (Index at = 0; at < k; ++at) {
        const double strength = shares[at] * system.lambda * weights[at];
        outward.add(slot, strength, z[ids[at]]);
        if (slots[ids[at]] >= 0) found.push_back({slots[ids[at]], strength, z[row]});
      }
    }
    return found;
  };
  // Scattered rows miss the cache, which about doubles their work.
  const double row_work = 2 * ranking_work(rule.candidates.cols, z.cols);
  for (int step = 0; step < steps; ++step) {
    parallel_reduce(execution, count, block_rows(2 * row_work), count * row_work, renew_edges,
                    [&](const std::vector<detail::Pull>& found) { inward.add(found); });
    for (Index slot = 0; slot < count; ++slot) inward.jacobi_step(slot, outward, z[loose[slot]]);
    inward = fixed;
  }
}

}  // namespace steadfit::graph
