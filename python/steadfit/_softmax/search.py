"""The one search: fits along a path of penalties, and their logits on rows that they have not seen.

`held_out_path` serves LDL4CCV's candidates, and `best_penalty` ends it at the best penalty of a
logistic model.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._optim import Stopping
from steadfit._runtime import SILENT, InMemory, Progress, map_in_threads
from steadfit._softmax import constants
from steadfit._softmax.calibration import Likelihood, fit_temperature
from steadfit._softmax.features.base import FeatureMap, FeatureOptions
from steadfit._softmax.folds import Fold
from steadfit._softmax.objective import Objective
from steadfit._softmax.path import ROUGH_SMOOTHING, Solution, fit_path
from steadfit._softmax.problem import Packed, Problem
from steadfit._softmax.rows import Rows, make_rows
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# The fits only have to rank the candidates.
ROUGHLY = Stopping(max_iter=100, tol=2e-3)


class FoldProblem(NamedTuple):
    """A fold's training rows, and what gives the logits of a theta on its other rows."""

    problem: Problem
    held_out_logits: Callable[[Array], Array]
    alpha_share: float = 1.0  # of the penalty that its fits take

    @classmethod
    def of(cls, problem: Problem, fold: Fold, D: Array | None = None) -> FoldProblem:
        """On the rows as `problem` has packed them, and with D, if given, for its targets.

        The penalty follows the weight, so that the logits shrink as they do on all the rows.
        """
        weight, summary = float(fold.train.sum()), problem.summary
        label_mean = summary.label_mean if D is None else fold.train @ D / weight
        in_fold = problem._replace(
            packed=problem.packed.map(_reweigh, fold.train, D, problem.backend),
            summary=summary._replace(weight=weight, label_mean=label_mean),
        )
        logits = functools.partial(problem.logits, positions=fold.held_out)
        return cls(in_fold, logits, weight / summary.weight)


def _reweigh(part: Packed, weights: Array, D: Array | None, backend: Backend) -> Packed:
    here = slice(part.first_row, part.first_row + len(part.plain_targets.weights))
    targets = part.plain_targets._replace(weights=weights[here])
    if D is not None:
        targets = make_rows(None, D[here], weights[here], backend).targets
    return Packed.of(part.rows, targets, backend, part.first_row)


class HeldOutFit(NamedTuple):
    theta: Array  # the mean over the folds
    logits: Array  # of the held-out rows, fold after fold


def held_out_path(
    folds: Sequence[FoldProblem],
    objectives: Sequence[Objective],
    stopping: Stopping,
    threads: int = 1,
) -> Iterator[HeldOutFit]:
    """Fit each objective on every fold, from the fit before it, when it is asked for.

    `threads` folds are fitted at once, which suits problems whose backend is serial.
    """
    paths = [
        fit_path(
            fold.problem._replace(is_in_search=True),
            [one._replace(alpha=one.alpha * fold.alpha_share) for one in objectives],
            stopping,
            stages=ROUGH_SMOOTHING,
        )
        for fold in folds
    ]
    for _ in objectives:
        thetas = [solution.theta for solution in map_in_threads(_next_solution, paths, threads)]
        logits = [fold.held_out_logits(theta) for fold, theta in zip(folds, thetas, strict=True)]
        yield HeldOutFit(sum(thetas[1:], thetas[0]) / len(thetas), np.concatenate(logits))


def _next_solution(path: Iterator[Solution]) -> Solution:
    return next(path)


class Mapped(NamedTuple):
    """A feature map, and the training rows as it packs them."""

    options: FeatureOptions
    features: FeatureMap
    rows: Any


class Choice(NamedTuple):
    """The logistic model at `alpha`, with its logits divided by `temperature`."""

    mapped: Mapped
    alpha: float
    temperature: float = 1.0
    theta: Array | None = None  # a fit at `alpha`, to start from
    score: float = -np.inf  # the mean log-likelihood of a held-out row


def penalty(mapped: Mapped, per_variance: float) -> float:
    return per_variance * (float(mapped.features.variance.sum()) or 1.0)


def logistic_problem(mapped: Mapped, rows: Rows, summary: Summary, backend: Backend) -> Problem:
    """Other targets on features that are packed already."""
    packed = Packed.of(mapped.rows, rows.targets, backend)
    return Problem(InMemory(packed), summary.with_targets_of(rows), mapped.features, backend)


def fit_logistic(
    problem: Problem,
    alpha: float,
    start: Array | None,
    stopping: Stopping,
    progress: Progress = SILENT,
) -> Solution:
    objectives = [Objective.plain_kl(alpha)]
    return next(fit_path(problem, objectives, stopping._replace(progress=progress), start))


def best_penalty(
    mapped: Mapped,
    folds: Sequence[Fold],
    targets: Sequence[Array],
    likelihood: Likelihood,
    summary: Summary,
    backend: Backend,
    progress: Progress = SILENT,
    threads: int = 1,
) -> Choice:
    """Lower the penalty of a logistic model until the held-out rows stop gaining.

    Each fold learns from its own entry of `targets`. `likelihood` is that of the held-out rows,
    fold after fold.
    """
    rows = make_rows(None, targets[0], folds[0].train + folds[0].test, backend)
    whole = logistic_problem(mapped, rows, summary, backend)
    problems = [FoldProblem.of(whole, fold, D) for fold, D in zip(folds, targets, strict=True)]
    weights = np.concatenate([fold.test[fold.held_out] for fold in folds])
    alphas = [penalty(mapped, per_variance) for per_variance in constants.PENALTIES]
    path = held_out_path(problems, list(map(Objective.plain_kl, alphas)), ROUGHLY, threads)
    best = Choice(mapped, penalty(mapped, constants.USUAL_PENALTY))
    for alpha, (theta, logits) in zip(alphas, path, strict=True):
        progress.advance(len(folds), alpha=alpha)
        temperature, _, score = fit_temperature(
            logits,
            weights,
            likelihood,
            backend,
            True,
            factors=constants.FACTORS_ON_WEIGHTS,
            tol=1e-4,
        )
        if score < best.score + constants.LEAST_GAIN:
            break
        best = Choice(mapped, alpha, temperature, theta, score)
    return best
