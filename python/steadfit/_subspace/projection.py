"""From a user's rows to a fitted subspace, and back."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._cells import CellModel
from steadfit._estimator import Axes, Record, as_dense
from steadfit._robust import Located, Subspace, as_matrix
from steadfit._runtime import row_blocks
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Projection(Record, kind="projection"):
    """Maps x to ((x - mean) / scale) @ components.T, after `cells` has filled or repaired it.

    A method returns None for rows that it cannot take, such as those with infinity.
    """

    mean: Annotated[Array, Axes("features")]
    components: Annotated[Array, Axes("components", "features")]
    scale: Annotated[Array | None, Axes("features")] = None
    cells: CellModel | None = None  # without it, NaN is refused

    @property
    def is_cellwise(self) -> bool:
        return self.cells is not None and self.cells.is_cellwise

    @property
    def n_components(self) -> int:
        return len(self.components)

    @functools.cached_property
    def scale_or_ones(self) -> Array:
        return np.ones(len(self.mean)) if self.scale is None else self.scale

    def transform(self, X: Any, backend: Backend) -> Array | None:
        """The coordinates of the repaired rows, in X's precision."""
        scores = None if self.is_cellwise else self._project(X, backend)
        if scores is not None or self.cells is None or _has_infinity(X):
            return scores
        scores = np.empty((X.shape[0], self.n_components), X.dtype)
        for rows in row_blocks(*X.shape):
            block = self._project(self.cells.repair(as_dense(X[rows]), backend), backend)
            if block is None:
                return None
            scores[rows] = block
        return scores

    def inverse_transform(self, scores: Any) -> Any:
        return scores @ (self.components * self.scale_or_ones) + self.mean

    def locate(self, X: Any, backend: Backend, repaired: bool = False) -> Located | None:
        """In float64, with missing cells filled. Wrong cells count, unless `repaired`."""
        if not (repaired and self.is_cellwise):
            located = self.locate_complete(X, backend)
            if np.isfinite(located.squared).all():
                return located
        if self.cells is None or _has_infinity(X):
            return None
        parts = []
        for rows in row_blocks(*X.shape):
            block = as_dense(X[rows])
            if repaired:
                parts.append(self.locate_complete(self.cells.repair(block, backend), backend))
            else:
                parts.append(self.locate_filled(block, self.cells.fill(block, backend), backend))
        located = join(parts)
        return located if np.isfinite(located.squared).all() else None

    def locate_complete(self, X: Any, backend: Backend) -> Located:
        subspace = Subspace(self.mean / self.scale_or_ones, self.components)
        return as_matrix(X, self.scale_or_ones, backend).locate(subspace)

    def locate_filled(self, X: Array, filled: Array, backend: Backend) -> Located:
        """A filled cell adds next to nothing to a squared distance, so the others count more."""
        d, p = self.components.shape
        scores, squared = self.locate_complete(filled, backend)
        telling_cells = np.maximum(p - d - np.isnan(X).sum(axis=1), 1)
        return Located(scores, squared * max(p - d, 1) / telling_cells)

    def _project(self, X: Any, backend: Backend) -> Array | None:
        weights = self.components if self.scale is None else self.components / self.scale
        if isinstance(X, np.ndarray):
            return backend.affine(X, weights, self.mean, None, False)
        return backend.affine(X, weights, None, -(weights @ self.mean), False)


def join(parts: list[Located]) -> Located:
    return Located(*map(np.concatenate, zip(*parts, strict=True)))


def _has_infinity(X: Any) -> bool:
    if sp.issparse(X):
        return bool(np.isinf(X.data).any())
    return any(np.isinf(X[rows]).any() for rows in row_blocks(*X.shape))
