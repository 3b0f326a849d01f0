"""Block sizes, and early refusal of what cannot fit in memory."""

from __future__ import annotations

import contextlib
import functools
import os
from pathlib import Path

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def row_blocks(n_rows: int, n_columns: int, entries: int = 1 << 20) -> list[slice]:
    """Slices of about `entries` entries. All but the last have a multiple of 16 rows."""
    step = 16 * max(1, entries // (16 * max(n_columns, 1)))
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


@functools.cache
def memory_limit() -> int:
    """The bytes of memory that the machine or container has."""
    limits = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    # Windows does not overcommit, so there a request below this guess fails by itself.
    return min(limits, default=1 << 39)


class TooLargeError(ValueError, MemoryError):
    """A request that cannot fit in memory."""


def require_memory(n_bytes: float, request: str, remedy: str) -> None:
    """Refuse a request before it is allocated: on Linux, running out kills the process."""
    if n_bytes > memory_limit():
        raise TooLargeError(
            f"{request} needs about {n_bytes / 2**30:,.1f} GiB of memory, and this machine has "
            f"{memory_limit() / 2**30:,.1f} GiB. {remedy}"
        )
