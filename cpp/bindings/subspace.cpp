#include "steadfit/linear/subspace.hpp"

#include "arrays.hpp"

namespace steadfit::bindings {
namespace {

Doubles squared_residuals(const Doubles& x, const Doubles& centre, const Doubles& embedding,
                          const Doubles& basis, int threads) {
  const auto rows = matrix(x), z = matrix(embedding, rows.rows),
             w = matrix(basis, z.cols, rows.cols);
  const double* c = vector(centre, rows.cols);
  Doubles result(rows.rows);
  double* out = result.mutable_data();
  run(threads, [&](Execution e) { linear::squared_residuals(rows, c, z, w, out, e); });
  return result;
}

Doubles weighted_cross(const Doubles& x, const Doubles& centre, const Doubles& weights,
                       const Doubles& embedding, int threads) {
  const auto rows = matrix(x), z = matrix(embedding, rows.rows);
  const double *c = vector(centre, rows.cols), *b = vector(weights, rows.rows);
  Doubles result({z.cols, rows.cols});
  const auto out = writable(result);
  run(threads, [&](Execution e) { linear::weighted_cross(rows, c, b, z, out, e); });
  return result;
}

}  // namespace

void bind_subspace(py::module_& module) {
  module.def("squared_residuals", squared_residuals);
  module.def("weighted_cross", weighted_cross);
}

}  // namespace steadfit::bindings
