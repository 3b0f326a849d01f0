"""The updates of one patch: rows that share a graph. In memory, all rows are one patch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend import Kernels
from steadfit._backend.types.graph import Edges
from steadfit._backend.types.subspace import RobustLoss
from steadfit._rgdr.graph.search import candidate_count, choose_beam, narrowed
from steadfit._rgdr.matrix import Located, Matrix, Subspace, squared_norms
from steadfit._typing import Array

# Each solve starts from the last Z, and the next iteration corrects what it leaves.
_SOLVE_TOLERANCE = 0.05
_SOLVE_STEPS = 200
# Near here the exact and the approximate search take equally long.
_APPROXIMATE_FROM_ROWS = 5000
# Up to here frequent searches cost less than the iterations that they save.
_FEW_ROWS = 1000


class GraphSettings(NamedTuple):
    """What is fixed before the fit."""

    graph_weight: float
    n_neighbors: int
    max_neighbors: int
    neighbors: str  # "auto", "exact" or "approximate"
    patch_rows: int  # of the largest

    @property
    def is_approximate(self) -> bool:
        is_large = self.patch_rows >= _APPROXIMATE_FROM_ROWS
        return self.neighbors == "approximate" or (self.neighbors == "auto" and is_large)

    @property
    def has_few_rows(self) -> bool:
        return self.patch_rows <= _FEW_ROWS

    @property
    def is_strict(self) -> bool:
        """Whether to go on until even a new search leaves J as it is."""
        return self.has_few_rows or self.neighbors == "exact"


class Losses(NamedTuple):
    """What is fixed at the start of the stage: J is monotone only while these stay the same."""

    rows: RobustLoss  # f_a
    squared_edge_scale: float  # g^2
    ridge: float  # sigma / graph_weight


class Patch(NamedTuple):
    matrix: Matrix  # in the caller's order
    order: Array | None  # row i of everything below is the caller's row order[i]
    beam: int | None  # None for an exact search
    located: Located  # before smoothing
    plain_neighbors: Array  # the nearest rows before smoothing
    Z: Array
    residuals: Array  # |x - mean - z W|^2
    candidates: Array  # the neighbours at the last search
    edges: Edges
    weights: Array  # b
    objective: float = np.nan

    @property
    def kernels(self) -> Kernels:
        return self.matrix.kernels

    def in_callers_order(self, values: Array) -> Array:
        if self.order is None:
            return values
        places = np.empty(len(values), np.intp)
        places[self.order] = np.arange(len(values))
        return values.take(places, axis=0)


def begin(matrix: Matrix, subspace: Subspace, settings: GraphSettings) -> Patch:
    """The patch with its first candidates, before it has edges."""
    kernels, located = matrix.kernels, matrix.locate(subspace)
    order = beam = None
    if settings.is_approximate:
        order = kernels.tree_order(located.scores)
        located = _in_order(located, order)
        beam = choose_beam(located.scores, settings.max_neighbors, kernels)
    Z, n = located.scores, len(located.squared)
    count = candidate_count(settings.max_neighbors, n - 1)
    candidates = kernels.nearest_neighbors(Z, count, beam=narrowed(beam)).ids
    plain = candidates[:, : settings.n_neighbors].copy()
    no_edges = Edges(*np.empty((2, n, 0)))
    return Patch(
        matrix, order, beam, located, plain, Z, located.squared, candidates, no_edges, np.ones(n)
    )


def search(patch: Patch, is_last: bool) -> Patch:
    """Renew the candidates. They are never worse than before, which keeps J from rising."""
    hints, beam = patch.candidates, patch.beam if is_last else narrowed(patch.beam)
    found = patch.kernels.nearest_neighbors(patch.Z, hints.shape[1], hints=hints, beam=beam)
    return patch._replace(candidates=found.ids)


def connect(patch: Patch, losses: Losses, settings: GraphSettings) -> Patch:
    """Update S and C among the candidates, and b; evaluate J."""
    edges, edge_loss = patch.kernels.connect(
        patch.Z, patch.candidates, settings.max_neighbors, losses.squared_edge_scale, losses.ridge
    )
    weights, row_loss = patch.kernels.robust_weights(patch.residuals, losses.rows)
    return patch._replace(
        edges=edges,
        weights=weights,
        objective=row_loss + settings.graph_weight * edge_loss,
    )


def smooth(patch: Patch, graph_weight: float, thorough: bool) -> Patch:
    """Update Z: by conjugate gradients if `thorough`, and otherwise by one Jacobi step."""
    target, squared = patch.located
    if graph_weight == 0:
        return patch._replace(Z=target, residuals=squared)
    steps = _SOLVE_STEPS if thorough else 0
    Z, shifts = patch.kernels.smooth(
        patch.edges, patch.weights, graph_weight, target, patch.Z, _SOLVE_TOLERANCE, steps
    )
    return patch._replace(Z=Z, residuals=squared + shifts)


def moments(patch: Patch, mean: Array) -> tuple[float, Array, Array, Array]:
    """The sums of b, b z, b (x - mean) and b z' (x - mean)."""
    b, Z = patch.weights, patch.Z
    products = patch.matrix.weighted_cross(mean, *map(patch.in_callers_order, (b, Z)))
    return b.sum(), b @ Z, *products


def relocate(patch: Patch, subspace: Subspace, z_mean: Array) -> Patch:
    """Follow a move of the subspace, and centre Z."""
    located = _in_order(patch.matrix.locate(subspace), patch.order)
    Z = patch.Z - z_mean
    residuals = located.squared + squared_norms(Z - located.scores)
    return patch._replace(located=located, Z=Z, residuals=residuals)


def objective(patch: Patch) -> tuple[float]:
    return (patch.objective,)


def _in_order(located: Located, order: Array | None) -> Located:
    return located if order is None else located.take(order)
