#include "check.hpp"
#include "steadfit/ldl/calibration.hpp"
#include "steadfit/ldl/distances.hpp"
#include "steadfit/ldl/expansion.hpp"
#include "steadfit/ldl/head.hpp"
#include "steadfit/ldl/objective.hpp"
#include "steadfit/ldl/ridge.hpp"
#include "steadfit/ldl/symmetric.hpp"
#include "steadfit/optim/lbfgs.hpp"

namespace steadfit::tests::classifier {

constexpr Index kRows = 45;
constexpr ldl::Objective<losses::Absolute> kObjective{{0.05}, {0.2, 1.5}, true, 0.7};

Table<double> softmax(Table<double> z) {
  for (Index i = 0; i < z.rows; ++i) {
    double total = 0;
    for (Index j = 0; j < z.cols; ++j) total += z[i][j] = std::exp(z[i][j]);
    for (Index j = 0; j < z.cols; ++j) z[i][j] /= total;
  }
  return z;
}

// Every entry of a table, as CSR.
struct Stored {
  explicit Stored(const Table<double>& x) : table(x) {
    for (Index i = 0; i <= x.rows; ++i) starts.push_back(i * x.cols);
    for (Index e = 0; e < x.rows * x.cols; ++e) columns.push_back(std::int32_t(e % x.cols));
  }
  Csr view() const { return {starts.data(), columns.data(), table[0], table.rows, table.cols}; }

  Table<double> table;
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;
};

double plain_objective(const Table<double>& x, const Table<double>& d, const Table<double>& theta) {
  Table<double> logits{x.rows, d.cols};
  double t = 0;
  for (Index j = 0; j < d.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) logits[i][j] = theta[j][x.cols];
    for (Index f = 0; f < x.cols; ++f) {
      t += kObjective.alpha / 2 * theta[j][f] * theta[j][f];
      for (Index i = 0; i < x.rows; ++i) logits[i][j] += theta[j][f] * x[i][f];
    }
  }
  const auto h = softmax(logits);
  for (Index i = 0; i < x.rows; ++i) {
    const Index top = std::max_element(d[i], d[i] + d.cols) - d[i];
    double entropy = 0, distance = 0, rivals = 0;
    for (Index j = 0; j < d.cols; ++j) {
      entropy -= d[i][j] * std::log(d[i][j]);
      distance += std::abs(h[i][j] - d[i][j]);
      if (j != top) rivals += std::exp(1 - (h[i][top] - h[i][j]) / kObjective.margin.width);
    }
    t += entropy * distance + kObjective.margin.weight * std::log1p(rivals);
  }
  return t;
}

void check_objective(Index features, Index labels) {
  const auto x = gaussian(kRows, features, 1), d = softmax(gaussian(kRows, labels, 2));
  auto theta = gaussian(labels, features + 1, 3);
  for (double& entry : theta.entries) entry /= std::sqrt(double(features));
  Table<double> gradient{labels, features + 1}, other = gradient;
  const ldl::PackedRows<double> rows(x.view());
  const ldl::PackedTargets<double> targets(d.view());
  const auto evaluate = [&](const auto& view, const auto& packed, Table<double>& out) {
    return ldl::evaluate(view, packed.view(), theta.view(), kObjective, out.writable());
  };
  const double t = evaluate(rows.view(), targets, gradient).exact;
  CHECK_CLOSE(t, plain_objective(x, d, theta), 1e-12);

  const auto check_same = [&](const auto& view, const auto& packed, double tolerance) {
    CHECK_CLOSE(evaluate(view, packed, other).exact, t, tolerance);
    for (Index e = 0; e < labels * other.cols; ++e)
      CHECK_CLOSE(other[0][e], gradient[0][e], tolerance);
  };
  const Stored stored(x);
  const std::vector<double> zeros(features, 0.0), ones(features, 1.0);
  check_same(ldl::SparseRows{stored.view(), zeros.data(), ones.data()}, targets, 1e-11);
  check_same(ldl::PackedRows<float>(x.view()).view(), ldl::PackedTargets<float>(d.view()), 1e-3);

  for (Index e = 0; e < labels * theta.cols; e += 1 + features / 2) {
    theta[0][e] += 1e-6;
    const double above = evaluate(rows.view(), targets, other).smooth;
    theta[0][e] -= 2e-6;
    const double below = evaluate(rows.view(), targets, other).smooth;
    theta[0][e] += 1e-6;
    CHECK_CLOSE(gradient[0][e], (above - below) / 2e-6, 1e-5);
  }
}

