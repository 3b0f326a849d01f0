"""Fitting and scoring the candidates of one feature map on one fold."""

from __future__ import annotations

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._ldl import constants
from steadfit._ldl.cv.scoring import FoldScorer
from steadfit._optim import Stopping
from steadfit._runtime import InMemory
from steadfit._softmax import (
    FeatureMap,
    Fold,
    FoldProblem,
    Objective,
    Packed,
    Problem,
    Rows,
    Summary,
    fit_temperature,
    held_out_path,
    likelihood_of_shares,
)
from steadfit._typing import Array

# The held-out logits that a fold keeps of each candidate, which are enough for the heads.
_KEPT_LOGITS = 20_000


class Trial(NamedTuple):
    """One candidate on one fold."""

    score: float
    ranking_score: float  # a less noisy stand-in for the score, where candidates may be dropped
    logits: Array  # of the fold's `kept_rows`
    theta: Array


class Task(NamedTuple):
    """All that `run_task` needs, which may be in another process."""

    rows: Rows  # with the features' transform in place of X
    dtype: Any
    features: FeatureMap
    summary: Summary
    fold: Fold
    objectives: dict[int, Objective]  # by the candidate's number
    stopping: Stopping
    scorer: FoldScorer | None  # None stands for accuracy
    needs_ranking_score: bool
    ends_paths_early: bool
    backend: Backend


def kept_rows(n_test_rows: int, n_labels: int) -> slice:
    return slice(None, None, 1 + n_test_rows * n_labels // _KEPT_LOGITS)


def log_likelihood(logits: Array, top: Array, weights: Array, backend: Backend) -> float:
    """The mean of the top label's, at the best temperature.

    Where features say little, accuracy alone mostly ranks luck, and this is far less noisy.
    """
    is_top = top[:, None] == np.arange(logits.shape[1])
    return fit_temperature(logits, weights, likelihood_of_shares(is_top), backend, tol=1e-4).score


def run_task(task: Task) -> dict[int, Trial]:
    """The trials by candidate. Those past the early end of a path are missing."""
    held_out = task.rows.weighted(task.fold.test)
    fold = _fold_problem(task, held_out)
    clear = constants.CLEAR_DIFFERENCE / np.sqrt(len(held_out.D))
    trials = {}
    paths: list[list[float]] = []  # the ranking scores along each
    for _, group in itertools.groupby(task.objectives.items(), lambda item: item[1].margin):
        numbers, objectives = zip(*group, strict=True)
        paths.append([])
        fits = held_out_path([fold], objectives, task.stopping)
        for number, (theta, logits) in zip(numbers, fits, strict=True):
            trials[number] = _score(task, theta, logits, held_out)
            paths[-1].append(trials[number].ranking_score)
            if task.ends_paths_early and _is_past_its_best(paths, clear):
                break
    return trials


def _is_past_its_best(paths: list[list[float]], clear: float) -> bool:
    """Whether to end the last path, whose remaining penalties are the weakest and the slowest.

    It ends if its steps since its peak have fallen clearly short in all, or if it has gone beyond
    the peak of an earlier path and stayed clearly below that.
    """
    scores, leader = paths[-1], max(paths, key=max)
    peak = int(np.argmax(scores))
    has_fallen = sum(scores[peak] - score for score in scores[peak:]) > clear
    is_beaten = len(scores) > np.argmax(leader) + 1 and scores[peak] < max(leader) - clear
    return bool(has_fallen or is_beaten)


def _fold_problem(task: Task, held_out: Rows) -> FoldProblem:
    """Each side is packed apart, so that no pass of the solver reads the held-out rows."""
    features, backend, train = task.features, task.backend, task.rows.weighted(task.fold.train)
    train_rows, test_rows = (
        features.pack_transformed(side.X, task.dtype, backend) for side in (train, held_out)
    )
    packed = InMemory(Packed.of(train_rows, train.targets, backend))
    problem = Problem(packed, task.summary.with_targets_of(train), features, backend)
    return FoldProblem(problem, functools.partial(backend.logits, test_rows))


def _score(task: Task, theta: Array, logits: Array, held_out: Rows) -> Trial:
    kept, weights = kept_rows(*logits.shape), held_out.weights
    if task.scorer is not None:
        score = ranking = task.scorer(task.features, theta, logits, task.fold, task.backend)
    else:
        score = ranking = float(weights @ (logits.argmax(axis=1) == held_out.top) / weights.sum())
        if task.needs_ranking_score:
            likelihood = log_likelihood(
                logits[kept], held_out.top[kept], weights[kept], task.backend
            )
            ranking += constants.LIKELIHOOD_WEIGHT * likelihood
    return Trial(score, ranking, logits[kept].copy(), theta)
