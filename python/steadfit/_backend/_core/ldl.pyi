from collections.abc import Iterable
from typing import Any, Protocol

from steadfit._typing import Array

class LDLCore(Protocol):
    def pack_dense(
        self,
        blocks: Iterable[Array],
        rows: int,
        shift: Array,
        factor: Array,
        single: bool,
        threads: int,
        /,
    ) -> Any: ...
    def pack_sparse(
        self, starts: Array, columns: Array, values: Array, shift: Array, factor: Array, /
    ) -> Any: ...
    def pack_targets(
        self, rows: Any, d: Array, top: Array, weights: Array, entropy: Array, threads: int, /
    ) -> Any: ...
    def evaluate(
        self,
        rows: Any,
        targets: Any,
        theta: Array,
        loss: str,
        smoothing: float,
        margin: tuple[float, float, float, bool, bool],
        entropy_weighting: bool,
        alpha: float,
        threads: int,
        /,
    ) -> tuple[float, float, Array] | None: ...
    def logits(self, rows: Any, theta: Array, threads: int, /) -> Array: ...
    def back_project(self, rows: Any, on_logits: Array, threads: int, /) -> Array: ...
    def label_statistics(self, d: Array, threads: int, /) -> tuple[Array, Array, Array]: ...
    def column_moments(self, x: Array, weights: Array, origin: Array, threads: int, /) -> Array: ...
    def sparse_column_moments(
        self,
        starts: Array,
        columns: Array,
        values: Array,
        weights: Array,
        origin: Array,
        threads: int,
        /,
    ) -> Array: ...
    def pack_landmarks(self, points: Array, shift: Array, factor: Array, /) -> Any: ...
    def distances(
        self,
        x: Array,
        landmarks: Any,
        count: int,
        shift: Array,
        factor: Array,
        power: int,
        threads: int,
        /,
    ) -> Array: ...
    def sparse_distances(
        self,
        starts: Array,
        columns: Array,
        values: Array,
        b_starts: Array,
        b_columns: Array,
        b_values: Array,
        own: Array,
        factor: Array,
        power: int,
        threads: int,
        /,
    ) -> Array: ...
    def decay(self, distances: Array, gamma: float, single: bool, threads: int, /) -> Array: ...
    def kernel_ridge(
        self, distances: Array, gamma: float, penalties: Array, targets: Array, threads: int, /
    ) -> tuple[Array, Array]: ...
    def softmax_in_step(
        self, z: Array, deciding: Array, weights: Array | None, bias: Array | None, threads: int, /
    ) -> Array: ...
    def distances_among(
        self,
        points: Array,
        landmarks: Any,
        shift: Array,
        factor: Array,
        power: int,
        threads: int,
        /,
    ) -> Array: ...
    def cholesky(self, gram: Array, threads: int, /) -> None: ...
    def divide_by_transpose(
        self, rows: Array, lower: Array, rotation: Array, threads: int, /
    ) -> None: ...
    def newton_sums(
        self,
        sources: Array,
        targets: Array,
        are_likelihoods: bool,
        weights: Array,
        has_shift: bool,
        parameters: Array,
        threads: int,
        /,
    ) -> tuple[float, Array, Array]: ...
    def expand_row(
        self, row: Array, points: Array, factor: Array, kernels: Array, coefficients: Array, /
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
        threads: int,
        /,
    ) -> Array: ...
