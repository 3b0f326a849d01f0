// The two products of a pass over packed dense rows.
#pragma once

#include <vector>

#include "steadfit/ldl/rows.hpp"

namespace steadfit::ldl::detail {

// Register tiles: labels by panels for the logits, and labels by features for the gradient.
constexpr int kLogitLabels = std::min(6, kAccumulators / kVecsPerLine);
constexpr int kLogitPanels = kAccumulators / (kLogitLabels * kVecsPerLine);
constexpr int kGradientLabels = 6;
constexpr int gradient_features(int labels) {
  return std::min(kAccumulators / 4, kAccumulators / labels);
}

// Each product fetches half of the next block: half a line for each line that it reads.
constexpr int kLogitFetches = int(ceil_div(kLogitPanels, 2));
constexpr int gradient_fetches(int features) { return int(ceil_div(features, 2)); }

// From this many columns on, a block does not fit in the L2 cache beside the next one. Fetching
// that would only push this one out, so the gradient fetches within the block instead.
constexpr Index kWideColumns = 400;
// The gradient of a wide block takes this many features at a time, for all labels, and fetches as
// far ahead. It is a multiple of every tile's features.
constexpr Index kWideStep = 12;

// logits[label] = weights[label] . x, for `Labels` labels.
template <int Labels, class T>
STEADFIT_INLINE void logit_tile(Panel<const T, kLogitPanels> x, const T* weights, Index features,
                                Panel<T, kLogitPanels> logits, Lookahead& ahead) {
  using V = Line<T, kLogitPanels>;
  V total[Labels];
  STEADFIT_UNROLL for (int j = 0; j < Labels; ++j) total[j] = T(0);
  for (Index f = 0; f < features; ++f) {
    ahead.advance<kLogitFetches>();
    const V column = x[f];
    STEADFIT_UNROLL for (int j = 0; j < Labels; ++j) {
      total[j] = mul_add(weights[j * features + f], column, total[j]);
    }
  }
  STEADFIT_UNROLL for (int j = 0; j < Labels; ++j) logits.set(j, total[j]);
}

// gradient[label][feature] += sum over the block's rows of residual[label] * x[feature].
template <int Labels, int Features, bool Wide, class T>
STEADFIT_INLINE void gradient_tile(Panels<const T> x, Index feature, Panels<const T> residual,
                                   Index label, double* gradient, Lookahead& ahead) {
  Vec<T> total[Labels][Features];
  STEADFIT_UNROLL for (int j = 0; j < Labels; ++j) {
    STEADFIT_UNROLL for (int f = 0; f < Features; ++f) total[j][f] = T(0);
  }
  constexpr int kRows = Panel<T>::kRows;
  const T *xs = &x[0].at(0, feature), *rs = &residual[0].at(0, label);
  for (Index panel = 0; panel < x.count; ++panel) {
    const T *x_line = xs + panel * x.cols * kRows, *r_line = rs + panel * residual.cols * kRows;
    if constexpr (Wide) {
      STEADFIT_UNROLL for (int f = 0; f < Features; ++f) prefetch(x_line + (kWideStep + f) * kRows);
    } else {
      ahead.advance<gradient_fetches(Features)>();
    }
    STEADFIT_UNROLL for (int lane = 0; lane < kRows; lane += Vec<T>::kLanes) {
      Vec<T> column[Features];
      STEADFIT_UNROLL for (int f = 0; f < Features; ++f) {
        column[f] = Vec<T>::load(x_line + f * kRows + lane);
      }
      STEADFIT_UNROLL for (int j = 0; j < Labels; ++j) {
        const auto r = Vec<T>::load(r_line + j * kRows + lane);
        STEADFIT_UNROLL for (int f = 0; f < Features; ++f) {
          total[j][f] = mul_add(r, column[f], total[j][f]);
        }
      }
    }
  }
  STEADFIT_UNROLL for (int j = 0; j < Labels; ++j) {
    STEADFIT_UNROLL for (int f = 0; f < Features; ++f) {
      gradient[(label + j) * x.cols + feature + f] += sum(total[j][f]);
    }
  }
}

// The logits of all labels but the last.
template <class T>
void block_logits(Panels<const T> x, const T* weights, Panels<T> logits, const T* next,
                  const T* stop) {
  const Index free = logits.cols - 1;
  const Index steps =
      ceil_div(free, kLogitLabels) * x.count / kLogitPanels * x.cols * kLogitFetches;
  Lookahead ahead(next, stop, steps);
  for (Index panel = 0; panel < x.count; panel += kLogitPanels) {
    for_each_tile<kLogitLabels>(free, [&](auto size, Index label) STEADFIT_INLINED {
      logit_tile<size>(x.template group<kLogitPanels>(panel), weights + label * x.cols, x.cols,
                       logits.template group<kLogitPanels>(panel, label), ahead);
    });
  }
  for (Index panel = 0; panel < x.count; ++panel) logits[panel].set(free, T(0));
}

template <bool Wide, class T>
void block_gradient(Panels<const T> x, Panels<const T> residual, double* gradient, const T* next,
                    const T* stop) {
  const Index free = residual.cols - 1, tiles = ceil_div(free, kGradientLabels);
  const int features = gradient_features(int(free / tiles));
  const Index steps = tiles * x.count * (x.cols / features) * gradient_fetches(features);
  Lookahead ahead(next, stop, steps);
  const Index step = Wide ? kWideStep : x.cols;
  for (Index first = 0; first < x.cols; first += step) {
    const Index last = std::min(x.cols, first + step);
    for_each_tile<kGradientLabels>(free, [&](auto size, Index label) STEADFIT_INLINED {
      constexpr int kLabels = size, kFeatures = gradient_features(kLabels);
      Index f = first;
      for (; f + kFeatures <= last; f += kFeatures) {
        gradient_tile<kLabels, kFeatures, Wide>(x, f, residual, label, gradient, ahead);
      }
      for (; f < last; ++f) gradient_tile<kLabels, 1, Wide>(x, f, residual, label, gradient, ahead);
    });
  }
}

template <class T>
class DenseProducts {
 public:
  DenseProducts(const DenseRows<T>& rows, Index labels) : x_(rows.panels), free_(labels - 1) {}

