"""RGDR's graph kernels in numpy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from steadfit._backend.reference.pairwise import squared_distances
from steadfit._backend.reference.subspace import geman_mcclure
from steadfit._backend.types.graph import GROUP_SIZE, EdgeRule, Edges, Neighbors
from steadfit._runtime import row_blocks
from steadfit._typing import Array

# Below 1, or two rows that are tied only to each other would swap places for ever.
_JACOBI_DAMPING = 0.9
# Enough to find a wide axis; the widest is not needed.
_AXIS_SAMPLE_ROWS = 64


class GraphRoutines:
    """Distances are squared throughout, and so are the scales of the robust loss.

    Without `queries`, each point is a query and is not its own neighbour.
    """

    def nearest_neighbors(
        self,
        points: Array,
        k: int,
        queries: Array | None = None,
        hints: Array | None = None,
        beam: int | None = None,
    ) -> Neighbors:
        """The k points nearest each query. Ties go to the lower id.

        `hints` holds k distinct possible neighbours a query, and may speed the search. A `beam`
        allows an approximate search, of about that many groups of points in `tree_order`. It may
        miss neighbours and break ties otherwise, but its result is never worse than the hints.
        """
        if beam is not None:
            return self.rank_candidates(points, _query_tree(points, k, queries), k, queries)
        sources = points if queries is None else queries
        found = Neighbors(np.empty((len(sources), k), np.int32), np.empty((len(sources), k)))
        for rows in row_blocks(len(sources), len(points)):
            distances = squared_distances(sources[rows], points)
            if queries is None:
                np.fill_diagonal(distances[:, rows], np.inf)
            radius = np.partition(distances, k - 1, axis=1)[:, [k - 1]]
            row, ids = np.nonzero(distances <= radius)
            order = np.lexsort((ids, distances[row, ids], row))
            kept = order[np.flatnonzero(np.diff(row, prepend=-1))[:, None] + np.arange(k)]
            found.ids[rows], found.distances[rows] = ids[kept], distances[row[kept], ids[kept]]
        return found

    def rank_candidates(
        self, points: Array, candidates: Array, k: int, queries: Array | None = None
    ) -> Neighbors:
        """The k nearest of each query's row of distinct `candidates`. Ties go to the lower id."""
        sources = points if queries is None else queries
        found = Neighbors(np.empty((len(sources), k), np.int32), np.empty((len(sources), k)))
        for rows in row_blocks(len(sources), candidates.shape[1] * points.shape[1]):
            offsets = points[candidates[rows]] - sources[rows, None]
            distances = np.einsum("ijk,ijk->ij", offsets, offsets)
            kept = np.lexsort((candidates[rows], distances))[:, :k]
            found.ids[rows] = np.take_along_axis(candidates[rows], kept, axis=1)
            found.distances[rows] = np.take_along_axis(distances, kept, axis=1)
        return found

    def tree_order(self, points: Array) -> Array:
        """The rows in the leaf order of a k-d tree.

        Every aligned run of GROUP_SIZE rows, of GROUP_SIZE^2 and so on is a node.
        """
        order = np.arange(len(points), dtype=np.int32)
        nodes = [order]
        while nodes:
            rows = nodes.pop()
            if len(rows) <= GROUP_SIZE:
                continue
            unit = GROUP_SIZE
            while unit * GROUP_SIZE < len(rows):
                unit *= GROUP_SIZE
            lower_size = -(-len(rows) // unit) // 2 * unit
            axis = points[rows[:: -(-len(rows) // _AXIS_SAMPLE_ROWS)]].var(axis=0).argmax()
            is_upper = np.ones(len(rows), bool)
            is_upper[np.argsort(points[rows, axis], kind="stable")[:lower_size]] = False
            rows[:] = np.concatenate([rows[~is_upper], rows[is_upper]])
            nodes += [rows[:lower_size], rows[lower_size:]]
        return order

    def update_graph(
        self, distances: Array, squared_scale: float, ridge: float
    ) -> tuple[Array, Array, float]:
        """The rows s on the simplex that minimise s . f(distances) + ridge |s|^2.

        The rows of `distances` ascend. Also returns the edges' robust weights and the minimum.
        """
        losses, weights = geman_mcclure(distances, squared_scale)
        costs = (losses - losses[:, :1]) / (2 * ridge)
        levels = (1 + costs.cumsum(axis=1)) / np.arange(1, costs.shape[1] + 1)
        shares = np.maximum(levels.min(axis=1, keepdims=True) - costs, 0)
        return shares, weights, float((shares * (losses + ridge * shares)).sum())

    def connect(
        self, points: Array, candidates: Array, k: int, squared_scale: float, ridge: float
    ) -> tuple[Edges, float]:
        """`update_graph` on each point's k nearest candidates."""
        ids, distances = self.rank_candidates(points, candidates, k)
        shares, weights, cost = self.update_graph(distances, squared_scale, ridge)
        return Edges(ids, shares * weights), cost

    def smooth(
        self,
        edges: Edges,
        row_weights: Array,
        graph_weight: float,
        target: Array,
        start: Array,
        tolerance: float,
        max_steps: int,
    ) -> tuple[Array, Array]:
        """Steps towards the Z with (B + graph_weight L) Z = B target; L is the Laplacian of A + A'.

        At most `max_steps` of conjugate gradients, in which a column stops once its residual has
        shrunk by `tolerance`, then one Jacobi step. Returns Z and each row's |z - target|^2.
        """
        n, strengths = len(start), graph_weight * edges.strengths
        A = as_adjacency(edges.ids, strengths, n)
        degrees = strengths.sum(axis=1) + np.bincount(edges.ids.ravel(), strengths.ravel(), n)
        diagonal = (row_weights + degrees + 1e-300)[:, None]

        def multiply(V: Array) -> Array:
            return diagonal * V - A @ V - A.T @ V

        Z = start.copy()
        residual = row_weights[:, None] * target - multiply(Z)
        _conjugate_gradients(multiply, diagonal, Z, residual, tolerance, max_steps)
        Z += _JACOBI_DAMPING * residual / diagonal
        return Z, ((Z - target) ** 2).sum(axis=1)

    def settle(
        self,
        edges: Edges,
        row_weights: Array,
        graph_weight: float,
        target: Array,
        rule: EdgeRule,
        loose: Array,
        steps: int,
        Z: Array,
    ) -> None:
        """Move the `loose` rows of a contiguous Z in place, with all the others held still.

        Each step renews those rows' own edges, and takes one Jacobi step of `smooth`.
        """
        n, k = edges.ids.shape
        others = graph_weight * edges.strengths
        others[loose] = 0
        inward = as_adjacency(edges.ids, others, n)[:, loose].T
        fixed_strength = row_weights[loose] + inward @ np.ones(n)
        fixed_pull = row_weights[loose, None] * target[loose] + inward @ Z
        for _ in range(steps):
            ids, distances = self.rank_candidates(Z, rule.candidates[loose], k, Z[loose])
            shares, weights, _ = self.update_graph(distances, rule.squared_scale, rule.ridge)
            outward = as_adjacency(ids, graph_weight * shares * weights, n)
            among = outward[:, loose].T
            strength = fixed_strength + outward @ np.ones(n) + among @ np.ones(len(loose))
            pull = fixed_pull + outward @ Z + among @ Z[loose]
            held = strength > 1e-290  # or every weight has underflowed
            rows = loose[held]
            Z[rows] += _JACOBI_DAMPING * (pull[held] / strength[held, None] - Z[rows])


def as_adjacency(ids: Array, values: Array, n_columns: int) -> sp.csr_matrix:
    """The matrix whose row i holds values[i] at the columns ids[i]."""
    n, k = ids.shape
    return sp.csr_matrix((values.ravel(), ids.ravel(), np.arange(n + 1) * k), (n, n_columns))


def _query_tree(points: Array, k: int, queries: Array | None) -> Array:
    """The ids of the k nearest points, in any order."""
    if queries is not None:
        return KDTree(points).query(queries, range(1, k + 1))[1]
    ids = KDTree(points).query(points, k + 1)[1]
    # Among copies, a point need not be its own nearest, or be listed at all.
    is_self = ids == np.arange(len(ids))[:, None]
    return np.take_along_axis(ids, np.argsort(is_self, axis=1, kind="stable")[:, :k], axis=1)


def _conjugate_gradients(
    multiply: Callable[[Array], Array],
    diagonal: Array,
    Z: Array,
    residual: Array,
    tolerance: float,
    max_steps: int,
) -> None:
    """Update Z and its residual in place, with `diagonal` as the preconditioner."""

    def ratio(a: Array, b: Array, where: Array) -> Array:
        return np.divide(a, b, out=np.zeros_like(a), where=where)

    direction = residual / diagonal
    energy = (residual * direction).sum(axis=0)
    enough = tolerance**2 * energy
    for _ in range(max_steps):
        if not (energy > enough).any():
            break
        product = multiply(direction)
        curvature = (direction * product).sum(axis=0)
        moving = (energy > enough) & (curvature > 0)
        length = ratio(energy, curvature, moving)
        Z += length * direction
        residual -= length * product
        previous, energy = energy, (residual / diagonal * residual).sum(axis=0) * moving
        direction = residual / diagonal + ratio(energy, previous, moving) * direction
