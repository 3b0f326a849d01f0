// `rank_candidates` and `update_graph` in one pass, which writes only what smoothing reads.
#pragma once

#include "steadfit/graph/candidates.hpp"
#include "steadfit/graph/weights.hpp"

namespace steadfit::graph {

// Writes each point's nearest candidates, and their shares times their robust weights. Returns the
// graph's part of the objective.
inline double connect(Matrix<const double> points, Matrix<const RowId> candidates,
                      double squared_scale, double ridge, Matrix<RowId> ids,
                      Matrix<double> strengths, Execution execution) {
  const Index k = ids.cols, chunk = 1 + 1000 / k;  // its three arrays stay in the L1 cache
  const auto compute = [&](Index begin, Index end) {
    Ranker ranker;
    std::vector<double> distances(chunk * k), weights(chunk * k);
    double partial = 0;
    for (Index first = begin; first < end; first += chunk) {
      const Index rows = std::min(chunk, end - first);
      for (Index i = first; i < first + rows; ++i) {
        ranker.rank(points, points[i], candidates[i], candidates.cols,
                    {ids[i], &distances[(i - first) * k], k},
                    candidates[std::min(i + kRowsAhead, end - 1)]);
      }
      double* out = strengths[first];
      partial +=
          update_rows({distances.data(), rows, k}, squared_scale, ridge, out, weights.data());
      for (Index at = 0; at < rows * k; ++at) out[at] *= weights[at];
    }
    return partial;
  };
  const double row_work = ranking_work(candidates.cols, points.cols);
  double total = 0;
  parallel_reduce(execution, points.rows, block_rows(row_work), points.rows * row_work, compute,
                  [&](double partial) { total += partial; });
  return total;
}

}  // namespace steadfit::graph
