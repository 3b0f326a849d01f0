"""From a cell model to the subspace: the start, the weights of rows and cells, and the solver."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cells import FactorModel
from steadfit._backend.types.subspace import RobustLoss
from steadfit._cells import CellMap, CellModel
from steadfit._optim import Stopping
from steadfit._robust import Start, StartSample, Subspace, as_matrix, sample_size, trusted_rows
from steadfit._runtime import InMemory, RowBlock, Shards
from steadfit._subspace import cell_solver, row_solver
from steadfit._subspace.cell_solver import WeightedTable
from steadfit._subspace.constants import LEAST_NOISE, SAMPLE_STOPPING
from steadfit._subspace.footprint import require_solver_memory
from steadfit._typing import Array


class CellFit(NamedTuple):
    start: Start  # with the final subspace, in the units of X / scale
    row_weights: Shards[Array]
    history: list[float]
    converged: bool


class _Weighing(NamedTuple):
    """What sets the weights, once and for all, so that J cannot rise."""

    cells: CellModel
    scale: Array
    subspace: Subspace
    loss: RobustLoss


def fit_subspace(
    blocks: Shards[RowBlock],
    cells: CellModel,
    sample: StartSample,
    scale: Array,
    n_components: int,
    stopping: Stopping,
    rng: np.random.Generator,
    backend: Backend,
) -> CellFit:
    """Fit the subspace of X / scale, for dense blocks with NaN for missing.

    `sample` holds rows that `cells` has repaired, over `scale`.
    """
    p, d = len(scale), n_components
    n_sampled = len(sample.points)
    start = sample.start(trusted_rows(sample.points[: sample_size(p, d)], d, rng, backend), d)
    matrix = as_matrix(sample.X, np.ones(p), backend)
    loss = row_solver.choose_loss(matrix.locate(start.subspace).squared, start)
    rough = row_solver.solve(InMemory(matrix), start, loss, SAMPLE_STOPPING, rng)
    tables = blocks.map(_weigh, _Weighing(cells, scale, rough.subspace, loss), backend)

    if d >= min(p, n_sampled - 1):  # the subspace holds every row, whatever fills its holes
        subspace, history, converged = rough.subspace, rough.history, True
    else:
        require_solver_memory(p, d, backend)
        (weights,) = rough.row_weights.gather(np.asarray)
        first = _as_factors(rough.subspace, *matrix.locate(rough.subspace), weights, scale)
        model, history, converged = cell_solver.solve(tables, first, stopping, backend)
        subspace = Subspace(model.mean, np.linalg.svd(model.loadings.T, full_matrices=False)[2])
    return CellFit(start._replace(subspace=subspace), tables.map(_row_weights), history, converged)


def _as_factors(
    subspace: Subspace, scores: Array, squared: Array, weights: Array, scale: Array
) -> FactorModel:
    d, p = subspace.basis.shape
    shares = weights / weights.sum()
    variances, axes = np.linalg.eigh((scores.T * shares) @ scores)
    noise = max(float(shares @ squared) / (p - d), LEAST_NOISE * float(variances.sum()))
    # A component with no loadings would never gain any.
    lengths = np.sqrt(np.maximum(variances - noise, 0.1 * noise))
    return FactorModel(scale, subspace.mean, subspace.basis.T @ axes * lengths, noise)


def _weigh(block: RowBlock, weighing: _Weighing, backend: Backend) -> WeightedTable:
    """A row is weighed by its distance once repaired, so a wrong cell costs it only that cell."""
    X, (cells, scale, subspace, loss) = block.X, weighing
    trusted, squared = np.empty(X.shape, bool), np.empty(len(X))
    d, p = subspace.basis.shape

    def weigh(rows: slice, judged: CellMap) -> None:
        kept = ~np.isnan(judged.residuals)
        if cells.is_cellwise:
            kept &= ~judged.flags
        repaired = as_matrix(np.where(kept, X[rows], judged.expected), scale, backend.serial())
        # A filled cell has no noise, which must not pass for a good fit.
        free_cells = np.maximum(np.count_nonzero(kept, axis=1) - d, 1)
        squared[rows] = repaired.locate(subspace).squared * (p - d) / free_cells
        trusted[rows] = kept

    cells.for_each_block(X, backend, weigh)
    weights, _ = backend.robust_weights(squared, loss)
    return WeightedTable(X, trusted, weights * trusted.any(axis=1))


def _row_weights(table: WeightedTable) -> Array:
    return table.weights
