from typing import Protocol

from steadfit._backend.types.ldl import Loss
from steadfit._typing import Array

class LDLCore(Protocol):
    def pack(self, x: Array, shift: Array, factor: Array, out: Array, threads: int, /) -> None: ...
    def evaluate_dense(
        self, x: Array, targets: Array, theta: Array, loss: Loss, threads: int, /
    ) -> tuple[float, float, Array]: ...
    def evaluate_sparse(
        self,
        starts: Array,
        columns: Array,
        values: Array,
        shift: Array,
        factor: Array,
        targets: Array,
        theta: Array,
        loss: Loss,
        threads: int,
        /,
    ) -> tuple[float, float, Array]: ...
    def label_statistics(self, d: Array, threads: int, /) -> tuple[Array, Array, Array]: ...
    def column_moments(self, x: Array, weights: Array, origin: Array, threads: int, /) -> Array: ...
    def manhattan(self, a: Array, b: Array, threads: int, /) -> Array: ...
    def manhattan_overlap(
        self,
        a_starts: Array,
        a_columns: Array,
        a_values: Array,
        b_starts: Array,
        b_columns: Array,
        b_values: Array,
        cols: int,
        threads: int,
        /,
    ) -> Array: ...
    def lbfgs_direction(
        self,
        steps: Array,
        changes: Array,
        curvatures: Array,
        first: int,
        last: int,
        gradient: Array,
        metric: Array,
        /,
    ) -> Array: ...
