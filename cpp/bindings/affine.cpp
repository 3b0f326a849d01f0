#include "steadfit/linear/affine.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "arrays.hpp"

namespace steadfit::bindings {
namespace {

// Converts only where it must: a single row's prediction is mostly overhead.
template <class T>
Array<T> as_array(py::handle object) {
  if (Array<T>::check_(object)) return py::reinterpret_borrow<Array<T>>(object);
  return Array<T>(py::reinterpret_borrow<py::object>(object));
}

template <class T, class Rows>
py::object apply_affine(Rows x, py::handle weights, py::handle centre, py::handle bias,
                        bool softmax, int threads) {
  const auto w = as_array<T>(weights);
  linear::Affine<T> map{matrix(w, -1, x.cols), nullptr, nullptr, softmax};
  require(map.weights.rows > 0, "the weights have no rows");
  std::optional<Array<T>> c, b;
  if (!centre.is_none()) map.centre = vector(c.emplace(as_array<T>(centre)), x.cols);
  if (!bias.is_none()) map.bias = vector(b.emplace(as_array<T>(bias)), map.weights.rows);
  Array<T> result({x.rows, map.weights.rows});
  const auto out = writable(result);
  if (run(threads, [&](Execution e) { return linear::apply(x, map, out, e); }))
    return std::move(result);
  return py::none();
}

py::object affine(const py::array& x, py::handle weights, py::handle centre, py::handle bias,
                  bool softmax, int threads) {
  if (py::array_t<float, 0>::check_(x)) {
    const auto rows = as_array<float>(x);
    return apply_affine<float>(matrix(rows), weights, centre, bias, softmax, threads);
  }
  const auto rows = as_array<double>(x);
  return apply_affine<double>(matrix(rows), weights, centre, bias, softmax, threads);
}

py::object affine_sparse(const Starts& starts, const Ids& columns, const Doubles& values,
                         Index cols, py::handle weights, py::handle bias, bool softmax,
                         int threads) {
  return apply_affine<double>(csr(starts, columns, values, cols), weights, py::none(), bias,
                              softmax, threads);
}

// False also for index types that would need converting: the caller then checks the slow way.
bool is_canonical_csr(py::handle starts, py::handle columns, Index stored, Index rows, Index cols) {
  if (!Ids::check_(starts) || !Ids::check_(columns)) return false;
  const auto start_array = as_array<RowId>(starts), column_array = as_array<RowId>(columns);
  const RowId *start = start_array.data(), *column = column_array.data();
  if (start_array.size() != rows + 1 || column_array.size() != stored || start[0] != 0 ||
      start[rows] != stored || !std::is_sorted(start, start + rows + 1)) {
    return false;
  }
  for (Index row = 0; row < rows; ++row) {
    const RowId *first = column + start[row], *last = column + start[row + 1];
    if (first == last) continue;
    if (*first < 0 || last[-1] >= cols) return false;
    if (std::adjacent_find(first, last, std::greater_equal<>()) != last) return false;
  }
  return true;
}

}  // namespace

void bind_affine(py::module_& module) {
  module.def("affine", affine);
  module.def("affine_sparse", affine_sparse);
  module.def("is_canonical_csr", is_canonical_csr);
}

}  // namespace steadfit::bindings
