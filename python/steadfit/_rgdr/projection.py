"""From a user's rows to a fitted subspace, and back."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._records import Axes, Record
from steadfit._rgdr.cells import CellModel
from steadfit._rgdr.matrix import Located, Subspace, as_matrix
from steadfit._rgdr.table import as_dense
from steadfit._runtime.memory import row_blocks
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
    cellwise: bool = False  # whether wrong cells are replaced, as well as missing ones

    @property
    def n_components(self) -> int:
        return len(self.components)

    @functools.cached_property
    def scale_or_ones(self) -> Array:
        return np.ones(len(self.mean)) if self.scale is None else self.scale

    def transform(self, X: Any, kernels: Kernels) -> Array | None:
        """The coordinates, in X's precision."""
        scores = None if self.cellwise else self._project(X, kernels)
        if scores is not None or self.cells is None or _has_infinity(X):
            return scores
        parts = [self._project(self.cells.repair(block, kernels), kernels) for block in _blocks(X)]
        return None if any(part is None for part in parts) else np.concatenate(parts)  # type: ignore[arg-type]

    def inverse_transform(self, scores: Any) -> Any:
        return scores @ (self.components * self.scale_or_ones) + self.mean

    def locate(self, X: Any, kernels: Kernels) -> Located | None:
        """In float64. Wrong cells count in the distance, but do not move the coordinates."""
        if not self.cellwise:
            located = self.locate_complete(X, kernels)
            if np.isfinite(located.squared).all():
                return located
        if self.cells is None or _has_infinity(X):
            return None
        parts = [self._locate_with_holes(block, self.cells, kernels) for block in _blocks(X)]
        located = join(parts)
        return located if np.isfinite(located.squared).all() else None

    def locate_complete(self, X: Any, kernels: Kernels) -> Located:
        """Take every cell as it is."""
        subspace = Subspace(self.mean / self.scale_or_ones, self.components)
        return as_matrix(X, self.scale_or_ones, kernels).locate(subspace)

    def _locate_with_holes(self, X: Array, cells: CellModel, kernels: Kernels) -> Located:
        filled, repaired = cells.fill_and_repair(X, kernels)
        scores, squared = self.locate_complete(filled, kernels)
        if self.cellwise:
            scores = self.locate_complete(repaired, kernels).scores
        # A filled cell adds next to nothing, so scale up what the other cells add.
        d, p = self.components.shape
        free = np.maximum(p - d - np.isnan(X).sum(axis=1), 1)
        return Located(scores, squared * (max(p - d, 1) / free))

    def _project(self, X: Any, kernels: Kernels) -> Array | None:
        weights = self.components if self.scale is None else self.components / self.scale
        if isinstance(X, np.ndarray):
            return kernels.affine(X, weights, self.mean, None, False)
        return kernels.affine(X, weights, None, -(weights @ self.mean), False)


def join(parts: list[Located]) -> Located:
    return Located(*map(np.concatenate, zip(*parts, strict=True)))


def _blocks(X: Any) -> Any:
    return (as_dense(X[rows]) for rows in row_blocks(*X.shape))


def _has_infinity(X: Any) -> bool:
    if sp.issparse(X):
        return bool(np.isinf(X.data).any())
    return any(np.isinf(X[rows]).any() for rows in row_blocks(*X.shape))
