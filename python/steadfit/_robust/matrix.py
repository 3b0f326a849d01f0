"""What the solvers need of a matrix, for each kind of matrix. X is never copied or densified.

A `Matrix` stands for X / scale, and subspaces and results are in those units.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._backend.types.subspace import CentredRows, Reweighted, RobustLoss
from steadfit._runtime import row_blocks
from steadfit._typing import Array


class Subspace(NamedTuple):
    mean: Array
    basis: Array  # orthonormal rows


class Located(NamedTuple):
    """Where rows lie. A row that is not finite has a distance that is not."""

    scores: Array  # coordinates in the subspace
    squared: Array  # squared distances from it

    def take(self, rows: Array) -> Located:
        return Located(self.scores.take(rows, axis=0), self.squared.take(rows))


class Matrix(ABC):
    def __init__(self, X: Any, scale: Array, backend: Backend) -> None:
        self.X, self.scale, self.backend = X, scale, backend

    @abstractmethod
    def locate(self, subspace: Subspace) -> Located: ...

    @abstractmethod
    def weighted_cross(self, mean: Array, weights: Array, Z: Array) -> tuple[Array, Array]:
        """weights' (X - mean), and Z' diag(weights) (X - mean)."""

    @abstractmethod
    def reweighted_scatter(self, subspace: Subspace, loss: RobustLoss) -> Reweighted:
        """The weights for this subspace, and the weighted scatter about its mean."""

    def reweighted_along(self, probes: Subspace, n_components: int, loss: RobustLoss) -> Reweighted:
        """The same for the span of the first probes, with the probes times the scatter."""
        scores, squared = self.locate(probes)
        squared += squared_norms(scores[:, n_components:])
        weights, total = self.backend.robust_weights(squared, loss)
        return Reweighted(weights, total, *self.weighted_cross(probes.mean, weights, scores))

    def _centred(self, dense: Array, mean: Array) -> CentredRows:
        if not dense.flags.aligned:
            dense = dense.copy()
        return CentredRows(dense, mean * self.scale, 1 / self.scale)


class DenseMatrix(Matrix):
    def locate(self, subspace: Subspace) -> Located:
        return Located(*self.backend.locate(self._centred(self.X, subspace.mean), subspace.basis))

    def weighted_cross(self, mean: Array, weights: Array, Z: Array) -> tuple[Array, Array]:
        return self.backend.weighted_cross(self._centred(self.X, mean), weights, Z)

    def reweighted_scatter(self, subspace: Subspace, loss: RobustLoss) -> Reweighted:
        rows = self._centred(self.X, subspace.mean)
        return self.backend.reweighted_scatter(rows, subspace.basis, loss)

    def reweighted_along(self, probes: Subspace, n_components: int, loss: RobustLoss) -> Reweighted:
        if len(probes.basis) > n_components:
            return super().reweighted_along(probes, n_components, loss)
        rows = self._centred(self.X, probes.mean)
        return self.backend.reweighted_scatter(rows, probes.basis, loss, along_basis=True)


class SparseMatrix(Matrix):
    """CSR, centred implicitly."""

    def locate(self, subspace: Subspace) -> Located:
        X, (mean, basis) = self.X, subspace
        with np.errstate(invalid="ignore", over="ignore"):
            scores = X @ (basis / self.scale).T - basis @ mean
            values = X.data / self.scale[X.indices]
            # A stored entry replaces its column's mean^2 in the distance from the mean.
            excess = values * (values - 2 * mean[X.indices])
            by_row = sp.csr_matrix((excess, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])
            return Located(scores, np.maximum(by_row + mean @ mean - squared_norms(scores), 0))

    def weighted_cross(self, mean: Array, weights: Array, Z: Array) -> tuple[Array, Array]:
        left = np.column_stack([weights, Z * weights[:, None]])
        products = (self.X.T @ left).T / self.scale - np.outer(left.sum(axis=0), mean)
        return products[0], products[1:]

    def reweighted_scatter(self, subspace: Subspace, loss: RobustLoss) -> Reweighted:
        # The result is dense, so this is asked only of few columns, and dense blocks are small.
        n, p = self.X.shape
        weights, total, sums, scatter = np.empty(n), 0.0, np.zeros(p), np.zeros((p, p))
        for rows in row_blocks(n, p):
            block = self._centred(self.X[rows].toarray(), subspace.mean)
            part = self.backend.reweighted_scatter(block, subspace.basis, loss)
            weights[rows] = part.weights
            total += part.loss
            sums += part.sums
            scatter += part.products
        return Reweighted(weights, total, sums, scatter)


def as_matrix(X: Any, scale: Array, backend: Backend) -> Matrix:
    return (SparseMatrix if sp.issparse(X) else DenseMatrix)(X, scale, backend)


def locate(points: Any, subspace: Subspace, backend: Backend) -> Located:
    """For points in the units of the subspace."""
    return as_matrix(points, np.ones(points.shape[1]), backend).locate(subspace)


def squared_norms(A: Array) -> Array:
    """Of the rows."""
    return np.einsum("ij,ij->i", A, A)


def orthonormalise(A: Array) -> Array:
    """The matrix with orthonormal rows that is nearest A."""
    size = np.abs(A).max()
    if size > 0:
        # Twice as fast as an SVD. It squares the condition number, so it needs a small one.
        A = A / size
        values, vectors = np.linalg.eigh(A @ A.T)
        if values[0] > 1e-8 * values[-1]:
            Q = (vectors / np.sqrt(values)) @ vectors.T @ A
            # A step of Newton and Schulz squares the error that the conditioning has left.
            return Q if values[0] > 1e-4 * values[-1] else 1.5 * Q - 0.5 * (Q @ Q.T) @ Q
    U, _, Vt = np.linalg.svd(A, full_matrices=False)
    return U @ Vt
