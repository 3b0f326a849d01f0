from typing import Any, Protocol

from steadfit._typing import Array

class DetectorCore(Protocol):
    # Each takes the fields of its plan.
    OutlierScorer: Any
    NoveltyScorer: Any
    def nearest_references(
        self, references: Array, rows: Array, k: int, with_ids: bool, threads: int, /
    ) -> tuple[Array, Array]: ...
    def mean_squared_gaps(
        self, references: Array, rows: Array, ids: Array, threads: int, /
    ) -> Array: ...
