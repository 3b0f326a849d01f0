"""RGDR's fit: the robust subspace, and then its graph."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._estimator import TrainingRows
from steadfit._graph import stage
from steadfit._graph.local import GraphSettings, LocalGraph
from steadfit._graph.model import GraphScales, row_weights
from steadfit._optim import Stopping
from steadfit._runtime import Shards, require_memory
from steadfit._subspace import Draft, FitSettings, SubspaceFitter

# Measured at the peak: three generations of the lists and of Z, and the two CSR matrices.
_BYTES_PER_EDGE = 100.0
_BYTES_PER_COORDINATE = 64.0


class FittedGraphs(NamedTuple):
    """A draft's `refinement`."""

    graphs: Shards[LocalGraph]
    scales: GraphScales


class GraphFitter(SubspaceFitter):
    def __init__(self, table: TrainingRows, settings: FitSettings, graph: GraphSettings) -> None:
        self.graph = graph
        super().__init__(table, settings)

    def _require_memory(self, d: int) -> None:
        super()._require_memory(d)
        n, k = self.graph.graph_rows, self.graph.max_neighbors
        require_memory(
            n * (_BYTES_PER_EDGE * k + _BYTES_PER_COORDINATE * d),
            f"RGDR on {n:,} rows with {k:,} neighbours each in {d:,} dimensions",
            "Lower max_neighbors, n_neighbors or n_components.",
        )

    def _fit_rows(self, d: int, stopping: Stopping) -> Draft:
        if not self.settings.robust_start and self.graph.graph_weight > 0:
            stopping = stopping._replace(max_iter=0)  # the paper's method: all of J from PCA
        return super()._fit_rows(d, stopping)

    def _refine(self, draft: Draft) -> Draft:
        settings, graph, by_rows = self.settings, self.graph, self.learnt is None
        losses, graphs = stage.first_graph(
            self._matrices(), self.table.n_rows, draft.start, settings.loss_scale, draft.loss, graph
        )
        if graph.graph_weight > 0:
            # Weights on whole rows would undo what weights on cells have gained.
            subspace, graphs, history, converged = stage.descend(
                graphs, draft.start.subspace, losses, graph, settings.stopping, by_rows
            )
            draft = draft._replace(
                start=draft.start._replace(subspace=subspace),
                history=history,
                converged=converged and (by_rows or draft.converged),
            )
            if by_rows:
                draft = draft._replace(row_weights=graphs.map(row_weights))
        return draft._replace(refinement=FittedGraphs(graphs, GraphScales.of(losses, graph)))
