"""The kernels of the model of voters, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase


class NativeCrowdKernels(NativeBase):
    pass
