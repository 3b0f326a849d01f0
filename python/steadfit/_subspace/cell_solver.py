"""The subspace of a table with missing and wrong cells, wherever its rows are.

The cell model gives each cell the weight 1 or 0, and a robust fit to a sample gives each row its
weight. With both fixed, EM maximises the weighted likelihood of probabilistic PCA. J is the
geometric mean variance that this leaves a cell, up to a constant, and no step can raise it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend, unpack
from steadfit._backend.types.cells import FactorModel, RowSums
from steadfit._optim import Descent, Stopping
from steadfit._runtime import Shards
from steadfit._subspace.constants import FEW_CELLS, FIRST_NOISE_CELLS, LEAST_NOISE, ROWS_PER_LOADING
from steadfit._typing import Array


class WeightedTable(NamedTuple):
    X: Array
    trusted: Array  # of its cells
    weights: Array  # of its rows


class FactorSolution(NamedTuple):
    model: FactorModel
    history: list[float]  # J at the start, then after each iteration
    converged: bool


def solve(
    tables: Shards[WeightedTable], model: FactorModel, stopping: Stopping, backend: Backend
) -> FactorSolution:
    """Alternate a solve for each row's scores and one for each column's loadings and mean."""
    sums = RowSums(*tables.total(_solve_rows, model, backend))
    n_cells = _count_cells(sums)
    solvable = LEAST_NOISE * float((model.loadings**2).sum())
    least_noise = min(model.noise, max(solvable, model.noise * FIRST_NOISE_CELLS / n_cells))
    stopping = stopping._replace(tol=stopping.tol * max(FEW_CELLS / n_cells, 1))
    descent = Descent(_objective(sums), stopping)
    while descent.goes_on:
        moved, least_gain = _solve_columns(model, sums, least_noise, backend)
        # Near the end a step gains between once and twice what it guarantees. So a step that
        # guarantees next to nothing is the last, and is not worth another read of the table.
        bound = descent.history[-1] * float(np.exp(-max(least_gain, 0) / n_cells))
        if descent.is_negligible(2 * (descent.history[-1] - bound)):
            descent.accepts(bound)
            return FactorSolution(moved, descent.history, True)
        moved_sums = RowSums(*tables.total(_solve_rows, moved, backend))
        if descent.accepts(_objective(moved_sums)):
            model, sums = moved, moved_sums
    return FactorSolution(model, descent.history, descent.converged)


def _objective(sums: RowSums) -> float:
    return float(np.exp(sums.deviance / _count_cells(sums)))


def _count_cells(sums: RowSums) -> float:
    """The trusted ones, each with its row's weight."""
    return float((sums.moments[-1] - sums.left_out[:, -1]).sum())


def _solve_rows(table: WeightedTable, model: FactorModel, backend: Backend) -> RowSums:
    return backend.solve_rows(*table, model)


def _solve_columns(
    model: FactorModel, sums: RowSums, least_noise: float, backend: Backend
) -> tuple[FactorModel, float]:
    """EM's M-step, and what it takes off the deviance at least."""
    p, d = model.loadings.shape
    grams = sums.moments - sums.left_out
    counts, n_rows = grams[:, -1], sums.moments[-1]
    free = counts >= min(ROWS_PER_LOADING * (d + 1), n_rows / 2)
    last = np.column_stack([model.loadings, np.zeros(p)])  # and the change of the mean
    solved = last.copy()
    solved[free] = backend.solve_columns(grams[free], sums.cross.T[free])

    last_left, left = (sums.squares - _explained(one, grams, sums.cross) for one in (last, solved))
    noise = max(
        _next_noise(model.noise, left / counts.sum(), d * n_rows / counts.sum()), least_noise
    )
    gain = counts.sum() * np.log(model.noise / noise) + last_left / model.noise - left / noise

    # Plain EM takes hundreds of steps to rescale the loadings. Absorbing the scores' own mean and
    # covariance (parameter expansion) takes one.
    moments = unpack(sums.moments) / n_rows
    centre, loadings = moments[d, :d], solved[:, :d]
    variances, axes = np.linalg.eigh(moments[:d, :d] - np.outer(centre, centre))
    mean = model.mean + solved[:, d] + loadings @ centre
    variances = np.abs(variances) + 1e-300
    gain += n_rows * (np.trace(moments[:d, :d]) - np.log(variances).sum() - d)
    return FactorModel(model.scale, mean, loadings @ (axes * np.sqrt(variances)), noise), gain


def _next_noise(last: float, found: float, scores_per_cell: float) -> float:
    """EM's noise lags behind by the scores' share of the cells.

    Going that much further saves an iteration, and within these bounds still lowers J.
    """
    extra = min(scores_per_cell, 1 / 3)
    return float(found * np.clip(found / last, 0.8, 1.2) ** (extra / (1 - extra)))


def _explained(coefficients: Array, grams: Array, cross: Array) -> float:
    """What each column's coefficients take off its expected sum of squares, in all."""
    a, b = np.tril_indices(coefficients.shape[1])
    quadratic = np.einsum("jk,jk,jk->k", grams, coefficients[:, a], coefficients[:, b])
    return float(2 * np.vdot(coefficients, cross.T) - quadratic @ np.where(a == b, 1, 2))
