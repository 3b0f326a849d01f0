#include "steadfit/linear/subspace.hpp"

#include <numeric>

#include "check.hpp"
#include "steadfit/linear/bulk.hpp"
#include "steadfit/linear/robust_loss.hpp"
#include "steadfit/linear/spreads.hpp"

namespace steadfit::tests::subspace {

TEST(the_passes_over_x_match_plain_loops) {
  const Index n = 77, p = 21, d = 5;
  const auto x = gaussian<float>(n, p, 1);
  const auto centre = gaussian(1, p, 2), factor = gaussian(1, p, 3), direction = gaussian(1, p, 4);
  Table<double> basis{d, p};  // the first rows of a reflection, which are orthonormal
  const double length = std::inner_product(direction[0], direction[0] + p, direction[0], 0.0);
  for (Index k = 0; k < d; ++k) {
    for (Index j = 0; j < p; ++j) {
      basis[k][j] = (k == j) - 2 * direction[0][k] * direction[0][j] / length;
    }
  }
  const linear::CentredRows<float> rows{x[0], n, p, p, 1, centre[0], factor[0]};
  const auto value = [&](Index i, Index j) { return (x[i][j] - centre[0][j]) * factor[0][j]; };
  Table<double> scores{n, d}, squared{1, n}, weights{1, n}, cross{d, p}, scatter{p, p}, sums{1, p};
  linear::locate(rows, basis.view(), scores.writable(), squared[0], {});
  linear::reweighted_scatter(rows, basis.view(), {1e4, 1e300, 1}, weights[0], scatter.writable(),
                             sums[0], {});
  linear::weighted_cross(rows, weights[0], scores.view(), cross.writable(), sums[0], {});

  Table<double> along{d, p};
  linear::reweighted_scatter(rows, basis.view(), {1e4, 1e300, 1}, weights[0], along.writable(),
                             sums[0], {});

  const auto total = [](Index count, auto&& term) {
    double result = 0;
    for (Index at = 0; at < count; ++at) result += term(at);
    return result;
  };
  for (Index i = 0; i < n; ++i) {
    for (Index k = 0; k < d; ++k) {
      CHECK_CLOSE(scores[i][k], total(p, [&](Index j) { return value(i, j) * basis[k][j]; }),
                  1e-12);
    }
    const auto residual = [&](Index j) {
      return value(i, j) - total(d, [&](Index k) { return scores[i][k] * basis[k][j]; });
    };
    CHECK_CLOSE(squared[0][i], total(p, [&](Index j) { return residual(j) * residual(j); }), 1e-12);
    CHECK_CLOSE(weights[0][i], std::pow(1 + squared[0][i] / 1e4, -2), 1e-12);
  }
  for (Index j = 0; j < p; ++j) {
    const auto weighted = [&](auto&& left) {
      return total(n, [&](Index i) { return left(i) * weights[0][i] * value(i, j); });
    };
    CHECK_CLOSE(sums[0][j], weighted([](Index) { return 1; }), 1e-12);
    for (Index k = 0; k < d; ++k) {
      CHECK_CLOSE(along[k][j], cross[k][j], 1e-11);
      CHECK_CLOSE(cross[k][j], weighted([&](Index i) { return scores[i][k]; }), 1e-11);
    }
    for (Index k = 0; k < p; ++k) {
      CHECK_CLOSE(scatter[k][j], weighted([&](Index i) { return value(i, k); }), 1e-11);
    }
  }
}

TEST(robust_weights_by_hand) {
  const double squared[] = {0, 4, 12};
  double weights[3];
  CHECK_CLOSE(linear::robust_weights(squared, 3, {4, 4, 0.5}, weights, {}), 0 + 2 + 2.5, 1e-15);
  CHECK(weights[0] == 1 && weights[1] == 0.25 && weights[2] == 1.0 / 32);
}

TEST(a_spread_by_hand) {
  const double sorted[] = {1, 1, 3, 3, 3, 5, 5, 1000, std::nan("")};
  const auto found = linear::column_spread(sorted, 9, {5.2, 2.0 / 3, 2, 1e-14, 0.8});
  CHECK(found.centre == 3 && found.moved_share == 5.0 / 8 && found.level_gap == 2);
  CHECK_CLOSE(found.spread, std::sqrt(16.0 / 7), 1e-14);
}

TEST(the_tightest_majorities_match_a_sort) {
  for (const Index n : {3, 9, 20, 40, 300}) {
    const auto values = gaussian<float>(19, n, 0);
    const Index size = n / 2 + 1;
    const RowId starts[] = {0, RowId(n - size)};
    float centres[19], deviations[19];
    linear::tightest_majorities(values.view(), starts, 2, size, centres, deviations, {});
    for (Index i = 0; i < 19; ++i) {
      Eigen::ArrayXd sorted = Eigen::Map<const Eigen::ArrayXf>(values[i], n).cast<double>();
      std::sort(sorted.data(), sorted.data() + n);
      const auto deviation = [](const auto& run) {
        return std::sqrt((run - run.mean()).square().mean());
      };
      const double low = deviation(sorted.head(size)), high = deviation(sorted.tail(size));
      CHECK_CLOSE(deviations[i], std::min(low, high), 1e-4);
      CHECK_CLOSE(centres[i], low < high ? sorted.head(size).mean() : sorted.tail(size).mean(),
                  1e-4);
    }
  }
}

TEST(squared_lengths_about_the_mean_add_up_to_the_trace_of_the_products) {
  const Index n = 141, d = 5;
  const auto points = gaussian(d, n, 1);
  std::vector<std::int64_t> kept(n);
  std::iota(kept.begin(), kept.end(), 0);
  Table<double> mean{1, d}, products{d, d}, identity{d, d}, squared{1, n};
  for (Index k = 0; k < d; ++k) identity[k][k] = 1;
  linear::kept_moments(points.view(), kept.data(), n, mean[0], products.writable(), {});
  linear::squared_mahalanobis(points.view(), mean[0], identity.view(), squared[0], {});
  double trace = 0;
  for (Index k = 0; k < d; ++k) trace += products[k][k];
  CHECK_CLOSE(mean[0][d - 1], std::accumulate(points[d - 1], points[d], 0.0) / n, 1e-14);
  CHECK_CLOSE(std::accumulate(squared[0], squared[1], 0.0), trace, 1e-13);
}

}  // namespace steadfit::tests::subspace
