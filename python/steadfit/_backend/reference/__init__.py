"""The kernel interface, stated in numpy. The tests hold the C++ to it."""

from __future__ import annotations

from steadfit._backend.reference.affine import AffineKernels
from steadfit._backend.reference.cells import CellKernels
from steadfit._backend.reference.crowd import CrowdKernels
from steadfit._backend.reference.graph import GraphKernels
from steadfit._backend.reference.ldl import LDLKernels
from steadfit._backend.reference.subspace import SubspaceKernels


class Kernels(AffineKernels, SubspaceKernels, LDLKernels, GraphKernels, CrowdKernels, CellKernels):
    """Every kernel. X is a float32 or float64 array, or a valid float64 CSR matrix where noted."""

    name = "numpy"

    def thread_count(self) -> int:
        """How many threads Python code may use beside these kernels."""
        return 1

    def serial(self) -> Kernels:
        """The same kernels, for use inside a parallel task."""
        return self
