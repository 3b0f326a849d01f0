"""One fit from start to finish, wherever the rows are: scale, subspace, outlier model."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._backend.types.subspace import RobustLoss
from steadfit._cells import (
    CellModel,
    Learnt,
    PendingCells,
    describe_cells,
    draw_sample,
    learn_cells,
)
from steadfit._cleaning import Repairs
from steadfit._estimator import Convergence, TrainingRows, as_dense, replace_field
from steadfit._optim import Stopping
from steadfit._robust import (
    Matrix,
    Sampler,
    Start,
    StartSample,
    as_matrix,
    choose_components,
    held_out_factor,
    locate,
    sample_size,
    summarise_columns,
    trusted_rows,
)
from steadfit._runtime import InMemory, RowBlock, Shards
from steadfit._subspace.calibration import gather_evidence
from steadfit._subspace.cellwise import fit_subspace
from steadfit._subspace.constants import (
    CUTOFF_ROWS,
    DESCRIBED_CELLS,
    LEAST_DESCRIBED_ROWS,
    WARM_UP_CELLS,
    WARM_UP_FROM_ROWS,
)
from steadfit._subspace.footprint import require_cell_memory, require_subspace_memory
from steadfit._subspace.fraction import fewest_components, next_count, robust_spectrum
from steadfit._subspace.model import SubspaceModel
from steadfit._subspace.outliers import fit_outlier_model
from steadfit._subspace.projection import Projection
from steadfit._subspace.row_solver import choose_loss, solve
from steadfit._typing import Array


class FitSettings(NamedTuple):
    n_components: int | float | str | None
    least_components: int
    standardize: bool
    cellwise: bool
    flag_rate: float
    stopping: Stopping
    backend: Backend
    robust_start: bool = True
    loss_scale: float | None = None  # None takes it from the data


class Draft(NamedTuple):
    """A subspace in any basis, before its outlier model."""

    start: Start  # with the subspace as it is now
    loss: RobustLoss | None  # None after a fit of the cells
    row_weights: Shards[Array]
    history: list[float]
    converged: bool
    refinement: Any = None  # what a subclass of the fitter has added


class SubspaceFit(NamedTuple):
    model: SubspaceModel  # without what has an entry for each row
    draft: Draft
    rotation: Array  # from the draft's coordinates to the model's
    n_distinct: int  # rows, among those that set the cutoffs


class SubspaceFitter:
    """Draws a sample once, which serves the scale, the start and any search for a dimension."""

    def __init__(self, table: TrainingRows, settings: FitSettings) -> None:
        self.table, self.settings, self.backend = table, settings, settings.backend
        p = table.columns.count
        self.most_components = min(table.n_rows, p)
        self.learnt: Learnt | None = None  # None for a fit of whole rows
        self.judges_cells = settings.cellwise or table.has_holes
        self._require_memory(settings.least_components)
        size = sample_size(p, settings.least_components)
        self.sampler = Sampler(table.blocks, max(size, CUTOFF_ROWS), table.rng())
        self.drawn: Any
        if self.judges_cells:
            self.drawn = draw_sample(table, self.sampler)
            summary = summarise_columns(self.drawn, self.backend)
            self.learnt = learn_cells(
                self.drawn, summary, settings.flag_rate, settings.cellwise, self.backend
            )
            self.spreads = summary.spreads
        else:
            self.drawn = self.sampler.rows(size)
        self.scale = np.where(self.spreads > 0, self.spreads, 1.0) if settings.standardize else None
        self.divisors = np.ones(p) if self.scale is None else self.scale
        self.cell_model = None if self.learnt is None else self.learnt.model
        complete = self.drawn if self.learnt is None else _snapped(self.learnt)
        self.sample = StartSample(self._scaled(complete), drop_copies=settings.robust_start)

    def fit(self) -> SubspaceFit:
        d = self.settings.n_components
        if isinstance(d, str):
            d = choose_components(self.sample, self.table.rng(), self.backend)
        if d is not None and d < 1:
            return self._fit_fraction(d)
        return self._finish(self._refine(self._subspace(int(d or self.most_components))))

    def with_cells(self, model: SubspaceModel, header: Any) -> SubspaceModel:
        """Add what `clean` needs and, after a fit of whole rows, what holes and `cell_map` do."""
        if sp.issparse(self.drawn):
            return model
        if self.learnt is None:
            rows = self.drawn[: max(DESCRIBED_CELLS // self.drawn.shape[1], LEAST_DESCRIBED_ROWS)]
            describe = functools.partial(
                _describe, model, rows, self.settings.flag_rate, self.backend
            )
            model = replace_field(model, ["projection", "cells"], PendingCells(describe))
        repairs = Repairs.later(self.drawn, self.table.seed, self.backend, header)
        return dataclasses.replace(model, repairs=repairs)

    def _refine(self, draft: Draft) -> Draft:
        """A subclass may go on from the subspace that was chosen."""
        return draft

    def _fit_fraction(self, fraction: float) -> SubspaceFit:
        spectrum = robust_spectrum(self.sample, fraction, self.table.rng(), self.backend)

        def try_count(d: int) -> tuple[Array, Draft]:
            draft = self._subspace(d)
            return self._finish(draft, cross_validate=False).model.outliers.variance_ratio, draft

        draft = fewest_components(fraction, spectrum, self.most_components, try_count)
        while True:
            fit = self._finish(self._refine(draft))
            ratios = fit.model.outliers.variance_ratio
            if ratios.sum() >= fraction or len(ratios) == self.most_components:
                return fit
            # Refining moved the subspace a little, and took it just below the fraction.
            more = next_count(fraction, spectrum, ratios)
            draft = self._subspace(min(more, self.most_components))

    def _require_memory(self, d: int) -> None:
        if self.judges_cells:
            require_cell_memory(self.table, d, self.backend)
        require_subspace_memory(self.table, d)

    @functools.cached_property
    def spreads(self) -> Array:
        return summarise_columns(self.drawn, self.backend).spreads

    def _column_variance(self) -> float:
        return float(np.sum((self.spreads / self.divisors) ** 2))

    def _scaled(self, X: Any) -> Any:
        if self.scale is None:
            return X
        return sp.csr_matrix(X @ sp.diags(1 / self.scale)) if sp.issparse(X) else X / self.scale

    def _subspace(self, d: int) -> Draft:
        if d > self.settings.least_components:
            self._require_memory(d)
        if self.learnt is None:
            return self._fit_rows(d, self.settings.stopping)
        fit = fit_subspace(
            self.table.blocks.map(_dense_block),
            self.learnt.model,
            self.sample,
            self.divisors,
            d,
            self.settings.stopping,
            self.table.rng(),
            self.backend,
        )
        return Draft(fit.start, None, fit.row_weights, fit.history, fit.converged)

    def _fit_rows(self, d: int, stopping: Stopping) -> Draft:
        settings, sample = self.settings, self.sample
        rows = np.arange(len(sample.points))
        if settings.robust_start:
            rows = trusted_rows(sample.points, d, self.table.rng(), self.backend)
        first = sample.start(rows, d)
        if settings.loss_scale is None:
            squared = locate(sample.X, first.subspace, self.backend).squared
            # Or, with many components, every row that the start has not seen would look wrong.
            squared[rows] *= held_out_factor(len(rows), d)
            loss = choose_loss(squared, first)
        else:
            loss = RobustLoss(settings.loss_scale**2)
        if settings.robust_start and self.table.n_rows >= WARM_UP_FROM_ROWS:
            first = self._warm_up(first, loss)
        found = solve(self._matrices(), first, loss, stopping, self.table.rng())
        last = first._replace(subspace=found.subspace)
        return Draft(last, loss, found.row_weights, found.history, found.converged)

    def _warm_up(self, start: Start, loss: RobustLoss) -> Start:
        """A step on a larger sample, which spares a long table one of its three reads."""
        size = min(CUTOFF_ROWS, WARM_UP_CELLS // len(self.divisors))
        if size <= self.sample.n_drawn:
            return start
        sample = InMemory(as_matrix(self.sampler.rows(size), self.divisors, self.backend))
        found = solve(sample, start, loss, Stopping(max_iter=1, tol=0), self.table.rng())
        return start._replace(subspace=found.subspace)

    def _matrices(self) -> Shards[Matrix]:
        return self.table.blocks.map(_matrix, self.cell_model, self.divisors, self.backend)

    def _finish(self, draft: Draft, cross_validate: bool = True) -> SubspaceFit:
        mean, basis = draft.start.subspace
        projection = Projection(mean * self.divisors, basis, self.scale, self.cell_model)
        evidence = gather_evidence(
            self.sampler,
            self.sample,
            projection,
            draft.start,
            self._column_variance,
            self.backend,
            cross_validate,
        )
        outliers, rotation, n_distinct = fit_outlier_model(
            evidence, self.settings.flag_rate, self.backend
        )
        basis = rotation @ basis
        signs = np.sign(basis[np.arange(len(basis)), np.abs(basis).round(9).argmax(axis=1)])
        basis, rotation = basis * signs[:, None], rotation * signs[:, None]
        location = outliers.location * signs
        if draft.refinement is None:
            # J is blind to where in the subspace the mean lies, so outliers there could drag it.
            mean, location = mean + location @ basis, np.zeros_like(location)
        model = SubspaceModel(
            self.table.columns,
            dataclasses.replace(projection, mean=mean * self.divisors, components=basis),
            dataclasses.replace(outliers, location=location),
            Convergence.of(draft.history, draft.converged, self.backend.name),
        )
        return SubspaceFit(model, draft, rotation, n_distinct)


def _describe(model: SubspaceModel, rows: Array, flag_rate: float, backend: Backend) -> CellModel:
    scores = model.score(rows, backend)
    is_regular = scores >= min(-1, np.median(scores))
    return describe_cells(rows, summarise_columns(rows, backend), is_regular, flag_rate)


def _snapped(learnt: Learnt) -> Array:
    """Repairs make rows equal up to rounding. On a fine grid they are copies, in any units."""
    centre, grid = learnt.model.centre, learnt.model.spread * 2.0**-26
    return centre + grid * np.rint((learnt.completed - centre) / grid)


def _dense_block(block: RowBlock) -> RowBlock:
    return block._replace(X=as_dense(block.X))


def _matrix(
    block: RowBlock, cell_model: CellModel | None, scale: Array, backend: Backend
) -> Matrix:
    X = block.X if cell_model is None else cell_model.repair(as_dense(block.X), backend)
    return as_matrix(X, scale, backend)
