// A head: from a row's logits to probabilities whose largest is still the predicted label.
#pragma once

#include <algorithm>
#include <vector>

#include "steadfit/linear/affine.hpp"

namespace steadfit::ldl {

// The share of their mean that pooled labels give to the predicted one. It survives float.
constexpr double kTieBreak = 1e-6;

// Pools `label` with those that match or exceed it, largest first, until it is the largest. That is
// the nearest distribution in which it leads, by KL divergence and by Euclidean distance.
inline void put_first(double* shares, Index labels, Index label, std::vector<Index>& rivals) {
  rivals.clear();
  for (Index j = 0; j < labels; ++j) {
    if (j != label && shares[j] >= shares[label] * (1 - kTieBreak)) rivals.push_back(j);
  }
  std::sort(rivals.begin(), rivals.end(), [&](Index a, Index b) { return shares[a] > shares[b]; });
  double total = shares[label];
  Index pooled = 0;
  for (const Index rival : rivals) {
    if (shares[rival] < total / double(pooled + 1) * (1 - kTieBreak)) break;
    total += shares[rival];
    ++pooled;
  }
  const double mean = total / double(pooled + 1);
  for (Index k = 0; k < pooled; ++k) shares[rivals[k]] = mean * (1 - kTieBreak);
  shares[label] = mean * (1 + kTieBreak * double(pooled));
}

// A linear map of the logits. A null matrix is the identity, and a null bias is 0.
struct Head {
  const double* weights;  // labels x labels
  const double* bias;
};

namespace head_detail {

// The rows from `first` on, with the last one repeated to fill the panel.
template <class T>
void load_rows(Matrix<const T> from, Index first, Index rows, Panel<double> to) {
  for (Index i = 0; i < to.kRows; ++i) {
    const T* row = from[first + std::min(i, rows - 1)];
    for (Index j = 0; j < from.cols; ++j) to.at(i, j) = row[j];
  }
}

inline void apply(Head head, Index labels, Panel<double> z, Panel<double> out) {
  for_each_tile<4>(labels, [&](auto size, Index j) STEADFIT_INLINED {
    constexpr int kLabels = size;
    Line<double> total[kLabels];
    STEADFIT_UNROLL for (int t = 0; t < kLabels; ++t) {
      total[t] = head.bias ? head.bias[j + t] : 0.0;
      if (!head.weights) total[t] += z[j + t];
    }
    for (Index k = 0; head.weights && k < labels; ++k) {
      STEADFIT_UNROLL for (int t = 0; t < kLabels; ++t) {
        total[t] = mul_add(head.weights[(j + t) * labels + k], z[k], total[t]);
      }
    }
    STEADFIT_UNROLL for (int t = 0; t < kLabels; ++t) out.set(j + t, total[t]);
  });
}

}  // namespace head_detail

// softmax(head(logits)), in which the first largest label of each row of `deciding` comes first.
template <class T>
void softmax_in_step(Matrix<const T> logits, Matrix<const T> deciding, Head head, Matrix<T> out,
                     Execution execution = {}) {
  using V = Line<double>;
  constexpr int kRows = V::kLanes;
  const Index labels = logits.cols;
  const double row_work = labels * (100.0 + (head.weights ? labels : 0));
  parallel_rows(execution, logits.rows, row_work, [&](Index begin, Index end) {
    const Buffer<double> buffer((2 * kRows + 1) * labels);
    const Panel<double> z{buffer.data()}, h{&z.at(0, labels)};
    double* shares = &h.at(0, labels);
    std::vector<Index> rivals;
    for (Index first = begin; first < end; first += kRows) {
      const Index rows = std::min<Index>(kRows, end - first);
      head_detail::load_rows(logits, first, rows, z);
      head_detail::apply(head, labels, z, h);
      linear::detail::softmax(h, labels);
      if (deciding.data != logits.data) head_detail::load_rows(deciding, first, rows, z);

      V best = z[0], label = 0.0, own = h[0], rival = 0.0;
      for (Index j = 1; j < labels; ++j) {
        const auto leads = best < z[j];
        rival = max(rival, where(leads, own, h[j]));
        own = where(leads, h[j], own);
        label = where(leads, double(j), label);
        best = max(best, z[j]);
      }
      double predicted[kRows], lead[kRows];
      label.store(predicted);
      (own * (1 - kTieBreak) - rival).store(lead);
      for (Index i = 0; i < rows; ++i) {
        if (lead[i] > 0) {
          for (Index j = 0; j < labels; ++j) out[first + i][j] = T(h.at(i, j));
          continue;
        }
        for (Index j = 0; j < labels; ++j) shares[j] = h.at(i, j);
        put_first(shares, labels, Index(predicted[i]), rivals);
        for (Index j = 0; j < labels; ++j) out[first + i][j] = T(shares[j]);
      }
    }
  });
}

}  // namespace steadfit::ldl
