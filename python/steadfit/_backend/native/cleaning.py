"""The routines of cleaning, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.cleaning import (
    Evidence,
    Levels,
    MistakeArrays,
    MixedRows,
    MixtureArrays,
    Request,
    Scales,
    Shrinkage,
)
from steadfit._typing import Array


class NativeCleaningRoutines(NativeBase):
    def scale_cells(self, X: Array, scales: Scales) -> Array:
        return self.core.scale_cells(X, scales, self.threads)

    def improve_mixture(
        self, scaled: Array, terms: Array, mixture: MixtureArrays, shrinkage: Shrinkage, rounds: int
    ) -> MixtureArrays:
        arrays = self.core.improve_mixture(scaled, terms, mixture, shrinkage, rounds, self.threads)
        return MixtureArrays(*arrays, mixture.first_terms, mixture.dof)

    def weigh_cells(
        self,
        rows: MixedRows,
        mistakes: MistakeArrays,
        mixture: MixtureArrays,
        levels: Levels,
        request: Request,
    ) -> Evidence:
        arrays = self.core.weigh_cells(rows, mistakes, mixture, levels, request, self.threads)
        return Evidence(*arrays)

    def weigh_predicted_cells(
        self,
        rows: MixedRows,
        mistakes: MistakeArrays,
        centres: Array,
        spreads: Array,
        request: Request,
    ) -> Evidence:
        return Evidence(
            *self.core.weigh_predicted_cells(
                rows, mistakes, centres, spreads, request, self.threads
            )
        )
