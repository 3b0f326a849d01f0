"""Which scores raise an alarm. Here a higher score is more outlying."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._estimator import Axes, Record
from steadfit._typing import Array

_FENCE_WIDTH = 1.5  # Tukey's, in interquartile ranges
# Equal rows can score a rounding error apart, and must not fall on both sides.
_MARGIN = 1e-9
_ORDINARY_SHARE = 0.95  # of the repeating rows of a discrete table, at least, raise no alarm


@dataclass(frozen=True, eq=False)
class Cutoff(Record, kind="detector cutoff"):
    """`offset` is minus the highest score that raises no alarm."""

    scores: Annotated[Array, Axes("calibration rows")]  # of the rows that set it, ascending
    offset: float

    @classmethod
    def of(cls, scores: Array, contamination: float | str, least_fence: float) -> Cutoff:
        """Flag at most a share of the scores, or for "auto" those that stand apart."""
        scores = np.sort(scores)
        if isinstance(contamination, str):
            highest = max(fence(scores), least_fence, _highest_ordinary(scores))
        else:
            highest = scores[-1 - math.floor(contamination * len(scores) + _MARGIN)]
        return cls(scores, -float(highest) * (1 + _MARGIN))

    @property
    def flagged_share(self) -> float:
        return float(np.mean(self.scores > -self.offset))


def fence(squared: Array) -> float:
    """The upper fence of a box plot, for sums of squares.

    Their cube roots are close to normal (Wilson and Hilferty). A group of more than a quarter of
    the rows holds the upper quartile, and so is inside the fence wherever it lies.
    """
    lower, upper = np.cbrt(np.quantile(squared, [0.25, 0.75]))
    return float(upper + _FENCE_WIDTH * (upper - lower)) ** 3 * (1 + _MARGIN)


def _highest_ordinary(scores: Array) -> float:
    """Where most rows repeat others, the quartiles can coincide and leave the fence no width.

    Then only the rarest of the repeating rows can be outliers.
    """
    as_last = scores[1:] <= scores[:-1] * (1 + _MARGIN)
    if 2 * as_last.sum() < len(scores):
        return 0.0
    return float(np.quantile(scores[1:][as_last], _ORDINARY_SHARE, method="higher"))
