"""What the detector's routines take."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._typing import Array

# Both are in cpp/include/steadfit/detector/scores.hpp too.
# Beyond this many deviations a value counts by its logarithm, so that one long-tailed column
# cannot choose a row's neighbours by itself.
LINEAR_RANGE = 2.0
SAME_ROW = 1e-10  # for each feature; a smaller squared distance is float32's rounding

SAME_POINT = 1e-12  # the same in all, for two results of `soften`


class Units(NamedTuple):
    """A row is measured as ``(x - centre) / scale``, cut off at plus or minus `limit`."""

    centre: Array
    scale: Array
    limit: Array

    def standardise(self, X: Array) -> Array:
        with np.errstate(over="ignore"):
            Z = X - self.centre
            Z *= 1 / self.scale
        return np.clip(Z, -self.limit, self.limit, out=Z)


class Symmetric(NamedTuple):
    """The matrix ``diag(diagonal) + axes.T @ diag(strengths) @ axes``."""

    diagonal: Array
    axes: Array
    strengths: Array

    def times(self, rows: Array) -> Array:
        scaled = self.axes.T * self.strengths
        if min(2 * len(self.axes), len(rows)) >= len(self.diagonal):  # one product beats two
            return rows @ (scaled @ self.axes + np.diag(self.diagonal))
        return (rows @ scaled) @ self.axes + rows * self.diagonal

    def whole_diagonal(self) -> Array:
        return self.diagonal + self.strengths @ self.axes**2


class OutlierPlan(NamedTuple):
    """Five squared distances of a standardised row, and their weights.

    They are from its trusted neighbours, by `precision` from `mean`, of its worst cell given the
    others, from the origin by the Manhattan distance, and from its regular neighbours.
    """

    units: Units
    mean: Array
    precision: Symmetric
    references: Array  # softened; the first `n_trusted` are trusted
    n_trusted: int
    first_regular: int  # 0 or `n_trusted`
    k_trusted: int
    k_regular: int
    weights: Array


class NoveltyPlan(NamedTuple):
    """The mean squared distance of a standardised, stretched row from its k nearest references."""

    units: Units
    stretch: Symmetric
    references: Array  # stretched, in float32
    k: int


def soften(Z: Array) -> Array:
    """In float32, which is ample for choosing neighbours."""
    values = np.clip(Z, -1e30, 1e30).astype(np.float32, order="C")
    sizes = np.abs(values) / LINEAR_RANGE
    # numpy's own arcsinh is several times slower.
    roots = np.maximum(np.sqrt(np.square(np.minimum(sizes, 1e9)) + 1), sizes)
    return np.copysign(LINEAR_RANGE * np.log(sizes + roots), values)


def gaussian_terms(centred: Array, precision: Symmetric) -> Array:
    """Two columns: the squared Mahalanobis distance, and the worst cell's given the others."""
    products = precision.times(centred)
    mahalanobis = np.maximum(np.einsum("ij,ij->i", centred, products), 0)
    return np.column_stack([mahalanobis, (products**2 / precision.whole_diagonal()).max(axis=1)])


def stretched(Z: Array, stretch: Symmetric) -> Array:
    return stretch.times(Z.astype(np.float32).astype(np.float64)).astype(np.float32)


def without_itself(by_rank: Array, squared: Array, same: float) -> Array:
    """Drop an exact match, or else the last, so that a training row is no closer than a new one."""
    return np.where(squared[:, :1] < same, by_rank[:, 1:], by_rank[:, :-1])
