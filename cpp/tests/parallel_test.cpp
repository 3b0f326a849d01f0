#include "steadfit/parallel.hpp"

#include <thread>

#include "check.hpp"

namespace steadfit::tests::parallel {

constexpr double kEnoughForThreads = 100 * kWorkPerThread;

TEST(every_index_is_visited_once) {
  std::vector<int> visits(1003);
  parallel_for({3}, 1003, 10, kEnoughForThreads, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) ++visits[i];
  });
  CHECK(visits == std::vector<int>(1003, 1));
}

TEST(blocks_merge_in_order_on_any_number_of_threads) {
  for (const int threads : {1, 3}) {
    Index next = 0;
    bool in_order = true;
    parallel_reduce(
        {threads}, 500, 1, kEnoughForThreads, [](Index begin, Index) { return begin; },
        [&](Index begin) { in_order &= begin == next++; });
    CHECK(in_order && next == 500);
  }
}

TEST(a_slow_block_lets_few_others_run_ahead_and_its_failure_ends_the_sum) {
  std::atomic<int> computed{0};
  int ahead = 0;
  bool caught = false;
  const auto compute = [&](Index begin, Index) {
    if (begin > 0) return ++computed;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    ahead = computed;
    throw std::range_error("block 0");
  };
  try {
    parallel_reduce({3}, 500, 1, kEnoughForThreads, compute, [](int) {});
  } catch (const std::range_error&) {
    caught = true;
  }
  CHECK(caught && ahead < 12 && computed < 12);
}

TEST(an_exception_reaches_the_caller) {
  bool caught = false;
  try {
    parallel_for({3}, 100, 1, kEnoughForThreads, [](Index begin, Index) {
      if (begin == 57) throw std::range_error("block 57");
    });
  } catch (const std::range_error&) {
    caught = true;
  }
  CHECK(caught);
}

}  // namespace steadfit::tests::parallel
