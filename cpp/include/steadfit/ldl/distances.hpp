// Distances from rows to landmarks, sum_f |a_f - b_f|^Power for Power 1 or 2, and their decay into
// similarities. Each is own(a) + own(b) - 2 shared(a, b), whose last term takes a third fewer
// instructions than the differences would, and skips the zeros of sparse rows.
#pragma once

#include <cmath>
#include <vector>

#include "steadfit/panels.hpp"

namespace steadfit::ldl {

// Packed landmarks hold their features, then their own terms for Power 1 and 2.
constexpr Index kOwnColumns = 2;

// `out` has padded_panels<double>(points.rows) panels of points.cols + kOwnColumns columns.
template <class Source>
void pack_landmarks(Matrix<const Source> points, const double* shift, const double* factor,
                    Panels<double> out, Execution execution = {}) {
  pack_panels(points, shift, factor, out, execution);
  for (Index i = 0; i < out.count; ++i) {
    Line<double> total = 0.0, squares = 0.0;
    for (Index f = 0; f < points.cols; ++f) {
      total += out[i][f];
      squares = mul_add(out[i][f], out[i][f], squares);
    }
    out[i].set(points.cols, total);
    out[i].set(points.cols + 1, squares);
  }
}

namespace detail {

// A register tile is this many rows by this many panels of landmarks.
constexpr int kLandmarkPanels = kVecsPerLine == 1 ? kPanelMultiple : 1;
constexpr int kDistanceRows = std::min(5, kAccumulators / (kLandmarkPanels * kVecsPerLine));
// The rows that pass over a tile's landmarks while those are in the cache.
constexpr Index kDistanceBlock = 8 * kDistanceRows;

// Each row of `a` ends in its own term. Dense L1 uses |a - b| = a + b - 2 min(a, b), and takes the
// -2 in the loop, because some CPUs have separate units for multiply-adds and for minima.
template <int Power, int Rows, int Count>
STEADFIT_INLINE void distance_tile(Matrix<const double> a, Panel<const double, Count> landmarks,
                                   Index n_landmarks, double* out, Index out_stride) {
  using V = Line<double, Count>;
  const Index p = a.cols - 1;
  V shared[Rows];
  STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) shared[i] = 0.0;
  for (Index f = 0; f < p; ++f) {
    const V b = landmarks[f];
    STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) {
      shared[i] =
          Power == 2 ? mul_add(a[i][f], b, shared[i]) : mul_add(-2.0, min(a[i][f], b), shared[i]);
    }
  }
  STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) {
    const V signed_distance =
        mul_add(Power == 2 ? -2.0 : 1.0, shared[i], landmarks[p + Power - 1] + a[i][p]);
    const V distance = unless(signed_distance < 0.0, signed_distance);
    if (n_landmarks >= V::kLanes) {
      distance.store(out + i * out_stride);
    } else {
      double lanes[V::kLanes];
      distance.store(lanes);
      std::copy_n(lanes, n_landmarks, out + i * out_stride);
    }
  }
}

}  // namespace detail

// From each row of (x - shift) * factor. An overflow gives infinity or NaN.
template <int Power, class Source>
void distances(Matrix<const Source> x, const double* shift, const double* factor,
               Panels<const double> landmarks, Matrix<double> out, Execution execution = {}) {
  using namespace detail;
  const Index p = x.cols;
  const double work = 2.0 * x.size() * out.cols;
  parallel_for(execution, x.rows, kDistanceBlock, work, [&](Index begin, Index end) {
    std::vector<double> buffer((end - begin) * (p + 1));
    const Matrix<double> a{buffer.data(), end - begin, p + 1};
    for (Index i = 0; i < a.rows; ++i) {
      for (Index f = 0; f < p; ++f) {
        const double value = a[i][f] = (x[begin + i][f] - shift[f]) * factor[f];
        a[i][p] += Power == 2 ? value * value : value;
      }
    }
    for (Index panel = 0; panel * landmarks.kRows < out.cols; panel += kLandmarkPanels) {
      const Index first = panel * landmarks.kRows;
      for_each_tile<kDistanceRows>(a.rows, [&](auto size, Index i) {
        distance_tile<Power, size>({a[i], size, a.cols}, landmarks.group<kLandmarkPanels>(panel),
                                   out.cols - first, out[begin + i] + first, out.cols);
      });
    }
  });
}

// From each row of x * factor to each column b of `landmarks`, whose sum_f |b_f|^Power is in `own`.
template <int Power>
void distances(Csr x, const double* factor, Csr landmarks, const double* own, Matrix<double> out,
               Execution execution = {}) {
  const double row_work = 4.0 * out.cols * (1 + double(x.stored()) / std::max<Index>(x.rows, 1));
  parallel_rows(execution, x.rows, row_work, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double *row = out[i], own_of_row = 0;
      std::copy_n(own, out.cols, row);
      for (auto e = x.starts[i]; e < x.starts[i + 1]; ++e) {
        const Index f = x.columns[e];
        const double a = x.values[e] * factor[f];
        own_of_row += Power == 2 ? a * a : std::abs(a);
        for (auto g = landmarks.starts[f]; g < landmarks.starts[f + 1]; ++g) {
          const double b = landmarks.values[g];
          row[landmarks.columns[g]] -=
              Power == 2 ? 2 * a * b : std::abs(a) + std::abs(b) - std::abs(a - b);
        }
      }
      for (Index j = 0; j < out.cols; ++j) row[j] = std::max(row[j] + own_of_row, 0.0);
    }
  });
}

// exp(-40) is lost in rounding beside 1, and its square is not yet denormal in float, which is
// slow.
constexpr double kLargestDecay = 40;

// exp(-gamma * distance), where NaN counts as far away.
template <class T>
void decay(const double* distances, Index size, double gamma, T* out, Execution execution = {}) {
  using V = Line<double, 2>;
  const auto of_lanes = [&](const double* from, T* to, Index count) STEADFIT_INLINED {
    const V exponent = V::load(from) * gamma;
    double lanes[V::kLanes];
    exp_nonpositive(0.0 - where(exponent < kLargestDecay, exponent, kLargestDecay)).store(lanes);
    for (Index lane = 0; lane < count; ++lane) to[lane] = T(lanes[lane]);
  };
  const Index whole = size / V::kLanes;
  parallel_rows(execution, whole, 20.0 * V::kLanes, [&](Index begin, Index end) {
    for (Index i = begin * V::kLanes; i < end * V::kLanes; i += V::kLanes) {
      of_lanes(distances + i, out + i, V::kLanes);
    }
  });
  double rest[V::kLanes] = {};
  std::copy(distances + whole * V::kLanes, distances + size, rest);
  of_lanes(rest, out + whole * V::kLanes, size % V::kLanes);
}

}  // namespace steadfit::ldl
