"""Minimises a function with kinks through a sequence of ever sharper smooth ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from steadfit._optim.descent import Descent, Stopping
from steadfit._optim.lbfgs import LBFGS, Function, Point

# One short step is common near a kink; three in a row mean that the function is flat.
_WINDOW = 3
# Each sharper stage gains a fraction of what the last did, so after one that gains less than this
# many times `tol`, about `tol` is left.
_LAST_STAGE_GAIN = 10


def until_flat(optimiser: LBFGS, function: Function, start: Point, tol: float) -> Iterator[Point]:
    """Yield ever lower points, until the last few have gained less than `tol`."""
    values = [start.value]
    for point in optimiser.descend(function, start):
        yield point
        values.append(point.value)
        if len(values) > _WINDOW and values[-1 - _WINDOW] - point.value < tol * point.value:
            return


class Continuation(Descent):
    """A descent of the exact objective, which a step on a smoothed one may raise for a while."""

    def __init__(self, start: Point, stopping: Stopping) -> None:
        super().__init__(start.exact, stopping)
        self.best = start
        self.stages_begun = 0

    def count(self, point: Point | None = None) -> bool:
        """Count an iteration, which reached `point` if any, and say whether another is allowed."""
        point = self.best if point is None else point
        if self.accepts(point.exact):
            self.best = point
        return self.iterations_left > 0

    def run(self, optimiser: LBFGS, stages: Iterable[Function], point: Point) -> bool:
        """Minimise each stage in turn, from a point of the first. False if iterations ran out."""
        tol = self.stopping.tol
        for stage, function in enumerate(stages):
            self.stages_begun, before = stage + 1, self.best.exact
            start = function(point.x) if stage > 0 else point
            for point in until_flat(optimiser, function, start, tol):
                if not self.count(point):
                    return False
            if stage > 0 and before - self.best.exact < _LAST_STAGE_GAIN * tol * self.best.exact:
                break
        return True
