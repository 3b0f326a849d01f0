"""Fitting and scoring the candidates of one feature map on one fold."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._ldl.cv.folds import Fold
from steadfit._optim import Stopping
from steadfit._runtime import InMemory, single_threaded_blas
from steadfit._softmax import (
    FeatureMap,
    Objective,
    Packed,
    Problem,
    Rows,
    Summary,
    centred_by_label,
    fit_path,
    rough_stages,
    temperature_on_logits,
)
from steadfit._typing import Array

# The held-out logits that a fold keeps of each candidate: plenty to fit one temperature.
_KEPT_LOGITS = 20_000
# Accuracy and half the log-likelihood differ about equally among good candidates.
LIKELIHOOD_WEIGHT = 0.5
# Two standard errors of the difference between two similar classifiers, times sqrt(held-out rows).
_CLEAR_DIFFERENCE = 0.6

# Scores a theta of a problem, given its logits on the held-out rows and their positions.
Judge = Callable[[Problem, Array, Array, Array], float]


class Trial(NamedTuple):
    """One candidate on one fold."""

    score: float
    merit: float  # a less noisy stand-in for the score, where candidates may be dropped
    logits: Array  # of the fold's `kept_rows`
    theta: Array


class Task(NamedTuple):
    """All that `run_task` needs, which may be in another process."""

    lifted: Rows  # with the features' lift in place of X
    dtype: Any
    features: FeatureMap
    summary: Summary
    fold: Fold
    objectives: dict[int, Objective]  # by the candidate's number
    stopping: Stopping
    judge: Judge | None  # None stands for accuracy
    needs_merit: bool
    ends_paths_early: bool
    backend: Backend


def kept_rows(n_test_rows: int, n_labels: int) -> slice:
    return slice(None, None, 1 + n_test_rows * n_labels // _KEPT_LOGITS)


def log_likelihood(logits: Array, top: Array, weights: Array) -> float:
    """The mean of the top label's, at the best temperature.

    Where features say little, accuracy alone mostly ranks luck, and this is far less noisy.
    """
    if not weights.any():
        return 0.0
    is_top = top[:, None] == np.arange(logits.shape[1])
    # The likelihood is flat at its peak, so a rough temperature gives it precisely.
    scaled = centred_by_label(logits) / temperature_on_logits(
        logits, is_top, weights, tolerance=0.05
    )
    by_row = scaled[top, np.arange(len(top))] - np.log(np.exp(scaled).sum(axis=0))
    return float(weights @ by_row / weights.sum())


def run_task(task: Task) -> dict[int, Trial]:
    """The trials by candidate. Those past the early end of a path are missing."""
    trials = {}
    with single_threaded_blas:
        problem = _training_problem(task)
        held_out = task.lifted.take(task.fold.test)
        rows = task.features.pack_lifted(held_out.X, task.dtype, task.backend)
        clear = _CLEAR_DIFFERENCE / np.sqrt(len(held_out.D))
        paths: list[list[float]] = []  # the merits along each
        for _, group in itertools.groupby(task.objectives.items(), lambda item: item[1].margin):
            numbers, path = zip(*group, strict=True)
            paths.append([])
            solutions = fit_path(problem, path, task.stopping, stages=rough_stages(path[0]))
            for number, solution in zip(numbers, solutions, strict=True):
                logits = task.backend.logits(rows, solution.theta)
                trials[number] = _score(task, problem, solution.theta, logits, held_out)
                paths[-1].append(trials[number].merit)
                if task.ends_paths_early and _is_past_its_best(paths, clear):
                    break
    return trials


def _is_past_its_best(paths: list[list[float]], clear: float) -> bool:
    """Whether to end the last path, whose remaining penalties are the weakest and the slowest.

    It ends if its steps since its peak have fallen clearly short in all, or if it has gone beyond
    the peak of an earlier path and stayed clearly below that.
    """
    merits, leader = paths[-1], max(paths, key=max)
    peak = int(np.argmax(merits))
    has_fallen = sum(merits[peak] - merit for merit in merits[peak:]) > clear
    is_beaten = len(merits) > np.argmax(leader) + 1 and merits[peak] < max(leader) - clear
    return bool(has_fallen or is_beaten)


def _training_problem(task: Task) -> Problem:
    train = task.lifted.take(task.fold.train)
    rows = task.features.pack_lifted(train.X, task.dtype, task.backend)
    packed = Packed(rows, None).with_targets(train.targets, task.backend)
    weight = float(train.weights.sum())
    summary = task.summary._replace(weight=weight, label_mean=train.weights @ train.D / weight)
    return Problem(InMemory(packed), summary, task.features, task.backend)


def _score(task: Task, problem: Problem, theta: Array, logits: Array, held_out: Rows) -> Trial:
    kept = kept_rows(*logits.shape)
    if task.judge is not None:
        score = merit = float(task.judge(problem, theta, logits, task.fold.test))
    else:
        weights = held_out.weights
        score = merit = float(weights @ (logits.argmax(axis=1) == held_out.top) / weights.sum())
        if task.needs_merit:
            merit += LIKELIHOOD_WEIGHT * log_likelihood(
                logits[kept], held_out.top[kept], weights[kept]
            )
    return Trial(score, merit, logits[kept].copy(), theta)
