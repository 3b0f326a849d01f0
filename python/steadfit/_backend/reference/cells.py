"""The kernels of missing and wrong cells, in numpy."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.distance import cdist

from steadfit._backend.types.cells import FactorModel, Judgement, RowSums, TrustRule
from steadfit._runtime.memory import row_blocks
from steadfit._runtime.shards import add_fieldwise
from steadfit._typing import Array

# A row with most of its cells beyond their bounds may only lie far along the data. Its bounds are
# widened as far as rounding allows.
_FAR_ROW_WIDENING = 1e4


class CellKernels:
    def judge_cells(
        self, Y: Array, precision: Array, rule: TrustRule, weights: Array | None = None
    ) -> Judgement:
        """Find the wrong cells of centred Gaussian rows, in which NaN is missing.

        A row makes one move at a time. It distrusts its worst cell beyond the cutoff, or else
        restores its best distrusted cell within the cutoff. `uncertainty` needs `weights`.
        """
        n, p = Y.shape
        trusted = starting_trust(Y, rule)
        expected, deviations, distances = np.empty((n, p)), np.empty((n, p)), np.empty(n)
        uncertainty = np.zeros((0, 0) if weights is None else (p, p))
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

    def solve_rows(self, X: Array, trusted: Array, weights: Array, model: FactorModel) -> RowSums:
        """Solve for each row's scores given its trusted cells, and sum what the columns need."""
        p, d = model.loadings.shape
        parts = (
            _solve_rows(X[rows], trusted[rows], weights[rows], model)
            for rows in row_blocks(len(X), p + d * d)
        )
        return RowSums(*add_fieldwise(parts))

    def solve_columns(self, grams: Array, targets: Array) -> Array:
        """Row j solves grams[j] w = targets[j], for packed positive definite `grams`."""
        return np.linalg.solve(unpack(grams), targets[:, :, None])[:, :, 0]

    def nearest_references(
        self, references: Array, rows: Array, k: int, with_ids: bool = True
    ) -> tuple[Array, Array]:
        """Each float32 row's k nearest of a few references, and its squared distances from them.

        Nearest first. The distances need only be accurate to float32. Unless `with_ids`, the ids
        have no rows.
        """
        ids, squared = np.empty((len(rows), k), np.int32), np.empty((len(rows), k))
        for block in row_blocks(len(rows), len(references)):
            distances = cdist(rows[block], references, "sqeuclidean")
            ids[block] = np.argsort(distances, axis=1)[:, :k]
            squared[block] = np.take_along_axis(distances, ids[block], axis=1)
        return ids if with_ids else ids[:0], squared


def pack(matrices: Array) -> Array:
    """The lower triangles of symmetric matrices, row by row."""
    rows, columns = np.tril_indices(matrices.shape[-1])
    return matrices[..., rows, columns]


def unpack(packed: Array) -> Array:
    order = np.arange(math.isqrt(2 * packed.shape[-1]))
    larger, smaller = np.maximum.outer(order, order), np.minimum.outer(order, order)
    return packed[..., larger * (larger + 1) // 2 + smaller]


def packed_outer(vectors: Array) -> Array:
    """Each row's product with itself, packed."""
    rows, columns = np.tril_indices(vectors.shape[1])
    return vectors[:, rows] * vectors[:, columns]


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


def _solve_rows(X: Array, trusted: Array, weights: Array, model: FactorModel) -> RowSums:
    scale, mean, loadings, noise = model
    d = loadings.shape[1]
    centred = np.where(trusted & (weights > 0)[:, None], X / scale - mean, 0)
    precisions = unpack(trusted @ packed_outer(loadings)) / noise + np.eye(d)
    covariances = np.linalg.inv(precisions)
    Z = np.einsum("iab,ib->ia", covariances, centred @ loadings) / noise
    scores = np.column_stack([Z, np.ones(len(Z))])
    moments = packed_outer(scores)
    moments[:, : -(d + 1)] += pack(covariances)
    moments *= weights[:, None]
    residuals = (centred - Z @ loadings.T) * trusted
    deviance = (
        (residuals**2).sum(axis=1) / noise
        + (Z**2).sum(axis=1)
        + np.linalg.slogdet(precisions)[1]
        + trusted.sum(axis=1) * np.log(noise)
    )
    return RowSums(
        moments.sum(axis=0),
        ~trusted.T @ moments,
        (scores.T * weights) @ centred,
        float(weights @ (centred**2).sum(axis=1)),
        float(weights @ deviance),
    )
