// The two halves of a reweighting step of a robust scatter. Each point is a column, so that lanes
// run across points: there are often only a few dimensions.
#pragma once

#include "steadfit/panels.hpp"

namespace steadfit::linear {

namespace detail {

using PointLanes = Line<double>;
constexpr Index kBlockPoints = 128;

// Writes points [first, first + count) less `centre`, and zeros in the rest of the block.
inline void centre_points(Matrix<const double> points, const double* centre, Index first,
                          Index count, Matrix<double> block) {
  for (Index k = 0; k < points.rows; ++k) {
    const double *const from = points[k] + first, offset = centre[k];
    double* const to = block[k];
    for (Index i = 0; i < count; ++i) to[i] = from[i] - offset;
    std::fill(to + count, to + kBlockPoints, 0.0);
  }
}

// Of the columns [at, at + lanes) of whitening times block.
inline PointLanes whitened_squares(Matrix<const double> whitening, Matrix<double> block, Index at) {
  PointLanes squares = 0.0;
  for_each_tile<4>(whitening.rows, [&](auto count, Index first) STEADFIT_INLINED {
    constexpr int kCount = decltype(count)::value;
    PointLanes totals[kCount];
    STEADFIT_UNROLL for (PointLanes& total : totals) total = 0.0;
    for (Index k = 0; k < block.rows; ++k) {
      const PointLanes values = PointLanes::load(block[k] + at);
      STEADFIT_UNROLL for (int a = 0; a < kCount; ++a) {
        totals[a] = mul_add(whitening[first + a][k], values, totals[a]);
      }
    }
    STEADFIT_UNROLL for (const PointLanes& total : totals) squares = mul_add(total, total, squares);
  });
  return squares;
}

// Adds block block' to the lower triangle of `products`.
inline void add_lower_products(Matrix<double> block, EigenMatrix& products) {
  for (Index a = 0; a < block.rows; ++a) {
    for_each_tile<4>(a + 1, [&](auto count, Index first) STEADFIT_INLINED {
      constexpr int kCount = decltype(count)::value;
      PointLanes totals[kCount];
      STEADFIT_UNROLL for (PointLanes& total : totals) total = 0.0;
      for (Index at = 0; at < kBlockPoints; at += PointLanes::kLanes) {
        const PointLanes values = PointLanes::load(block[a] + at);
        STEADFIT_UNROLL for (int b = 0; b < kCount; ++b) {
          totals[b] = mul_add(values, PointLanes::load(block[first + b] + at), totals[b]);
        }
      }
      STEADFIT_UNROLL for (int b = 0; b < kCount; ++b) products(a, first + b) += sum(totals[b]);
    });
  }
}

}  // namespace detail

// squared[i] = |whitening (point i - centre)|^2.
inline void squared_mahalanobis(Matrix<const double> points, const double* centre,
                                Matrix<const double> whitening, double* squared,
                                Execution execution) {
  using namespace detail;
  const double work = double(points.rows) * (whitening.rows + 4);
  const auto on_points = [&](Index begin, Index end) {
    const Buffer<double> buffer((points.rows + 1) * kBlockPoints);
    const Matrix<double> block{buffer.data(), points.rows, kBlockPoints};
    double* const found = block[points.rows];
    for (Index first = begin; first < end; first += kBlockPoints) {
      const Index count = std::min(kBlockPoints, end - first);
      centre_points(points, centre, first, count, block);
      for (Index at = 0; at < count; at += PointLanes::kLanes) {
        whitened_squares(whitening, block, at).store(found + at);
      }
      std::copy_n(found, count, squared + first);
    }
  };
  parallel_for(execution, points.cols, block_rows(work, kBlockPoints), points.cols * work,
               on_points);
}

// The mean of the points at `kept`, and the sums of their products about it.
inline void kept_moments(Matrix<const double> points, const std::int64_t* kept, Index n_kept,
                         double* mean, Matrix<double> products, Execution execution) {
  using namespace detail;
  const Index d = points.rows;
  for (Index k = 0; k < d; ++k) {
    double totals[4] = {};  // one sum would wait for each addition
    Index i = 0;
    for (; i + 4 <= n_kept; i += 4) {
      STEADFIT_UNROLL for (int part = 0; part < 4; ++part) totals[part] +=
          points[k][kept[i + part]];
    }
    for (; i < n_kept; ++i) totals[0] += points[k][kept[i]];
    mean[k] = (totals[0] + totals[1] + totals[2] + totals[3]) / n_kept;
  }
  const auto compute = [&](Index begin, Index end) {
    EigenMatrix partial = EigenMatrix::Zero(d, d);
    const Buffer<double> buffer(d * kBlockPoints);
    const Matrix<double> block{buffer.data(), d, kBlockPoints};
    for (Index first = begin; first < end; first += kBlockPoints) {
      const Index count = std::min(kBlockPoints, end - first);
      for (Index k = 0; k < d; ++k) {
        const double *const from = points[k], centre = mean[k];
        for (Index i = 0; i < count; ++i) block[k][i] = from[kept[first + i]] - centre;
        std::fill(block[k] + count, block[k] + kBlockPoints, 0.0);
      }
      add_lower_products(block, partial);
    }
    return partial;
  };
  Eigen::Map<EigenMatrix> total(products.data, d, d);
  total.setZero();
  const double work = d * (0.5 * d + 8);
  parallel_reduce(execution, n_kept, block_rows(work, 8 * kBlockPoints), n_kept * work, compute,
                  [&](const EigenMatrix& partial) { total += partial; });
  for (Index a = 0; a < d; ++a) {
    for (Index b = 0; b < a; ++b) total(b, a) = total(a, b);
  }
}

}  // namespace steadfit::linear
