"""The choice of features, penalty and temperature, by the likelihood of held-out items' votes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._optim import Stopping
from steadfit._runtime import SILENT, InMemory, Progress
from steadfit._softmax.mapped import Mapped
from steadfit._softmax.objective import Objective
from steadfit._softmax.path import Solution, fit_path
from steadfit._softmax.problem import Packed, Problem
from steadfit._softmax.rows import Rows
from steadfit._softmax.sharpness import Judge, best_sharpness
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# Penalties are in units of the features' total variance. At the usual one, a logit's prior
# deviation is 2.6; it was near the best on five real crowds.
USUAL_PENALTY = 0.15
# The path starts where the model is nearly one of class means, and ends once it stops gaining.
_PENALTIES = 1.5 / 3.0 ** np.arange(11)
# The gain, in nats a row, that is worth a weaker penalty or other features. Less is noise.
_LEAST_GAIN = 3e-3
# The fits only have to rank the candidates.
ROUGHLY = Stopping(max_iter=100, tol=2e-3)


class Choice(NamedTuple):
    """`sharpness` multiplies the weights of the fit at `alpha`."""

    mapped: Mapped
    alpha: float
    sharpness: float = 1.0
    theta: Array | None = None  # a fit at `alpha`, to start from
    score: float = -np.inf  # the mean over the held-out rows


def penalty(mapped: Mapped, per_variance: float) -> float:
    return per_variance * (float(mapped.features.variance.sum()) or 1.0)


def logistic_problem(mapped: Mapped, rows: Rows, summary: Summary, backend: Backend) -> Problem:
    """Other targets on features that are packed already."""
    total = float(rows.weights.sum())
    summary = summary._replace(weight=total, label_mean=rows.weights @ rows.D / total)
    packed = Packed(mapped.rows, None).with_targets(rows.targets, backend)
    return Problem(InMemory(packed), summary, mapped.features, backend)


def fit_logistic(
    problem: Problem, alpha: float, start: Array | None, stopping: Stopping, progress: Progress
) -> Solution:
    objectives = [Objective.plain_kl(alpha)]
    return next(fit_path(problem, objectives, stopping, [start], progress=progress))


@dataclass(frozen=True)
class Search:
    """Each of `folds` is all the rows, with no weight on that fold's entry of `held_out`."""

    folds: list[Rows]
    held_out: list[Array]
    weights: Array  # of the held-out rows, fold after fold
    summary: Summary
    judge: Judge
    backend: Backend
    progress: Progress

    def best_of(self, first: Mapped, rivals: Iterable[Callable[[Mapped], Mapped]]) -> list[Choice]:
        """Each rival is made from the best map so far. Returns all that led, the winner last."""
        leaders = [self._best_penalty(first)]
        for make in rivals:
            rival = self._best_penalty(make(leaders[-1].mapped))
            if rival.score > leaders[-1].score + _LEAST_GAIN:
                leaders.append(rival)
        return leaders

    def _best_penalty(self, mapped: Mapped) -> Choice:
        problems = [
            logistic_problem(mapped, rows, self.summary, self.backend) for rows in self.folds
        ]
        thetas = [problem.start() for problem in problems]
        best = Choice(mapped, penalty(mapped, USUAL_PENALTY))
        for per_variance in _PENALTIES:
            alpha, logits = penalty(mapped, per_variance), []
            for k, (problem, fold) in enumerate(zip(problems, self.held_out, strict=True)):
                # In proportion to the rows, so that the logits shrink as they will on all of them.
                in_fold = alpha * problem.summary.weight / self.summary.weight
                thetas[k] = fit_logistic(problem, in_fold, thetas[k], ROUGHLY, SILENT).theta
                logits.append(self.backend.logits(mapped.rows, thetas[k])[fold])
                self.progress.advance(alpha=alpha)
            sharpness, score = best_sharpness(np.vstack(logits).T, self.weights, self.judge)
            if score < best.score + _LEAST_GAIN:
                break
            best = Choice(mapped, alpha, sharpness, np.mean(thetas, axis=0), score)
        return best
