"""The kernels of missing and wrong cells, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase


class NativeCellKernels(NativeBase):
    pass
