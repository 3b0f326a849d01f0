"""What a fit keeps of its graph, and what can be done with that."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend, as_adjacency
from steadfit._backend.types.subspace import RobustLoss
from steadfit._estimator import Axes, Record
from steadfit._graph.constants import EMBEDDING_STEPS, KNN_EDGE_WEIGHT, SEARCHING_STEPS
from steadfit._graph.local import GraphSettings, LocalGraph, Losses
from steadfit._graph.search import candidate_count
from steadfit._robust import Located, squared_norms
from steadfit._runtime import map_in_threads, row_blocks
from steadfit._subspace import SubspaceModel
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class GraphScales(Record, kind="graph scales"):
    """The constants of J. The scales are distances, not squared, and may be infinite."""

    residual_scale: float
    graph_scale: float
    rejection_distance: float
    graph_weight: float
    sigma: float
    ridge: float  # sigma / graph_weight, which shapes the graph even where both are 0
    n_neighbors: int
    max_neighbors: int

    @classmethod
    def of(cls, losses: Losses, settings: GraphSettings) -> GraphScales:
        squared = (
            losses.rows.squared_scale,
            losses.squared_edge_scale,
            losses.rows.squared_rejection,
        )
        residual, graph, rejection = map(float, np.sqrt(squared))
        weight, k, most = settings.graph_weight, settings.n_neighbors, settings.max_neighbors
        return cls(residual, graph, rejection, weight, weight * losses.ridge, losses.ridge, k, most)


@dataclass(frozen=True, eq=False)
class Graph(Record, kind="graph"):
    """The training rows' embedding and edges. `shares` and `edge_weights` are CSR."""

    embedding: Annotated[Array, Axes("rows", "components")]
    shares: Annotated[Any, Axes("rows", "rows")] = None
    edge_weights: Annotated[Any, Axes("rows", "rows")] = None
    # Each row's nearest rows before smoothing. Release 1 did not keep them.
    plain_neighbors: Annotated[Array | None, Axes("rows", "neighbors", holds="integers")] = None
    # The order in which the fit searched its rows, and its beam; None for an exact search.
    tree_order: Annotated[Array | None, Axes("rows", holds="integers")] = None
    beam: int | None = None

    def __post_init__(self) -> None:
        for ids in (self.plain_neighbors, self.tree_order):
            if ids is not None and not 0 <= ids.min() <= ids.max() < len(self.embedding):
                raise ValueError("its graph names rows that it does not have")

    @classmethod
    def of(cls, local: LocalGraph, rotation: Array, scales: GraphScales) -> Graph:
        backend = local.backend
        ids, distances = backend.rank_candidates(local.Z, local.edges.ids, scales.max_neighbors)
        shares, edge_weights, _ = backend.update_graph(
            distances, scales.graph_scale**2, scales.ridge
        )
        initial = local.initial_neighbors
        if local.order is not None:
            initial = local.order[initial]
        return cls(
            embedding(local, rotation),
            *_as_csr(local, ids, shares, edge_weights),
            local.in_callers_order(initial),
            local.order,
            local.beam,
        )

    def affinity(self, scales: GraphScales, backend: Backend) -> Any:
        """The learned shares plus weak edges to the neighbours before smoothing, made symmetric."""
        ids = self.plain_neighbors
        if ids is None:
            ids = backend.nearest_neighbors(self.embedding, scales.n_neighbors).ids
        directed = self.shares + as_adjacency(ids, np.full(ids.shape, KNN_EDGE_WEIGHT), len(ids))
        return sp.csr_matrix((directed + directed.T) / 2)

    def embed(self, located: Located, scales: GraphScales, backend: Backend) -> Array:
        """Minimise each new row's own terms of J, with the fitted embedding held still."""
        if scales.graph_weight == 0:  # an earlier release then stored no ridge to divide by
            return located.scores
        if self.tree_order is None:
            return _attach(located, self.embedding, None, scales, backend)
        # Queries that follow each other then read the same points.
        order = backend.tree_order(located.scores)
        Z = np.empty_like(located.scores)
        Z[order] = _attach(
            located.take(order), self.embedding[self.tree_order], self.beam, scales, backend
        )
        return Z


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphModel(SubspaceModel, kind="graph on a subspace"):
    graph_scales: GraphScales
    graph: Graph | None = None  # a fit on a cluster leaves it there

    def without_rows(self) -> GraphModel:
        return dataclasses.replace(self, sample_weights=None, graph=None)


def embedding(local: LocalGraph, rotation: Array) -> Array:
    return local.in_callers_order(local.Z @ rotation.T)


def row_weights(local: LocalGraph) -> Array:
    return local.in_callers_order(local.weights)


def _attach(
    located: Located, points: Array, beam: int | None, scales: GraphScales, backend: Backend
) -> Array:
    scores, squared = located
    k, loss = (
        scales.max_neighbors,
        RobustLoss(scales.residual_scale**2, scales.rejection_distance**2),
    )
    count = k if beam is None else candidate_count(k, len(points))
    Z, candidates = scores, None
    for step in range(EMBEDDING_STEPS):
        if candidates is None or beam is None or step < SEARCHING_STEPS:
            candidates = backend.nearest_neighbors(points, count, Z, candidates, beam).ids
        ids, distances = backend.rank_candidates(points, candidates, k, Z)
        shares, edge_weights, _ = backend.update_graph(
            distances, scales.graph_scale**2, scales.ridge
        )
        weights, _ = backend.robust_weights(squared + squared_norms(Z - scores), loss)
        # A fitted row is pulled by the edges into it as well as out of it, so these count twice.
        pulls = 2 * scales.graph_weight * shares * edge_weights
        total = weights[:, None] * scores + _weighted_sums(points, ids, pulls)
        Z = total / (weights + pulls.sum(axis=1))[:, None]
    return Z


def _weighted_sums(points: Array, ids: Array, weights: Array) -> Array:
    """For each row of `ids`, the sum of those points times their weights."""
    blocks = row_blocks(len(ids), ids.shape[1] * points.shape[1], entries=1 << 16)
    return np.concatenate(
        [(weights[rows, None] @ points.take(ids[rows], axis=0))[:, 0] for rows in blocks]
    )


def _as_csr(local: LocalGraph, ids: Array, shares: Array, edge_weights: Array) -> tuple[Any, Any]:
    """Two matrices in the caller's order that store the same edges: those with a share."""
    (n, k), bits = ids.shape, ids.shape[1].bit_length()
    places = local.in_callers_order(np.arange(n))
    order = np.arange(n) if local.order is None else local.order.astype(np.int64)

    def of_rows(block: slice) -> tuple[Array, ...]:
        rows = places[block]
        # Sorting one key that holds the id and the position is far faster than sorting CSR indices.
        keys = np.sort(order.take(ids.take(rows, axis=0)) << bits | np.arange(k), axis=1)
        positions = (keys & ((1 << bits) - 1)) + rows[:, None] * k
        own_shares = shares.take(positions)
        kept = own_shares > 0
        columns = (keys[kept] >> bits).astype(ids.dtype)
        return kept.sum(axis=1), columns, own_shares[kept], edge_weights.take(positions[kept])

    blocks = row_blocks(n, k, entries=1 << 17)
    parts = map_in_threads(of_rows, blocks, min(local.backend.thread_count(), len(blocks)))
    counts, columns, shares, edge_weights = map(np.concatenate, zip(*parts, strict=True))
    starts = np.append(0, counts.cumsum())
    return (
        sp.csr_matrix((shares, columns, starts), (n, n)),
        sp.csr_matrix((edge_weights, columns.copy(), starts.copy()), (n, n)),
    )
