#include "check.hpp"
#include "steadfit/detector/scores.hpp"

namespace steadfit::tests::detector_area {

using namespace steadfit::detector;

linear::CentredRows<double> as_rows(Matrix<const double> x) {
  return {x.data, x.rows, x.cols, x.cols, 1, nullptr, nullptr};
}

TEST(the_nearest_references_match_a_sort) {
  const auto references = gaussian<float>(45, 7, 0), rows = gaussian<float>(70, 7, 1);
  Table<RowId> ids{70, 4};
  Table<double> squared{70, 4}, gaps{70, 7};
  nearest_references(references.view(), rows.view(), ids[0], squared.writable(), {});
  mean_squared_gaps(references.view(), rows.view(), ids.view(), gaps.writable(), {});
  for (Index i = 0; i < 70; ++i) {
    std::vector<double> all(45, 0.0);
    for (Index r = 0; r < 45; ++r) {
      for (Index j = 0; j < 7; ++j) all[r] += std::pow(rows[i][j] - references[r][j], 2);
    }
    for (Index rank = 0; rank < 4; ++rank) CHECK_CLOSE(all[ids[i][rank]], squared[i][rank], 1e-5);
    std::sort(all.begin(), all.end());
    for (Index rank = 0; rank < 4; ++rank) CHECK_CLOSE(squared[i][rank], all[rank], 1e-5);
    double total = 0;
    for (Index j = 0; j < 7; ++j) total += gaps[i][j];
    CHECK_CLOSE(total, (all[0] + all[1] + all[2] + all[3]) / 4, 1e-5);
  }
}

TEST(the_five_terms_by_hand) {
  // The row (1 + 4 sinh(1), 0) is (2 sinh(1), 0) in these units, and (2, 0) once softened.
  const double centre[] = {1, 0}, scale[] = {2, 1}, limit[] = {9, 9}, mean[] = {0, 1};
  const double diagonal[] = {1, 1}, axis[] = {0, 1}, strength[] = {9}, weights[] = {1, 1, 1, 1, 1};
  const float references[] = {2, 0, 0, 0, 2, 3, 2, 1};  // the first is the row itself
  const OutlierScorer scorer({centre, scale, limit}, mean, {diagonal, {axis, 1, 2}, strength},
                             {references, 4, 2}, {0, 3, 2}, {0, 4, 1}, weights);
  const double z = 2 * std::sinh(1.0), x[] = {1 + 2 * z, 0, std::nan(""), 0};
  double terms[10];
  CHECK(!scorer.score(as_rows({x, 2, 2}), {terms, 2, 5}, {}));
  const double expected[] = {(4 + 9) / 2.0, z * z + 10, 10, 4, 1};
  for (int t = 0; t < 5; ++t) CHECK_CLOSE(terms[t], expected[t], 1e-5);
  CHECK(std::isnan(terms[5]));
}

TEST(a_row_scores_the_same_alone_and_in_a_batch) {
  const Index n = 75, p = 19;
  const auto x = gaussian(n, p, 0), axes = gaussian(3, p, 1);
  const auto references = gaussian<float>(101, p, 2);
  const std::vector<double> zeros(p, 0.0), ones(p, 1.0), limits(p, 2.0);
  const Units units{zeros.data(), ones.data(), limits.data()};
  const Symmetric matrix{ones.data(), axes.view(), ones.data()};
  const auto compare = [&](const auto& scorer) {
    Table<double> together{n, 1};
    CHECK(scorer.score(as_rows(x.view()), together.writable(), {}));
    for (Index i = 0; i < n; ++i) {
      double alone = 0;
      scorer.score(as_rows({x[i], 1, p}), {&alone, 1, 1}, {});
      CHECK(alone == together[i][0]);
    }
  };
  compare(NoveltyScorer(units, matrix, references.view(), 3));
  compare(OutlierScorer(units, zeros.data(), matrix, references.view(), {0, 60, 10}, {60, 101, 5},
                        ones.data()));
}

}  // namespace steadfit::tests::detector_area
