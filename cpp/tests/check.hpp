// All that the core's tests need, so that they cross-compile with nothing but Eigen.
#pragma once

#include <cmath>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "steadfit/views.hpp"

namespace steadfit::tests {

struct Test {
  const char* file;
  const char* name;
  void (*run)();
};

inline std::vector<Test>& all_tests() {
  static std::vector<Test> tests;
  return tests;
}

inline void check(bool holds, const std::string& claim, int line) {
  if (!holds) throw std::logic_error("line " + std::to_string(line) + ": " + claim);
}

// The tolerance is relative for large values and absolute for small ones.
inline void check_close(double found, double expected, double tolerance, int line) {
  if (std::abs(found - expected) <= tolerance * (1 + std::abs(expected))) return;
  std::ostringstream claim;
  claim.precision(17);
  claim << found << " is not " << expected;
  check(false, claim.str(), line);
}

// A matrix that owns its entries.
template <class T>
struct Table {
  Index rows, cols;
  std::vector<T> entries = std::vector<T>(rows * cols);

  T* operator[](Index row) { return entries.data() + row * cols; }
  const T* operator[](Index row) const { return entries.data() + row * cols; }
  Matrix<const T> view() const { return {entries.data(), rows, cols}; }
  Matrix<T> writable() { return {entries.data(), rows, cols}; }
};

template <class T = double>
Table<T> gaussian(Index rows, Index cols, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<T> normal;
  Table<T> table{rows, cols};
  for (T& entry : table.entries) entry = normal(generator);
  return table;
}

}  // namespace steadfit::tests

#define TEST(name)                                                                   \
  void name();                                                                       \
  const bool name##_listed = (all_tests().push_back({__FILE__, #name, name}), true); \
  void name()
#define CHECK(claim) check(claim, #claim, __LINE__)
#define CHECK_CLOSE(found, expected, tolerance) check_close(found, expected, tolerance, __LINE__)
