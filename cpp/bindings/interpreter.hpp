// Running a kernel without the GIL, so that it can be interrupted and the process can exit.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

#include "steadfit/parallel.hpp"

namespace steadfit::bindings {

namespace py = pybind11;

// A Python function that long loops call now and then. It raises to end the kernel.
inline py::handle long_loop_check;

namespace detail {

inline thread_local PyThreadState* released_state = nullptr;

// At exit, CPython before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack.
// That would abort in noexcept code and free Python objects without the GIL. So the first frame
// to be unwound puts the thread to sleep, as later versions of CPython do themselves.
template <class Call>
PYBIND11_NOINLINE void call_python(Call&& call) {
  struct SleepIfUnwound {
    bool unwound = true;
    ~SleepIfUnwound() {
      while (unwound) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  call();
  guard.unwound = false;
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) { released_state = state_; }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    call_python([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

// Carries nothing: the Python exception waits in the thread's state.
struct Interrupted {};

inline void poll() {
  bool raised = false;
  call_python([&] {
    PyEval_RestoreThread(released_state);
    if (PyErr_CheckSignals() == 0 && long_loop_check) {
      Py_XDECREF(PyObject_CallNoArgs(long_loop_check.ptr()));
    }
    raised = PyErr_Occurred() != nullptr;
    PyEval_SaveThread();
  });
  if (raised) throw Interrupted{};
}

}  // namespace detail

// Runs kernel(execution) without the GIL; Ctrl-C interrupts it.
template <class Kernel>
auto run(int threads, Kernel&& kernel) {
  try {
    const detail::WithoutGil released;
    return kernel(Execution{threads, detail::poll});
  } catch (const detail::Interrupted&) {
    throw py::error_already_set();
  }
}

}  // namespace steadfit::bindings
