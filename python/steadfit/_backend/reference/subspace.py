"""The passes over X of the robust subspace, in numpy."""

from __future__ import annotations

import numpy as np

from steadfit._runtime.memory import row_blocks
from steadfit._typing import Array


class SubspaceKernels:
    def squared_residuals(self, X: Array, centre: Array, Z: Array, basis: Array) -> Array:
        """|x_i - centre - z_i basis|^2 for each row."""
        out = np.empty(len(X))
        for rows in row_blocks(*X.shape):
            residual = X[rows] - centre - Z[rows] @ basis
            out[rows] = np.einsum("ij,ij->i", residual, residual)
        return out

    def weighted_cross(self, X: Array, centre: Array, weights: Array, Z: Array) -> Array:
        """Z' diag(weights) (X - centre)."""
        total = np.zeros((Z.shape[1], X.shape[1]))
        for rows in row_blocks(*X.shape):
            total += (Z[rows].T * weights[rows]) @ (X[rows] - centre)
        return total
