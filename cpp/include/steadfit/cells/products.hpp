// Products of small matrices whose rows are padded to whole cache lines. At these sizes, Eigen's
// spend as long on packing as on arithmetic.
#pragma once

#include "steadfit/panels.hpp"

namespace steadfit::cells::detail {

using Lanes = Line<double>;
constexpr Index kLanes = Lanes::kLanes;

constexpr Index padded(Index size) { return kLanes * ceil_div(size, kLanes); }

constexpr unsigned kEveryLane = (1u << kLanes) - 1;

// Lists the positions below `size` whose bits are set, and counts them. bits_at(j) gives those of
// the kLanes positions from j on. A branch on each cell would be mispredicted at every hole.
template <class Bits>
STEADFIT_INLINE Index list_lanes(Index size, RowId* positions, Bits&& bits_at) {
  Index count = 0;
  for (Index first = 0; first < size; first += 64) {
    std::uint64_t word = 0;
    for (Index at = 0; at < std::min<Index>(64, size - first); at += kLanes) {
      word |= std::uint64_t{bits_at(first + at)} << at;
    }
    for (; word; word &= word - 1) positions[count++] = RowId(first + lowest_bit(word));
  }
  return count;
}

// The left factor of a product, which may be a transpose.
struct Strided {
  const double* data;
  Index rows, row_step, column_step;
};

// Calls use(i, at, line) with entries [at, at + kLanes) of each row i of a b.
template <class Use>
STEADFIT_INLINE void multiply(Strided a, Matrix<const double> b, Use&& use) {
  constexpr int kMostRows = std::min(kAccumulators / kVecsPerLine, 8);
  for_each_tile<kMostRows>(a.rows, [&](auto rows, Index first) STEADFIT_INLINED {
    for (Index at = 0; at < b.cols; at += kLanes) {
      constexpr int kRows = decltype(rows)::value;
      Lanes totals[kRows];
      STEADFIT_UNROLL for (Lanes& total : totals) total = 0.0;
      for (Index k = 0; k < b.rows; ++k) {
        const Lanes line = Lanes::load(b[k] + at);
        const double* column = a.data + first * a.row_step + k * a.column_step;
        STEADFIT_UNROLL for (int i = 0; i < kRows; ++i) {
          totals[i] = mul_add(Lanes(column[i * a.row_step]), line, totals[i]);
        }
      }
      STEADFIT_UNROLL for (int i = 0; i < kRows; ++i) use(first + i, at, totals[i]);
    }
  });
}

// Calls body(at, zero) on the pieces of a padded row. `zero` has the type of a piece, and
// `Parts` of those fill the registers.
template <int Parts = 2, class Body>
STEADFIT_INLINE void for_each_piece(Index width, Body&& body) {
  constexpr int kMostLines = std::clamp(packet::kRegisters / Parts / kVecsPerLine, 1, 4);
  for_each_tile<kMostLines>(width / kLanes, [&](auto lines, Index first) STEADFIT_INLINED {
    body(first * kLanes, Line<double, decltype(lines)::value>(0.0));
  });
}

template <class Packet, int Count>
STEADFIT_INLINE void transpose_square(Packet (&rows)[Count]) {
  Eigen::internal::PacketBlock<Packet, Count> block;
  STEADFIT_UNROLL for (int k = 0; k < Count; ++k) block.packet[k] = rows[k];
  Eigen::internal::ptranspose(block);
  STEADFIT_UNROLL for (int k = 0; k < Count; ++k) rows[k] = block.packet[k];
}

// Of a matrix whose sides are multiples of kLanes. The steps are those between rows.
inline void transpose(const double* from, Index rows, Index cols, Index from_step, double* to,
                      Index to_step) {
  using V = Vec<double>;
  for (Index i = 0; i < rows; i += V::kLanes) {
    for (Index j = 0; j < cols; j += V::kLanes) {
      Simd<double, V::kLanes> square;
      STEADFIT_UNROLL for (int k = 0; k < V::kLanes; ++k) {
        square.part[k] = V::load(from + (i + k) * from_step + j).part[0];
      }
      transpose_square(square.part);
      STEADFIT_UNROLL for (int k = 0; k < V::kLanes; ++k) {
        Eigen::internal::pstoreu(to + (j + k) * to_step + i, square.part[k]);
      }
    }
  }
}

inline Matrix<const double> view(const EigenMatrix& a) { return {a.data(), a.rows(), a.cols()}; }

// With zeros on the right.
template <class Dense>
EigenMatrix with_padding(const Dense& a) {
  EigenMatrix result = EigenMatrix::Zero(a.rows(), padded(a.cols()));
  result.leftCols(a.cols()) = a;
  return result;
}

}  // namespace steadfit::cells::detail
