find_package(pybind11 2.13 CONFIG REQUIRED)

function(add_module module isa)
  pybind11_add_module(${module} NO_EXTRAS ${ARGN})
  steadfit_configure(${module} ${isa})
  target_compile_definitions(${module} PRIVATE STEADFIT_MODULE=${module}
    STEADFIT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # Otherwise one module could bind to another's copy of an inline function: a SIGILL.
    target_link_options(${module} PRIVATE
      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  endif()
  install(TARGETS ${module} DESTINATION steadfit/_backend)
endfunction()

add_module(_cpu portable cpu/cpu.cpp)
file(GLOB bindings CONFIGURE_DEPENDS *.cpp)
foreach(isa IN LISTS STEADFIT_ISAS)
  add_module(_core_${isa} ${isa} ${bindings})
endforeach()
