"""What the native kernels of every area share."""

from __future__ import annotations

from collections.abc import Iterable

from steadfit._backend import loader
from steadfit._runtime import allowed_threads, raise_if_abandoned, row_blocks
from steadfit._typing import Array


class NativeBase:
    """One build of the extension, and its number of threads; 0 stands for all that are allowed."""

    def __init__(self, isa: str, threads: int = 0) -> None:
        self.isa = isa
        self.requested_threads = threads
        self.core = loader.load(isa)
        self.core.call_in_long_loops(raise_if_abandoned)

    @property
    def threads(self) -> int:
        """The threads for a kernel that is about to run."""
        raise_if_abandoned()
        return allowed_threads(self.requested_threads, self.core.available_threads)


def contiguous_blocks(X: Array) -> Iterable[slice]:
    """The extension copies rows that are not contiguous; blocks keep that copy small."""
    return row_blocks(len(X), X.shape[1], entries=1 << 23)
