"""The kernels in C++. Each method is documented on its numpy twin."""

from __future__ import annotations

from typing import Any

from steadfit._backend import loader
from steadfit._backend.native.affine import NativeAffineRoutines
from steadfit._backend.native.cells import NativeCellRoutines
from steadfit._backend.native.cleaning import NativeCleaningRoutines
from steadfit._backend.native.crowd import NativeCrowdRoutines
from steadfit._backend.native.detector import NativeDetectorRoutines
from steadfit._backend.native.graph import NativeGraphRoutines
from steadfit._backend.native.ldl import NativeLDLRoutines
from steadfit._backend.native.subspace import NativeSubspaceRoutines
from steadfit._backend.reference import Backend


class NativeBackend(
    NativeAffineRoutines,
    NativeSubspaceRoutines,
    NativeLDLRoutines,
    NativeGraphRoutines,
    NativeCrowdRoutines,
    NativeDetectorRoutines,
    NativeCellRoutines,
    NativeCleaningRoutines,
    Backend,
):
    name = "native"

    def __reduce__(self) -> tuple[Any, ...]:
        # Another machine picks its own instruction set; packed data is the same in all of them.
        return _on_this_machine, (self.requested_threads,)

    def thread_count(self) -> int:
        return self.threads

    def serial(self) -> Backend:
        return NativeBackend(self.isa, 1)


def _on_this_machine(threads: int) -> NativeBackend:
    if loader.ISA is None:
        raise ImportError(
            f"This process cannot run steadfit's native kernels: {loader.WHY_MISSING}"
        )
    return NativeBackend(loader.ISA, threads)
