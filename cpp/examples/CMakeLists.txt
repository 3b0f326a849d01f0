# A program of its own, which finds an installed steadfit.
cmake_minimum_required(VERSION 3.20...4.1)
project(steadfit_example LANGUAGES CXX)

find_package(steadfit REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE steadfit::core)

enable_testing()
add_test(NAME example COMMAND example)
# With theta = 0 every probability is 1/2, so T is the sum of the shares' distances from it.
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "T = 3 .*row 0 -> 1")
