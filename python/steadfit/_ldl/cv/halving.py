"""Runs the candidates fold by fold, and drops the hopeless ones on the way (successive halving)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steadfit._backend import Backend
from steadfit._ldl import constants
from steadfit._ldl.cv.grid import Candidates
from steadfit._ldl.cv.scoring import FoldScorer
from steadfit._ldl.cv.trials import Task, Trial, run_task
from steadfit._ldl.cv.workers import Workers
from steadfit._optim import Stopping
from steadfit._runtime import Progress, memory_limit
from steadfit._softmax import Fold, Rows, Summary, require_memory_for_models, working_dtype
from steadfit._typing import Array

# Transformed rows are kept for the next round up to this many bytes, and this share of the memory
# that the process may use. Beyond that they are computed again.
_KEPT_BYTES, _KEPT_SHARE = 1 << 29, 1 / 8
# A candidate holds a fold's theta in float64, and the sum over the folds in float32.
_BYTES_PER_PARAMETER = 12


@dataclass
class FoldScores:
    """How one candidate has done on the folds that it has run, which are the first ones."""

    scores: list[float] = field(default_factory=list)
    ranking_scores: list[float] = field(default_factory=list)
    logits: list[Array] = field(default_factory=list)
    theta_sum: Any = 0.0

    def add(self, trial: Trial) -> None:
        self.scores.append(trial.score)
        self.ranking_scores.append(trial.ranking_score)
        self.logits.append(trial.logits)
        self.theta_sum = self.theta_sum + trial.theta.astype(np.float32)


@dataclass
class SuccessiveHalving:
    candidates: Candidates
    rows: Rows
    summary: Summary
    stopping: Stopping
    scorer: FoldScorer | None
    workers: Workers
    backend: Backend
    _transformed: dict[int, Any] = field(default_factory=dict)

    def run(self, folds: list[Fold], n_wanted: int | None, progress: Progress) -> list[FoldScores]:
        """Each candidate's scores. With `n_wanted`, only a few more than that run every fold."""
        fold_scores = [FoldScores() for _ in self.candidates.all]
        running = list(range(len(fold_scores)))
        for number, members in self.candidates.by_map(running).items():
            more_bytes = _BYTES_PER_PARAMETER * len(members)
            require_memory_for_models(self.summary, self.candidates.maps[number], more_bytes)
        n_finalists = len(running)
        if n_wanted is not None:
            n_finalists = max(
                math.ceil(constants.SPARE_FINALISTS * n_wanted), constants.LEAST_FINALISTS
            )

        done = 0
        while done < len(folds):
            count = (
                _folds_in_round(folds[done:], self.summary.n_labels)
                if len(running) > n_finalists
                else len(folds) - done
            )
            drops = done + count < len(folds)
            # Past the end of a path there are no scores, so only a round of one fold may end it.
            ends_paths = drops and done == 0 and count == 1 and self.scorer is None
            ends_paths &= 2 * n_finalists <= len(running)
            tasks = self._tasks(running, folds[done : done + count], drops, ends_paths)
            for trials in self.workers.map(run_task, tasks):
                for number, trial in trials.items():
                    fold_scores[number].add(trial)
                progress.advance(len(trials))
            done += count
            if drops:
                survivors = _best(fold_scores, running, max(len(running) // 2, n_finalists))
                for number in set(running) - set(survivors):
                    fold_scores[number].theta_sum = None
                    progress.advance(len(folds) - len(fold_scores[number].scores))
                running = survivors
        self._transformed.clear()
        return fold_scores

    def _tasks(
        self, running: list[int], folds: list[Fold], drops: bool, ends_paths: bool
    ) -> Iterator[Task]:
        backend = self.workers.share_of(self.backend)
        by_map = self.candidates.by_map(running)
        self._transformed = {
            number: X for number, X in self._transformed.items() if number in by_map
        }
        for map_number, members in by_map.items():
            features = self.candidates.maps[map_number]
            dtype = working_dtype(self.summary, features, np.float32)
            transformed = self.rows._replace(X=self._transform(map_number, dtype, keep=drops))
            objectives = {number: self.candidates.all[number].objective for number in members}
            for fold in folds:
                yield Task(
                    transformed, dtype, features, self.summary, fold, objectives, self.stopping,
                    self.scorer, drops, ends_paths, backend,
                )  # fmt: skip

    def _transform(self, map_number: int, dtype: Any, keep: bool) -> Any:
        if map_number in self._transformed:
            return self._transformed[map_number]
        transformed = self.candidates.maps[map_number].transform(
            self.rows.X, dtype, self.backend, 0
        )
        held = [X for X in (*self._transformed.values(), transformed) if X is not self.rows.X]
        room = min(_KEPT_BYTES, _KEPT_SHARE * memory_limit())
        if keep and sum(X.data.nbytes for X in held) <= room:
            self._transformed[map_number] = transformed
        return transformed


def _folds_in_round(folds: list[Fold], n_labels: int) -> int:
    wanted = min(constants.LEAST_ROUND_ROWS, constants.LEAST_ROUND_SHARES // n_labels)
    held_out = np.cumsum([np.count_nonzero(fold.test) for fold in folds])
    return min(int(np.searchsorted(held_out, wanted)) + 1, len(folds))


def _best(fold_scores: list[FoldScores], running: list[int], count: int) -> list[int]:
    """The `count` with the highest mean ranking score, of those that have run every fold so far."""
    n_folds = max(len(fold_scores[number].ranking_scores) for number in running)
    complete = [number for number in running if len(fold_scores[number].ranking_scores) == n_folds]
    ranking = mean_over_folds(np.array([fold_scores[number].ranking_scores for number in complete]))
    if np.isnan(ranking).all():
        return complete
    # Rounded, so that the order of summation cannot break a tie; the simpler candidate wins it.
    return sorted(complete[i] for i in np.argsort(-ranking.round(12), kind="stable")[:count])


def mean_over_folds(scores: Array) -> Array:
    """By candidate, without the folds on which none has a score, as for an AUC with one label."""
    usable = ~np.isnan(scores).all(axis=0)
    with np.errstate(invalid="ignore"):
        return scores[:, usable].sum(axis=1) / usable.sum()
