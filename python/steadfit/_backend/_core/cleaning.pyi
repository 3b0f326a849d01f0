from typing import Protocol

from steadfit._backend.types.cleaning import (
    Levels,
    MistakeArrays,
    MixedRows,
    MixtureArrays,
    Request,
    Scales,
    Shrinkage,
)
from steadfit._typing import Array

class CleaningCore(Protocol):
    def scale_cells(self, numbers: Array, scales: Scales, threads: int, /) -> Array: ...
    def improve_mixture(
        self,
        scaled: Array,
        terms: Array,
        mixture: MixtureArrays,
        shrinkage: Shrinkage,
        rounds: int,
        threads: int,
        /,
    ) -> tuple[Array, Array, Array]: ...
    def weigh_cells(
        self,
        rows: MixedRows,
        mistakes: MistakeArrays,
        mixture: MixtureArrays,
        levels: Levels,
        request: Request,
        threads: int,
        /,
    ) -> tuple[Array, ...]: ...
    def weigh_predicted_cells(
        self,
        rows: MixedRows,
        mistakes: MistakeArrays,
        centres: Array,
        spreads: Array,
        request: Request,
        threads: int,
        /,
    ) -> tuple[Array, ...]: ...
