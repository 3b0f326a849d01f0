"""The kernels, in C++ and in numpy, behind one interface."""

from __future__ import annotations

import functools
import warnings

from steadfit._backend import loader
from steadfit._backend.native import NativeBackend
from steadfit._backend.reference import Backend
from steadfit._backend.reference.graph import as_adjacency
from steadfit._backend.reference.packed import unpack
from steadfit._backend.reference.subspace import geman_mcclure


@functools.cache
def get_backend(backend: str = "auto", n_threads: int | None = None) -> Backend:
    """Return the backend that an estimator's `backend` and `n_threads` ask for."""
    if backend == "numpy":
        return Backend()
    if loader.ISA is not None:
        return NativeBackend(loader.ISA, max(n_threads or 0, 0))
    if backend == "native":
        raise ImportError(f"backend='native' is not available: {loader.WHY_MISSING}")
    _warn_of_fallback()
    return Backend()


@functools.cache
def _warn_of_fallback() -> None:
    warnings.warn(
        f"steadfit is using its slower numpy kernels: {loader.WHY_MISSING} "
        "Pass backend='numpy' to silence this warning.",
        stacklevel=4,
    )
