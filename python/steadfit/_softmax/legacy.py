"""How sharp the logits should be, judged on held-out rows.

Arrays are labels x rows unless noted, because numpy reduces those several times faster.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from steadfit._backend import Backend
from steadfit._runtime import SILENT, Progress
from steadfit._softmax.constants import LEAST_GAIN, PENALTIES, USUAL_PENALTY
from steadfit._softmax.rows import Rows
from steadfit._softmax.search import (
    ROUGHLY,
    Choice,
    Mapped,
    fit_logistic,
    logistic_problem,
    penalty,
)
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# A strong penalty often ranks the labels best but leaves the logits timid. They may grow this much,
# or all but vanish if the features say nothing.
_SHARPNESS_RANGE = (0.05, 4.0)
# No label falls this many nats behind the best, so that one row cannot decide alone.
_LARGEST_LAG = 30
# This many rows fix the intercepts to about a hundredth of a logit.
_ROWS_FOR_INTERCEPTS = 50_000

# From the held-out rows' predictions to each row's score, and the gradient of that on ln h.
Judge = Callable[[Array], tuple[Array, Array]]


def judge_by_votes(evidence: Array) -> Judge:
    """The log-likelihood of the votes, from the held-out rows' (rows, labels) evidence."""
    likelihoods = np.ascontiguousarray(np.exp(evidence.T - evidence.max(axis=1)))

    def judge(h: Array) -> tuple[Array, Array]:
        joint = h * likelihoods
        totals = joint.sum(axis=0)
        return np.log(totals), joint / totals

    return judge


def judge_by_shares(D: Array) -> Judge:
    """Minus the cross-entropy from the held-out rows' (rows, labels) distributions."""
    shares = np.ascontiguousarray(D.T)
    return lambda h: (np.einsum("ji,ji->i", shares, np.log(h)), shares)


def best_sharpness(logits: Array, weights: Array, judge: Judge) -> tuple[float, float]:
    """The best factor on the logits' departures from their means, and the mean score then.

    Sharper logits need other intercepts, so those are free too.
    """
    shares = weights / weights.sum()
    means = logits @ shares
    departures = np.ascontiguousarray(logits - means[:, None])
    size = np.sqrt(np.mean(departures**2 @ shares)) or 1.0  # so that all steps are in logits

    def loss(x: Array) -> tuple[float, Array]:
        h = _softmax(x[0] / size * departures + x[1:, None])
        scores, wanted = judge(h)
        excess = (h - wanted) * shares
        return -(scores @ shares), np.append(np.vdot(excess, departures) / size, excess.sum(axis=1))

    bounds = [np.multiply(_SHARPNESS_RANGE, size), *[(None, None)] * len(means)]
    found = minimize(loss, np.append(size, means), jac=True, bounds=bounds, options={"ftol": 1e-4})
    return float(found.x[0] / size), -float(found.fun)


def _softmax(logits: Array) -> Array:
    odds = np.exp(np.maximum(logits - logits.max(axis=0), -_LARGEST_LAG))
    return odds / odds.sum(axis=0)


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
            if rival.score > leaders[-1].score + LEAST_GAIN:
                leaders.append(rival)
        return leaders

    def _best_penalty(self, mapped: Mapped) -> Choice:
        problems = [
            logistic_problem(mapped, rows, self.summary, self.backend) for rows in self.folds
        ]
        thetas = [problem.start() for problem in problems]
        best = Choice(mapped, penalty(mapped, USUAL_PENALTY))
        for per_variance in PENALTIES:
            alpha, logits = penalty(mapped, per_variance), []
            for k, (problem, fold) in enumerate(zip(problems, self.held_out, strict=True)):
                # In proportion to the rows, so that the logits shrink as they will on all of them.
                in_fold = alpha * problem.summary.weight / self.summary.weight
                thetas[k] = fit_logistic(problem, in_fold, thetas[k], ROUGHLY, SILENT).theta
                logits.append(self.backend.logits(mapped.rows, thetas[k])[fold])
                self.progress.advance(alpha=alpha)
            sharpness, score = best_sharpness(np.vstack(logits).T, self.weights, self.judge)
            if score < best.score + LEAST_GAIN:
                break
            best = Choice(mapped, alpha, 1 / sharpness, np.mean(thetas, axis=0), score)
        return best


_FOLDS = 4
# With fewer distinct rows, held-out scores are mostly noise, and the defaults are safer.
_LEAST_DISTINCT_ROWS = 40
# This many held-out rows tell candidates apart well enough; more would only cost time.
_ENOUGH_HELD_OUT = 4000


def held_out_rows(mapped: Mapped, weights: Array, seed: int, backend: Backend) -> list[Array]:
    """The rows that each fold holds out; no folds if there are too few rows.

    Rows are dealt out in their order along a random direction. Equal rows stay together, so a
    whole weight acts as that many copies.
    """
    direction = np.zeros((2, len(mapped.features.variance) + 1))
    direction[0, :-1] = np.random.default_rng(seed).normal(size=direction.shape[1] - 1)
    used = np.flatnonzero(weights)
    along = backend.logits(mapped.rows, direction)[used, 0]
    order = np.argsort(along)
    # Equal rows can differ by the rounding of a product.
    is_new = np.diff(along[order]) > 1e-10 * along.std()
    rank = np.append(0, np.cumsum(is_new))
    n_distinct = int(rank[-1]) + 1
    if n_distinct < _LEAST_DISTINCT_ROWS:
        return []
    n_parts = max(_FOLDS, n_distinct // _ENOUGH_HELD_OUT)
    n_folds = min(_FOLDS, math.ceil(_ENOUGH_HELD_OUT * n_parts / n_distinct))
    return [np.sort(used[order[rank % n_parts == fold]]) for fold in range(n_folds)]


def warn_of_wild_cells(*_: Any) -> None:
    """Until _crowd calls summarise_rows."""
