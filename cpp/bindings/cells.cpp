#include "arrays.hpp"

namespace steadfit::bindings {

void bind_cells(py::module_&) {}

}  // namespace steadfit::bindings
