from typing import Protocol

from steadfit._typing import Array

class SubspaceCore(Protocol):
    def squared_residuals(
        self, x: Array, centre: Array, embedding: Array, basis: Array, threads: int, /
    ) -> Array: ...
    def weighted_cross(
        self, x: Array, centre: Array, weights: Array, embedding: Array, threads: int, /
    ) -> Array: ...
