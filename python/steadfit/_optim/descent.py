"""The one stopping rule, and the one history of an objective."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._runtime import SILENT, Progress

_ROUNDING_OF_A_SUM = 1e-14


class Stopping(NamedTuple):
    """`tol` is the change in the objective, relative to its value, that counts as none."""

    max_iter: int
    tol: float
    progress: Progress = SILENT


class Descent:
    """The course of one minimisation, which keeps only the steps that do not raise the objective.

    `history` is the objective of what is kept: at the start, and after each iteration.
    `rounding` is the error in an objective that is a small difference of large terms.
    """

    def __init__(self, first: float, stopping: Stopping, rounding: float = 0.0) -> None:
        self._rounding = rounding
        self.history = [first]
        self.stopping = stopping
        self._last_change = -float("inf")

    def accepts(self, objective: float) -> bool:
        """Count an iteration that reached `objective`, and say whether to keep its result."""
        self._last_change = objective - self.history[-1]
        is_descent = objective <= self.history[-1]
        self.history.append(objective if is_descent else self.history[-1])
        self.stopping.progress.advance(objective=self.history[-1])
        return is_descent

    def is_negligible(self, change: float) -> bool:
        relative = max(self.stopping.tol, _ROUNDING_OF_A_SUM)
        return abs(change) <= max(relative * self.history[-1], self._rounding)

    @property
    def iterations_left(self) -> int:
        return self.stopping.max_iter + 1 - len(self.history)

    @property
    def converged(self) -> bool:
        """Whether the last step changed next to nothing. One that clearly rose has failed."""
        return self.is_negligible(self._last_change)

    @property
    def has_failed(self) -> bool:
        """Whether the last step clearly rose. Taking it again from the same point would too."""
        return not (self._last_change <= 0 or self.converged)

    @property
    def goes_on(self) -> bool:
        return self.iterations_left > 0 and not (self.converged or self.has_failed)
