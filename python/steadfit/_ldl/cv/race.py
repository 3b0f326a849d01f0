"""Runs the candidates fold by fold, and drops the hopeless ones on the way (successive halving)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from steadfit._backend import Backend
from steadfit._ldl.cv.folds import Fold
from steadfit._ldl.cv.grid import Candidates
from steadfit._ldl.cv.trials import Judge, Task, Trial, run_task
from steadfit._optim import Stopping
from steadfit._runtime import Progress, map_in_threads, memory_limit
from steadfit._softmax import Rows, Summary, require_memory_for_models, working_dtype
from steadfit._typing import Array

# A round has enough folds to hold out this many rows. With fewer, the difference between two
# candidates has a standard error of over .02, and good ones would be dropped by chance.
_LEAST_ROUND_ROWS = 200
# A third more candidates finish than are wanted, and at least this many, so that the last folds
# still have a choice to make.
_SPARE_FINALISTS = 4 / 3
_LEAST_FINALISTS = 8
# Lifted rows are kept for the next round up to this many bytes, and this share of the memory that
# the process may use. Beyond that they are computed again.
_KEPT_BYTES, _KEPT_SHARE = 1 << 29, 1 / 8
# A candidate holds a fold's theta in float64, and the sum over the folds in float32.
_BYTES_PER_PARAMETER = 12


@dataclass
class Standing:
    """How one candidate has done on the folds that it has run, which are the first ones."""

    scores: list[float] = field(default_factory=list)
    merits: list[float] = field(default_factory=list)
    logits: list[Array] = field(default_factory=list)
    theta_sum: Any = 0.0

    def add(self, trial: Trial) -> None:
        self.scores.append(trial.score)
        self.merits.append(trial.merit)
        self.logits.append(trial.logits)
        self.theta_sum = self.theta_sum + trial.theta.astype(np.float32)


@dataclass
class Race:
    candidates: Candidates
    rows: Rows
    summary: Summary
    stopping: Stopping
    judge: Judge | None
    n_jobs: int | None
    backend: Backend
    _lifted: dict[int, Any] = field(default_factory=dict)

    def run(self, folds: list[Fold], n_wanted: int | None, progress: Progress) -> list[Standing]:
        """Each candidate's standing. With `n_wanted`, only a few more than that run every fold."""
        standings = [Standing() for _ in self.candidates.all]
        running = list(range(len(standings)))
        for number, members in self.candidates.by_map(running).items():
            more_bytes = _BYTES_PER_PARAMETER * len(members)
            require_memory_for_models(self.summary, self.candidates.maps[number], more_bytes)
        n_finalists = len(running)
        if n_wanted is not None:
            n_finalists = max(math.ceil(_SPARE_FINALISTS * n_wanted), _LEAST_FINALISTS)

        done = 0
        while done < len(folds):
            count = (
                _folds_in_round(folds[done:]) if len(running) > n_finalists else len(folds) - done
            )
            drops = done + count < len(folds)
            # Past the end of a path there are no scores, so only a round of one fold may end it.
            ends_paths = drops and done == 0 and count == 1 and self.judge is None
            ends_paths &= 2 * n_finalists <= len(running)
            tasks = self._tasks(running, folds[done : done + count], drops, ends_paths)
            for trials in self._run_tasks(tasks):
                for number, trial in trials.items():
                    standings[number].add(trial)
                progress.advance(len(trials))
            done += count
            if drops:
                survivors = _best(standings, running, max(len(running) // 2, n_finalists))
                for number in set(running) - set(survivors):
                    standings[number].theta_sum = None
                    progress.advance(len(folds) - len(standings[number].scores))
                running = survivors
        self._lifted.clear()
        return standings

    def _tasks(
        self, running: list[int], folds: list[Fold], drops: bool, ends_paths: bool
    ) -> Iterator[Task]:
        backend = self.backend if self._workers()[1] == 1 else self.backend.serial()
        by_map = self.candidates.by_map(running)
        self._lifted = {number: X for number, X in self._lifted.items() if number in by_map}
        for map_number, members in by_map.items():
            features = self.candidates.maps[map_number]
            dtype = working_dtype(self.summary, features, np.float32)
            lifted = self.rows._replace(X=self._lift(map_number, dtype, keep=drops))
            objectives = {number: self.candidates.all[number].objective for number in members}
            for fold in folds:
                yield Task(
                    lifted, dtype, features, self.summary, fold, objectives, self.stopping,
                    self.judge, drops, ends_paths, backend,
                )  # fmt: skip

    def _lift(self, map_number: int, dtype: Any, keep: bool) -> Any:
        if map_number in self._lifted:
            return self._lifted[map_number]
        lifted = self.candidates.maps[map_number].lift(self.rows.X, dtype, self.backend, 0)
        held = [X for X in (*self._lifted.values(), lifted) if X is not self.rows.X]
        room = min(_KEPT_BYTES, _KEPT_SHARE * memory_limit())
        if keep and sum(X.data.nbytes for X in held) <= room:
            self._lifted[map_number] = lifted
        return lifted

    def _workers(self) -> tuple[bool, int]:
        """Whether they are threads, and how many. An enclosing joblib configuration counts."""
        count = effective_n_jobs(self.n_jobs)
        if self.n_jobs is None and count == 1:
            count = self.backend.thread_count()
        backend, _ = get_active_backend(prefer="threads")
        return count == 1 or getattr(backend, "uses_threads", False), count

    def _run_tasks(self, tasks: Iterable[Task]) -> Iterable[dict[int, Trial]]:
        are_threads, count = self._workers()
        if are_threads:
            return map_in_threads(run_task, tasks, count, ahead=count)
        return Parallel(count, batch_size=1)(map(delayed(run_task), tasks))


def _folds_in_round(folds: list[Fold]) -> int:
    held_out = np.cumsum([len(fold.test) for fold in folds])
    return min(int(np.searchsorted(held_out, _LEAST_ROUND_ROWS)) + 1, len(folds))


def _best(standings: list[Standing], running: list[int], count: int) -> list[int]:
    """The `count` with the highest mean merit, of those that have run every fold so far."""
    n_folds = max(len(standings[number].merits) for number in running)
    complete = [number for number in running if len(standings[number].merits) == n_folds]
    merit = mean_over_folds(np.array([standings[number].merits for number in complete]))
    if np.isnan(merit).all():
        return complete
    # Rounded, so that the order of summation cannot break a tie; the simpler candidate wins it.
    return sorted(complete[i] for i in np.argsort(-merit.round(12), kind="stable")[:count])


def mean_over_folds(scores: Array) -> Array:
    """By candidate, without the folds on which none has a score, as for an AUC with one label."""
    usable = ~np.isnan(scores).all(axis=0)
    with np.errstate(invalid="ignore"):
        return scores[:, usable].sum(axis=1) / usable.sum()
