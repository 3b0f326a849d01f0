"""RGDR's updates on one patch: rows that share a graph. In memory, all rows are one patch."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._backend.types.graph import Neighbors
from steadfit._rgdr import data
from steadfit._rgdr.data import Subspace
from steadfit._rgdr.neighbors import Search
from steadfit._typing import Array

# Each solve starts from the last Z, and the next iteration corrects what it leaves.
_SOLVE_TOLERANCE = 0.05
_SOLVE_STEPS = 200
_REJECTED_SLOPE = 1e-3


class Block(NamedTuple):
    X: Any
    first_row: int = 0


class Plan(NamedTuple):
    """What is fixed before the fit."""

    graph_weight: float
    n_neighbors: int
    max_neighbors: int
    search: Search
    kernels: Kernels


class Scales(NamedTuple):
    """What is fixed at the start of the fit: J is monotone only while these stay the same."""

    residual: float  # a^2
    graph: float  # g^2
    ridge: float  # sigma / graph_weight
    rejection: float = np.inf  # the squared residual beyond which the loss is almost flat


class Patch(NamedTuple):
    X: Any
    order: Array | None  # row i of everything here is the caller's row order[i]
    Z: Array
    neighbors: Neighbors
    weights: Array  # b
    shares: Array = np.empty(0)  # S, on the first max_neighbors neighbours
    edge_weights: Array = np.empty(0)  # C
    objective: float = np.nan


def begin(block: Block, subspace: Subspace, plan: Plan) -> Patch:
    X = block.X
    Z = data.project(X, subspace, plan.kernels)
    order = plan.search.memory_order(Z, plan.kernels)
    if order is not None:
        X, Z = X[order], Z[order]
    return Patch(X, order, Z, plan.search.first(Z, plan.kernels), np.ones(len(Z)))


def connect(patch: Patch, scales: Scales, plan: Plan) -> Patch:
    """Update S and C on the patch's neighbours; `objective` becomes the graph's part of J."""
    distances = patch.neighbors.distances[:, : plan.max_neighbors]
    shares, edge_weights, cost = plan.kernels.update_graph(distances, scales.graph, scales.ridge)
    return patch._replace(
        shares=shares, edge_weights=edge_weights, objective=plan.graph_weight * cost
    )


def smooth(patch: Patch, subspace: Subspace, shift: Array, plan: Plan) -> Patch:
    """Update Z, starting from Z - shift."""
    kernels = plan.kernels
    target = data.project(patch.X, subspace, kernels)
    if plan.graph_weight == 0:
        return patch._replace(Z=target)
    ids = patch.neighbors.ids[:, : plan.max_neighbors]
    laplacian = kernels.assemble_laplacian(ids, patch.shares, patch.edge_weights)
    start = patch.Z - shift
    Z = kernels.solve(
        laplacian, patch.weights, plan.graph_weight, target, start, _SOLVE_TOLERANCE, _SOLVE_STEPS
    )
    return patch._replace(Z=Z)


def cross_product(patch: Patch, mean: Array, plan: Plan) -> tuple[Array]:
    return (data.weighted_cross(patch.X, mean, patch.weights, patch.Z, plan.kernels),)


def reweight(patch: Patch, subspace: Subspace, scales: Scales, iteration: int, plan: Plan) -> Patch:
    """Update the neighbours, S, C and b, and evaluate J."""
    kernels = plan.kernels
    neighbors = plan.search.update(patch.Z, patch.neighbors.ids, iteration, kernels)
    patch = connect(patch._replace(neighbors=neighbors), scales, plan)
    residuals = data.squared_residuals(patch.X, subspace, patch.Z, kernels)
    weights, loss = row_weights(residuals, scales, kernels)
    return patch._replace(weights=weights, objective=patch.objective + loss)


def row_weights(residuals: Array, scales: Scales, kernels: Kernels) -> tuple[Array, float]:
    """b, and the data's part of J. The bend at `rejection` is concave, so J stays monotone."""
    weights, loss = kernels.robust_weights(residuals, scales.residual)
    rejected = residuals > scales.rejection
    if rejected.any():
        _, capped = kernels.robust_weights(np.minimum(residuals, scales.rejection), scales.residual)
        weights[rejected] *= _REJECTED_SLOPE
        loss = capped + _REJECTED_SLOPE * (loss - capped)
    return weights, loss


def weighted_sums(patch: Patch, plan: Plan) -> tuple[float, float, Array, Array]:
    """J, and the sums of b, b x and b z."""
    b = patch.weights
    return patch.objective, b.sum(), data.weighted_sum(patch.X, b, plan.kernels), b @ patch.Z


def _in_callers_order(patch: Patch, values: Array) -> Array:
    if patch.order is None:
        return values
    restored = np.empty_like(values)
    restored[patch.order] = values
    return restored


def embedding(patch: Patch, rotation: Array) -> Array:
    return _in_callers_order(patch, patch.Z @ rotation.T)


def sample_weights(patch: Patch) -> Array:
    return _in_callers_order(patch, patch.weights)


def graphs(patch: Patch) -> tuple[Any, Any]:
    """S and C as CSR matrices that store the same edges."""
    n, k = patch.shares.shape
    ids = patch.neighbors.ids[:, :k]
    ids = _in_callers_order(patch, ids if patch.order is None else patch.order[ids])
    used = _in_callers_order(patch, patch.shares > 0)
    starts = np.concatenate([[0], used.sum(axis=1).cumsum()])

    def matrix(values: Array) -> Any:
        result = sp.csr_matrix((_in_callers_order(patch, values)[used], ids[used], starts), (n, n))
        result.sort_indices()
        return result

    return matrix(patch.shares), matrix(patch.edge_weights)
