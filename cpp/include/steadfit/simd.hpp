// All that the kernels know of SIMD: value types with arithmetic operators over Eigen's packets.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "steadfit/views.hpp"

#if defined(__SANITIZE_ADDRESS__) || (defined(__GNUC__) && !defined(__OPTIMIZE__))
// These builds are not timed, and forced inlining would take most of their compilation.
#define STEADFIT_INLINE inline
#define STEADFIT_INLINED
#define STEADFIT_UNROLL
#elif defined(__GNUC__)
#define STEADFIT_INLINE inline __attribute__((always_inline))
#define STEADFIT_INLINED __attribute__((always_inline))  // for a lambda
#define STEADFIT_UNROLL _Pragma("GCC unroll 32")
#else
#define STEADFIT_INLINE __forceinline
#define STEADFIT_INLINED
#define STEADFIT_UNROLL
#endif

namespace steadfit {

constexpr int kLineBytes = 64;

// Operations on one hardware vector, with overloads where Eigen's own are slow.
namespace packet {

namespace ei = Eigen::internal;

// clang-format off
template <class P> STEADFIT_INLINE P equal(P a, P b) { return ei::pcmp_eq(a, b); }
template <class P> STEADFIT_INLINE P less(P a, P b) { return ei::pcmp_lt(a, b); }
template <class P> STEADFIT_INLINE P where(P mask, P a, P b) { return ei::pselect(mask, a, b); }
template <class P> STEADFIT_INLINE P only(P mask, P a) { return ei::pand(a, mask); }
template <class P> STEADFIT_INLINE P unless(P mask, P a) { return ei::pandnot(a, mask); }
template <class P> STEADFIT_INLINE P exp(P x) { return ei::pexp(x); }

// Where Eigen does not vectorise a type, a vector is one number and its mask is a bool.
#define STEADFIT_SCALAR(T)                                                \
  STEADFIT_INLINE bool equal(T a, T b) { return a == b; }                 \
  STEADFIT_INLINE bool less(T a, T b) { return a < b; }                   \
  STEADFIT_INLINE T where(bool mask, T a, T b) { return mask ? a : b; }   \
  STEADFIT_INLINE T only(bool mask, T a) { return mask ? a : 0; }         \
  STEADFIT_INLINE T unless(bool mask, T a) { return mask ? 0 : a; }
STEADFIT_SCALAR(float)
STEADFIT_SCALAR(double)
#undef STEADFIT_SCALAR
STEADFIT_INLINE unsigned bits(bool mask) { return mask; }
// clang-format on

template <class P>
STEADFIT_INLINE unsigned bits(P mask) {
  using T = typename ei::unpacket_traits<P>::type;
  if constexpr (std::is_same_v<T, float>) {  // Eigen 3.4 has no quick test for doubles
    if (!ei::predux_any(mask)) return 0;
  }
  T lanes[sizeof(P) / sizeof(T)];
  ei::pstoreu(lanes, only(mask, ei::pset1<P>(1)));
  unsigned result = 0, lane = 0;
  for (const T value : lanes) result |= unsigned(value != 0) << lane++;
  return result;
}

#if defined(EIGEN_VECTORIZE_AVX2)
// exp(x - k ln 2), for the k that leaves a remainder small enough for the Taylor series.
template <int Degree, class T, class P>
STEADFIT_INLINE P exp_remainder(P x, P k) {
  const P r = ei::pmadd(k, ei::pset1<P>(T(2.1219444005469058e-4)),
                        ei::pmadd(k, ei::pset1<P>(T(-0.693359375)), x));
  double coefficient = 1;
  STEADFIT_UNROLL for (int i = 2; i <= Degree; ++i) coefficient /= i;
  P total = ei::pset1<P>(T(coefficient));
  STEADFIT_UNROLL for (int i = Degree; i > 0; --i) {
    total = ei::pmadd(total, r, ei::pset1<P>(T(coefficient *= i)));
  }
  return total;
}

// Adding `rounder` leaves x / ln 2, rounded, in the lowest bits.
template <class T, class P>
STEADFIT_INLINE P plus_log2(P x, T rounder) {
  return ei::pmadd(x, ei::pset1<P>(T(1.4426950408889634)), ei::pset1<P>(rounder));
}
#endif

#if defined(EIGEN_VECTORIZE_AVX512)
constexpr int kRegisters = 32;

// clang-format off
#define STEADFIT_MASKED(P, Mask, s)                                                             \
  STEADFIT_INLINE Mask equal(P a, P b) { return _mm512_cmp_##s##_mask(a, b, _CMP_EQ_OQ); }      \
  STEADFIT_INLINE Mask less(P a, P b) { return _mm512_cmp_##s##_mask(a, b, _CMP_LT_OQ); }       \
  STEADFIT_INLINE P where(Mask mask, P a, P b) { return _mm512_mask_blend_##s(mask, b, a); }    \
  STEADFIT_INLINE P only(Mask mask, P a) { return _mm512_maskz_mov_##s(mask, a); }              \
  STEADFIT_INLINE P unless(Mask mask, P a) { return where(mask, P{}, a); }
STEADFIT_MASKED(__m512d, __mmask8, pd)
STEADFIT_MASKED(__m512, __mmask16, ps)
#undef STEADFIT_MASKED
STEADFIT_INLINE unsigned bits(__mmask16 mask) { return mask; }
STEADFIT_INLINE unsigned bits(__mmask8 mask) { return mask; }

// 2^(i / 16)
template <class T>
alignas(kLineBytes) constexpr T kRoots[16] = {
    T(1), T(1.0442737824274138), T(1.0905077326652577), T(1.1387886347566916),
    T(1.189207115002721), T(1.241857812073484), T(1.2968395546510096), T(1.3542555469368927),
    T(1.4142135623730951), T(1.4768261459394993), T(1.5422108254079407), T(1.6104903319492543),
    T(1.681792830507429), T(1.7562521603732995), T(1.8340080864093424), T(1.9152065613971474)};
// clang-format on

STEADFIT_INLINE __m512d exp(__m512d x) {
  const __m512d biased = plus_log2(x, 0x1.8p48), k = biased - 0x1.8p48;
  const __m512d root =
      _mm512_permutex2var_pd(_mm512_load_pd(kRoots<double>), _mm512_castpd_si512(biased),
                             _mm512_load_pd(kRoots<double> + 8));
  return _mm512_scalef_pd(root * exp_remainder<6, double>(x, k), k);
}
STEADFIT_INLINE __m512 exp(__m512 x) {
  const __m512 biased = plus_log2(x, 0x1.8p19f), k = biased - 0x1.8p19f;
  const __m512 root =
      _mm512_permutexvar_ps(_mm512_castps_si512(biased), _mm512_load_ps(kRoots<float>));
  return _mm512_scalef_ps(root * exp_remainder<3, float>(x, k), k);
}
#else
constexpr int kRegisters = 16;
#endif

#if defined(EIGEN_VECTORIZE_AVX2)
STEADFIT_INLINE unsigned bits(__m256 mask) { return unsigned(_mm256_movemask_ps(mask)); }
STEADFIT_INLINE unsigned bits(__m256d mask) { return unsigned(_mm256_movemask_pd(mask)); }

STEADFIT_INLINE __m256d exp(__m256d x) {
  const __m256d biased = plus_log2(x, 0x1.8p52 + 1023), k = biased - (0x1.8p52 + 1023);
  return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(biased), 52)) *
         exp_remainder<11, double>(x, k);
}
STEADFIT_INLINE __m256 exp(__m256 x) {
  const __m256 biased = plus_log2(x, 0x1.8p23f + 127), k = biased - (0x1.8p23f + 127);
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(biased), 23)) *
         exp_remainder<6, float>(x, k);
}
#endif

// `Count` hardware vectors that act as one. Scalars convert to it by broadcast.
template <class T, int Count>
struct Simd {
  using Packet = typename ei::packet_traits<T>::type;
  static constexpr int kPacketLanes = ei::packet_traits<T>::size;
  static constexpr int kLanes = Count * kPacketLanes;
  static constexpr int kLineLanes = kLineBytes / sizeof(T);
  Packet part[Count];

