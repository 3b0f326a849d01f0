// Packed data as Python holds it: plain arrays, which can be pickled but which only C++ reads.
#pragma once

#include "arrays.hpp"
#include "steadfit/ldl/rows.hpp"

namespace steadfit::bindings {

// Uninitialised panels for `rows` rows, on a cache line. numpy allocates them, in huge pages.
template <class T>
Array<T> new_panels(Index rows, Index cols) {
  constexpr Index kRows = Panel<T>::kRows;
  const Index count = padded_panels<T>(rows);
  Array<T> memory((count * cols + 1) * kRows);
  return Array<T>({count, cols, kRows}, align_to_line(memory.mutable_data()), memory);
}

template <class T>
Panels<T> writable_panels(Array<T>& a) {
  const auto view = panels(a);
  return {a.mutable_data(), view.count, view.cols};
}

// Calls body(array), with `x` as an array of floats if it is one, and else of doubles.
template <class Body>
auto with_floats(py::handle x, Body&& body) {
  if (py::array_t<float, 0>::check_(x)) return body(x.cast<Array<float>>());
  return body(x.cast<Doubles>());
}

// Calls body(rows). Dense rows are (panels, row count); CSR rows are (starts, columns, values,
// shift, factor).
template <class Body>
auto with_rows(py::handle packed, Body&& body) {
  const auto parts = packed.cast<py::tuple>();
  if (parts.size() == 2) {
    return with_floats(parts[0], [&](const auto& array) {
      using T = typename std::decay_t<decltype(array)>::value_type;
      const Panels<const T> view = panels(array);
      const auto rows = parts[1].cast<Index>();
      require(rows > 0 && view.count == padded_panels<T>(rows), "packed rows have the wrong shape");
      return body(ldl::DenseRows<T>{view, rows, view.cols - 1});
    });
  }
  const auto [starts, columns, values, shift, factor] =
      parts.cast<std::tuple<Starts, Ids, Doubles, Doubles, Doubles>>();
  const Csr x = csr(starts, columns, values, shift.size());
  require(x.rows > 0, "packed rows have the wrong shape");
  return body(ldl::SparseRows{x, vector(shift, x.cols), vector(factor, x.cols)});
}

}  // namespace steadfit::bindings
