"""Block sizes, and early refusal of what cannot fit in memory."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from steadfit._runtime import cgroups

if sys.platform == "linux":
    import resource


def row_blocks(n_rows: int, n_columns: int, entries: int = 1 << 20) -> list[slice]:
    """Slices of about `entries` entries. All but the last have a multiple of 16 rows."""
    step = 16 * max(1, entries // (16 * max(n_columns, 1)))
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def memory_limit() -> int:
    """The bytes that a request may take: the machine's or the cgroup's, within `ulimit`."""
    return min([_installed_memory(), *_room_under_ulimits()])


@functools.cache
def _installed_memory() -> int:
    limits = list(cgroups.memory_limits())
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    # Windows does not overcommit, so there a request below this guess fails by itself.
    return min(limits, default=1 << 39)


def _room_under_ulimits() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave, which only Linux enforces."""
    if sys.platform == "linux":
        for kind, statm_field in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
            limit, _ = resource.getrlimit(kind)
            if limit != resource.RLIM_INFINITY:
                pages_in_use = int(Path("/proc/self/statm").read_text().split()[statm_field])
                yield max(limit - pages_in_use * resource.getpagesize(), 0)


class TooLargeError(ValueError, MemoryError):
    """A request that cannot fit in memory."""


def require_memory(n_bytes: float, request: str, remedy: str) -> None:
    """Refuse a request before it is allocated: on Linux, running out kills the process."""
    limit = memory_limit()
    if n_bytes > limit:
        raise TooLargeError(
            f"{request} needs about {n_bytes / 2**30:,.2f} GiB of memory, and this process may "
            f"use {limit / 2**30:,.2f} GiB. {remedy}"
        )
