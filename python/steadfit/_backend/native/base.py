"""What the native kernels of every area share."""

from __future__ import annotations

from collections.abc import Iterable

from steadfit._backend import loader
from steadfit._runtime.memory import row_blocks
from steadfit._typing import Array


class NativeBase:
    """One build of the extension, and its number of threads; 0 stands for all that are allowed."""

    def __init__(self, isa: str, threads: int = 0) -> None:
        self.isa = isa
        self.threads = threads
        self.core = loader.load(isa)


def contiguous_blocks(X: Array) -> Iterable[slice]:
    """The extension copies rows that are not contiguous; blocks keep that copy small."""
    return row_blocks(len(X), X.shape[1], entries=1 << 23)
