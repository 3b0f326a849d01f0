"""Rows that a person has judged. Each raises or lowers the scores of the rows that resemble it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.detector import SAME_POINT, soften, without_itself
from steadfit._detector.constants import (
    BACKGROUND_NEIGHBORS,
    BACKGROUND_ROWS,
    LEAST_LIKENESS,
    LEAST_VARIANCE,
    LIKENESS_POWER,
    USUAL_QUANTILE,
)
from steadfit._detector.cutoff import standing_apart
from steadfit._detector.score import Score, by_blocks
from steadfit._estimator import Axes, Record
from steadfit._labels import match_rows
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class KnownRows(Record, kind="known rows"):
    """All its rows are standardised and softened."""

    outliers: Annotated[Array, Axes("known outliers", "features")]
    normal: Annotated[Array, Axes("known normal rows", "features")]
    background: Annotated[Array, Axes("background rows", "features")]  # ordinary rows
    relevance: Annotated[Array, Axes("features")]  # how well each tells `outliers` from those
    usual_likeness: float
    score_per_distance: float
    alarming: float  # a higher score stands apart without any known row

    @classmethod
    def of(
        cls, outliers: Array, normal: Array, sample: Array, score: Score, backend: Backend
    ) -> KnownRows:
        """From rows in the user's units. `sample` is in random order, and has no known outlier."""
        sample = sample[: 2 * BACKGROUND_ROWS]
        scores = score.scores(sample, backend)
        usual_score = np.quantile(scores, 0.75, method="higher")
        outliers, normal, background = (
            _points(rows, score, backend)
            for rows in (outliers, normal, sample[scores <= usual_score][:BACKGROUND_ROWS])
        )
        relevance = np.ones(sample.shape[1], np.float32)
        if len(outliers):
            variances = outliers.var(axis=0) + background.var(axis=0) + LEAST_VARIANCE
            relevance = np.abs(outliers.mean(axis=0) - background.mean(axis=0)) / np.sqrt(variances)
        distances = _from_background(background, background, backend)
        usual_distance = np.quantile(distances, USUAL_QUANTILE) + LEAST_VARIANCE
        per_distance, alarming = (
            float(usual_score / usual_distance),
            standing_apart(scores) + 1e-300,
        )
        known = cls(outliers, normal, background, relevance, 1.0, per_distance, alarming)
        if not len(outliers):
            return known
        usual = np.quantile(known._likeness(background, backend), USUAL_QUANTILE)
        return dataclasses.replace(known, usual_likeness=max(float(usual), LEAST_LIKENESS))

    def without_normal_rows(self) -> KnownRows:
        return dataclasses.replace(self, normal=self.normal[:0])

    def adjusted(self, scores: Array, X: Array, score: Score, backend: Backend) -> Array:
        def likeness_and_ceiling(rows: Array, serial: Backend) -> Array:
            points, out = _points(rows, score, serial), np.tile([1, np.inf], (len(rows), 1))
            if len(self.outliers):
                out[:, 0] = self._likeness(points, serial) / self.usual_likeness
            if len(self.normal):
                _, squared = serial.nearest_references(self.normal, points, 1, with_ids=False)
                out[:, 1] = squared[:, 0] * self.score_per_distance
            return out

        found = by_blocks(
            likeness_and_ceiling, X, np.arange(len(X)), np.empty((len(X), 2)), backend
        )
        # Being unlike the known outliers lowers no alarm: it may be a fault of a new kind.
        least = (np.minimum(scores, self.alarming) / self.alarming) ** 2
        return np.minimum(scores, found[:, 1]) * np.maximum(found[:, 0], least) ** LIKENESS_POWER

    def _likeness(self, points: Array, backend: Backend) -> Array:
        """From 0 among the ordinary rows to 1 at a known outlier, by the relevant columns."""
        points = points * self.relevance
        ordinary = _from_background(self.background * self.relevance, points, backend)
        _, squared = backend.nearest_references(self.outliers * self.relevance, points, 1, False)
        return ordinary / (ordinary + squared[:, 0] + 1e-300)


def _points(X: Array, score: Score, backend: Backend) -> Array:
    filled = score.filled(X.astype(np.float64), backend) if np.isnan(X).any() else X
    return soften(score.units.standardise(filled))


def _from_background(background: Array, points: Array, backend: Backend) -> Array:
    k = min(BACKGROUND_NEIGHBORS + 1, len(background))
    _, squared = backend.nearest_references(background, points, k, with_ids=False)
    return without_itself(squared, squared, SAME_POINT).mean(axis=1)


def read_known(known: Any, X: Any, n_rows: int) -> Array:
    """-1, 1 or NaN for each row of X."""
    if known is None:
        return np.full(n_rows, np.nan)
    meaning = "-1 for a known outlier, 1 for a row known to be normal, and NaN for the others"
    if np.ma.isMaskedArray(known):
        known = np.ma.filled(known.astype(object), np.nan)
    cells = np.asarray(match_rows(known, "known", X=X, partial=True))
    if cells.shape != (n_rows,):
        raise ValueError(f"known must hold one entry for each of X's {n_rows} rows: {meaning}.")
    if cells.dtype == object:
        is_judged = np.array([isinstance(cell, int | float | str | np.generic) for cell in cells])
        cells = np.where(is_judged, cells, np.nan)
    is_valid = (cells == 1) | (cells == -1) | (cells != cells)
    if cells.dtype == bool or not is_valid.all():
        row = int(is_valid.argmin())
        raise ValueError(f"known must hold {meaning}. Its row {row} is {cells.tolist()[row]!r}.")
    return cells.astype(np.float64)
