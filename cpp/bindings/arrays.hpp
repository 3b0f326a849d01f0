// Conversions between numpy arrays and the core's views, with the checks that keep kernels in
// bounds.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <stdexcept>

#include "interpreter.hpp"
#include "steadfit/panels.hpp"

namespace steadfit::bindings {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Doubles = Array<double>;
using Ids = Array<RowId>;
using Starts = Array<std::int64_t>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// A negative size means any.
template <class T>
Matrix<const T> matrix(const Array<T>& a, Index rows = -1, Index cols = -1) {
  require(a.ndim() == 2 && (rows < 0 || a.shape(0) == rows) && (cols < 0 || a.shape(1) == cols),
          "a matrix has the wrong shape");
  return {a.data(), a.shape(0), a.shape(1)};
}

template <class T>
Matrix<T> writable(Array<T>& a) {
  const auto view = matrix(a);
  return {a.mutable_data(), view.rows, view.cols};
}

template <class T>
const T* vector(const Array<T>& a, Index size) {
  require(a.ndim() == 1 && a.shape(0) == size, "a vector has the wrong length");
  return a.data();
}

template <class T>
Panels<const T> panels(const Array<T>& a) {
  require(a.ndim() == 3 && a.shape(2) == Panel<T>::kRows, "packed data has the wrong shape");
  return {a.data(), a.shape(0), a.shape(1)};
}

// The structure itself is checked once, where the matrix enters the library.
inline Csr csr(const Starts& starts, const Ids& columns, const Doubles& values, Index cols) {
  require(starts.size() > 0 &&
              starts.data()[starts.size() - 1] <= std::min(columns.size(), values.size()),
          "the parts of a CSR matrix do not agree");
  return {starts.data(), columns.data(), values.data(), starts.size() - 1, cols};
}

}  // namespace steadfit::bindings
