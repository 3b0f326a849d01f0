"""The course of an objective J, and when to stop."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._runtime.progress import Progress


class StopRule(NamedTuple):
    max_iter: int
    tol: float
    progress: Progress


class MonotoneDescent:
    """`history` is J at the start, then after each iteration."""

    def __init__(self, first: float, stopping: StopRule) -> None:
        self.history = [first]
        self._stopping = stopping

    def accepts(self, objective: float) -> bool:
        """Count an iteration, and say whether to keep its result.

        No step can raise J in exact arithmetic. One that does has met the rounding error of the
        data, as at an offset far larger than their spread, and is undone.
        """
        is_descent = objective <= self.history[-1]
        self.history.append(objective if is_descent else self.history[-1])
        self._stopping.progress.advance(J=self.history[-1])
        return is_descent

    def is_negligible(self, gain: float) -> bool:
        return gain <= self._stopping.tol * self.history[-1]

    @property
    def converged(self) -> bool:
        return len(self.history) > 1 and self.is_negligible(self.history[-2] - self.history[-1])

    @property
    def iterations_left(self) -> int:
        return self._stopping.max_iter + 1 - len(self.history)
