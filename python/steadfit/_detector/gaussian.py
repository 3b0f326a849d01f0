"""A Gaussian of standardised rows, held as a few axes and one variance for all other directions."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.detector import Symmetric
from steadfit._detector.constants import MOST_COMPONENTS, RIDGE, ROWS_PER_COMPONENT
from steadfit._estimator import Axes, Record
from steadfit._robust import count_above_noise, leading_axes
from steadfit._runtime import row_blocks
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Gaussian(Record, kind="distance by the subspace"):
    mean: Annotated[Array, Axes("features")]
    components: Annotated[Array, Axes("components", "features")]
    variances: Annotated[Array, Axes("components")]
    residual_variance: float  # in each direction off the components

    def __post_init__(self) -> None:
        if not (np.all(np.asarray(self.variances) > 0) and self.residual_variance > 0):
            raise ValueError("a variance is not positive")

    @classmethod
    def of(cls, rows: Array, n_components: int | None = None) -> Gaussian:
        """None keeps every direction if the rows suffice, and else those above the noise."""
        n, p = rows.shape
        most = n_components or max(min(n // ROWS_PER_COMPONENT, MOST_COMPONENTS), 1)
        d = max(min(most, n - 1, p), 1)
        mean = np.ones(n) @ rows / n
        centred, dof = rows - mean, max(n - 1, 1)
        squares, components = leading_axes(centred, d)
        # In each direction off the first 1, 2, ... components, of which the rows lose one each.
        counts = np.arange(1, d + 1)
        left = np.maximum(np.vdot(centred, centred) - squares.cumsum(), 0)
        left /= np.maximum((n - 1 - counts) * (p - counts), 1)
        if n_components is None and d < p:  # components of noise would fit these rows alone
            d = count_above_noise(squares / dof, left, n, p)
        axes = np.ascontiguousarray(components[:d])
        return cls(mean, axes, squares[:d] / dof + RIDGE, float(left[d - 1]) + RIDGE)

    @property
    def n_components(self) -> int:
        return len(self.components)

    def power(self, exponent: float) -> Symmetric:
        """A power of the covariance matrix."""
        off = self.residual_variance**exponent
        within = self.variances**exponent - off
        return Symmetric(np.full(len(self.mean), off), self.components, within)

    @functools.cached_property
    def precision(self) -> Symmetric:
        return self.power(-1)

    @functools.cached_property
    def whitening(self) -> Symmetric:
        """Of all whitenings, the symmetric one stays closest to the features themselves."""
        return self.power(-0.5)

    def squared_distances(self, rows: Array) -> Array:
        whitened = self.whitening.times(rows - self.mean)
        return np.einsum("ij,ij->i", whitened, whitened)

    def filled(self, rows: Array) -> Array:
        """With each NaN replaced by its mean given the rest of its row."""
        holes = np.isnan(rows)
        centred = self.shortest((rows - self.mean)[:, None], holes)[:, 0]
        return np.where(holes, centred + self.mean, rows)

    def shortest(self, vectors: Array, holes: Array) -> Array:
        """Vectors (n, k, p), with the entries at `holes` (n, p) that make each one shortest."""
        diagonal, axes, strengths = self.precision
        vectors = np.where(holes[:, None], 0, vectors)
        n, k, p = vectors.shape
        slopes = self.precision.times(vectors.reshape(-1, p)).reshape(n, k, p)
        counts = holes.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for block in row_blocks(len(alike), count * max(count, len(axes))):
                rows = alike[block]
                columns = np.nonzero(holes[rows])[1].reshape(-1, count)
                chosen = axes.T[columns]
                system = (chosen * strengths) @ chosen.transpose(0, 2, 1)
                system += diagonal[0] * np.eye(count)
                at = (rows[:, None], slice(None), columns)
                vectors[at] = -np.linalg.solve(system, slopes[at])
        return vectors
