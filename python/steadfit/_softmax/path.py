"""The one solver of LDL4C, of the search and of the refit."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from steadfit._optim import Continuation, Stopping, until_flat
from steadfit._softmax.objective import Objective
from steadfit._softmax.problem import Problem
from steadfit._typing import Array

# The fraction of the margin over which kinks are rounded, at each stage. The first is smooth enough
# for L-BFGS to move fast, and the last is the square root of float64's rounding error.
SMOOTHING = tuple(0.3 * 0.1**stage for stage in range(9))
ROUGH_SMOOTHING = SMOOTHING[:1]  # enough to rank models
# Hard labels have m * lead = m, so the warm-up applies to them from three labels on.
_DEAD_ENDS_FROM = 2.9
# The warm-up only has to put every label in play, so it is short and loose, and its penalty is
# lighter than T's for each unit of margin weight.
_WARM_UP = Stopping(max_iter=20, tol=1e-2)
_WARM_UP_PENALTY = 0.3
_LEAST_CURVATURE_SHARE = 0.01


class Solution(NamedTuple):
    theta: Array
    history: list[float]  # the lowest unsmoothed T so far: at the start, then after each iteration
    converged: bool
    stages_left: Sequence[float]  # from the last one that was begun


def fit_path(
    problem: Problem,
    objectives: Sequence[Objective],
    stopping: Stopping,
    start: Array | None = None,
    stages: Sequence[float] = SMOOTHING,
) -> Iterator[Solution]:
    """Minimise each objective in turn, from the solution before it, when the next is asked for."""
    theta, is_cold = problem.start() if start is None else start, start is None
    unfitted = 0.0  # T of the model that knows no features, once it is needed
    for objective in objectives:
        smoothed = [
            objective.smoothed(stage) for stage in stages[: None if objective.has_kinks else 1]
        ]
        functions = [functools.partial(problem.evaluate, stage) for stage in smoothed]
        point = functions[0](theta.ravel())
        descent = Continuation(point, stopping)
        if is_cold and _has_dead_ends(problem, objective):
            point = functions[0](_warm_up(problem, objective, descent, stopping.max_iter // 2))
        share = 1.0
        if problem.is_in_search and objective.margin.weight > 0:
            # Rows whose margin has opened have no curvature. If the solver counted theirs, it would
            # lengthen all its steps, and amplify rounding wherever only the penalty acts.
            unfitted = unfitted or functions[0](problem.start().ravel()).exact
            share = min(max(point.exact / (unfitted or 1), _LEAST_CURVATURE_SHARE), 1)
        converged = descent.run(problem.optimiser(objective, share), functions, point)
        if not np.isfinite(descent.best.exact):
            raise ValueError(
                "The objective overflows. Lower sample_weight, margin_weight or alpha."
            )
        theta, is_cold = descent.best.x.reshape(theta.shape), False
        yield Solution(theta, descent.history, converged, stages[descent.stages_begun - 1 :])


def _has_dead_ends(problem: Problem, objective: Objective) -> bool:
    """Whether the convex KL loss should go first.

    The margin acts on probabilities, so it cannot revive a label that starts near 0. With clear
    winners among many labels, that strands whole classes in a local minimum.
    """
    summary = problem.summary
    return objective.margin.weight > 0 and summary.n_labels * summary.median_lead > _DEAD_ENDS_FROM


def _warm_up(problem: Problem, objective: Objective, descent: Continuation, max_iter: int) -> Array:
    convex = Objective.plain_kl(_WARM_UP_PENALTY * objective.alpha / objective.margin.weight)
    function = functools.partial(problem.evaluate, convex)
    x = descent.best.x
    steps = until_flat(problem.optimiser(convex), function, function(x), _WARM_UP.tol)
    for point in itertools.islice(steps, min(_WARM_UP.max_iter, max_iter)):
        descent.count()
        x = point.x
    return x
