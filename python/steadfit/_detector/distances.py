"""The three squared distances of a complete, standardised row, and each feature's part in them."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._records import Axes, Record
from steadfit._rgdr.matrix import Subspace, as_matrix
from steadfit._typing import Array

# Beyond this many deviations a value counts by its logarithm, so that one long-tailed column
# cannot choose a row's neighbours by itself.
_LINEAR_RANGE = 2.0
_LARGEST = 1e30  # fits in float32
_SAME_ROW = 1e-12  # a squared distance that is only rounding


def soften(Y: Array) -> Array:
    """In float32, which is ample for choosing neighbours."""
    softened = np.clip(Y, -_LARGEST, _LARGEST).astype(np.float32, order="C")
    softened /= _LINEAR_RANGE
    np.arcsinh(softened, out=softened)
    softened *= _LINEAR_RANGE
    return softened


@dataclass(frozen=True, eq=False)
class Distances(Record, kind="detector distances"):
    """A row's distances from its trusted neighbours, from the subspace, and from the medians.

    They see, in turn, rows off a curved or clustered shape, broken relations among the columns,
    and rows that are somewhat extreme in many columns.
    """

    references: Annotated[Array, Axes("references", "features")]  # trusted rows, softened
    n_neighbors: int
    mean: Annotated[Array, Axes("features")]
    components: Annotated[Array, Axes("components", "features")]
    variances: Annotated[Array, Axes("components")]
    residual_variance: float  # in each direction off the subspace

    def __post_init__(self) -> None:
        if not 0 < self.n_neighbors < len(self.references):
            raise ValueError("n_neighbors does not suit the trusted rows")
        if not (np.all(np.asarray(self.variances) > 0) and self.residual_variance > 0):
            raise ValueError("a variance is not positive")

    @property
    def n_components(self) -> int:
        return len(self.components)

    def totals(self, Y: Array, kernels: Kernels) -> Array:
        """One column for each of the three distances."""
        softened = soften(Y)
        _, to_neighbors = self._neighbors(softened, kernels)
        matrix = as_matrix(Y, np.ones(Y.shape[1]), kernels)
        scores, squared = matrix.locate(Subspace(self.mean, self.components))
        to_subspace = scores**2 @ (1 / self.variances) + squared / self.residual_variance
        to_medians = np.abs(softened, out=softened).sum(axis=1, dtype=np.float64) ** 2
        return np.column_stack([to_neighbors.mean(axis=1), to_subspace, to_medians])

    def parts(self, Y: Array, weights: Array, kernels: Kernels) -> Array:
        """``totals(Y) @ weights``, split among the features."""
        softened = soften(Y)
        ids, squared = self._neighbors(softened, kernels)
        n, k = ids.shape
        averaging = sp.csr_matrix(
            (np.full(n * k, 1 / k), ids.ravel(), k * np.arange(n + 1)), (n, len(self.references))
        )
        means, mean_squares = np.hsplit(averaging @ self._references_and_squares, 2)
        to_neighbors = (softened - means) ** 2 + np.maximum(mean_squares - means**2, 0)
        # The search rounds to float32, and the parts must add up to its total.
        to_neighbors *= (squared.mean(axis=1) / (to_neighbors.sum(axis=1) + 1e-300))[:, None]

        # Of all whitenings, the symmetric one stays closest to the features themselves.
        centred, off = Y - self.mean, self.residual_variance**-0.5
        within = (centred @ self.components.T) * (self.variances**-0.5 - off)
        to_subspace = (off * centred + within @ self.components) ** 2

        sizes = np.abs(softened, dtype=np.float64)
        to_medians = sizes * sizes.sum(axis=1, keepdims=True)
        return weights[0] * to_neighbors + weights[1] * to_subspace + weights[2] * to_medians

    def _neighbors(self, softened: Array, kernels: Kernels) -> tuple[Array, Array]:
        return nearest_others(self.references, softened, self.n_neighbors, kernels)

    @functools.cached_property
    def _references_and_squares(self) -> Array:
        references = self.references.astype(np.float64)
        return np.hstack([references, references**2])


def nearest_others(references: Array, rows: Array, k: int, kernels: Kernels) -> tuple[Array, Array]:
    """Each row's k nearest references and its squared distances from them.

    One exact match is skipped, so that a training row is no closer than a new one would be.
    """
    ids, squared = kernels.nearest_references(references, rows, k + 1)
    skips = squared[:, :1] < _SAME_ROW
    return np.where(skips, ids[:, 1:], ids[:, :-1]), np.where(
        skips, squared[:, 1:], squared[:, :-1]
    )
