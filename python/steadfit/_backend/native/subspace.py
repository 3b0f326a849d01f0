"""The passes over X of the robust subspace, and its loss, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.subspace import CentredRows, Reweighted, RobustLoss, SpreadRule
from steadfit._typing import Array


class NativeSubspaceRoutines(NativeBase):
    def locate(self, rows: CentredRows, basis: Array) -> tuple[Array, Array]:
        return self.core.locate(*rows, basis, self.threads)

    def weighted_cross(self, rows: CentredRows, weights: Array, Z: Array) -> tuple[Array, Array]:
        return self.core.weighted_cross(*rows, weights, Z, self.threads)

    def reweighted_scatter(
        self, rows: CentredRows, basis: Array, loss: RobustLoss, along_basis: bool = False
    ) -> Reweighted:
        found = self.core.reweighted_scatter(*rows, basis, *loss, along_basis, self.threads)
        return Reweighted(*found)

    def robust_weights(self, squared: Array, loss: RobustLoss) -> tuple[Array, float]:
        return self.core.robust_weights(squared, *loss, self.threads)

    def sorted_spreads(self, columns: Array, rule: SpreadRule) -> Array:
        return self.core.sorted_spreads(columns, rule)

    def tightest_majorities(self, values: Array, starts: Array, size: int) -> tuple[Array, Array]:
        return self.core.tightest_majorities(values, starts, size, self.threads)

    def squared_mahalanobis(self, columns: Array, centre: Array, whitening: Array) -> Array:
        return self.core.squared_mahalanobis(columns, centre, whitening, self.threads)

    def kept_moments(self, columns: Array, kept: Array) -> tuple[Array, Array]:
        return self.core.kept_moments(columns, kept, self.threads)
