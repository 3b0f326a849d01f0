"""The limit on BLAS threads during a fit."""

from __future__ import annotations

import functools
import os
import threading
from typing import Any

from threadpoolctl import ThreadpoolController


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any fit runs.

    Its pool and OpenMP's both spin, so alternating them is several times slower than either. It
    also keeps results independent of the thread count. The limit is global, hence the counting.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limiter: Any = None
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._replace_lock)

    def _replace_lock(self) -> None:
        self._lock = threading.Lock()

    @functools.cached_property
    def _controller(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limiter = self._controller.limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limiter.restore_original_limits()


single_threaded_blas = _SingleThreadedBlas()
