"""The updates of one local graph. In memory it spans all the rows; on a cluster, one chunk."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.graph import EdgeRule, Edges
from steadfit._backend.types.subspace import RobustLoss
from steadfit._graph.constants import (
    APPROXIMATE_FROM_ROWS,
    FEW_ROWS,
    SETTLING_STEPS,
    SOLVE_STEPS,
    SOLVE_TOLERANCE,
)
from steadfit._graph.search import candidate_count, choose_beam, narrowed
from steadfit._robust import Located, Matrix, Subspace, squared_norms
from steadfit._typing import Array


class GraphSettings(NamedTuple):
    """What is fixed before the fit."""

    graph_weight: float
    n_neighbors: int
    max_neighbors: int
    neighbors: str  # "auto", "exact" or "approximate"
    graph_rows: int  # of the largest

    @property
    def is_approximate(self) -> bool:
        is_large = self.graph_rows >= APPROXIMATE_FROM_ROWS
        return self.neighbors == "approximate" or (self.neighbors == "auto" and is_large)

    @property
    def has_few_rows(self) -> bool:
        return self.graph_rows <= FEW_ROWS

    @property
    def is_strict(self) -> bool:
        """Whether to go on until even a new search leaves J as it is."""
        return self.has_few_rows or self.neighbors == "exact"


class Losses(NamedTuple):
    """What is fixed at the start of the stage: J is monotone only while these stay the same."""

    rows: RobustLoss  # f_a
    squared_edge_scale: float  # g^2
    ridge: float  # sigma / graph_weight


class LocalGraph(NamedTuple):
    matrix: Matrix  # in the caller's order
    order: Array | None  # row i of everything below is the caller's row order[i]
    beam: int | None  # None for an exact search
    located: Located  # before smoothing
    initial_neighbors: Array  # the nearest rows before smoothing
    Z: Array
    residuals: Array  # |x - mean - z W|^2
    candidates: Array  # the neighbours at the last search
    edges: Edges
    weights: Array  # b
    objective: float = np.nan

    @property
    def backend(self) -> Backend:
        return self.matrix.backend

    def in_callers_order(self, values: Array) -> Array:
        if self.order is None:
            return values
        places = np.empty(len(values), np.intp)
        places[self.order] = np.arange(len(values))
        return values.take(places, axis=0)


def begin(matrix: Matrix, subspace: Subspace, settings: GraphSettings) -> LocalGraph:
    """The graph with its first candidates, before it has edges."""
    backend, located = matrix.backend, matrix.locate(subspace)
    order = beam = None
    if settings.is_approximate:
        order = backend.tree_order(located.scores)
        located = _in_order(located, order)
        beam = choose_beam(located.scores, settings.max_neighbors, backend)
    Z, n = located.scores, len(located.squared)
    count = candidate_count(settings.max_neighbors, n - 1)
    candidates = backend.nearest_neighbors(Z, count, beam=narrowed(beam)).ids
    initial = candidates[:, : settings.n_neighbors].copy()
    no_edges = Edges(*np.empty((2, n, 0)))
    return LocalGraph(
        matrix, order, beam, located, initial, Z, located.squared, candidates, no_edges, np.ones(n)
    )


def search(graph: LocalGraph, is_last: bool) -> LocalGraph:
    """Renew the candidates. They are never worse than before, which keeps J from rising."""
    hints, beam = graph.candidates, graph.beam if is_last else narrowed(graph.beam)
    found = graph.backend.nearest_neighbors(graph.Z, hints.shape[1], hints=hints, beam=beam)
    return graph._replace(candidates=found.ids)


def connect(graph: LocalGraph, losses: Losses, settings: GraphSettings) -> LocalGraph:
    """Update S and C among the candidates, and b; evaluate J."""
    edges, edge_loss = graph.backend.connect(
        graph.Z, graph.candidates, settings.max_neighbors, losses.squared_edge_scale, losses.ridge
    )
    weights, row_loss = graph.backend.robust_weights(graph.residuals, losses.rows)
    return graph._replace(
        edges=edges,
        weights=weights,
        objective=row_loss + settings.graph_weight * edge_loss,
    )


def smooth(graph: LocalGraph, graph_weight: float) -> LocalGraph:
    """Update Z by conjugate gradients."""
    target, squared = graph.located
    if graph_weight == 0:
        return graph._replace(Z=target, residuals=squared)
    Z, shifts = graph.backend.smooth(
        graph.edges, graph.weights, graph_weight, target, graph.Z, SOLVE_TOLERANCE, SOLVE_STEPS
    )
    return graph._replace(Z=Z, residuals=squared + shifts)


def smooth_by_jacobi(graph: LocalGraph, losses: Losses, graph_weight: float) -> LocalGraph:
    """Update Z by one Jacobi step, and by a few more for the rows that their edges outweigh."""
    target, squared = graph.located
    system = graph.edges, graph.weights, graph_weight, target
    Z, shifts = graph.backend.smooth(*system, graph.Z, 0, 0)
    loose = np.flatnonzero(graph.weights < graph_weight)
    rule = EdgeRule(graph.candidates, losses.squared_edge_scale, losses.ridge)
    graph.backend.settle(*system, rule, loose, SETTLING_STEPS, Z)
    shifts[loose] = squared_norms(Z.take(loose, axis=0) - target.take(loose, axis=0))
    return graph._replace(Z=Z, residuals=squared + shifts)


def moments(graph: LocalGraph, mean: Array) -> tuple[float, Array, Array, Array]:
    """The sums of b, b z, b (x - mean) and b z' (x - mean)."""
    b, Z = graph.weights, graph.Z
    products = graph.matrix.weighted_cross(mean, *map(graph.in_callers_order, (b, Z)))
    return b.sum(), b @ Z, *products


def relocate(graph: LocalGraph, subspace: Subspace, z_mean: Array) -> LocalGraph:
    """Follow a move of the subspace, and centre Z."""
    located = _in_order(graph.matrix.locate(subspace), graph.order)
    Z = graph.Z - z_mean
    residuals = located.squared + squared_norms(Z - located.scores)
    return graph._replace(located=located, Z=Z, residuals=residuals)


def objective(graph: LocalGraph) -> tuple[float]:
    return (graph.objective,)


def _in_order(located: Located, order: Array | None) -> Located:
    return located if order is None else located.take(order)
