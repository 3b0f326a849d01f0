// The two-loop recursion of L-BFGS. In numpy its forty small calls cost more than an evaluation.
#pragma once

#include <vector>

#include "steadfit/parallel.hpp"

namespace steadfit::optim {

namespace detail {

// 16 KiB of each vector, so that a piece that was just updated is still in the L1 cache.
constexpr Index kPiece = 2048;
// The pieces in a task, and the cost of an entry, which comes from memory, in multiply-adds.
constexpr Index kPiecesPerTask = 32;
constexpr double kEntryWork = 40;

// The sum of body(piece) over pieces of [0, size); piece(data) is that part of a vector.
template <class Body>
double sum_over_pieces(Index size, Execution execution, Body&& body) {
  const auto compute = [&](Index begin, Index end) {
    double partial = 0;
    for (Index first = begin; first < end; first += kPiece) {
      const Index count = std::min(kPiece, end - first);
      partial += body([&](auto* data) { return Eigen::ArrayXd::Map(data + first, count); });
    }
    return partial;
  };
  if (size <= kPiece * kPiecesPerTask) return compute(0, size);
  double total = 0;
  parallel_reduce(execution, size, kPiece * kPiecesPerTask, kEntryWork * size, compute,
                  [&](double partial) { total += partial; });
  return total;
}

}  // namespace detail

// Writes -H gradient to q. Pair t, for first <= t < last, is in row t % rows of `steps` and
// `changes`, with step . change in `curvatures`. H starts as the diagonal `metric`, scaled by the
// newest pair. Each update of q shares its pass with the product that the next one needs.
inline void lbfgs_direction(Matrix<const double> steps, Matrix<const double> changes,
                            const double* curvatures, Index first, Index last,
                            const double* gradient, const double* metric, double* q,
                            Execution execution = {}) {
  const auto pass = [&](auto&& body) {
    return detail::sum_over_pieces(steps.cols, execution, body);
  };
  const auto row = [&](Index t) { return t % steps.rows; };
  // q += amount * along, and then q . next, if there is a next.
  const auto update = [&](double amount, const double* along, const double* next) {
    return pass([&](auto piece) {
      piece(q) += amount * piece(along);
      return next ? (piece(q) * piece(next)).sum() : 0.0;
    });
  };
  if (first == last) {
    pass([&](auto piece) {
      piece(q) = -piece(gradient) * piece(metric);
      return 0.0;
    });
    return;
  }

  const Index newest = row(last - 1);
  double product = pass([&](auto piece) {
    piece(q) = -piece(gradient);
    return (piece(q) * piece(steps[newest])).sum();
  });
  std::vector<double> shares(steps.rows);
  for (Index t = last - 1; t >= first; --t) {
    shares[row(t)] = product / curvatures[row(t)];
    product = update(-shares[row(t)], changes[row(t)], t > first ? steps[row(t - 1)] : nullptr);
  }
  const double scale = curvatures[newest] / pass([&](auto piece) {
                         return (piece(changes[newest]).square() * piece(metric)).sum();
                       });
  product = pass([&](auto piece) {
    piece(q) *= scale * piece(metric);
    return (piece(q) * piece(changes[row(first)])).sum();
  });
  for (Index t = first; t < last; ++t) {
    const double amount = shares[row(t)] - product / curvatures[row(t)];
    product = update(amount, steps[row(t)], t + 1 < last ? changes[row(t + 1)] : nullptr);
  }
}

}  // namespace steadfit::optim
