// The one module that every CPU can load. It says which of the others this one can.
#include <pybind11/pybind11.h>

#include <string>

namespace {

bool supports([[maybe_unused]] const std::string& isa) {
#if defined(__x86_64__) && defined(__GNUC__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == "avx2") return avx2;
  if (isa == "avx512") {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
  }
#endif
  return isa == "portable";
}

}  // namespace

PYBIND11_MODULE(_cpu, module) { module.def("supports", supports); }
