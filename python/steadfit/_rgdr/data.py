"""Products of X with a subspace. CSR input is centred implicitly, and never densified."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._runtime.memory import row_blocks
from steadfit._typing import Array
from steadfit._validation.features import finite_result
from steadfit._validation.values import require_finite

# Larger values could overflow in a sum of squares.
_LARGEST = 1e140


class Subspace(NamedTuple):
    mean: Array
    basis: Array  # orthonormal rows


def as_training_rows(X: Any, first_row: int = 0) -> Any:
    """X as contiguous float64 or CSR, with every value finite and small enough to square."""
    if not sp.issparse(X):
        X = np.ascontiguousarray(X, np.float64)
    stored = X.data if sp.issparse(X) else X
    size = max(-stored.min(initial=0), stored.max(initial=0))
    if not (size == 0 or 1 / _LARGEST < size < _LARGEST):
        require_finite(X, "X", first_row)
        raise ValueError(
            f"X holds values of size {size:.1e}, whose squares do not fit in float64. Rescale it."
        )
    return X


def project(X: Any, subspace: tuple[Array, Array], kernels: Kernels, first_row: int = 0) -> Array:
    """(X - mean) basis'. Raises on NaN and infinity."""
    mean, basis = subspace
    if isinstance(X, np.ndarray):
        scores = kernels.affine(X, basis, mean, None, False)
    else:
        scores = kernels.affine(X, basis, None, -(basis @ mean), False)
    return finite_result(scores, X, first_row)


def squared_residuals(X: Any, subspace: Subspace, Z: Array, kernels: Kernels) -> Array:
    """|x_i - mean - z_i basis|^2."""
    mean, basis = subspace
    if not sp.issparse(X):
        return kernels.squared_residuals(X, mean, Z, basis)
    at_stored = mean[X.indices]
    excess = sp.csr_matrix((X.data * (X.data - 2 * at_stored), X.indices, X.indptr), X.shape)
    to_mean = np.asarray(excess.sum(axis=1)).ravel() + mean @ mean
    scores = project(X, subspace, kernels)
    return np.maximum(to_mean - row_norms(scores), 0) + row_norms(scores - Z)


def locate(X: Any, subspace: Subspace, kernels: Kernels, first_row: int = 0) -> tuple[Array, Array]:
    """Each row's coordinates in the subspace and its squared distance from it, in float64."""
    n = X.shape[0]
    scores, squared = np.empty((n, len(subspace.basis))), np.empty(n)
    for rows in [slice(0, n)] if X.dtype == np.float64 else row_blocks(*X.shape):
        block = X[rows].astype(np.float64, copy=False)
        scores[rows] = project(block, subspace, kernels, first_row + rows.start)
        squared[rows] = squared_residuals(block, subspace, scores[rows], kernels)
    return scores, squared


def weighted_sum(X: Any, weights: Array, kernels: Kernels) -> Array:
    if sp.issparse(X):
        return X.T @ weights
    return kernels.column_moments(X, weights, np.zeros(X.shape[1]))[0]


def weighted_cross(X: Any, mean: Array, weights: Array, Z: Array, kernels: Kernels) -> Array:
    """Z' diag(weights) (X - mean)."""
    if not sp.issparse(X):
        return kernels.weighted_cross(X, mean, weights, Z)
    weighted = Z * weights[:, None]
    return (X.T @ weighted).T - np.outer(weighted.sum(axis=0), mean)


def row_norms(A: Array) -> Array:
    """Squared."""
    return np.einsum("ij,ij->i", A, A)


def orthonormalise(A: Array) -> Array:
    """The matrix with orthonormal rows that is nearest A."""
    U, _, Vt = np.linalg.svd(A, full_matrices=False)
    return U @ Vt
