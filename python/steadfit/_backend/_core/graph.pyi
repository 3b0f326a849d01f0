from typing import Protocol

from steadfit._typing import Array

class GraphCore(Protocol):
    def nearest_neighbors(
        self,
        points: Array,
        queries: Array | None,
        k: int,
        hints: Array | None,
        beam: int | None,
        threads: int,
        /,
    ) -> tuple[Array, Array]: ...
    def rank_candidates(
        self, points: Array, queries: Array | None, candidates: Array, k: int, threads: int, /
    ) -> tuple[Array, Array]: ...
    def tree_order(self, points: Array, threads: int, /) -> Array: ...
    def update_graph(
        self, distances: Array, squared_scale: float, ridge: float, threads: int, /
    ) -> tuple[Array, Array, float]: ...
    def connect(
        self,
        points: Array,
        candidates: Array,
        k: int,
        squared_scale: float,
        ridge: float,
        threads: int,
        /,
    ) -> tuple[Array, Array, float]: ...
    def smooth(
        self,
        ids: Array,
        strengths: Array,
        row_weights: Array,
        graph_weight: float,
        target: Array,
        start: Array,
        tolerance: float,
        max_steps: int,
        threads: int,
        /,
    ) -> tuple[Array, Array]: ...
    def settle(
        self,
        ids: Array,
        strengths: Array,
        row_weights: Array,
        graph_weight: float,
        target: Array,
        candidates: Array,
        squared_scale: float,
        ridge: float,
        loose: Array,
        steps: int,
        points: Array,
        threads: int,
        /,
    ) -> None: ...
