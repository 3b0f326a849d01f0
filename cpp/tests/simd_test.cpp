#include "steadfit/simd.hpp"

#include "check.hpp"

namespace steadfit::tests::simd {

template <class T>
void check_lanes(double tolerance) {
  using V = Line<T>;
  static_assert(V::kLanes * sizeof(T) == kLineBytes, "packed data is the same everywhere");
  const auto inputs = gaussian<T>(2, V::kLanes, 0);
  const T *a = inputs[0], *b = inputs[1];
  const V x = V::load(a), y = V::load(b);
  const auto expect = [&](const V& found, const auto& scalar) {
    T lanes[V::kLanes];
    found.store(lanes);
    for (int i = 0; i < V::kLanes; ++i) CHECK_CLOSE(lanes[i], scalar(a[i], b[i]), tolerance);
  };
  expect(mul_add(x, y, x / y), [](T p, T q) { return p * q + p / q; });
  expect(max(x, y) - min(x, y), [](T p, T q) { return std::abs(p - q); });
  expect(log(abs(x)), [](T p, T) { return std::log(std::abs(p)); });
  expect(exp_nonpositive(T(0) - abs(x)), [](T p, T) { return std::exp(-std::abs(p)); });
  expect(where(x < y, x + y, y), [](T p, T q) { return p < q ? p + q : q; });
  expect(only(x == max(x, y), y), [](T p, T q) { return p >= q ? q : 0; });
  expect(unless(x < y, x), [](T p, T q) { return p < q ? 0 : p; });
  double total = 0;
  for (int i = 0; i < V::kLanes; ++i) total += a[i];
  CHECK_CLOSE(sum(x), total, 10 * tolerance);
}

TEST(each_lane_is_the_scalar_operation) {
  check_lanes<double>(1e-14);
  check_lanes<float>(1e-6);
}

template <class T>
void check_bits(unsigned pattern) {
  using V = Line<T>;
  T lanes[V::kLanes];
  for (int i = 0; i < V::kLanes; ++i) lanes[i] = pattern >> i & 1 ? -1 : 1;
  CHECK(bits(V::load(lanes) < V(0)) == pattern);
}

TEST(a_mask_has_a_bit_for_each_lane) {
  for (const unsigned pattern : {0u, 1u, 0x8000u, 0x5a3cu, 0xffffu}) check_bits<float>(pattern);
  for (const unsigned pattern : {0u, 1u, 0x80u, 0x5cu, 0xffu}) check_bits<double>(pattern);
}

}  // namespace steadfit::tests::simd
