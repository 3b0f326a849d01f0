"""The kernels of missing and wrong cells, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.cells import FactorModel, Judgement, RowSums, TrustRule
from steadfit._typing import Array


class NativeCellRoutines(NativeBase):
    def judge_cells(
        self, Y: Array, precision: Array, rule: TrustRule, weights: Array | None = None
    ) -> Judgement:
        return Judgement(*self.core.judge_cells(Y, precision, rule, weights, self.threads))

    def judge_wide_cells(
        self, Y: Array, loadings: Array, noise: Array, rule: TrustRule, weights: Array | None = None
    ) -> Judgement:
        return Judgement(
            *self.core.judge_wide_cells(Y, loadings, noise, rule, weights, self.threads)
        )

    def solve_rows(self, X: Array, trusted: Array, weights: Array, model: FactorModel) -> RowSums:
        return RowSums(*self.core.solve_rows(X, trusted, weights, *model, self.threads))

    def solve_columns(self, grams: Array, targets: Array) -> Array:
        return self.core.solve_columns(grams, targets, self.threads)
