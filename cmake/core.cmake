# The header-only target steadfit::core, and its installation.

# Eigen 5 rejects a request for 3.4, so the version is checked afterwards.
find_package(Eigen3 QUIET NO_MODULE)
if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
  unset(Eigen3_DIR CACHE)
  find_package(Python QUIET COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix').as_posix())"
    OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(Eigen3 QUIET NO_MODULE HINTS "${eigen_prefix}" NO_CMAKE_FIND_ROOT_PATH)
endif()
if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "steadfit needs Eigen 3.4 or later. Install it (Debian: libeigen3-dev; "
                      "pip: cmeel-eigen), or give its prefix in CMAKE_PREFIX_PATH.")
endif()
message(STATUS "Found Eigen ${Eigen3_VERSION}")

add_library(steadfit_core INTERFACE)
add_library(steadfit::core ALIAS steadfit_core)
set_target_properties(steadfit_core PROPERTIES EXPORT_NAME core)
target_include_directories(steadfit_core INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>")
target_compile_features(steadfit_core INTERFACE cxx_std_17)
target_compile_definitions(steadfit_core INTERFACE EIGEN_DONT_PARALLELIZE)
target_link_libraries(steadfit_core INTERFACE Eigen3::Eigen)

set(uses_openmp OFF)
if(STEADFIT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    set(uses_openmp ON)
    target_link_libraries(steadfit_core INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()

if(NOT SKBUILD)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/steadfit")
  configure_package_config_file(cmake/steadfitConfig.cmake.in steadfitConfig.cmake
                                INSTALL_DESTINATION "${package_dir}")
  write_basic_package_version_file(steadfitConfigVersion.cmake
                                   COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(DIRECTORY cpp/include/steadfit TYPE INCLUDE)
  install(TARGETS steadfit_core EXPORT steadfitTargets
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT steadfitTargets NAMESPACE steadfit:: DESTINATION "${package_dir}")
  install(FILES "${PROJECT_BINARY_DIR}/steadfitConfig.cmake"
                "${PROJECT_BINARY_DIR}/steadfitConfigVersion.cmake" DESTINATION "${package_dir}")
endif()
