"""Minimises LDL4C's non-smooth objective through a sequence of ever sharper smooth ones."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from steadfit._ldl.lbfgs import LBFGS, Point
from steadfit._ldl.problem import Objective, Problem
from steadfit._typing import Array

# The width over which kinks are rounded, in margins, at each stage.
SMOOTHING = tuple(0.3 * 0.1**stage for stage in range(9))
_WINDOW = 3
_WARM_UP_ITERATIONS = 20


class Solution(NamedTuple):
    theta: Array
    history: list[float]  # the lowest unsmoothed T so far: at the start, then after each iteration
    converged: bool


def solve(
    problem: Problem,
    objective: Objective,
    theta: Array,
    max_iter: int,
    tol: float,
    report: Callable[[int, float], None] | None = None,
    stages: tuple[float, ...] = SMOOTHING,
    warm_up: bool = True,
) -> Solution:
    """A stage ends when 3 iterations gain less than `tol`; the fit, when a stage gains little."""

    def smoothed(target: Objective, smoothing: float) -> Callable[[Array], Point]:
        return functools.partial(problem.evaluate, loss=target.loss(smoothing), alpha=target.alpha)

    point = best = smoothed(objective, stages[0])(theta.ravel())
    history = [best.exact]

    def record(candidate: Point) -> bool:
        """Count an iteration, and say whether another is allowed."""
        nonlocal best
        if candidate.exact <= best.exact:
            best = candidate
        history.append(best.exact)
        if report:
            report(len(history) - 1, best.exact)
        return len(history) <= max_iter

    if warm_up and _has_dead_ends(problem, objective):
        convex = objective._replace(
            alpha=0.3 * objective.alpha / objective.margin_weight,
            margin_weight=0.0,
            kl=True,
            entropy_weighting=False,
        )
        function = smoothed(convex, 1.0)
        steps = _until_flat(problem.optimiser(convex), function, function(point.x), 1e-2)
        for point in itertools.islice(steps, min(_WARM_UP_ITERATIONS, max_iter // 2)):  # noqa: B007
            record(best)
        point = smoothed(objective, stages[0])(point.x)

    optimiser = problem.optimiser(objective)
    for stage, smoothing in enumerate(stages[:1] if objective.is_smooth else stages):
        function, before = smoothed(objective, smoothing), best.exact
        start = function(point.x) if stage > 0 else point
        for point in _until_flat(optimiser, function, start, tol):
            if not record(point):
                return Solution(best.x.reshape(theta.shape), history, False)
        if stage > 0 and before - best.exact < 10 * tol * best.exact:
            break
    return Solution(best.x.reshape(theta.shape), history, True)


def _has_dead_ends(problem: Problem, objective: Objective) -> bool:
    """Whether the convex KL loss should go first.

    The margin acts on probabilities, so it cannot revive a label that starts near 0. With clear
    winners among many labels, that strands whole classes in a local minimum.
    """
    summary = problem.summary
    return objective.margin_weight > 0 and len(summary.label_mean) * summary.median_gap > 2.9


def _until_flat(
    optimiser: LBFGS, function: Callable[[Array], Point], start: Point, tol: float
) -> Iterator[Point]:
    values = [start.value]
    for point in optimiser.descend(function, start):
        yield point
        values.append(point.value)
        if len(values) > _WINDOW and values[-1 - _WINDOW] - point.value < tol * point.value:
            return
