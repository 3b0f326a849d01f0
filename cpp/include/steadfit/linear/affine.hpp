// Prediction and projection straight from the caller's rows: (x - centre) W' + b, then a softmax
// if asked. A row's result does not depend on its batch.
#pragma once

#include <atomic>
#include <optional>

#include "steadfit/panels.hpp"

namespace steadfit::linear {

template <class T>
struct Affine {
  Matrix<const T> weights;  // outputs x features
  const T* centre;          // or null
  const T* bias;            // or null
  bool softmax;
};

namespace detail {

constexpr int kTileOutputs = 6, kTileRows = std::min(kAccumulators / kTileOutputs, 4);

template <int Rows, int Outputs, bool Centred, class T>
STEADFIT_INLINE void product_tile(const T* x, const T* weights, const T* centre, Index p,
                                  Lookahead& ahead, Panel<T> out) {
  using V = Vec<T>;
  V total[Rows][Outputs];
  STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) {
    STEADFIT_UNROLL for (int j = 0; j < Outputs; ++j) total[i][j] = T(0);
  }
  Index f = 0;
  for (; f + V::kLanes <= p; f += V::kLanes) {
    ahead.advance<Rows / 2>();
    V row[Rows];
    STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) {
      row[i] = V::load(x + i * p + f);
      if constexpr (Centred) row[i] = row[i] - V::load(centre + f);
    }
    STEADFIT_UNROLL for (int j = 0; j < Outputs; ++j) {
      const V w = V::load(weights + j * p + f);
      STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) total[i][j] = mul_add(row[i], w, total[i][j]);
    }
  }
  STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) {
    STEADFIT_UNROLL for (int j = 0; j < Outputs; ++j) out.at(i, j) = sum(total[i][j]);
  }
  for (; f < p; ++f) {
    STEADFIT_UNROLL for (int i = 0; i < Rows; ++i) {
      const T value = Centred ? x[i * p + f] - centre[f] : x[i * p + f];
      STEADFIT_UNROLL for (int j = 0; j < Outputs; ++j) {
        out.at(i, j) = mul_add(value, weights[j * p + f], out.at(i, j));
      }
    }
  }
}

template <bool Centred, class T>
void products(Matrix<const T> x, Index first, Index rows, const Affine<T>& map, Panel<T> out) {
  const Index next = std::min(x.rows, first + 2 * out.kRows), outputs = map.weights.rows;
  const Index steps = ceil_div(outputs, kTileOutputs) * (out.kRows / 2) * (x.cols / Vec<T>::kLanes);
  Lookahead ahead(x[next], x[std::min(x.rows, next + out.kRows)], steps);
  for_each_tile<kTileOutputs>(outputs, [&](auto size, Index j) STEADFIT_INLINED {
    constexpr int kOutputs = size;
    const auto tile = [&](auto count, Index i) STEADFIT_INLINED {
      product_tile<count, kOutputs, Centred>(x[first + i], map.weights[j], map.centre, x.cols,
                                             ahead, Panel<T>{&out.at(i, j)});
    };
    Index i = 0;
    for (; i + kTileRows <= rows; i += kTileRows) tile(std::integral_constant<int, kTileRows>{}, i);
    for (; i < rows; ++i) tile(std::integral_constant<int, 1>{}, i);
  });
}

template <class T>
void products(Matrix<const T> x, Index first, Index rows, const Affine<T>& map, Panel<T> out) {
  map.centre ? products<true>(x, first, rows, map, out) : products<false>(x, first, rows, map, out);
}

inline void products(Csr x, Index first, Index rows, const Affine<double>& map, Panel<double> out) {
  for_each_tile<8>(map.weights.rows, [&](auto outputs, Index j) {
    constexpr int kOutputs = outputs;
    for (Index i = 0; i < rows; ++i) {
      double total[kOutputs] = {};
      for (auto e = x.starts[first + i]; e < x.starts[first + i + 1]; ++e) {
        STEADFIT_UNROLL for (int k = 0; k < kOutputs; ++k) {
          total[k] += x.values[e] * map.weights[j + k][x.columns[e]];
        }
      }
      for (int k = 0; k < kOutputs; ++k) out.at(i, j + k) = total[k];
    }
  });
}

template <class T>
void softmax(Panel<T> z, Index labels) {
  using V = Line<T>;
  const V underflow = T(sizeof(T) == 8 ? -708 : -87);
  V largest = z[0], total = T(0);
  for (Index j = 1; j < labels; ++j) largest = max(largest, z[j]);
  for (Index j = 0; j < labels; ++j) {
    const V shifted = z[j] - largest;
    const V e = unless(shifted < underflow, exp_nonpositive(max(shifted, underflow)));
    z.set(j, e);
    total += e;
  }
  const V normaliser = T(1) / total;
  for (Index j = 0; j < labels; ++j) z.set(j, z[j] * normaliser);
}

template <class T>
double entries_per_row(Matrix<const T> x) {
  return double(x.cols);
}
inline double entries_per_row(Csr x) { return 10.0 * x.stored() / std::max<Index>(x.rows, 1); }

}  // namespace detail

// Returns false if a product is not finite. NaN and infinity in x always reach the products, so
// this also checks the input, without a pass of its own. CSR rows are not centred.
template <class Rows, class T>
bool apply(Rows x, Affine<T> map, Matrix<T> out, Execution execution) {
  constexpr int kRows = Panel<T>::kRows;
  const Index outputs = out.cols;
  // A vector that straddles two cache lines takes two loads, and the weights are read often.
  std::optional<Buffer<T>> aligned;
  if (x.rows >= 256) {
    T* copy = aligned.emplace(map.weights.size() + x.cols).data();
    std::copy_n(map.weights.data, map.weights.size(), copy);
    map.weights.data = copy;
    copy += map.weights.size();
    if (map.centre) map.centre = std::copy_n(map.centre, x.cols, copy) - x.cols;
  }
  std::atomic<bool> finite{true};
  const double row_work = (outputs + 4) * (detail::entries_per_row(x) + 40);
  parallel_rows(execution, x.rows, row_work, [&](Index begin, Index end) {
    const Buffer<T> buffer(outputs * kRows);
    const Panel<T> panel{buffer.data()};
    Line<T> zero_if_finite = T(0);
    for (Index first = begin; first < end; first += kRows) {
      const Index rows = std::min<Index>(kRows, end - first);
      if (rows < kRows) std::fill_n(panel.data, outputs * kRows, T(0));
      detail::products(x, first, rows, map, panel);
      for (Index j = 0; j < outputs; ++j) {
        if (map.bias) panel.set(j, panel[j] + map.bias[j]);
        zero_if_finite += panel[j] - panel[j];
      }
      if (map.softmax) detail::softmax(panel, outputs);
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < outputs; ++j) out[first + i][j] = panel.at(i, j);
      }
    }
    if (!(sum(zero_if_finite) == 0)) finite = false;
  });
  return finite;
}

}  // namespace steadfit::linear
