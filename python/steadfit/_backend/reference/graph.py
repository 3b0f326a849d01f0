"""RGDR's graph kernels in numpy."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from steadfit._backend.types.graph import Laplacian, Neighbors
from steadfit._runtime.memory import row_blocks
from steadfit._typing import Array


class GraphKernels:
    """Distances are squared throughout, and so are the scales of the robust loss."""

    def nearest_neighbors(
        self, points: Array, k: int, queries: Array | None = None, hints: Array | None = None
    ) -> Neighbors:
        """The k points nearest each query, or each other point. Ties go to the lower id.

        `hints`, k distinct possible neighbours a query, may speed the search but change nothing.
        """
        sources = points if queries is None else queries
        found = Neighbors(np.empty((len(sources), k), np.int32), np.empty((len(sources), k)))
        for rows in row_blocks(len(sources), len(points)):
            distances = cdist(sources[rows], points, "sqeuclidean")
            if queries is None:
                np.fill_diagonal(distances[:, rows], np.inf)
            radius = np.partition(distances, k - 1, axis=1)[:, [k - 1]]
            row, ids = np.nonzero(distances <= radius)
            found.ids[rows], found.distances[rows] = _keep_nearest(row, ids, distances[row, ids], k)
        return found

    def tree_order(self, points: Array, picks: Array) -> Array:
        """The rows in the leaf order of a random-projection tree with len(picks) + 1 leaves.

        Node i, in heap order, halves its rows along the line through the two of them at the
        relative positions picks[i].
        """
        n = len(points)
        order = np.arange(n, dtype=np.int32)
        for index, pick in enumerate(picks):
            nodes = 1 << ((index + 1).bit_length() - 1)
            begin, middle, end = (2 * (index + 1 - nodes) + np.arange(3)) * n // (2 * nodes)
            rows = order[begin:end]
            to_a, to_b = cdist(
                points[rows[(pick * len(rows)).astype(int)]], points[rows], "sqeuclidean"
            )
            upper = np.ones(len(rows), bool)
            upper[np.argsort(to_a - to_b, kind="stable")[: middle - begin]] = False
            order[begin:end] = np.concatenate([rows[~upper], rows[upper]])
        return order

    def improve_neighbors(
        self, points: Array, ids: Array, order: Array | None, leaves: int, two_hops: bool
    ) -> Neighbors:
        """The nearest of each row's candidates.

        They are its neighbours in `ids`; the rows of its leaf, if there is an `order`; and with
        `two_hops`, the first k rows that point to it, with the neighbours of those and of its own.
        """
        n, k = ids.shape
        candidates = [ids]
        if order is not None:
            in_leaf = np.empty_like(ids)
            for rows in np.split(order, np.arange(1, leaves) * n // leaves):
                rows = np.sort(rows)
                in_leaf[rows] = rows[self.nearest_neighbors(points[rows], k).ids]
            candidates.append(in_leaf)
        if two_hops:
            reverse = _first_sources(ids)
            candidates.append(reverse)
        found = Neighbors(np.empty_like(ids), np.empty(ids.shape))
        for block in row_blocks(n, (2 * k + 3) * k * points.shape[1]):
            own = np.arange(n)[block]
            pool = [part[block] for part in candidates]
            if two_hops:
                pool += [ids[hop[block]].reshape(len(own), -1) for hop in (ids, reverse)]
            offered = np.sort(np.hstack(pool), axis=1)
            row, at = np.nonzero((np.diff(offered, prepend=-1) > 0) & (offered != own[:, None]))
            distances = ((points[own[row]] - points[offered[row, at]]) ** 2).sum(axis=1)
            found.ids[block], found.distances[block] = _keep_nearest(
                row, offered[row, at], distances, k
            )
        return found

    def robust_weights(self, squared: Array, squared_scale: float) -> tuple[Array, float]:
        """The half-quadratic weights of the Geman-McClure loss, and the sum of that loss."""
        losses, weights = geman_mcclure(squared, squared_scale)
        return weights, float(losses.sum())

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

    def assemble_laplacian(self, ids: Array, shares: Array, weights: Array) -> Laplacian:
        """The Laplacian of A + A', where A holds shares * weights on the edges in `ids`."""
        n, k = ids.shape
        A = sp.csr_matrix(((shares * weights).ravel(), ids.ravel(), np.arange(n + 1) * k), (n, n))
        both = A + A.T
        return Laplacian(both.indptr, both.indices, both.data, np.asarray(both.sum(axis=1)).ravel())

    def solve(
        self,
        laplacian: Laplacian,
        row_weights: Array,
        graph_weight: float,
        target: Array,
        start: Array,
        tolerance: float,
        max_steps: int,
    ) -> Array:
        """Z with (B + graph_weight L) Z = B target, by Jacobi-preconditioned conjugate gradients.

        A column stops once its residual at `start` has shrunk by `tolerance`.
        """
        n = len(target)
        adjacency = sp.csr_matrix((laplacian.values, laplacian.columns, laplacian.starts), (n, n))
        diagonal = (row_weights + graph_weight * laplacian.degrees + 1e-300)[:, None]

        def multiply(V: Array) -> Array:
            return diagonal * V - graph_weight * (adjacency @ V)

        def ratio(a: Array, b: Array, where: Array) -> Array:
            return np.divide(a, b, out=np.zeros_like(a), where=where)

        Z = start.copy()
        residual = row_weights[:, None] * target - multiply(Z)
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
        return Z


def geman_mcclure(squared: Array, squared_scale: float) -> tuple[Array, Array]:
    """The loss a^2 q / (a^2 + q) and the weight (a^2 / (a^2 + q))^2. The scale may be infinite."""
    with np.errstate(over="ignore"):
        ratio = 1 / (1 + np.minimum(squared / squared_scale, 1e150))
    return np.where(ratio > 1e-150, squared * ratio, squared_scale), ratio**2


def _keep_nearest(row: Array, ids: Array, distances: Array, k: int) -> tuple[Array, Array]:
    """The first k candidates of each row by distance, then id. `row` ascends."""
    order = np.lexsort((ids, distances, row))
    kept = order[np.flatnonzero(np.diff(row, prepend=-1))[:, None] + np.arange(k)]
    return ids[kept], distances[kept]


def _first_sources(ids: Array) -> Array:
    """The first k rows that point to each row, padded with the row itself."""
    n, k = ids.shape
    order = np.argsort(ids.ravel(), kind="stable")
    targets = ids.ravel()[order]
    rank = np.arange(n * k) - np.searchsorted(targets, targets)
    sources = np.repeat(np.arange(n, dtype=ids.dtype)[:, None], k, axis=1)
    sources[targets[rank < k], rank[rank < k]] = order[rank < k] // k
    return sources
