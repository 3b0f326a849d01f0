from typing import Protocol

from steadfit._backend.types.cells import TrustRule
from steadfit._typing import Array

class CellCore(Protocol):
    def judge_cells(
        self, rows: Array, precision: Array, rule: TrustRule, weights: Array | None, threads: int, /
    ) -> tuple[Array, Array, Array, Array, Array]: ...
    def judge_wide_cells(
        self,
        rows: Array,
        loadings: Array,
        noise: Array,
        rule: TrustRule,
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
