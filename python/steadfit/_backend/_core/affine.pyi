from typing import Protocol

from steadfit._typing import Array

class AffineCore(Protocol):
    def affine(
        self,
        x: Array,
        weights: Array,
        centre: Array | None,
        bias: Array | None,
        softmax: bool,
        threads: int,
        /,
    ) -> Array | None: ...
    def affine_sparse(
        self,
        starts: Array,
        columns: Array,
        values: Array,
        cols: int,
        weights: Array,
        bias: Array | None,
        softmax: bool,
        threads: int,
        /,
    ) -> Array | None: ...
    def is_canonical_csr(
        self, starts: Array, columns: Array, stored: int, rows: int, cols: int, /
    ) -> bool: ...
