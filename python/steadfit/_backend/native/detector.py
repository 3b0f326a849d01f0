"""The detector's scores and its search among a few references, in C++."""

from __future__ import annotations

from typing import Any

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.detector import NoveltyPlan, OutlierPlan
from steadfit._typing import Array


class NativeDetectorRoutines(NativeBase):
    def prepare_scorer(self, plan: OutlierPlan | NoveltyPlan) -> Any:
        if isinstance(plan, OutlierPlan):
            return self.core.OutlierScorer(*plan)
        return self.core.NoveltyScorer(*plan)

    def score_rows(self, scorer: Any, X: Array) -> tuple[Array, bool]:
        threads = 1 if len(X) == 1 else self.threads  # one row's cost is mostly such overhead
        return scorer.scores(X if X.flags.aligned else X.copy(), threads)

    def outlier_terms(self, scorer: Any, X: Array) -> Array:
        return scorer.terms(X, self.threads)[0]

    def nearest_references(
        self, references: Array, rows: Array, k: int, with_ids: bool = True
    ) -> tuple[Array, Array]:
        return self.core.nearest_references(references, rows, k, with_ids, self.threads)

    def mean_squared_gaps(self, references: Array, rows: Array, ids: Array) -> Array:
        return self.core.mean_squared_gaps(references, rows, ids, self.threads)
