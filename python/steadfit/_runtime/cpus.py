"""How many threads the kernels may use."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable

import joblib

from steadfit._runtime import blas

_in_forked_child = False


def allowed_threads(requested: int, ask_openmp: Callable[[], int]) -> int:
    """`requested`, or for 0 what OpenMP and a container's CPU quota allow."""
    if _in_forked_child:
        return 1
    if requested:
        return requested
    count = blas.this_thread.openmp_threads or ask_openmp()
    return min(count, _quota() or count)


@functools.cache
def _quota() -> int | None:
    """The CPUs that a container may keep busy, if it sees more. OMP_NUM_THREADS overrides it."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = joblib.cpu_count()
    return quota if quota < (visible or 1) and not os.environ.get("OMP_NUM_THREADS") else None


def _note_fork() -> None:
    """The child inherits OpenMP's pool, whoever started it, without its threads, and would hang."""
    global _in_forked_child
    _in_forked_child = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
