// Built once for each instruction set, under the name STEADFIT_MODULE.
#include "arrays.hpp"

namespace steadfit::bindings {
void bind_ldl(py::module_& module);
void bind_crowd(py::module_& module);
void bind_affine(py::module_& module);
void bind_subspace(py::module_& module);
void bind_cells(py::module_& module);
void bind_cleaning(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_graph(py::module_& module);
void bind_detector(py::module_& module);
}  // namespace steadfit::bindings

PYBIND11_MODULE(STEADFIT_MODULE, module) {
  using namespace steadfit::bindings;
  // pybind11 finds numpy's functions on first use, and lets go of the GIL to do so. In a daemon
  // thread at exit that would abort, so the first use is here.
  py::dtype::of<double>();
  module.def("available_threads", [] { return steadfit::available_threads({}); });
  module.def("call_in_long_loops", [](py::function check) {
    if (!long_loop_check) long_loop_check = check.release();  // kept until the process ends
  });
  module.attr("compiler") = STEADFIT_COMPILER;
#ifdef _OPENMP
  module.attr("openmp") = true;
#else
  module.attr("openmp") = false;
#endif
  bind_ldl(module);
  bind_crowd(module);
  bind_affine(module);
  bind_subspace(module);
  bind_cells(module);
  bind_cleaning(module);
  bind_neighbors(module);
  bind_graph(module);
  bind_detector(module);
}
