// An order of the points in which every aligned run of 32, of 32^2 and so on is a compact group.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "steadfit/parallel.hpp"
#include "steadfit/simd.hpp"

namespace steadfit::graph {

// Two cache lines of float32. Groups of 64 needed a third more distances for the same recall.
constexpr Index kGroupSize = 32;

namespace detail {

struct Node {
  Index begin, size;

  // Half of its largest whole groups.
  Index lower_size() const {
    Index unit = kGroupSize;
    while (unit * kGroupSize < size) unit *= kGroupSize;
    return ceil_div(size, unit) / 2 * unit;
  }
};

// The axis along which a sample of the rows varies most.
inline Index widest_axis(Matrix<const double> points, const RowId* rows, Index size) {
  const Index step = ceil_div(size, 64), count = ceil_div(size, step);
  const double* origin = points[rows[0]];
  std::vector<double> sums(points.cols), squares(points.cols);
  for (Index i = 0; i < size; i += step) {
    const double* x = points[rows[i]];
    for (Index f = 0; f < points.cols; ++f) {
      sums[f] += x[f] - origin[f];
      squares[f] += (x[f] - origin[f]) * (x[f] - origin[f]);
    }
  }
  for (Index f = 0; f < points.cols; ++f) squares[f] -= sums[f] * sums[f] / count;
  return std::max_element(squares.begin(), squares.end()) - squares.begin();
}

// Moves the `lower_size` rows that are lowest on the widest axis to the front. The partition is
// stable, which keeps rows in memory order and ties the same everywhere.
inline void split(Matrix<const double> points, RowId* rows, Index size, Index lower_size) {
  const Index axis = widest_axis(points, rows, size);
  std::vector<double> keys(size);
  for (Index i = 0; i < size; ++i) keys[i] = points[rows[i]][axis];
  std::vector<double> sorted = keys;
  std::nth_element(sorted.begin(), sorted.begin() + lower_size, sorted.end());
  const double cut = sorted[lower_size];
  Index ties = std::count(sorted.begin(), sorted.begin() + lower_size, cut), low = 0, high = 0;
  std::vector<RowId> upper(size);
  for (Index i = 0; i < size; ++i) {
    bool lower = keys[i] < cut;
    if (keys[i] == cut) lower = ties-- > 0;
    rows[low] = upper[high] = rows[i];
    low += lower;
    high += !lower;
  }
  std::copy_n(upper.begin(), high, rows + low);
}

}  // namespace detail

// Writes the rows in the leaf order of a k-d tree.
inline void tree_order(Matrix<const double> points, RowId* order, Execution execution) {
  constexpr double kRowWork = 400;  // a selection mispredicts about once a row
  std::iota(order, order + points.rows, 0);
  std::vector<detail::Node> level, next;
  if (points.rows > kGroupSize) level.push_back({0, points.rows});
  for (; !level.empty(); level.swap(next)) {
    const Index nodes = Index(level.size());
    parallel_for(execution, nodes, ceil_div(nodes, 64), kRowWork * points.rows,
                 [&](Index first, Index last) {
                   for (Index at = first; at < last; ++at) {
                     const detail::Node node = level[at];
                     detail::split(points, order + node.begin, node.size, node.lower_size());
                   }
                 });
    next.clear();
    for (const detail::Node node : level) {
      const Index lower = node.lower_size();
      if (lower > kGroupSize) next.push_back({node.begin, lower});
      if (node.size - lower > kGroupSize) next.push_back({node.begin + lower, node.size - lower});
    }
  }
}

}  // namespace steadfit::graph