TEST(the_objective_matches_plain_loops_and_finite_differences) {
  check_objective(5, 2);
  check_objective(9, 4);
  check_objective(3, 11);
  check_objective(410, 3);
}

TEST(similarities_match_plain_loops) {
  const Index p = 6, count = 37;
  const auto x = gaussian(kRows, p, 1), points = gaussian(count, p, 2);
  const std::vector<double> zeros(p, 0.0), ones(p, 1.0);
  std::vector<double> memory(padded_panels<double>(count) * (p + ldl::kOwnColumns) *
                             Panel<double>::kRows);
  const Panels<double> packed{memory.data(), padded_panels<double>(count), p + ldl::kOwnColumns};
  ldl::pack_landmarks(points.view(), zeros.data(), ones.data(), packed);
  Table<double> l1{kRows, count}, l2 = l1, decayed = l1;
  ldl::distances<1>(x.view(), zeros.data(), ones.data(), packed, l1.writable());
  ldl::distances<2>(x.view(), zeros.data(), ones.data(), packed, l2.writable());
  ldl::decay(l2[0], kRows * count, 0.3, decayed[0]);
  for (Index i = 0; i < kRows; ++i) {
    for (Index j = 0; j < count; ++j) {
      double lengths = 0, squares = 0;
      for (Index f = 0; f < p; ++f) {
        lengths += std::abs(x[i][f] - points[j][f]);
        squares += std::pow(x[i][f] - points[j][f], 2);
      }
      CHECK_CLOSE(l1[i][j], lengths, 1e-13);
      CHECK_CLOSE(l2[i][j], squares, 1e-13);
      CHECK_CLOSE(decayed[i][j], std::exp(-0.3 * squares), 1e-13);
    }
  }
}

// With the identity among the targets, the coefficients are the whole inverse.
TEST(kernel_ridge_inverts_its_matrix) {
  const Index n = 53;
  const auto x = gaussian(n, 1, 1);
  Table<double> distances{n, n}, identity{n, n}, inverse{n, n};
  std::vector<double> penalties(n), diagonal(n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) distances[i][j] = std::abs(x[i][0] - x[j][0]);
    identity[i][i] = 1;
    penalties[i] = 0.5 + double(i % 3);
  }
  ldl::kernel_ridge(distances.view(), 0.7, penalties.data(), identity.view(), inverse.writable(),
                    diagonal.data());
  for (Index i = 0; i < n; ++i) {
    CHECK_CLOSE(diagonal[i], inverse[i][i], 1e-5);
    for (Index j = 0; j < n; ++j) {
      double product = penalties[i] * inverse[i][j];
      for (Index k = 0; k < n; ++k) product += std::exp(-0.7 * distances[i][k]) * inverse[k][j];
      CHECK_CLOSE(product, identity[i][j], 1e-4);
    }
  }
}

TEST(a_head_pools_the_labels_that_pass_the_predicted_one) {
  const Table<double> logits{1, 4, {std::log(0.5), std::log(0.1), std::log(0.32), std::log(0.08)}},
      deciding{1, 4, {0, 1, 0, 1}}, expected{1, 4, {0.92 / 3, 0.92 / 3, 0.92 / 3, 0.08}};
  Table<double> found{1, 4};
  ldl::softmax_in_step(logits.view(), deciding.view(), {nullptr, nullptr}, found.writable());
  for (Index j = 0; j < 4; ++j) CHECK_CLOSE(found[0][j], expected[0][j], 1e-5);
  CHECK(found[0][1] > found[0][0] && found[0][1] > found[0][2]);
}

TEST(distances_among_landmarks_fill_both_triangles) {
  const Index n = 75, p = 3, count = padded_panels<double>(n), cols = p + ldl::kOwnColumns;
  const auto x = gaussian(n, p, 1);
  const std::vector<double> shift(p, 0.5), factor(p, 2.0);
  const Buffer<double> memory(count * cols * Panel<double>::kRows);
  const Panels<double> landmarks{memory.data(), count, cols};
  ldl::pack_landmarks(x.view(), shift.data(), factor.data(), landmarks);
  Table<double> found{n, n};
  ldl::distances_among<1>(x.view(), shift.data(), factor.data(), landmarks, found.writable());
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      double expected = 0;
      for (Index f = 0; f < p; ++f) expected += 2 * std::abs(x[i][f] - x[j][f]);
      CHECK(std::abs(found[i][j] - expected) < 1e-12);
    }
  }
}

