// Runs the tests of the files whose names contain the first argument.
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "check.hpp"

namespace {

[[maybe_unused]] constexpr int kSkipped = 77;  // as ctest is told

// Before the tests list themselves, since even that code may use the wider instructions.
#if defined(__AVX2__) && defined(__GNUC__)
__attribute__((constructor(101))) void skip_on_an_older_cpu() {
  __builtin_cpu_init();
#if defined(__AVX512DQ__)
  if (!__builtin_cpu_supports("avx512dq")) std::_Exit(kSkipped);
#endif
  if (!__builtin_cpu_supports("avx2")) std::_Exit(kSkipped);
}
#endif

}  // namespace

int main(int count, char** arguments) {
  int ran = 0, failed = 0;
  for (const auto& test : steadfit::tests::all_tests()) {
    if (count > 1 && !std::strstr(test.file, arguments[1])) continue;
    ++ran;
    try {
      test.run();
    } catch (const std::exception& error) {
      ++failed;
      std::cout << test.name << " failed: " << error.what() << '\n';
    }
  }
  std::cout << ran - failed << " of " << ran << " tests passed\n";
  return ran == 0 || failed > 0;
}
