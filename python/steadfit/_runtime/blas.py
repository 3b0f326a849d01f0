"""The limit on BLAS threads during a fit."""

from __future__ import annotations

import functools
import os
import threading
from typing import Any

from threadpoolctl import ThreadpoolController

Counts = list[tuple[Any, int]]  # threadpoolctl's libraries, each with a number of threads


class _ThisThread(threading.local):
    depth = 0
    lowered: Counts
    # Limiting an OpenMP build of BLAS limits OpenMP itself. The kernels use what it allowed before.
    openmp_threads = 0


this_thread = _ThisThread()


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any fit runs.

    Its pool and OpenMP's both spin, so alternating them is several times slower than either. It
    also keeps results independent of the thread count. Most libraries have a limit for each
    thread. OpenBLAS's own pool has one for the process, which the last fit to end restores.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads_inside = 0
        self._lowered: Counts = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_other_threads)

    def __enter__(self) -> None:
        if this_thread.depth == 0:
            shared, per_thread = _libraries()
            this_thread.lowered = _lower(per_thread)
            this_thread.openmp_threads = next(
                (count for library, count in this_thread.lowered if _runs_on_openmp(library)), 0
            )
            with self._lock:
                if self._threads_inside == 0:
                    self._lowered = _lower(shared)
                self._threads_inside += 1
        this_thread.depth += 1

    def __exit__(self, *_: object) -> None:
        this_thread.depth -= 1
        if this_thread.depth == 0:
            this_thread.openmp_threads = 0
            _restore(this_thread.lowered)
            with self._lock:
                self._threads_inside -= 1
                if self._threads_inside == 0:
                    _restore(self._lowered)

    def _forget_other_threads(self) -> None:
        """A forked child has only the thread that forked, so no other fit will ever end."""
        self._lock = threading.Lock()
        before, self._threads_inside = self._threads_inside, min(this_thread.depth, 1)
        if before and not self._threads_inside:
            _restore(self._lowered)


@functools.cache
def _controller() -> Any:
    return ThreadpoolController()


@functools.cache
def _libraries() -> tuple[list[Any], list[Any]]:
    """The BLAS libraries with one limit for the process, and those with one for each thread."""
    found = _controller().select(user_api="blas").lib_controllers
    shared = [one for one in found if one.internal_api == "openblas" and not _runs_on_openmp(one)]
    return shared, [one for one in found if one not in shared]


def _runs_on_openmp(library: Any) -> bool:
    return getattr(library, "threading_layer", None) == "openmp"


def _lower(libraries: list[Any]) -> Counts:
    """Set each library to one thread, and return the earlier counts of those that changed."""
    earlier = [(library, count) for library in libraries if (count := library.num_threads or 1) > 1]
    _set([(library, 1) for library, _ in earlier])
    return [(library, count) for library, count in earlier if library.num_threads == 1]


def _restore(earlier: Counts) -> None:
    """Undo `_lower`, except where the user has set another limit since."""
    _set([(library, count) for library, count in earlier if library.num_threads == 1])


def _set(counts: Counts) -> None:
    # threadpoolctl lets only one thread set OpenBLAS's limit, until that thread leaves a limiter.
    # Leaving an empty one hands the control back, and keeps the counts.
    if counts:
        with _controller().select(user_api=[]).limit():
            for library, count in counts:
                library.set_num_threads(count)


single_threaded_blas = _SingleThreadedBlas()