TEST(cholesky_of_the_least_of_two_indices_is_a_triangle_of_ones) {
  const Index n = 61;
  Table<float> a{n, n};
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) a[i][j] = float(std::min(i, j) + 1);
  }
  ldl::cholesky(a.writable());
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) CHECK(a[i][j] == float(j <= i));
  }
}

TEST(division_by_a_triangle_of_ones_takes_differences) {
  const Index n = 29;
  Table<double> ones{n, n};
  for (Index i = 0; i < n; ++i) std::fill_n(ones[i], i + 1, 1.0);
  const Table<double> swap{2, 2, {0, 1, 1, 0}}, given = gaussian(31, n, 1);
  Table<double> found = given;
  ldl::divide_by_transpose(found.writable(), ones.view(), swap.view());
  for (Index i = 0; i < given.rows; ++i) {
    CHECK_CLOSE(found[i][0], given[i][1] - given[i][0], 1e-14);
    CHECK_CLOSE(found[i][1], given[i][0], 1e-14);
    for (Index j = 2; j < n; ++j) CHECK_CLOSE(found[i][j], given[i][j] - given[i][j - 1], 1e-13);
  }
}

TEST(calibration_of_two_labels_is_logistic_regression) {
  const Index n = 141;
  const auto logits = gaussian(2, n, 1);
  Table<double> targets{2, n};
  std::fill_n(targets[0], n, 1.0);
  const double parameters[] = {1.5, 0.25, 0};
  const auto sums =
      ldl::newton_sums({logits.view(), targets.view(), false, targets[0], true}, parameters);
  double score = 0, slope = 0, curvature = 0;
  for (Index i = 0; i < n; ++i) {
    const double lead = logits[0][i] - logits[1][i], h = 1 / (1 + std::exp(-1.5 * lead - 0.25));
    score += std::log(h), slope += (1 - h) * lead, curvature += h * (1 - h);
  }
  CHECK_CLOSE(sums.score, score, 1e-12);
  CHECK_CLOSE(sums.gradient[0], slope, 1e-12);
  CHECK_CLOSE(sums.curvature(1, 2), -curvature, 1e-12);
}

TEST(one_row_expands_under_both_distances) {
  const Index p = 3;
  const auto points = gaussian<float>(p, ldl::kGroup, 1);
  const auto coefficients = gaussian(2, ldl::kGroup, 2), x = gaussian(2, p, 3);
  const Table<double> kernels{2, 2, {1, 0.3, 2, 0.2}};
  double found, expected = 0;
  ldl::expand_row<float>(x[0], {points[0], 1, p, x[1], kernels.view(), coefficients[0], 1}, &found);
  for (Index l = 0; l < ldl::kGroup; ++l) {
    for (Index k = 0; k < 2; ++k) {
      double distance = 0;
      for (Index f = 0; f < p; ++f) {
        distance += std::pow(std::abs((x[0][f] - points[f][l]) * x[1][f]), kernels[k][0]);
      }
      expected += coefficients[k][l] * std::exp(-kernels[k][1] * distance);
    }
  }
  CHECK_CLOSE(found, expected, 1e-12);
}

// BFGS maps the newest change of the gradient to the newest step.
TEST(lbfgs_meets_the_secant_equation) {
  const Index size = 3000;
  const auto steps = gaussian(3, size, 1);
  auto changes = steps;
  std::vector<double> curvatures(3), direction(size), metric(size, 0.5);
  for (Index t = 0; t < 3; ++t) {
    for (Index e = 0; e < size; ++e) curvatures[t] += steps[t][e] * (changes[t][e] *= 1 + e % 5);
  }
  optim::lbfgs_direction(steps.view(), changes.view(), curvatures.data(), 2, 5, changes[1],
                         metric.data(), direction.data());
  for (Index e = 0; e < size; ++e) CHECK_CLOSE(direction[e], -steps[1][e], 1e-12);
}

}  // namespace steadfit::tests::classifier
