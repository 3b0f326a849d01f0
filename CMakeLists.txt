cmake_minimum_required(VERSION 3.20...4.1)
project(steadfit LANGUAGES NONE)

option(STEADFIT_PYTHON "Build the Python extension modules" ON)
option(STEADFIT_BENCHMARKS "Build the C++ benchmarks" OFF)
option(STEADFIT_OPENMP "Use OpenMP where the compiler has it" ON)
option(STEADFIT_WERROR "Treat warnings as errors" OFF)
option(STEADFIT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
set(STEADFIT_ISAS "portable;avx2;avx512" CACHE STRING "Instruction sets to build")

include(CheckLanguage)
check_language(CXX)
if(SKBUILD AND NOT CMAKE_CXX_COMPILER)
  message(WARNING "No C++ compiler found: installing steadfit with its numpy kernels only.")
  return()
endif()
enable_language(CXX)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(STEADFIT_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python QUIET COMPONENTS Interpreter)
endif()

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(NOT Eigen3_FOUND AND Python_EXECUTABLE)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(Eigen3 3.4 REQUIRED NO_MODULE HINTS "${eigen_prefix}")

add_library(steadfit_core INTERFACE)
add_library(steadfit::core ALIAS steadfit_core)
target_include_directories(steadfit_core INTERFACE "${PROJECT_SOURCE_DIR}/cpp/include")
target_compile_features(steadfit_core INTERFACE cxx_std_17)
target_compile_definitions(steadfit_core INTERFACE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
target_link_libraries(steadfit_core INTERFACE Eigen3::Eigen)
if(STEADFIT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(steadfit_core INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()

# Ask the compiler, not the host: it may be cross-compiling.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #if !defined(__x86_64__) || !defined(__GNUC__)
  #error
  #endif
  int main() {}]] STEADFIT_X86_DISPATCH)
if(NOT STEADFIT_X86_DISPATCH)
  set(STEADFIT_ISAS portable)
endif()
set(isa_flags_avx2 -mavx2 -mfma)
set(isa_flags_avx512 ${isa_flags_avx2} -mavx512f -mavx512dq)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC warns about its own AVX-512 intrinsics once Eigen has inlined them.
  list(APPEND isa_flags_avx512 -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

function(steadfit_configure target isa)
  target_link_libraries(${target} PRIVATE steadfit::core)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /bigobj $<$<BOOL:${STEADFIT_WERROR}>:/WX>)
    return()
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${STEADFIT_WERROR}>:-Werror>
                                           ${isa_flags_${isa}})
  if(STEADFIT_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -O1 -g1)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
endfunction()

if(STEADFIT_PYTHON)
  find_package(pybind11 2.13 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  foreach(isa IN LISTS STEADFIT_ISAS)
    set(module _core_${isa})
    pybind11_add_module(${module} NO_EXTRAS ${bindings})
    steadfit_configure(${module} ${isa})
    # One translation unit parses Eigen and pybind11 once.
    set_target_properties(${module} PROPERTIES UNITY_BUILD ON)
    target_compile_definitions(${module} PRIVATE STEADFIT_MODULE=${module}
      STEADFIT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
    if(CMAKE_SYSTEM_NAME STREQUAL Linux)
      # Otherwise one module could bind to another's copy of an inline function: a SIGILL.
      target_link_options(${module} PRIVATE
        "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/bindings/exports.map")
    endif()
    install(TARGETS ${module} DESTINATION steadfit/_backend)
  endforeach()
endif()

if(STEADFIT_BENCHMARKS)
  add_subdirectory(bench/cpp)
endif()
