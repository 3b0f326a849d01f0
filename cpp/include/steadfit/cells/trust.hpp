// What the judges of narrow and of wide rows share.
#pragma once

#include <algorithm>
#include <cmath>

#include "steadfit/views.hpp"

namespace steadfit::cells {

// When a cell is distrusted. The arrays have an entry for each column.
struct TrustRule {
  double cutoff;         // on |value - expected| / deviation
  const double* bounds;  // a value beyond its bound starts distrusted
  const double* floors;  // under the deviation
  double row_dof;        // the weight, in cells, of the belief that a row has the usual spread
  double row_limit;      // the most that a row's own spread multiplies or divides a variance by
};

// Each has the shape of the table, or for `distances` an entry for each row.
struct Judgement {
  Matrix<double> expected;
  Matrix<double> deviations;
  Matrix<bool> trusted;
  double* distances;  // squared Mahalanobis, over the trusted cells
};

namespace detail {

using Values = Eigen::Array<double, 1, Eigen::Dynamic>;
using ConstRow = Eigen::Map<const Values>;

// A row with most of its cells beyond their bounds may only lie far along the data. Its bounds are
// widened as far as rounding allows.
constexpr double kFarRowWidening = 1e4;

}  // namespace detail
}  // namespace steadfit::cells
