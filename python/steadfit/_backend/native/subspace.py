"""The passes over X of the robust subspace, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._typing import Array


class NativeSubspaceKernels(NativeBase):
    def squared_residuals(self, X: Array, centre: Array, Z: Array, basis: Array) -> Array:
        return self.core.squared_residuals(X, centre, Z, basis, self.threads)

    def weighted_cross(self, X: Array, centre: Array, weights: Array, Z: Array) -> Array:
        return self.core.weighted_cross(X, centre, weights, Z, self.threads)
