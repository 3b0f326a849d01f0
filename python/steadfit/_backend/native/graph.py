"""RGDR's graph kernels, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.graph import EdgeRule, Edges, Neighbors
from steadfit._typing import Array


class NativeGraphRoutines(NativeBase):
    def nearest_neighbors(
        self,
        points: Array,
        k: int,
        queries: Array | None = None,
        hints: Array | None = None,
        beam: int | None = None,
    ) -> Neighbors:
        return Neighbors(
            *self.core.nearest_neighbors(points, queries, k, hints, beam, self.threads)
        )

    def rank_candidates(
        self, points: Array, candidates: Array, k: int, queries: Array | None = None
    ) -> Neighbors:
        return Neighbors(*self.core.rank_candidates(points, queries, candidates, k, self.threads))

    def tree_order(self, points: Array) -> Array:
        return self.core.tree_order(points, self.threads)

    def update_graph(
        self, distances: Array, squared_scale: float, ridge: float
    ) -> tuple[Array, Array, float]:
        return self.core.update_graph(distances, squared_scale, ridge, self.threads)

    def connect(
        self, points: Array, candidates: Array, k: int, squared_scale: float, ridge: float
    ) -> tuple[Edges, float]:
        ids, strengths, cost = self.core.connect(
            points, candidates, k, squared_scale, ridge, self.threads
        )
        return Edges(ids, strengths), cost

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
        return self.core.smooth(
            *edges, row_weights, graph_weight, target, start, tolerance, max_steps, self.threads
        )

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
        ids, strengths = edges
        self.core.settle(
            ids, strengths, row_weights, graph_weight, target, *rule, loose, steps, Z, self.threads
        )
