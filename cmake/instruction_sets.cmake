# steadfit_configure(target isa): the flags of our own programs, for one instruction set.

# Ask the compiler, not the host: it may be cross-compiling.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #if !defined(__x86_64__) || !defined(__GNUC__)
  #error
  #endif
  int main() {}]] STEADFIT_X86_DISPATCH)
if(NOT STEADFIT_X86_DISPATCH)
  set(STEADFIT_ISAS portable)
elseif(STEADFIT_THIS_CPU)
  include(CheckCXXSourceRuns)
  set(STEADFIT_ISAS portable)
  foreach(feature IN ITEMS avx512dq avx2)
    check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${feature}\"); }"
                          STEADFIT_HAS_${feature})
    if(STEADFIT_HAS_${feature})
      string(REPLACE dq "" isa ${feature})
      set(STEADFIT_ISAS ${isa})
      break()
    endif()
  endforeach()
endif()
set(isa_flags_avx2 -mavx2 -mfma)
set(isa_flags_avx512 ${isa_flags_avx2} -mavx512f -mavx512dq)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC warns about its own AVX-512 intrinsics once Eigen has inlined them.
  list(APPEND isa_flags_avx512 -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

function(steadfit_configure target isa)
  target_link_libraries(${target} PRIVATE steadfit::core)
  target_compile_definitions(${target} PRIVATE EIGEN_MPL2_ONLY)
  # One translation unit parses Eigen and pybind11 once.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${STEADFIT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(MSVC)
    # Without these, min and max are macros, and lambdas and two-phase lookup are not standard.
    target_compile_definitions(${target} PRIVATE NOMINMAX)
    target_compile_options(${target} PRIVATE /permissive- /Zc:lambda /utf-8 /W3 /bigobj
                                             $<$<BOOL:${STEADFIT_WERROR}>:/WX>)
    return()
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${STEADFIT_WERROR}>:-Werror>
                                           ${isa_flags_${isa}})
  if(STEADFIT_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -Og -g1)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
endfunction()
