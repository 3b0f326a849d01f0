"""The passes over X of the robust subspace, and its loss, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.subspace import CentredRows, Reweighted, RobustLoss
from steadfit._typing import Array


class NativeSubspaceRoutines(NativeBase):
    def locate(self, rows: CentredRows, basis: Array) -> tuple[Array, Array]:
        return self.core.locate(*rows, basis, self.threads)

    def weighted_cross(self, rows: CentredRows, weights: Array, Z: Array) -> tuple[Array, Array]:
        return self.core.weighted_cross(*rows, weights, Z, self.threads)

    def reweighted_scatter(self, rows: CentredRows, basis: Array, loss: RobustLoss) -> Reweighted:
        return Reweighted(*self.core.reweighted_scatter(*rows, basis, *loss, self.threads))

    def robust_weights(self, squared: Array, loss: RobustLoss) -> tuple[Array, float]:
        return self.core.robust_weights(squared, *loss, self.threads)
