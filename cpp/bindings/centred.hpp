// The user's X as the passes over it take it: float32 or float64, in any layout, without a copy.
#pragma once

#include "arrays.hpp"
#include "steadfit/linear/subspace.hpp"

namespace steadfit::bindings {

// Without a centre or a factor.
template <class T>
linear::CentredRows<T> strided(const py::array& x) {
  constexpr Index kSize = sizeof(T);
  require(py::array_t<T, 0>::check_(x) && x.ndim() == 2, "X must be a matrix of floats");
  require(x.strides(0) % kSize == 0 && x.strides(1) % kSize == 0, "X must be aligned");
  const auto* data = static_cast<const T*>(x.data());
  return {data, x.shape(0), x.shape(1), x.strides(0) / kSize, x.strides(1) / kSize, {}, {}};
}

// Calls body(rows) in the precision that x has.
template <class Body>
py::tuple with_strided(const py::array& x, Body&& body) {
  if (py::array_t<float, 0>::check_(x)) return body(strided<float>(x));
  return body(strided<double>(x));
}

}  // namespace steadfit::bindings
