"""The kernels in C++. Each method is documented on its numpy twin."""

from __future__ import annotations

from typing import Any

from steadfit._backend import loader
from steadfit._backend.native.affine import NativeAffineKernels
from steadfit._backend.native.cells import NativeCellKernels
from steadfit._backend.native.crowd import NativeCrowdKernels
from steadfit._backend.native.graph import NativeGraphKernels
from steadfit._backend.native.ldl import NativeLDLKernels
from steadfit._backend.native.subspace import NativeSubspaceKernels
from steadfit._backend.reference import Kernels


class NativeKernels(
    NativeAffineKernels,
    NativeSubspaceKernels,
    NativeLDLKernels,
    NativeGraphKernels,
    NativeCrowdKernels,
    NativeCellKernels,
    Kernels,
):
    name = "native"

    def __reduce__(self) -> tuple[Any, ...]:
        # Another machine picks its own instruction set; packed data is the same in all of them.
        return _on_this_machine, (self.requested_threads,)

    def thread_count(self) -> int:
        return self.threads

    def serial(self) -> Kernels:
        return NativeKernels(self.isa, 1)


def _on_this_machine(threads: int) -> NativeKernels:
    if loader.ISA is None:
        raise ImportError(
            f"This process cannot run steadfit's native kernels: {loader.WHY_MISSING}"
        )
    return NativeKernels(loader.ISA, threads)
