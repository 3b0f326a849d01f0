"""RGDR's graph kernels, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.graph import Laplacian, Neighbors
from steadfit._typing import Array


class NativeGraphKernels(NativeBase):
    def nearest_neighbors(
        self, points: Array, k: int, queries: Array | None = None, hints: Array | None = None
    ) -> Neighbors:
        return Neighbors(*self.core.nearest_neighbors(points, queries, k, hints, self.threads))

    def tree_order(self, points: Array, picks: Array) -> Array:
        return self.core.tree_order(points, picks, self.threads)

    def improve_neighbors(
        self, points: Array, ids: Array, order: Array | None, leaves: int, two_hops: bool
    ) -> Neighbors:
        return Neighbors(
            *self.core.improve_neighbors(points, ids, order, leaves, two_hops, self.threads)
        )

    def robust_weights(self, squared: Array, squared_scale: float) -> tuple[Array, float]:
        return self.core.robust_weights(squared, squared_scale, self.threads)

    def update_graph(
        self, distances: Array, squared_scale: float, ridge: float
    ) -> tuple[Array, Array, float]:
        return self.core.update_graph(distances, squared_scale, ridge, self.threads)

    def assemble_laplacian(self, ids: Array, shares: Array, weights: Array) -> Laplacian:
        return Laplacian(*self.core.assemble_laplacian(ids, shares, weights, self.threads))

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
        return self.core.solve(
            *laplacian, row_weights, graph_weight, target, start, tolerance, max_steps, self.threads
        )
