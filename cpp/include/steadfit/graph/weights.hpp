// The simplex update of the graph, and the robust weights of its edges.
#pragma once

#include <vector>

#include "steadfit/linear/robust_loss.hpp"

namespace steadfit::graph {

// `update_graph` on one thread.
inline double update_rows(Matrix<const double> distances, double squared_scale, double ridge,
                          double* shares, double* weights) {
  const Index k = distances.cols;
  const double per_ridge = 1 / (2 * ridge);
  std::vector<double> reciprocals(k);
  for (Index j = 0; j < k; ++j) reciprocals[j] = 1.0 / double(j + 1);
  linear::geman_mcclure(distances.data, distances.size(), squared_scale, shares, weights);
  double minima = 0;
  for (double* s = shares; s < shares + distances.size(); s += k) {
    // s_j = max(0, level - cost_j), with costs counted from the nearest to keep their precision.
    const double nearest = s[0];
    double total = 1, level = 1, minimum = 0;
    for (Index j = 1; j < k; ++j) {
      total += (s[j] - nearest) * per_ridge;
      level = std::min(level, total * reciprocals[j]);
    }
    for (Index j = 0; j < k; ++j) {
      const double share = level - std::min(level, (s[j] - nearest) * per_ridge);
      minimum += share * (s[j] + ridge * share);
      s[j] = share;
    }
    minima += minimum;
  }
  return minima;
}

// Each row of `shares` minimises sum_j s_j f(distance_j) + ridge |s|^2 on the simplex; the rows of
// `distances` must ascend. Writes the edges' robust weights too, and returns the sum of the minima.
inline double update_graph(Matrix<const double> distances, double squared_scale, double ridge,
                           Matrix<double> shares, Matrix<double> weights, Execution execution) {
  const Index k = distances.cols;
  const auto compute = [&](Index begin, Index end) {
    return update_rows({distances[begin], end - begin, k}, squared_scale, ridge, shares[begin],
                       weights[begin]);
  };
  double total = 0;
  parallel_reduce(execution, distances.rows, block_rows(100.0 * k), 100.0 * distances.size(),
                  compute, [&](double partial) { total += partial; });
  return total;
}

}  // namespace steadfit::graph
