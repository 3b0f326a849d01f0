"""The fitted model of RGDRDetector, and its fit. Here a higher score is more outlying."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._detector.cutoff import Cutoff
from steadfit._detector.features import Features
from steadfit._detector.known import KnownRows
from steadfit._detector.novelty import fit_novelty_score
from steadfit._detector.outliers import fit_outlier_score
from steadfit._detector.score import Score
from steadfit._estimator import Columns, Record, TrainingRows, refuse_bad_values
from steadfit._runtime import InMemory, Progress, RowBlock, row_blocks
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class DetectorModel(Record, kind="detector"):
    """Its methods take dense rows of features, with NaN for missing."""

    columns: Columns  # of the features
    scorer: Score
    cutoff: Cutoff
    features: Features | None = None  # None where they are the user's columns
    known: KnownRows | None = None
    flags_empty_rows: bool = False

    @property
    def given_columns(self) -> Columns:
        return self.columns if self.features is None else self.features.given_columns

    @property
    def ignored_columns(self) -> list[Any]:
        return [] if self.features is None else self.features.ignored

    @property
    def source(self) -> Array:
        """The position of each feature's column."""
        return np.arange(self.columns.count) if self.features is None else self.features.source

    def scores(self, X: Array, backend: Backend) -> Array:
        scores, is_complete = backend.score_rows(self.scorer.prepared(backend), X)
        if not is_complete:
            refuse_bad_values(RowBlock(X), self.columns, allows_holes=True)
            scores = self.scorer.with_holed_rows(scores, X, backend)
        if self.known is not None:
            scores = self.known.adjusted(scores, X, self.scorer, backend)
        if not is_complete and self.flags_empty_rows:  # a dead feed is no normal row
            scores[~has_values(X)] = self.cutoff.beyond_all
        return scores

    def parts(self, X: Array, backend: Backend) -> Array:
        """Each score, split among the user's columns."""
        scores, parts = self.scores(X, backend), self.scorer.parts(X, backend)
        if self.features is not None:
            parts = self.features.by_column(parts)
        parts[~parts.any(axis=1)] = 1  # the columns of an empty row are equally to blame
        parts /= parts.sum(axis=1, keepdims=True)
        parts *= scores[:, None]
        return parts

    def expected(self, X: Array, is_asked: Array, backend: Backend) -> Array:
        """The user's cells, with those asked for as the rest of each row would have them."""
        filled = np.where(is_asked[:, self.source], np.nan, X.astype(np.float64))
        for rows in row_blocks(len(X), X.shape[1], entries=1 << 16):
            filled[rows] = self.scorer.filled(filled[rows], backend)
        return filled if self.features is None else self.features.decode(filled)


class Settings(NamedTuple):
    novelty: bool
    n_components: int | None  # None chooses it
    n_neighbors: int
    contamination: float | str
    seed: int
    backend: Backend
    progress: Progress


def fit_model(
    X: Array, columns: Columns, known: Array, groups: Array | None, settings: Settings
) -> tuple[DetectorModel, Array | None]:
    """The model, and the scores of X's rows if its cutoff took them."""
    novelty, d, k, contamination, seed, backend, progress = settings
    table = TrainingRows(InMemory(RowBlock(X)), columns, True, seed, backend)
    is_counted = has_values(X) if table.has_holes else np.ones(len(X), bool)
    require_two_rows(is_counted)
    is_used, rows = is_counted & (known != -1), X
    if not is_used.all():
        if is_used.sum() < 2:
            raise ValueError("known leaves fewer than two rows that are not outliers.")
        rows, groups = X[is_used], None if groups is None else groups[is_used]
        table = TrainingRows(InMemory(RowBlock(rows)), columns, True, seed, backend)

    scorer: Score
    if novelty:
        scorer, sample, null = fit_novelty_score(rows, groups, d, k, table.rng(), backend, progress)
    else:
        scorer, sample, scores, null, automatic = fit_outlier_score(table, d, k, backend)
    known_rows = None
    outliers, normal = X[is_counted & (known == -1)], X[is_counted & (known == 1)]
    if len(outliers) or len(normal):
        known_rows = KnownRows.of(outliers, normal, sample, scorer, backend)
        # A row that is known to be normal scores 0, as no new row would.
        known_outliers = known_rows.without_normal_rows()
        null = known_outliers.adjusted(null, rows if novelty else sample, scorer, backend)

    def model_at(cutoff: Cutoff) -> DetectorModel:
        return DetectorModel(columns, scorer, cutoff.at(contamination), None, known_rows, True)

    if novelty:
        return model_at(Cutoff.of_clean_rows(null)), None
    if isinstance(contamination, str):  # the sample is enough
        if known_rows is not None:
            scores = known_rows.adjusted(scores, sample, scorer, backend)
        progress.advance(len(X))
        return model_at(Cutoff(np.sort(scores), 0.0, automatic, np.sort(null))), None
    scores = np.empty(len(X))
    for block in row_blocks(len(X), X.shape[1], entries=1 << 24):
        scores[block] = scorer.scores(X[block], backend)
        progress.advance(len(scores[block]))
    if known_rows is not None:
        scores = known_rows.adjusted(scores, X, scorer, backend)
    model = model_at(Cutoff(np.sort(scores[is_counted]), 0.0, automatic, np.sort(null)))
    scores[~is_counted] = model.cutoff.beyond_all
    return model, scores


def has_values(X: Array) -> Array:
    found: Any = ~np.isnan(X).all(axis=1)
    return found


def require_two_rows(has_values: Array) -> None:
    if has_values.sum() < 2:
        raise ValueError("X has values in only one row or none, and a cutoff needs at least two.")