  struct Mask {
    decltype(packet::less(Packet(), Packet())) part[Count];
  };

#define STEADFIT_EACH STEADFIT_UNROLL for (int i = 0; i < Count; ++i)
#define STEADFIT_LANEWISE(Result, signature, expression) \
  friend STEADFIT_INLINE Result signature {              \
    Result result;                                       \
    STEADFIT_EACH result.part[i] = expression;           \
    return result;                                       \
  }

  Simd() = default;
  STEADFIT_INLINE Simd(T value) { STEADFIT_EACH part[i] = ei::pset1<Packet>(value); }

  // Successive cache lines of the value lie `stride` entries apart.
  static STEADFIT_INLINE Simd load(const T* from, Index stride = kLineLanes) {
    Simd result;
    STEADFIT_EACH result.part[i] = ei::ploadu<Packet>(from + offset(i, stride));
    return result;
  }
  STEADFIT_INLINE void store(T* to, Index stride = kLineLanes) const {
    STEADFIT_EACH ei::pstoreu(to + offset(i, stride), part[i]);
  }
  STEADFIT_INLINE Simd& operator+=(const Simd& b) { return *this = *this + b; }

  using In = const Simd&;
  using If = const Mask&;
  STEADFIT_LANEWISE(Simd, operator+(In a, In b), ei::padd(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, operator-(In a, In b), ei::psub(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, operator*(In a, In b), ei::pmul(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, operator/(In a, In b), ei::pdiv(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, mul_add(In a, In b, In c), ei::pmadd(a.part[i], b.part[i], c.part[i]))
  STEADFIT_LANEWISE(Simd, min(In a, In b), ei::pmin(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, max(In a, In b), ei::pmax(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, abs(In a), ei::pabs(a.part[i]))
  STEADFIT_LANEWISE(Simd, sqrt(In a), ei::psqrt(a.part[i]))
  STEADFIT_LANEWISE(Simd, log(In a), ei::plog(a.part[i]))
  // For ln(smallest normal number) < x <= 0: no special cases, at half the cost of Eigen's exp.
  STEADFIT_LANEWISE(Simd, exp_nonpositive(In x), packet::exp(x.part[i]))
  STEADFIT_LANEWISE(Mask, operator==(In a, In b), packet::equal(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Mask, operator<(In a, In b), packet::less(a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, where(If m, In a, In b), packet::where(m.part[i], a.part[i], b.part[i]))
  STEADFIT_LANEWISE(Simd, only(If mask, In a), packet::only(mask.part[i], a.part[i]))
  STEADFIT_LANEWISE(Simd, unless(If mask, In a), packet::unless(mask.part[i], a.part[i]))

  friend STEADFIT_INLINE T sum(In a) {
    Packet total = a.part[0];
    for (int i = 1; i < Count; ++i) total = ei::padd(total, a.part[i]);
    return ei::predux(total);
  }

  // Bit i is set where lane i of the mask is.
  friend STEADFIT_INLINE unsigned bits(If mask) {
    unsigned result = 0;
    STEADFIT_EACH result |= packet::bits(mask.part[i]) << (i * kPacketLanes);
    return result;
  }
#undef STEADFIT_LANEWISE
#undef STEADFIT_EACH

 private:
  static constexpr Index offset(int i, Index stride) {
    return i * kPacketLanes / kLineLanes * stride + i * kPacketLanes % kLineLanes;
  }
};

}  // namespace packet

using packet::Simd;

// One hardware vector.
template <class T>
using Vec = Simd<T, 1>;

// For sizing tiles only. Without vectorisation they are sized as for the narrowest vectors.
constexpr int kVecsPerLine = std::min<int>(kLineBytes / sizeof(Vec<float>), 4);

// Whole cache lines. Packed data is laid out in lines, so it is the same in every instruction set.
template <class T, int Count = 1>
using Line = Simd<T, Count* int(kLineBytes / sizeof(Vec<T>))>;

// a * b + c, rounded as a vector's lanes are.
template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
STEADFIT_INLINE T mul_add(T a, T b, T c) {
  return packet::ei::pmadd(a, b, c);
}

// The sums that a product keeps in registers: enough to hide the latency of a multiply-add.
constexpr int kAccumulators = packet::kRegisters * 3 / 4;

STEADFIT_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 0, 2);
#endif
}

STEADFIT_INLINE int lowest_bit(std::uint64_t mask) {
#if defined(__GNUC__)
  return __builtin_ctzll(mask);
#else
  int bit = 0;
  while (!(mask >> bit & 1)) ++bit;
  return bit;
#endif
}

}  // namespace steadfit
