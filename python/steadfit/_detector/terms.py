"""The terms of the detector's score: squared distances, each of which splits among the features."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._estimator import Axes, Record
from steadfit._robust import Subspace, as_matrix
from steadfit._typing import Array

# Beyond this many deviations a value counts by its logarithm, so that one long-tailed column
# cannot choose a row's neighbours by itself.
_LINEAR_RANGE = 2.0
_LARGEST = 1e30  # fits in float32
_SAME_ROW = 1e-12  # a squared distance that is only rounding


class ScaledRows(NamedTuple):
    """Complete, standardised rows."""

    values: Array
    softened: Array  # in float32, which is ample for choosing neighbours

    @classmethod
    def of(cls, values: Array) -> ScaledRows:
        softened = np.clip(values, -_LARGEST, _LARGEST).astype(np.float32, order="C")
        softened /= _LINEAR_RANGE
        np.arcsinh(softened, out=softened)
        softened *= _LINEAR_RANGE
        return cls(values, softened)


@dataclass(frozen=True, eq=False)
class Term(Record, ABC):
    @abstractmethod
    def totals(self, rows: ScaledRows, backend: Backend) -> Array:
        """One for each row."""

    @abstractmethod
    def parts(self, rows: ScaledRows, backend: Backend) -> Array:
        """Each row's total, split among its features. It is a new array, and never negative."""


@dataclass(frozen=True, eq=False)
class NeighborTerm(Term, kind="distance from neighbours"):
    """The mean squared distance from the nearest references. It follows clusters and curves."""

    references: Annotated[Array, Axes("references", "features")]  # softened
    n_neighbors: int

    def __post_init__(self) -> None:
        if not 0 < self.n_neighbors < len(self.references):
            raise ValueError("n_neighbors does not suit the references")

    def totals(self, rows: ScaledRows, backend: Backend) -> Array:
        _, squared = self._search(rows, backend, with_ids=False)
        return _without_itself(squared, squared).mean(axis=1)

    def parts(self, rows: ScaledRows, backend: Backend) -> Array:
        ids, squared = self._search(rows, backend, with_ids=True)
        ids, squared = _without_itself(ids, squared), _without_itself(squared, squared)
        parts = backend.mean_squared_gaps(self.references, rows.softened, ids)
        # Both kernels round to float32, and the parts must add up to the total.
        parts *= (squared.mean(axis=1) / (parts.sum(axis=1) + 1e-300))[:, None]
        return parts

    def _search(self, rows: ScaledRows, backend: Backend, with_ids: bool) -> tuple[Array, Array]:
        k = self.n_neighbors + 1
        return backend.nearest_references(self.references, rows.softened, k, with_ids)


def _without_itself(by_rank: Array, squared: Array) -> Array:
    """Drop an exact match, or else the last, so that a training row is no closer than a new one."""
    return np.where(squared[:, :1] < _SAME_ROW, by_rank[:, 1:], by_rank[:, :-1])


@dataclass(frozen=True, eq=False)
class DiagonalPlusLowRank:
    """Multiplies rows by ``diag(diagonal) + left.T @ right``."""

    diagonal: Array
    left: Array
    right: Array

    def __call__(self, rows: Array) -> Array:
        if 2 * len(self.left) >= len(self.diagonal):  # one product then costs less than two
            return rows @ self._whole
        products = (rows @ self.left.T) @ self.right
        products += rows * self.diagonal
        return products

    @functools.cached_property
    def _whole(self) -> Array:
        return np.diag(self.diagonal) + self.left.T @ self.right


@dataclass(frozen=True, eq=False)
class SubspaceTerm(Term, kind="distance by the subspace"):
    """The squared distances within and from a subspace, each in units of its variance.

    It sees broken relations among the columns.
    """

    mean: Annotated[Array, Axes("features")]
    components: Annotated[Array, Axes("components", "features")]
    variances: Annotated[Array, Axes("components")]
    residual_variance: float  # in each direction off the subspace

    def __post_init__(self) -> None:
        if not (np.all(np.asarray(self.variances) > 0) and self.residual_variance > 0):
            raise ValueError("a variance is not positive")

    @property
    def n_components(self) -> int:
        return len(self.components)

    def totals(self, rows: ScaledRows, backend: Backend) -> Array:
        matrix = as_matrix(rows.values, np.ones(len(self.mean)), backend)
        scores, squared = matrix.locate(Subspace(self.mean, self.components))
        return scores**2 @ (1 / self.variances) + squared / self.residual_variance

    def parts(self, rows: ScaledRows, backend: Backend) -> Array:
        # Of all whitenings, the symmetric one stays closest to the features themselves.
        whitened = self._whitening(rows.values - self.mean)
        return np.square(whitened, out=whitened)

    def power(self, exponent: float) -> DiagonalPlusLowRank:
        """A power of the covariance matrix."""
        off = self.residual_variance**exponent
        within = (self.variances**exponent - off)[:, None] * self.components
        return DiagonalPlusLowRank(np.full(len(self.mean), off), self.components, within)

    @functools.cached_property
    def _whitening(self) -> DiagonalPlusLowRank:
        return self.power(-0.5)


@dataclass(frozen=True, eq=False)
class WorstCellTerm(Term, kind="worst cell"):
    """The largest squared residual of a cell given the rest of its row, under `subspace`.

    It sees a fault in one column, which the other terms dilute when there are many.
    """

    subspace: SubspaceTerm

    def totals(self, rows: ScaledRows, backend: Backend) -> Array:
        return self._squared_residuals(rows).max(axis=1)

    def parts(self, rows: ScaledRows, backend: Backend) -> Array:
        squared = self._squared_residuals(rows)
        worst = squared.max(axis=1, keepdims=True)
        # Cells that are nearly as bad share the blame, so that it does not flicker between them.
        squared /= worst + 1e-300
        shares = np.square(squared, out=squared)
        shares *= worst / (shares.sum(axis=1, keepdims=True) + 1e-300)
        return shares

    def _squared_residuals(self, rows: ScaledRows) -> Array:
        residuals = self._to_residuals(rows.values - self.subspace.mean)
        return np.square(residuals, out=residuals)

    @functools.cached_property
    def _to_residuals(self) -> DiagonalPlusLowRank:
        """With the precision matrix P, they are P x over the roots of P's diagonal."""
        P = self.subspace.power(-1)
        roots = np.sqrt(P.diagonal + np.einsum("aj,aj->j", P.left, P.right))
        return DiagonalPlusLowRank(P.diagonal / roots, P.left, P.right / roots)


@dataclass(frozen=True, eq=False)
class MedianTerm(Term, kind="distance from the medians"):
    """The squared Manhattan distance. It sees rows that are somewhat extreme in many columns."""

    def totals(self, rows: ScaledRows, backend: Backend) -> Array:
        return np.abs(rows.softened).sum(axis=1, dtype=np.float64) ** 2

    def parts(self, rows: ScaledRows, backend: Backend) -> Array:
        sizes = np.abs(rows.softened, dtype=np.float64)
        sizes *= sizes.sum(axis=1, keepdims=True)
        return sizes
