"""The graph-smoothed embedding of rows that were not in the fit."""

from __future__ import annotations

from steadfit._backend import Kernels
from steadfit._rgdr.data import row_norms
from steadfit._rgdr.patch import Scales, row_weights
from steadfit._typing import Array

# A fixed count, so that a row's result does not depend on its batch.
_STEPS = 5


def attach(
    scores: Array,
    squared: Array,
    embedding: Array,
    n_edges: int,
    graph_weight: float,
    scales: Scales,
    kernels: Kernels,
) -> Array:
    """Minimise each new row's own terms of J, with the fitted embedding held still.

    `scores` are the rows' projections and `squared` their squared distances from the subspace. A
    fitted row is pulled by the edges into it as well as out of it, so a new row's count twice.
    """
    Z, ids = scores, None
    for _ in range(_STEPS if graph_weight > 0 else 0):
        ids, distances = kernels.nearest_neighbors(embedding, n_edges, queries=Z, hints=ids)
        shares, edge_weights, _ = kernels.update_graph(distances, scales.graph, scales.ridge)
        weights, _ = row_weights(squared + row_norms(Z - scores), scales, kernels)
        pull = 2 * graph_weight * shares * edge_weights
        total = weights[:, None] * scores
        for edge in range(n_edges):
            total += pull[:, [edge]] * embedding[ids[:, edge]]
        Z = total / (weights + pull.sum(axis=1))[:, None]
    return Z
