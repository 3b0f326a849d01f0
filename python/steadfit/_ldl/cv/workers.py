"""Where LDL4CCV's fits run: in threads, or by the backend of an enclosing joblib configuration."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from steadfit._backend import Backend, get_backend
from steadfit._runtime import Result, map_in_threads, single_threaded_blas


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
        run = functools.partial(_run, function, get_config())
        if self.are_threads:  # joblib's would outlive an interrupted fit
            return map_in_threads(run, tasks, self.n_jobs, ahead=2 * self.n_jobs)
        return iter(Parallel(self.n_jobs, batch_size=1)(map(delayed(run), tasks)))


def _run(function: Callable[[Any], Result], settings: dict[str, Any], task: Any) -> Result:
    """With the caller's settings of scikit-learn, which a scorer may read."""
    with config_context(**settings), single_threaded_blas:
        return function(task)
