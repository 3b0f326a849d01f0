"""A square root of a kernel matrix, and division by it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from steadfit._backend import Backend
from steadfit._typing import Array


class CholeskyFactor(NamedTuple):
    """R, with R R' = K: a lower triangle, whose leading columns are turned by `rotation`."""

    lower: Array
    rotation: Array = np.empty((0, 0))

    def astype(self, dtype: Any) -> CholeskyFactor:
        return CholeskyFactor(*(part.astype(dtype, copy=False) for part in self))

    def rows(self, positions: Array) -> Array:
        rows, turned = self.lower[positions], len(self.rotation)
        rows[:, :turned] = rows[:, :turned] @ self.rotation
        return rows

    def divide_by_transpose(self, A: Array, backend: Backend) -> Array:
        """A inv(R'), in the precision of R. A may be overwritten."""
        return backend.divide_by_transpose(np.ascontiguousarray(A, self.lower.dtype), *self)

    def divide(self, A: Array) -> Array:
        """A inv(R), in the precision of R, for a few rows."""
        A, turned = A.astype(self.lower.dtype), len(self.rotation)
        A[:, :turned] = A[:, :turned] @ self.rotation.T
        return solve_triangular(self.lower.T, A.T, overwrite_b=True, check_finite=False).T
