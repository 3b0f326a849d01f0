// Parallel loops whose results do not depend on the number of threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

#include "steadfit/views.hpp"

namespace steadfit {

struct Execution {
  int threads = 0;           // 0 asks OpenMP, and so respects OMP_NUM_THREADS and threadpoolctl
  void (*poll)() = nullptr;  // called on the calling thread in long loops; throws to cancel
};

// Work is counted in vectorised multiply-adds. A thread with less than this (about half a
// millisecond) costs more than it saves on a busy machine.
constexpr double kWorkPerThread = 8e6;

namespace detail {

// A forked child inherits libgomp's pool without its threads and would hang, so it runs serially.
inline std::atomic<bool> in_forked_child{false};
#if defined(_OPENMP) && !defined(_WIN32)
inline const int fork_handler = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
#endif

// Runs the steps of a loop until one throws, and keeps the exception for the calling thread.
class Supervisor {
 public:
  explicit Supervisor(Execution execution) : poll_(execution.poll) {}

  template <class Step>
  void run(bool on_calling_thread, Step&& step) noexcept {
    if (failed_) return;
    try {
      step();
      if (on_calling_thread && poll_ && Clock::now() > next_poll_) {
        poll_();
        next_poll_ = Clock::now() + kInterval;
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{100};
  void (*poll_)();
  Clock::time_point next_poll_ = Clock::now() + kInterval;
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

// Merges results in the order of their tasks, whatever order they finish in. A thread may run
// ahead of a slower one, but only by `window` tasks, which bounds the results that are held.
template <class Partial>
class MergeQueue {
 public:
  explicit MergeQueue(Index window) : window_(window), places_(window) {}

  void wait_for_room(Index task) {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return task < next_ + window_; });
  }

  // `partial` is empty if the loop has failed.
  template <class Merge>
  void hand_in(Index task, std::optional<Partial> partial, Merge& merge) {
    const std::lock_guard lock(mutex_);
    place_of(task).is_finished = true;
    if (partial) place_of(task).partial.emplace(std::move(*partial));
    for (; place_of(next_).is_finished; ++next_) {
      Place& place = place_of(next_);
      if (place.partial) merge(*place.partial);
      place.partial.reset();
      place.is_finished = false;
    }
    room_.notify_all();
  }

 private:
  struct Place {
    bool is_finished = false;
    std::optional<Partial> partial;
  };
  Place& place_of(Index task) { return places_[task % window_]; }

  const Index window_;
  std::vector<Place> places_;
  Index next_ = 0;  // the first task that is not merged
  std::mutex mutex_;
  std::condition_variable room_;
};

inline bool is_calling_thread([[maybe_unused]] int team) {
#ifdef _OPENMP
  return team == 1 || omp_get_thread_num() == 0;
#else
  return true;
#endif
}

}  // namespace detail

inline int available_threads([[maybe_unused]] Execution execution) {
#ifdef _OPENMP
  if (detail::in_forked_child || omp_in_parallel()) return 1;
  if (execution.threads > 0) return std::min(execution.threads, 256);
  return omp_get_max_threads();
#else
  return 1;
#endif
}

inline int team_size(Execution execution, Index tasks, double work) {
  const double useful = std::min(double(tasks), work / kWorkPerThread);
  return useful < 2 ? 1 : int(std::min(useful, double(available_threads(execution))));
}

// Calls body(begin, end) on the blocks of [0, count), in any order.
template <class Body>
void parallel_for(Execution execution, Index count, Index block, double work, Body&& body) {
  const Index tasks = ceil_div(count, block);
  const int team = team_size(execution, tasks, work);
  detail::Supervisor supervisor(execution);
  const auto run = [&](Index task) {
    supervisor.run(detail::is_calling_thread(team),
                   [&] { body(task * block, std::min(count, (task + 1) * block)); });
  };
  if (team == 1) {
    for (Index task = 0; task < tasks; ++task) run(task);
  } else {
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic) num_threads(team)
    for (Index task = 0; task < tasks; ++task) run(task);
#endif
  }
  supervisor.rethrow();
}

// Calls merge(compute(begin, end)) on the blocks of [0, count). The merges run in block order, so
// a floating-point sum is the same on any number of threads.
template <class Compute, class Merge>
void parallel_reduce(Execution execution, Index count, Index block, double work, Compute&& compute,
                     Merge&& merge) {
  const Index tasks = ceil_div(count, block);
  const int team = team_size(execution, tasks, work);
  using Partial = decltype(compute(Index{}, Index{}));
  detail::Supervisor supervisor(execution);
  const auto run = [&](Index task) {
    std::optional<Partial> partial;
    supervisor.run(detail::is_calling_thread(team), [&] {
      partial.emplace(compute(task * block, std::min(count, (task + 1) * block)));
    });
    return partial;
  };
  if (team == 1) {
    for (Index task = 0; task < tasks; ++task) {
      if (const auto partial = run(task)) merge(*partial);
    }
  } else {
#ifdef _OPENMP
    detail::MergeQueue<Partial> queue(4 * team);
    std::atomic<Index> untaken{0};
#pragma omp parallel num_threads(team)
    for (Index task = untaken++; task < tasks; task = untaken++) {
      queue.wait_for_room(task);
      queue.hand_in(task, run(task), merge);
    }
#endif
  }
  supervisor.rethrow();
}

// Rows in a block: a multiple of `multiple` that holds enough work to hide the cost of a task.
inline Index block_rows(double work_per_row, Index multiple = 16) {
  return multiple * (1 + Index(kWorkPerThread / 2 / (std::max(work_per_row, 1.0) * multiple)));
}

// `parallel_for` over rows of equal cost.
template <class Body>
void parallel_rows(Execution execution, Index rows, double work_per_row, Body&& body) {
  parallel_for(execution, rows, block_rows(work_per_row), rows * work_per_row, body);
}

}  // namespace steadfit
