"""True rows: on each scale, a mixture of regressions of the numbers z on the categories c.

p(c, z) = sum_k pi_k  prod_j theta_kj(c_j)  Student(z | B_k' (1, dummies of c), Sigma_k)
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cleaning import (
    EMPTY_LANE,
    MEAN,
    N_COMPONENTS,
    N_SCALES,
    MixtureArrays,
    Shrinkage,
)
from steadfit._cleaning import constants
from steadfit._estimator import Axes, Record
from steadfit._typing import Array

_LANES = "scales", "row components"


@dataclass(frozen=True, eq=False)
class Mixture(Record, kind="row mixture"):
    """`MixtureArrays` describes the fields."""

    log_shares: Annotated[Array, Axes("terms", *_LANES)]
    coefficients: Annotated[Array, Axes("terms", "numbers", *_LANES)]
    precision: Annotated[Array, Axes("numbers", "numbers", *_LANES)]
    first_terms: Annotated[Array, Axes("category edges", holds="integers")]
    dof: int

    @functools.cached_property
    def arrays(self) -> MixtureArrays:
        return MixtureArrays(
            self.log_shares, self.coefficients, self.precision, self.first_terms, self.dof
        )

    @classmethod
    def seeded(
        cls, scaled: Array, terms: Array, first_terms: Array, rng: np.random.Generator
    ) -> Mixture:
        """Round components at random rows. Each scale has its own, so that their errors differ."""
        n, p = scaled.shape[:2]
        count = np.clip(n // (constants.ROWS_PER_NUMBER * (p + 5)), 1, N_COMPONENTS)
        log_shares = np.zeros((first_terms[-1], N_SCALES, N_COMPONENTS))
        coefficients = np.zeros((first_terms[-1], p, N_SCALES, N_COMPONENTS))
        for scale in range(N_SCALES * (count > 1)):
            seeds = rng.choice(n, count, replace=False)
            coefficients[0, :, scale, :count] = np.nan_to_num(scaled[seeds, :, MEAN, scale].T)
            log_shares[np.maximum(terms[seeds].T, 0), scale, np.arange(count)] = 1
        log_shares[0] = np.where(np.arange(N_COMPONENTS) < count, 0, EMPTY_LANE)
        precision = np.multiply.outer(np.eye(p), np.full((N_SCALES, N_COMPONENTS), 2.0))
        return cls(log_shares, coefficients, precision, first_terms, constants.ROW_DOF)

    def improved(self, scaled: Array, terms: Array, rounds: int, backend: Backend) -> Mixture:
        count = int((self.log_shares[0, 0] > EMPTY_LANE).sum())
        # Four times as many rows change the fills and the repairs by under 1%.
        shrinkage = Shrinkage(
            components=count,
            common_rows=0.3,
            effect_rows=10,
            covariance_rows=len(self.precision) / 2 + 2,
            # A lone component is the whole table. At a half, a fit of 15 rows overwrites 0.25% of
            # new true cells instead of none.
            covariance_share=0.5 if count > 1 else 1,
            level_rows=2,
        )
        return Mixture(*backend.improve_mixture(scaled, terms, self.arrays, shrinkage, rounds))

    def lifts(self, terms: Array) -> Array:
        """How much more often two levels meet than the components explain, on a Chow-Liu tree."""
        n_terms, starts = self.first_terms[-1], np.append(0, self.first_terms[:-1])
        dummies = np.zeros((len(terms), n_terms), np.float32)
        dummies[np.arange(len(terms))[:, None], np.maximum(terms, 0)] = 1
        dummies[:, 0] = 0
        observed = (dummies.T @ dummies).astype(np.float64)
        widths = np.diff(self.first_terms, prepend=0)
        owners = np.arange(len(widths)).repeat(widths)

        def by_categories(values: Array) -> Array:
            return np.add.reduceat(np.add.reduceat(values, starts, axis=0), starts, axis=1)

        expected = self._pair_shares() * by_categories(observed)[owners[:, None], owners]
        lifts = (observed + 0.5) / (expected + 0.5)
        # Akaike's criterion keeps only the pairs that are more than chance.
        gains = by_categories(observed * np.log(lifts)) - np.outer(widths - 1, widths - 1)
        return np.where(_strongest_tree(gains)[owners[:, None], owners], lifts, 1)

    def _pair_shares(self) -> Array:
        """The probability of each two levels of different categories."""
        determinants = np.linalg.slogdet(self.precision.transpose(2, 3, 0, 1))[1]
        sizes = np.exp(self.log_shares[0] - determinants / 2)
        sizes /= N_SCALES * sizes.sum(axis=1, keepdims=True)
        shares = np.exp(np.minimum(self.log_shares, 0)).reshape(len(self.log_shares), -1)
        return shares * sizes.ravel() @ shares.T


def _strongest_tree(gains: Array) -> Array:
    """The edges with a gain in the maximum spanning tree, by Prim's algorithm."""
    edges, is_joined = np.zeros(gains.shape, bool), np.arange(len(gains)) == 0
    for _ in range(len(gains) - 1):
        offers = np.where(is_joined[:, None] & ~is_joined, gains, -np.inf)
        old, new = divmod(int(offers.argmax()), len(gains))
        edges[old, new] = edges[new, old] = gains[old, new] > 0
        is_joined[new] = True
    return edges


def draw_terms(levels: Array, first_terms: Array, rng: np.random.Generator) -> Array:
    """n x q, by the levels' probabilities."""
    drawn = np.empty((len(levels), len(first_terms) - 1), np.int32)
    for c, first in enumerate(first_terms[:-1]):
        passed = levels[:, first : first_terms[c + 1] - 1].cumsum(axis=1)
        drawn[:, c] = first + np.count_nonzero(passed < rng.random((len(levels), 1)), axis=1)
    return drawn
