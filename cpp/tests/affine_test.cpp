#include "steadfit/linear/affine.hpp"

#include "check.hpp"

namespace steadfit::tests::affine {

template <class T>
void check_softmax(Index rows, Index features, Index labels, double tolerance) {
  const auto x = gaussian<T>(rows, features, 1), weights = gaussian<T>(labels, features, 2);
  const auto centre = gaussian<T>(1, features, 3), bias = gaussian<T>(1, labels, 4);
  Table<T> found{rows, labels};
  const linear::Affine<T> map{weights.view(), centre[0], bias[0], true};
  CHECK(linear::apply(x.view(), map, found.writable(), {}));
  for (Index i = 0; i < rows; ++i) {
    std::vector<double> odds(labels);
    double total = 0;
    for (Index j = 0; j < labels; ++j) {
      double logit = bias[0][j];
      for (Index f = 0; f < features; ++f) logit += (x[i][f] - centre[0][f]) * weights[j][f];
      total += odds[j] = std::exp(logit);
    }
    for (Index j = 0; j < labels; ++j) CHECK_CLOSE(found[i][j], odds[j] / total, tolerance);
  }
}

TEST(probabilities_match_plain_loops) {
  for (const Index size : {1, 7, 19}) {
    check_softmax<double>(15 * size, 2 * size, size + 1, 1e-13);
    check_softmax<float>(15 * size, 2 * size, size + 1, 1e-4);
  }
}

TEST(nan_is_reported) {
  auto x = gaussian(40, 9, 1);
  x[33][8] = std::nan("");
  const Table<double> zeros{2, 9};
  Table<double> out{40, 2};
  const linear::Affine<double> map{zeros.view(), nullptr, nullptr, false};
  CHECK(!linear::apply(x.view(), map, out.writable(), {}));
}

}  // namespace steadfit::tests::affine
