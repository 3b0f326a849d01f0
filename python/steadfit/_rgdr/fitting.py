"""One fit from start to finish, wherever the rows are: scale, subspace, graph, outlier model."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._backend.types.subspace import RobustLoss
from steadfit._model import Convergence
from steadfit._rgdr import cells, solver, start
from steadfit._rgdr.calibration import gather_evidence
from steadfit._rgdr.descent import Stopping
from steadfit._rgdr.fraction import fewest_components, next_count, robust_spectrum
from steadfit._rgdr.graph import model as graph_model
from steadfit._rgdr.graph import stage
from steadfit._rgdr.graph.patch import GraphSettings, Patch
from steadfit._rgdr.matrix import Block, Matrix, Subspace, as_matrix
from steadfit._rgdr.model import SubspaceModel
from steadfit._rgdr.outliers import fit_outlier_model
from steadfit._rgdr.projection import Projection
from steadfit._rgdr.table import Table, as_dense
from steadfit._runtime.shards import Shards
from steadfit._typing import Array


class Settings(NamedTuple):
    n_components: int | float | str | None
    standardize: bool
    cellwise: bool
    flag_rate: float
    stopping: Stopping
    kernels: Kernels
    robust_start: bool = True
    loss_scale: float | None = None  # a and g; None takes them from the data
    graph: GraphSettings | None = None


class Fit(NamedTuple):
    model: SubspaceModel  # without what has an entry for each row
    row_weights: Shards[Array]
    patches: Shards[Patch] | None
    rotation: Array  # from the patches' Z to the model's components
    n_distinct: int  # rows, among those that set the cutoffs


class _Draft(NamedTuple):
    """A subspace in any basis, before its outlier model."""

    start: start.Start  # with the subspace as it is now
    cells: cells.CellModel | None
    loss: RobustLoss | None  # None after a fit of the cells
    row_weights: Shards[Array]
    history: list[float]
    converged: bool
    patches: Shards[Patch] | None = None
    graph_scales: graph_model.GraphScales | None = None


class Fitter:
    def __init__(self, table: Table, settings: Settings) -> None:
        self.table, self.settings, self.kernels = table, settings, settings.kernels
        self.n_features = table.columns.count
        self.most_components = min(table.n_rows, self.n_features)
        self.by_cells = settings.cellwise or table.has_holes
        self.sample = table.sample(self._sample_size())
        if self.by_cells:
            self.sample = as_dense(self.sample)
        self.scale = cells.column_scales(self.sample) if settings.standardize else None
        self.divisors = np.ones(self.n_features) if self.scale is None else self.scale
        self._samples: dict[cells.CellModel | None, start.Sample] = {}

    def fit(self) -> Fit:
        d = self.settings.n_components
        if isinstance(d, str):
            d = self._automatic_count()
        if d is not None and d < 1:
            return self._fit_fraction(d)
        return self._finish(self._with_graph(self._subspace(int(d or self.most_components))))

    def _automatic_count(self) -> int:
        return cells.choose_components(self._scaled(self.sample), self.table.rng(), self.kernels)

    def _fit_fraction(self, fraction: float) -> Fit:
        """Search among subspaces alone, and learn the graph on the one that is chosen."""
        repairs = self._subspace(self._automatic_count()).cells if self.by_cells else None
        spectrum = robust_spectrum(self._start_sample(repairs).points, fraction, self.table.rng())

        def try_count(d: int) -> tuple[Array, tuple[_Draft, Fit]]:
            draft = self._subspace(d)
            fit = self._finish(draft)
            return fit.model.outliers.variance_ratio, (draft, fit)

        draft, fit = fewest_components(fraction, spectrum, self.most_components, try_count)
        if self.settings.graph is None:
            return fit
        while True:
            fit = self._finish(self._with_graph(draft))
            ratios = fit.model.outliers.variance_ratio
            if ratios.sum() >= fraction or len(ratios) == self.most_components:
                return fit
            # The graph moved the subspace a little, and took it just below the fraction.
            more = next_count(fraction, spectrum, ratios)
            draft = self._subspace(min(more, self.most_components))

    def _sample_size(self) -> int:
        if self.by_cells:
            return cells.sample_size(self.n_features)
        d = self.settings.n_components
        least = self.n_features if d is None else 1 if isinstance(d, str) else int(d)
        return start.sample_size(self.n_features, least)

    def _scaled(self, X: Any) -> Any:
        if self.scale is None:
            return X
        return sp.csr_matrix(X @ sp.diags(1 / self.scale)) if sp.issparse(X) else X / self.scale

    def _start_sample(self, repairs: cells.CellModel | None) -> start.Sample:
        """The scaled sample, complete. The last one is kept: on wide data it is slow to make."""
        if repairs not in self._samples:
            X = self.sample if repairs is None else repairs.repair(self.sample, self.kernels)
            self._samples = {repairs: start.Sample(self._scaled(X), self.settings.robust_start)}
        return self._samples[repairs]

    def _subspace(self, d: int) -> _Draft:
        return self._fit_cells(d) if self.by_cells else self._fit_rows(d)

    def _fit_cells(self, d: int) -> _Draft:
        settings = self.settings
        fit = cells.fit_cells(
            self.table.blocks.map(_dense_block),
            self.sample,
            self.divisors,
            d,
            cellwise=settings.cellwise,
            flag_rate=settings.flag_rate,
            max_iter=settings.stopping.max_iter,
            tol=settings.stopping.tol,
            rng=self.table.rng(),
            kernels=self.kernels,
            progress=settings.stopping.progress,
        )
        found = start.Start(fit.subspace, fit.spread, False)
        return _Draft(found, fit.cells, None, fit.row_weights, fit.history, fit.converged)

    def _fit_rows(self, d: int) -> _Draft:
        settings, sample = self.settings, self._start_sample(None)
        rows = np.arange(len(sample.points))
        if settings.robust_start:
            rows = start.trusted_rows(sample.points, d, self.table.rng())
        first = sample.start(rows, d)
        if settings.loss_scale is None:
            at_start = as_matrix(sample.X, np.ones(self.n_features), self.kernels)
            loss = solver.choose_loss(at_start.locate(first.subspace).squared, first)
        else:
            loss = RobustLoss(settings.loss_scale**2)
        stopping = settings.stopping
        if not settings.robust_start and settings.graph and settings.graph.graph_weight > 0:
            stopping = stopping._replace(max_iter=0)  # the paper's method: all of J from PCA
        subspace, *rest = solver.solve(
            self._matrices(None), first.subspace, loss, stopping, self.table.rng()
        )
        return _Draft(first._replace(subspace=subspace), None, loss, *rest)

    def _matrices(self, cell_model: cells.CellModel | None) -> Shards[Matrix]:
        return self.table.blocks.map(_matrix, cell_model, self.divisors, self.kernels)

    def _with_graph(self, draft: _Draft) -> _Draft:
        settings, graph = self.settings, self.settings.graph
        if graph is None:
            return draft
        losses, patches = stage.first_graph(
            self._matrices(draft.cells), self.table.n_rows, draft.start, settings.loss_scale, graph
        )
        if graph.graph_weight > 0:
            # Weights on whole rows would undo what weights on cells have gained.
            subspace, patches, history, converged = stage.descend(
                patches, draft.start.subspace, losses, graph, settings.stopping, not self.by_cells
            )
            draft = draft._replace(
                start=draft.start._replace(subspace=subspace),
                history=history,
                converged=draft.converged and converged if self.by_cells else converged,
            )
            if not self.by_cells:
                draft = draft._replace(row_weights=patches.map(graph_model.row_weights))
        elif draft.loss is not None:
            losses = losses._replace(rows=draft.loss)
        return draft._replace(
            patches=patches, graph_scales=graph_model.GraphScales.of(losses, graph)
        )

    def _finish(self, draft: _Draft) -> Fit:
        mean, basis = draft.start.subspace
        projection = Projection(
            mean * self.divisors, basis, self.scale, draft.cells, self.settings.cellwise
        )
        sample = self._start_sample(draft.cells)
        evidence = gather_evidence(self.table, sample, projection, draft.start, self.kernels)
        outliers, rotation, n_distinct = fit_outlier_model(evidence, self.settings.flag_rate)
        basis = rotation @ basis
        signs = np.sign(basis[np.arange(len(basis)), np.abs(basis).round(9).argmax(axis=1)])
        basis, rotation = basis * signs[:, None], rotation * signs[:, None]
        location = outliers.location * signs
        if draft.patches is None:
            # J is blind to where in the subspace the mean lies, so outliers there could drag it.
            mean, location = mean + location @ basis, np.zeros_like(location)
        projection = dataclasses.replace(projection, mean=mean * self.divisors, components=basis)
        model = SubspaceModel(
            self.table.columns,
            projection,
            dataclasses.replace(outliers, location=location),
            Convergence.of(draft.history, draft.converged, self.kernels.name),
            draft.graph_scales,
        )
        return Fit(model, draft.row_weights, draft.patches, rotation, n_distinct)

    def describe_cells(self, model: SubspaceModel) -> SubspaceModel:
        """After a fit of whole rows, add what new rows with NaN, and `cell_map`, need."""
        if model.projection.cells is not None or sp.issparse(self.sample):
            return model
        projection = model.projection
        is_regular = ~model.outliers.flags(model.distances(self.sample, self.kernels))
        subspace = Subspace(projection.mean / self.divisors, projection.components)
        described = cells.describe_cells(
            self.sample, is_regular, self.divisors, subspace, self.settings.flag_rate, self.kernels
        )
        return dataclasses.replace(
            model, projection=dataclasses.replace(projection, cells=described)
        )


def _dense_block(block: Block) -> Block:
    return block._replace(X=as_dense(block.X))


def _matrix(
    block: Block, cell_model: cells.CellModel | None, scale: Array, kernels: Kernels
) -> Matrix:
    X = block.X if cell_model is None else cell_model.repair(as_dense(block.X), kernels)
    return as_matrix(X, scale, kernels)
