"""The kernels of missing and wrong cells, in numpy."""

from __future__ import annotations


class CellKernels:
    pass
