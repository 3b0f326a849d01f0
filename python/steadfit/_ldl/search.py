"""Warm-started paths over the penalty, on one feature map and one fold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Kernels
from steadfit._ldl.features import FeatureMap
from steadfit._ldl.problem import Objective, Packed, Problem, pack_targets
from steadfit._ldl.rows import Rows, Summary
from steadfit._ldl.solver import SMOOTHING, solve
from steadfit._runtime.blas import single_threaded_blas
from steadfit._runtime.shards import InMemory
from steadfit._typing import Array

# The held-out logits that a fold keeps of each candidate, for calibration.
_KEPT_LOGITS = 20_000


class Family(NamedTuple):
    """The candidates that share a feature map. Each path has one margin and falling penalties."""

    kernel: str
    gamma: float | None
    features: FeatureMap
    paths: list[list[Objective]]


class Budget(NamedTuple):
    fit_intercept: bool
    max_iter: int
    tol: float
    kernels: Kernels


class Trial(NamedTuple):
    """One candidate on one fold."""

    score: float
    logits: Array  # of the fold's `calibration_rows`
    theta: Array


# Takes a candidate's problem, its theta and the held-out rows.
Judge = Callable[[Problem, FeatureMap, Array, Array], float]


def calibration_rows(test: Array, n_labels: int) -> slice:
    return slice(None, None, 1 + len(test) * n_labels // _KEPT_LOGITS)


def _fold_problem(
    lifted: Rows, dtype: Any, features: FeatureMap, summary: Summary, budget: Budget
) -> Problem:
    """`lifted` has the features' lift in place of X."""
    kernels = budget.kernels
    packed = Packed(
        features.pack_lifted(lifted.X, dtype, kernels), pack_targets(lifted, dtype, kernels)
    )
    weight = lifted.weights.sum()
    summary = summary._replace(weight=weight, label_mean=lifted.weights @ lifted.D / weight)
    return Problem(InMemory(packed), summary, features, budget.fit_intercept, kernels)


def run_fold(
    lifted: Rows,
    dtype: Any,
    family: Family,
    summary: Summary,
    fold: tuple[Array, Array],
    budget: Budget,
    judge: Judge | None,
) -> list[Trial]:
    """Fit and score a family's candidates, by accuracy unless there is a `judge`."""
    train, test = fold
    held_out = lifted.take(test)
    # Linear models in the units of X need float64, whatever X is stored in.
    X = held_out.X if family.kernel != "linear" else held_out.X.astype(np.float64, copy=False)
    trials = []
    with single_threaded_blas:
        problem = _fold_problem(lifted.take(train), dtype, family.features, summary, budget)
        for path in family.paths:
            theta = problem.start()
            for objective in path:
                # Ranking needs less precision than the final fit.
                stages = SMOOTHING[: 2 if objective.hinge else 1]
                theta = solve(
                    problem, objective, theta, budget.max_iter, 10 * budget.tol, stages=stages
                ).theta
                weights, intercept = family.features.on_lifted(theta)
                logits = X @ weights.T.astype(X.dtype) + intercept
                if judge is None:
                    score = np.average(
                        logits.argmax(axis=1) == held_out.top, weights=held_out.weights
                    )
                else:
                    score = judge(problem, family.features, theta, test)
                trials.append(
                    Trial(float(score), logits[calibration_rows(test, len(theta))].copy(), theta)
                )
    return trials
