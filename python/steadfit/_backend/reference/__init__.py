"""The kernel interface, stated in numpy. The tests hold the C++ to it."""

from __future__ import annotations

from steadfit._backend.reference.affine import AffineRoutines
from steadfit._backend.reference.cells import CellRoutines
from steadfit._backend.reference.cleaning import CleaningRoutines
from steadfit._backend.reference.crowd import CrowdRoutines
from steadfit._backend.reference.detector import DetectorRoutines
from steadfit._backend.reference.graph import GraphRoutines
from steadfit._backend.reference.ldl import LDLRoutines
from steadfit._backend.reference.subspace import SubspaceRoutines


class Backend(
    AffineRoutines,
    SubspaceRoutines,
    LDLRoutines,
    GraphRoutines,
    CrowdRoutines,
    DetectorRoutines,
    CellRoutines,
    CleaningRoutines,
):
    """Every kernel. X is a float32 or float64 array, or a valid float64 CSR matrix where noted."""

    name = "numpy"

    def thread_count(self) -> int:
        """How many threads Python code may use beside these kernels."""
        return 1

    def serial(self) -> Backend:
        """The same kernels, for use inside a parallel task."""
        return self
