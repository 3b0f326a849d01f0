"""The numpy twins of the judges of cells: for a precision matrix, and for factors."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from steadfit._backend.reference.packed import packed_outer, unpack
from steadfit._backend.types.cells import Judgement, TrustRule
from steadfit._runtime import row_blocks
from steadfit._typing import Array

# A row with most of its cells beyond their bounds may only lie far along the data. Its bounds are
# widened as far as rounding allows.
_FAR_ROW_WIDENING = 1e4
# Each round halves the largest residual that a row trusts, and the bounds have caught gross ones.
_MOST_ROUNDS = 10


def starting_trust(Y: Array, rule: TrustRule) -> Array:
    sizes = np.abs(Y)
    trusted = sizes <= rule.bounds
    is_far = (sizes > rule.bounds).sum(axis=1) > trusted.sum(axis=1)
    trusted[is_far] = sizes[is_far] <= _FAR_ROW_WIDENING * rule.bounds
    return trusted


def cell_deviations(
    residuals: Array, variances: Array, trusted: Array, distances: Array, rule: TrustRule
) -> Array:
    """The rule's deviations, with each row's spread judged from its other trusted cells."""
    own = np.where(trusted, residuals, 0) ** 2 / variances
    n_others = trusted.sum(axis=1, keepdims=True) - trusted
    spread = (rule.row_dof + distances[:, None] - own) / (rule.row_dof + n_others)
    spread = np.clip(spread, 1 / rule.row_limit, rule.row_limit)
    return np.maximum(np.sqrt(variances * spread), rule.floors)


def judge_narrow(Y: Array, precision: Array, rule: TrustRule, weights: Array | None) -> Judgement:
    n, p = Y.shape
    trusted = starting_trust(Y, rule)
    expected, deviations, distances = np.empty((n, p)), np.empty((n, p)), np.empty(n)
    uncertainty = np.zeros((p, p))
    for block in row_blocks(n, p * p // 4):
        rows = np.arange(n)[block]
        for move in range(p + 1):
            expected[rows], variances, distances[rows] = _condition(
                Y[rows], trusted[rows], precision
            )
            deviations[rows] = cell_deviations(
                Y[rows] - expected[rows], variances, trusted[rows], distances[rows], rule
            )
            sizes = np.abs(Y[rows] - expected[rows]) / deviations[rows]
            moves, cells = _next_moves(sizes, trusted[rows], rule.cutoff)
            if move == p or not moves.any():
                break
            rows = rows[moves]
            trusted[rows, cells[moves]] ^= True
        if weights is not None:
            out, _, covariances = _left_out(trusted[block], precision)
            weighted = covariances * weights[block, None, None]
            np.add.at(uncertainty, (out[:, :, None], out[:, None, :]), weighted)
    return Judgement(expected, deviations, trusted, distances, uncertainty)


def _left_out(trusted: Array, precision: Array) -> tuple[Array, Array, Array]:
    """Each row's cells that are out, which of those are no padding, and their covariance."""
    counts = (~trusted).sum(axis=1)
    out = np.argsort(trusted, axis=1, kind="stable")[:, : counts.max()]
    real = np.arange(out.shape[1]) < counts[:, None]
    pairs = real[:, :, None] & real[:, None, :]
    blocks = np.where(pairs, precision[out[:, :, None], out[:, None, :]], np.eye(out.shape[1]))
    return out, real, np.linalg.inv(blocks) * pairs


def _condition(Y: Array, trusted: Array, precision: Array) -> tuple[Array, Array, Array]:
    """Each cell's mean and variance given the other trusted cells, and each row's distance."""
    out, real, covariances = _left_out(trusted, precision)
    values = np.where(trusted, Y, 0)
    links = precision[out]
    regression = covariances @ links
    values[~trusted] = -np.einsum("imp,ip->im", regression, values)[real]
    gradient = values @ precision
    remaining = np.diag(precision) - np.einsum("imp,imp->ip", links, regression)
    variances = 1 / np.where(trusted, remaining, 1)
    expected = values - np.where(trusted, gradient * variances, 0)
    variances[~trusted] = np.einsum("imm->im", covariances)[real]
    return expected, variances, np.maximum(np.einsum("ij,ij->i", values, gradient), 0)


def _next_moves(sizes: Array, trusted: Array, cutoff: float) -> tuple[Array, Array]:
    """Which rows move, and the cell whose trust each of those changes."""
    observed = ~np.isnan(sizes)
    distrusted = observed & ~trusted
    inside, outside = np.where(trusted, sizes, 0), np.where(distrusted, sizes, np.inf)
    # Beyond half of its cells, it is the row that is wrong.
    has_room = 2 * distrusted.sum(axis=1) < observed.sum(axis=1)
    distrusts = has_room & (inside.max(axis=1) > cutoff)
    restores = outside.min(axis=1) < cutoff
    return distrusts | restores, np.where(distrusts, inside.argmax(axis=1), outside.argmin(axis=1))


@dataclass(frozen=True, eq=False)
class WideJudge:
    loadings: Array
    noise: Array

    def judge(self, Y: Array, rule: TrustRule, weights: Array | None) -> Judgement:
        n, p = Y.shape
        expected, deviations, distances = np.empty((n, p)), np.empty((n, p)), np.empty(n)
        trusted, uncertainty = starting_trust(Y, rule), np.zeros(p)
        # Blocks that stay in the cache: the work is many cheap passes.
        for rows in row_blocks(n, p + self.loadings.shape[1] ** 2, entries=1 << 17):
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
