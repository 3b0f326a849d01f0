from typing import Protocol

from steadfit._typing import Array

class GraphCore(Protocol):
    def nearest_neighbors(
        self, points: Array, queries: Array | None, k: int, hints: Array | None, threads: int, /
    ) -> tuple[Array, Array]: ...
    def tree_order(self, points: Array, picks: Array, threads: int, /) -> Array: ...
    def improve_neighbors(
        self,
        points: Array,
        ids: Array,
        order: Array | None,
        leaves: int,
        two_hops: bool,
        threads: int,
        /,
    ) -> tuple[Array, Array]: ...
    def robust_weights(
        self, squared: Array, squared_scale: float, threads: int, /
    ) -> tuple[Array, float]: ...
    def update_graph(
        self, distances: Array, squared_scale: float, ridge: float, threads: int, /
    ) -> tuple[Array, Array, float]: ...
    def assemble_laplacian(
        self, ids: Array, shares: Array, weights: Array, threads: int, /
    ) -> tuple[Array, Array, Array, Array]: ...
    def solve(
        self,
        starts: Array,
        columns: Array,
        values: Array,
        degrees: Array,
        row_weights: Array,
        graph_weight: float,
        target: Array,
        start: Array,
        tolerance: float,
        max_steps: int,
        threads: int,
        /,
    ) -> Array: ...
