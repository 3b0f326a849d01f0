"""L-BFGS with a preconditioner, and a line search that survives kinks.

SciPy's L-BFGS-B gives up at the first line search on this objective, and an iteration of it costs
more than an evaluation of a small problem.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._typing import Array

# The usual number of curvature pairs; a huge model keeps as many as fit in 1 GiB, and at least 3.
_MEMORY = 10
_MEMORY_BYTES = 1 << 30
# The Wolfe conditions, with Nocedal and Wright's constants for quasi-Newton methods.
_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9
# A failed trial at least halves the step, so these cover a factor of a million or more.
_MAX_TRIALS = 20


class Point(NamedTuple):
    """A flat vector of parameters, and a function there."""

    x: Array
    value: float
    gradient: Array
    exact: float  # the objective that `value` smooths


Function = Callable[[Array], Point]


class LBFGS:
    """Holds the curvature pairs, so that they carry over from one objective to a similar one.

    With a square `whitener`, it works on coordinates u: the parameters form rows, and each is a
    row of u times the whitener.
    """

    def __init__(
        self,
        metric: Array,
        backend: Backend,
        whitener: Array | None = None,
        memory: int = _MEMORY,
    ) -> None:
        self.metric = metric  # a guess at the inverse Hessian's diagonal; 0 freezes a variable
        self._whitener = whitener
        self._backend = backend
        memory = max(3, min(memory, _MEMORY_BYTES // (2 * metric.nbytes)))
        self._steps = np.empty((memory, len(metric)))
        self._changes = np.empty_like(self._steps)
        self._curvatures = np.empty(memory)
        self._first = self._last = 0

    def forget(self) -> None:
        self._first = self._last

    def descend(self, function: Function, point: Point) -> Iterator[Point]:
        """Yield ever lower points, until no step makes progress."""
        gradient = self._whiten(point.gradient, transpose=True)
        while True:
            direction = self._backend.lbfgs_direction(
                self._steps,
                self._changes,
                self._curvatures,
                self._first,
                self._last,
                gradient,
                self.metric,
            )
            length, better = _line_search(function, point, self._whiten(direction))
            if better is not None:
                previous, gradient = gradient, self._whiten(better.gradient, transpose=True)
                self._remember(length * direction, gradient - previous)
                point = better
                yield point
            elif self._first < self._last:
                self.forget()
            else:
                return

    def _whiten(self, vector: Array, transpose: bool = False) -> Array:
        matrix = self._whitener
        if matrix is None:
            return vector
        return vector.reshape(-1, len(matrix)).dot(matrix.T if transpose else matrix).ravel()

    def _remember(self, step: Array, change: Array) -> None:
        curvature = step.dot(change)
        if curvature > 1e-200:  # its inverse must not overflow
            row = self._last % len(self._steps)
            self._steps[row], self._changes[row], self._curvatures[row] = step, change, curvature
            self._last += 1
            self._first = max(self._first, self._last - len(self._steps))


def _line_search(function: Function, start: Point, direction: Array) -> tuple[float, Point | None]:
    """A length and its point: one that meets the weak Wolfe conditions, else any lower one."""
    slope = float(start.gradient.dot(direction))
    length, best_length, best = 1.0, 0.0, None
    overshot = False
    for _ in range(_MAX_TRIALS):
        if not -slope * length > 1e-15 * abs(start.value):  # no gain that rounding would show
            break
        trial = function(start.x + length * direction)
        rise = trial.value - start.value
        if rise < _SUFFICIENT_DECREASE * length * slope and (
            best is None or trial.value < best.value
        ):
            best_length, best = length, trial
            if overshot or trial.gradient.dot(direction) >= _CURVATURE * slope:
                break
            length *= 4
        elif best is not None:
            break
        else:
            # The minimum of the parabola through both ends; NaN falls to the lower limit.
            overshot = True
            length *= min(max(0.1, -slope * length / (2 * (rise - slope * length))), 0.5)
    return best_length, best
