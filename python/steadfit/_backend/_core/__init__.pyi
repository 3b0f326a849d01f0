"""The interface of the extension modules _core_portable, _core_avx2 and _core_avx512."""

from collections.abc import Callable
from typing import Protocol

from steadfit._backend._core.affine import AffineCore
from steadfit._backend._core.cells import CellCore
from steadfit._backend._core.cleaning import CleaningCore
from steadfit._backend._core.crowd import CrowdCore
from steadfit._backend._core.detector import DetectorCore
from steadfit._backend._core.graph import GraphCore
from steadfit._backend._core.ldl import LDLCore
from steadfit._backend._core.subspace import SubspaceCore

class Core(
    AffineCore,
    SubspaceCore,
    LDLCore,
    GraphCore,
    CrowdCore,
    DetectorCore,
    CellCore,
    CleaningCore,
    Protocol,
):
    compiler: str
    openmp: bool
    def available_threads(self) -> int: ...
    def call_in_long_loops(self, check: Callable[[], None], /) -> None: ...
