#include <algorithm>
#include <memory>
#include <numeric>

#include "check.hpp"
#include "steadfit/cells/conditional.hpp"
#include "steadfit/cells/factors.hpp"
#include "steadfit/cells/wide.hpp"

namespace steadfit::tests::dirty {

// With covariance I + 1 1', a cell given m others has mean sum / (m + 1), variance 1 + 1 / (m + 1).
void check_one_common_factor(bool by_factors) {
  const Index n = 70, p = 13;
  auto y = gaussian(n, p, 1);
  for (Index i = 0; i < n; ++i) y[i][i % p] = std::nan(""), y[i][(i + 5) % p] = 30;
  Table<double> precision{p, p}, expected{n, p}, deviations{n, p};
  for (Index at = 0; at < p * p; ++at) precision.entries[at] = (at % (p + 1) == 0) - 1.0 / (p + 1);
  const std::vector<double> bounds(p, 100.0), floors(p, 0.0), ones(p, 1.0);
  const std::unique_ptr<bool[]> trusted(new bool[n * p]);
  std::vector<double> distances(n);
  const cells::TrustRule rule{6, bounds.data(), floors.data(), 8, 1};
  const cells::Judgement out{
      expected.writable(), deviations.writable(), {trusted.get(), n, p}, distances.data()};
  if (by_factors) {
    cells::judge_wide_cells(y.view(), {ones.data(), p, 1}, ones.data(), rule, nullptr, out, nullptr,
                            {});
  } else {
    cells::judge_cells(y.view(), precision.view(), rule, nullptr, out, nullptr, {});
  }
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < p; ++j) {
      CHECK(trusted[i * p + j] == (y[i][j] < 30));
      double sum = 0, others = 0;
      for (Index f = 0; f < p; ++f) {
        if (f != j && y[i][f] < 30) sum += y[i][f], ++others;
      }
      CHECK_CLOSE(expected[i][j], sum / (others + 1), 1e-12);
      CHECK_CLOSE(deviations[i][j], std::sqrt(1 + 1 / (others + 1)), 1e-12);
    }
  }
}

TEST(cells_get_their_conditional_means) {
  check_one_common_factor(false);
  check_one_common_factor(true);
}

// Each column loads on one component, so the posterior of each score has a closed form.
TEST(row_sums_match_plain_loops) {
  const Index n = 75, p = 10, d = 3;
  const auto x = gaussian<float>(n, p, 1);
  const std::vector<double> ones(n, 1.0), zeros(p, 0.0);
  Table<double> loadings{p, d};
  const std::unique_ptr<bool[]> trusted(new bool[n * p]);
  for (Index at = 0; at < n * p; ++at) trusted[at] = at % 7 != 0;
  for (Index j = 0; j < p; ++j) loadings[j][j % d] = 1;
  const auto sums = cells::solve_rows(x.view(), {trusted.get(), n, p}, ones.data(),
                                      {ones.data(), zeros.data(), loadings.view(), 1}, {});
  double deviance = 0;
  for (Index a = 0; a < d; ++a) {
    double second_moment = 0;
    for (Index i = 0; i < n; ++i) {
      double precision = 1, pull = 0;
      for (Index j = a; j < p; j += d) {
        if (trusted[i * p + j]) ++precision, pull += x[i][j], deviance += std::pow(x[i][j], 2.0);
      }
      second_moment += std::pow(pull / precision, 2) + 1 / precision;
      deviance += std::log(precision) - pull * pull / precision;
    }
    CHECK_CLOSE(sums.moments[cells::packed_size(a + 1) - 1], second_moment, 1e-12);
  }
  CHECK_CLOSE(sums.deviance, deviance, 1e-12);
}

TEST(a_column_is_solved) {
  const Table<double> grams{1, 3, {2, 1, 3}}, targets{1, 2, {4, 7}};
  Table<double> out{1, 2};
  cells::solve_columns(grams.view(), targets.view(), out.writable(), {});
  CHECK_CLOSE(out[0][0], 1, 1e-14);
  CHECK_CLOSE(out[0][1], 2, 1e-14);
}

}  // namespace steadfit::tests::dirty
