"""The kernels, in C++ and in numpy, behind one interface."""

from __future__ import annotations

import functools
import warnings

from steadfit._backend import loader
from steadfit._backend.native import NativeKernels
from steadfit._backend.reference import Kernels

__all__ = ["Kernels", "get_kernels"]


@functools.cache
def get_kernels(backend: str = "auto", n_threads: int | None = None) -> Kernels:
    """Return the kernels that an estimator's `backend` and `n_threads` ask for."""
    if backend == "numpy":
        return Kernels()
    if loader.ISA is not None:
        return NativeKernels(loader.ISA, max(n_threads or 0, 0))
    if backend == "native":
        raise ImportError(f"backend='native' is not available: {loader.WHY_MISSING}")
    _warn_of_fallback()
    return Kernels()


@functools.cache
def _warn_of_fallback() -> None:
    warnings.warn(
        f"steadfit is using its slower numpy kernels: {loader.WHY_MISSING} "
        "Pass backend='numpy' to silence this warning.",
        stacklevel=4,
    )
