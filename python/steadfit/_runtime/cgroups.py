"""The memory limit that a container, Slurm or systemd has set for this process."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# By a line's controller, which version 2 leaves empty: the mount's folder, and the limit's file.
_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def memory_limits(
    memberships: Path = Path("/proc/self/cgroup"), mounts: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """In bytes, of this process's own group and of each above it, since all of them bind."""
    if not memberships.exists():
        return
    for line in memberships.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            folder, file = _LIMIT_FILES[controller]
            for level in (group, *group.parents):
                # A container sees only its own level, as the root. No limit reads "max".
                with contextlib.suppress(OSError, ValueError):
                    yield int((mounts / folder / level / file).read_text())
