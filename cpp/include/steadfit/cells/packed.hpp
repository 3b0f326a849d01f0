// Many small symmetric matrices, one in each lane: alone, each is too small to vectorise.
#pragma once

#include "steadfit/cells/products.hpp"

namespace steadfit::cells {

// A symmetric matrix is packed: its lower triangle, row by row.
constexpr Index packed_size(Index order) { return order * (order + 1) / 2; }

namespace detail {

// Packed matrices whose entries each take `Lines` cache lines.
template <int Lines>
struct PackedLanes {
  using Value = Line<double, Lines>;
  static constexpr Index kStep = Value::kLanes;
  double* data;

  double* row(Index a) const { return data + kStep * packed_size(a); }
  STEADFIT_INLINE Value operator()(Index a, Index b) const {
    return Value::load(row(a) + b * kStep);
  }
  STEADFIT_INLINE void set(Index a, Index b, const Value& value) const {
    value.store(row(a) + b * kStep);
  }

  // Replaces the leading `order` rows, which are positive definite and equal L L', by -L with 1 / L
  // on the diagonal. The next row, x, becomes -inv(L) x.
  void factor(Index order) const {
    // By columns, whose entries do not wait for each other.
    for (Index b = 0; b < order; ++b) {
      const auto rest = [&](Index a) STEADFIT_INLINED {
        const double *const own = row(a), *const pivots = row(b);
        Value total = Value::load(own + b * kStep);
        for (Index at = 0; at < b * kStep; at += kStep) {
          total = total - Value::load(own + at) * Value::load(pivots + at);
        }
        return total;
      };
      const Value root = 1.0 / sqrt(rest(b)), minus_root = 0.0 - root;
      set(b, b, root);
      for (Index a = b + 1; a <= order; ++a) set(a, b, rest(a) * minus_root);
    }
  }

  // Replaces what `factor` left by inv(L).
  void invert_factor(Index order) const {
    for (Index a = 1; a < order; ++a) {
      for (Index b = 0; b < a; ++b) {
        Value total = 0.0;
        for (Index k = b; k < a; ++k) total = mul_add((*this)(a, k), (*this)(k, b), total);
        set(a, b, total * (*this)(a, a));
      }
    }
  }
};

}  // namespace detail
}  // namespace steadfit::cells
