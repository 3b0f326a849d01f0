from typing import Protocol

from steadfit._typing import Array

class SubspaceCore(Protocol):
    def locate(
        self, x: Array, centre: Array, factor: Array, basis: Array, threads: int, /
    ) -> tuple[Array, Array]: ...
    def weighted_cross(
        self, x: Array, centre: Array, factor: Array, weights: Array, z: Array, threads: int, /
    ) -> tuple[Array, Array]: ...
    def reweighted_scatter(
        self,
        x: Array,
        centre: Array,
        factor: Array,
        basis: Array,
        squared_scale: float,
        squared_rejection: float,
        rejected_slope: float,
        along_basis: bool,
        threads: int,
        /,
    ) -> tuple[Array, float, Array, Array]: ...
    def robust_weights(
        self,
        squared: Array,
        squared_scale: float,
        squared_rejection: float,
        rejected_slope: float,
        threads: int,
        /,
    ) -> tuple[Array, float]: ...
    def sorted_spreads(self, columns: Array, rule: tuple[float, ...], /) -> Array: ...
    def tightest_majorities(
        self, values: Array, starts: Array, size: int, threads: int, /
    ) -> tuple[Array, Array]: ...
    def squared_mahalanobis(
        self, columns: Array, centre: Array, whitening: Array, threads: int, /
    ) -> Array: ...
    def kept_moments(self, columns: Array, kept: Array, threads: int, /) -> tuple[Array, Array]: ...
