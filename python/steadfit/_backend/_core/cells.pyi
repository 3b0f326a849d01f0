from typing import Protocol

from steadfit._typing import Array

class CellCore(Protocol):
    def judge_cells(
        self,
        rows: Array,
        precision: Array,
        cutoff: float,
        bounds: Array,
        floors: Array,
        row_dof: float,
        row_limit: float,
        weights: Array | None,
        threads: int,
        /,
    ) -> tuple[Array, Array, Array, Array, Array]: ...
    def solve_rows(
        self,
        table: Array,
        trusted: Array,
        weights: Array,
        scale: Array,
        mean: Array,
        loadings: Array,
        noise: float,
        threads: int,
        /,
    ) -> tuple[Array, Array, Array, float, float]: ...
    def solve_columns(self, grams: Array, targets: Array, threads: int, /) -> Array: ...
    def nearest_references(
        self, references: Array, rows: Array, k: int, with_ids: bool, threads: int, /
    ) -> tuple[Array, Array]: ...
