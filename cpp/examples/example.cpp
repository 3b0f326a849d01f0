// Evaluates LDL4C's objective and builds RGDR's neighbour graph, with no Python.
#include <cstdio>
#include <steadfit/graph/exact.hpp>
#include <steadfit/graph/weights.hpp>
#include <steadfit/ldl/objective.hpp>

using namespace steadfit;

constexpr Index kRows = 6, kFeatures = 2, kLabels = 2, kNeighbors = 2;
const double kX[kRows * kFeatures] = {0, 0, 0, 1, 2, 0, 9, 9, 9, 8, 7, 9};
const double kShares[kRows * kLabels] = {0.75, 0.25, 0.75, 0.25, 1, 0, 0, 1, 0.5, 0.5, 0.5, 0.5};

void evaluate_objective(Matrix<const double> x, Matrix<const double> shares) {
  const ldl::PackedRows<double> rows(x);
  const ldl::PackedTargets<double> targets(shares);
  ldl::Objective<losses::Absolute> objective{{/*smoothing=*/0.01}};
  objective.entropy_weighting = false;

  // A row for each label: its weights, then its intercept.
  const double theta[kLabels * (kFeatures + 1)] = {};
  double gradient[kLabels * (kFeatures + 1)];
  const ldl::Value value =
      ldl::evaluate(rows.view(), targets.view(), {theta, kLabels, kFeatures + 1}, objective,
                    {gradient, kLabels, kFeatures + 1});
  std::printf("T = %g and its slope along the first weight is %g\n", value.exact, gradient[0]);
}

void build_graph(Matrix<const double> x) {
  RowId ids[kRows * kNeighbors];
  double distances[kRows * kNeighbors], shares[kRows * kNeighbors], weights[kRows * kNeighbors];
  const graph::Neighbors nearest{{ids, kRows, kNeighbors}, {distances, kRows, kNeighbors}};
  graph::nearest_neighbors(x, x, /*skip_self=*/true, /*hints=*/nullptr, nearest, Execution{});
  graph::update_graph(nearest.distances, /*squared_scale=*/25, /*ridge=*/2,
                      {shares, kRows, kNeighbors}, {weights, kRows, kNeighbors}, Execution{});
  for (Index edge = 0; edge < kRows * kNeighbors; ++edge) {
    std::printf("row %td -> %d, with share %.2f\n", edge / kNeighbors, ids[edge], shares[edge]);
  }
}

int main() {
  const Matrix<const double> x{kX, kRows, kFeatures};
  evaluate_objective(x, {kShares, kRows, kLabels});
  build_graph(x);
}
