#include "arrays.hpp"

namespace steadfit::bindings {

void bind_crowd(py::module_&) {}

}  // namespace steadfit::bindings
