"""Where LDL4CCV's fits run: in threads, or by the backend of an enclosing joblib configuration."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from steadfit._backend import Backend, get_backend
from steadfit._runtime import Result, abandoned_with, single_threaded_blas


class Workers(NamedTuple):
    n_jobs: int
    are_threads: bool = True

    @classmethod
    def of(cls, n_jobs: int | None, backend: Backend) -> Workers:
        count = effective_n_jobs(n_jobs)
        if n_jobs is None and count == 1:
            count = backend.thread_count()
        active, _ = get_active_backend(prefer="threads")
        return cls(count, count == 1 or getattr(active, "uses_threads", False))

    def share_of(self, backend: Backend) -> Backend:
        """The backend that each task should use: its share of the threads."""
        if self.n_jobs == 1:
            return backend
        threads = backend.thread_count() // self.n_jobs if self.are_threads else 1
        return get_backend(backend.name, threads) if threads > 1 else backend.serial()

    def map(self, function: Callable[[Any], Result], tasks: Iterable[Any]) -> Iterator[Result]:
        """In order. Threads stop within an iteration of the solver if the caller does."""
        if not self.are_threads:
            jobs = (delayed(_run)(function, task) for task in tasks)
            yield from Parallel(self.n_jobs, batch_size=1)(jobs)
            return
        abandoned = threading.Event()
        parallel = Parallel(self.n_jobs, require="sharedmem", return_as="generator", batch_size=1)
        try:
            yield from parallel(delayed(_run)(function, task, abandoned) for task in tasks)
        finally:
            abandoned.set()


def _run(
    function: Callable[[Any], Result], task: Any, abandoned: threading.Event | None = None
) -> Result:
    with abandoned_with(abandoned or threading.Event()), single_threaded_blas:
        return function(task)
