"""The Gaussians that cells are judged by: a full one for narrow tables, and factors for wide."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._backend.reference.cells import cell_deviations, packed_outer, starting_trust, unpack
from steadfit._backend.types.cells import Judgement, TrustRule
from steadfit._records import Axes, Record
from steadfit._runtime.memory import row_blocks
from steadfit._typing import Array

# Each round halves the largest residual that a row trusts, and the bounds have caught gross ones.
_MOST_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Gaussian(Record, ABC):
    """A distribution of centred, standardised rows."""

    @abstractmethod
    def judge(
        self, Y: Array, rule: TrustRule, kernels: Kernels, weights: Array | None = None
    ) -> Judgement:
        """Compare each cell with the other trusted cells of its row. NaN is missing."""


@dataclass(frozen=True, eq=False)
class FullGaussian(Gaussian, kind="full gaussian"):
    precision: Annotated[Array, Axes("features", "features")]

    def judge(
        self, Y: Array, rule: TrustRule, kernels: Kernels, weights: Array | None = None
    ) -> Judgement:
        return kernels.judge_cells(Y, self.precision, rule, weights)


@dataclass(frozen=True, eq=False)
class FactorGaussian(Gaussian, kind="factor gaussian"):
    """Its covariance is ``loadings @ loadings.T + diag(noise)``."""

    loadings: Annotated[Array, Axes("features", "cell factors")]
    noise: Annotated[Array, Axes("features")]

    def __post_init__(self) -> None:
        if not np.all(np.asarray(self.noise) > 0):
            raise ValueError("noise is not positive")

    def covariance(self) -> Array:
        return self.loadings @ self.loadings.T + np.diag(self.noise)

    def judge(
        self, Y: Array, rule: TrustRule, kernels: Kernels, weights: Array | None = None
    ) -> Judgement:
        """`uncertainty` is only the diagonal.

        No one cell of a wide row sways the rest much, so a row changes many cells in each round.
        """
        n, p = Y.shape
        expected, deviations, distances = np.empty((n, p)), np.empty((n, p)), np.empty(n)
        trusted, uncertainty = starting_trust(Y, rule), np.zeros(p)
        # Blocks that stay in the cache: the work is many cheap passes.
        for rows in row_blocks(n, p + self.loadings.shape[1] ** 2, entries=1 << 16):
            trusted[rows] = self._settle_trust(Y[rows], trusted[rows], rule)
            expected[rows], variances, distances[rows] = self._condition(Y[rows], trusted[rows])
            deviations[rows] = cell_deviations(
                Y[rows] - expected[rows], variances, trusted[rows], distances[rows], rule
            )
            if weights is not None:
                uncertainty += weights[rows] @ (variances * ~trusted[rows])
        return Judgement(expected, deviations, trusted, distances, uncertainty)

    def _settle_trust(self, Y: Array, trusted: Array, rule: TrustRule) -> Array:
        rows = np.arange(len(Y))
        for _ in range(_MOST_ROUNDS):
            values, before = Y[rows], trusted[rows]
            expected, variances, distances = self._condition(values, before, exact=False)
            residuals = values - expected
            sizes = np.abs(residuals) / cell_deviations(
                residuals, variances, before, distances, rule
            )
            worst = np.where(before, sizes, 0).max(axis=1)
            # Beyond half of its cells, it is the row that is wrong.
            has_room = 2 * before.sum(axis=1) > (~np.isnan(values)).sum(axis=1)
            limits = np.where(has_room, np.maximum(rule.cutoff, worst / 2), np.inf)
            trusted[rows] = (sizes <= rule.cutoff) | (before & (sizes <= limits[:, None]))
            rows = rows[(trusted[rows] != before).any(axis=1)]
            if not len(rows):
                break
        return trusted

    def _condition(
        self, Y: Array, trusted: Array, exact: bool = True
    ) -> tuple[Array, Array, Array]:
        """Each cell's mean and variance given the other trusted cells, and each row's distance.

        Unless `exact`, a cell's leverage is the one it has in a full row, which costs far less.
        """
        k = self.loadings.shape[1]
        values = np.where(trusted, Y, 0)
        lost = sp.csr_matrix(~trusted) @ self._column_precisions
        precisions = self._full_row_precision - unpack(lost)
        pulls = values @ self._pull_weights
        if exact:
            covariances = np.linalg.inv(precisions)
            Z = np.einsum("iab,ib->ia", covariances, pulls)
            rows, columns = np.tril_indices(k)
            doubled = covariances[:, rows, columns] * np.where(rows == columns, 1, 2)
            leverages = doubled @ self._column_precisions.T
            inflation = np.where(trusted, 1 / np.maximum(1 - leverages, 1e-12), 1 + leverages)
        else:
            Z = np.linalg.solve(precisions, pulls[:, :, None])[:, :, 0]
            inflation = self._full_row_inflation
        fitted = Z @ self.loadings.T
        residuals = (values - fitted) * trusted
        distances = residuals**2 @ (1 / self.noise) + np.einsum("ia,ia->i", Z, Z)
        return fitted - residuals * (inflation - 1), self.noise * inflation, distances

    @functools.cached_property
    def _pull_weights(self) -> Array:
        return self.loadings / self.noise[:, None]

    @functools.cached_property
    def _column_precisions(self) -> Array:
        """What each column adds to the precision of a row's factors, packed."""
        return np.ascontiguousarray(packed_outer(self.loadings) / self.noise[:, None])

    @functools.cached_property
    def _full_row_precision(self) -> Array:
        return self.loadings.T @ self._pull_weights + np.eye(self.loadings.shape[1])

    @functools.cached_property
    def _full_row_inflation(self) -> Array:
        """How much larger a cell's residual is when the cell has no say in its row's factors."""
        solved = np.linalg.solve(self._full_row_precision, self._pull_weights.T)
        return 1 / np.maximum(1 - np.einsum("ja,aj->j", self.loadings, solved), 1e-12)
