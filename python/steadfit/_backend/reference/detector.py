"""The detector's scores and its search among a few references, in numpy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from steadfit._backend.reference.pairwise import squared_distances
from steadfit._backend.types.detector import (
    SAME_ROW,
    NoveltyPlan,
    OutlierPlan,
    gaussian_terms,
    soften,
    stretched,
    without_itself,
)
from steadfit._runtime import row_blocks
from steadfit._typing import Array


class DetectorRoutines:
    def prepare_scorer(self, plan: OutlierPlan | NoveltyPlan) -> Any:
        """What `score_rows` takes. It holds all that can be done before the rows are seen."""
        return plan

    def score_rows(self, scorer: Any, X: Array) -> tuple[Array, bool]:
        """Each row's score, and whether all rows are finite. One that is not gets NaN."""
        if isinstance(scorer, OutlierPlan):
            scores = (self.outlier_terms(scorer, X) * scorer.weights).sum(axis=1)
        else:
            scores = _on_finite_rows(self._novelty, scorer, X, np.full(len(X), np.nan))
        return scores, not np.isnan(scores).any()

    def outlier_terms(self, scorer: Any, X: Array) -> Array:
        """The five terms of an `OutlierPlan`'s score, before their weights."""
        return _on_finite_rows(self._terms, scorer, X, np.full((len(X), 5), np.nan))

    def nearest_references(
        self, references: Array, rows: Array, k: int, with_ids: bool = True
    ) -> tuple[Array, Array]:
        """Each float32 row's k nearest of a few references, and its squared distances from them.

        Nearest first. The distances need only be accurate to float32. Unless `with_ids`, the ids
        have no rows.
        """
        ids, squared = np.empty((len(rows), k), np.int32), np.empty((len(rows), k))
        for block in row_blocks(len(rows), len(references)):
            distances = squared_distances(rows[block], references)
            nearest = np.sort(np.argpartition(distances, k - 1, axis=1)[:, :k], axis=1)
            distances = np.take_along_axis(distances, nearest, axis=1)
            order = np.argsort(distances, axis=1, kind="stable")
            ids[block] = np.take_along_axis(nearest, order, axis=1)
            squared[block] = np.take_along_axis(distances, order, axis=1)
        return ids if with_ids else ids[:0], squared

    def mean_squared_gaps(self, references: Array, rows: Array, ids: Array) -> Array:
        """Each float32 cell's mean squared difference from the references that its row names."""
        total = np.zeros(rows.shape)
        for column in ids.T:
            total += (rows - references[column]) ** 2
        return total / ids.shape[1]

    def _terms(self, plan: OutlierPlan, Z: Array) -> Array:
        points = soften(Z)
        return np.column_stack(
            [
                self._mean_squared(plan.references[: plan.n_trusted], points, plan.k_trusted),
                gaussian_terms(Z - plan.mean, plan.precision),
                np.abs(points).sum(axis=1, dtype=np.float64) ** 2,
                self._mean_squared(plan.references[plan.first_regular :], points, plan.k_regular),
            ]
        )

    def _novelty(self, plan: NoveltyPlan, Z: Array) -> Array:
        return self._mean_squared(plan.references, stretched(Z, plan.stretch), plan.k)

    def _mean_squared(self, references: Array, points: Array, k: int) -> Array:
        _, squared = self.nearest_references(references, points, k + 1, with_ids=False)
        return without_itself(squared, squared, SAME_ROW * points.shape[1]).mean(axis=1)


def _on_finite_rows(
    compute: Callable[[Any, Array], Array], plan: Any, X: Array, out: Array
) -> Array:
    for block in row_blocks(*X.shape):
        is_finite = np.isfinite(X[block]).all(axis=1)
        out[block][is_finite] = compute(plan, plan.units.standardise(X[block][is_finite]))
    return out