  Index size() const { return free_ * x_.cols; }
  Index scratch_size() const { return 0; }
  double panel_work() const { return 2.0 * 8 * size(); }
  // The first block of a chunk is not prefetched, and each chunk has sums of its own.
  Index least_chunk() const { return (is_wide() ? 2 : 4) * block_panels(); }

  // A block stays in the L2 cache between the two products, beside the next one: a quarter of a
  // 512 KiB cache, rounded up so that 128 features and an intercept fit 16 panels. Fewer panels do
  // not repay the gradient's horizontal sums, and more gain nothing.
  Index block_panels() const {
    if (is_wide()) return 32;
    const Index fitting = (136 << 10) / (kLineBytes * std::max(x_.cols, free_ + 1));
    return std::clamp<Index>(fitting / kPanelMultiple * kPanelMultiple, 16, 32);
  }

  void set_weights(Matrix<const double> theta, Execution) {
    weights_.resize(size());
    for (Index j = 0; j < free_; ++j) {
      for (Index f = 0; f < x_.cols; ++f)
        weights_[j * x_.cols + f] = T(theta[j][f] - theta[free_][f]);
    }
  }

  // The block starts at the panel `first`, in a chunk that stops before `end`.
  void forward(Index first, Index end, Panels<T> logits, T*) const {
    const Panels<const T> next = block_after(first + logits.count, end);
    block_logits(x_.slice(first, first + logits.count), weights_.data(), logits, next.data,
                 next[next.count / 2].data);
  }

  void backward(Index first, Index end, Panels<const T> residual, T*, double* sums) const {
    const Panels<const T> next = block_after(first + residual.count, end);
    const auto product = is_wide() ? block_gradient<true, T> : block_gradient<false, T>;
    product(x_.slice(first, first + residual.count), residual, sums, next[next.count / 2].data,
            next[next.count].data);
  }

  void write_gradient(const double* sums, Matrix<double> gradient, Execution) const {
    std::copy_n(sums, size(), gradient.data);
  }

 private:
  bool is_wide() const { return x_.cols >= kWideColumns; }

  // The panels to fetch while the block before `last` is computed.
  Panels<const T> block_after(Index last, Index end) const {
    return x_.slice(last, is_wide() ? last : std::min(end, last + block_panels()));
  }

  Panels<const T> x_;
  Index free_;  // the labels but the last
  std::vector<T> weights_;
};

}  // namespace steadfit::ldl::detail
