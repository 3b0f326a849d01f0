"""Which scores raise an alarm, and their p-values. Here a higher score is more outlying."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from steadfit._detector.constants import (
    CLEAR_GAP,
    CUTOFF_DEVIATIONS,
    FALSE_ALARM_RATE,
    LARGEST_OUTLYING_GROUP,
)
from steadfit._detector.gaussian import Gaussian
from steadfit._estimator import Axes, Record
from steadfit._robust import (
    MOST_TIED_RATE,
    PLAIN_DEVIATIONS,
    distance_cutoff,
    find_copies,
    held_out_factor,
    quantiles,
)
from steadfit._typing import Array

# Equal rows can score a rounding error apart, and must not fall on both sides.
_MARGIN = 1e-9


@dataclass(frozen=True, eq=False)
class Cutoff(Record, kind="detector cutoff"):
    """`offset` is minus the highest score that raises no alarm."""

    scores: Annotated[Array, Axes("calibration rows")]  # of the rows that set it, ascending
    offset: float
    # The highest score that "auto" lets pass. None where the rows are clean and were held out.
    automatic: float | None
    # What p-values compare a score with, ascending, if not `scores`.
    null: Annotated[Array | None, Axes("null rows")] = None

    @classmethod
    def of_clean_rows(cls, scores: Array) -> Cutoff:
        return cls(np.sort(scores), 0.0, None).at("auto")

    def at(self, rate: float | str) -> Cutoff:
        """Flag at most a share of the scores; if they are clean, of new rows like them."""
        n = len(self.scores)
        if self.automatic is None:
            highest = self.scores[-_conformal_rank(rate, n)]
        elif isinstance(rate, str):
            highest = self.automatic
        else:
            highest = self.scores[-1 - math.floor(rate * n + _MARGIN)]
        return dataclasses.replace(self, offset=-float(highest) * (1 + _MARGIN))

    def p_values(self, scores: Array) -> Array:
        """(1 + the null scores that are at least as high) / (1 + their number)."""
        null = self.scores if self.null is None else self.null
        n_lower = np.searchsorted(null, scores / (1 + _MARGIN))
        return (1 + len(null) - n_lower) / (1 + len(null))

    @property
    def flagged_share(self) -> float:
        return float(np.mean(self.scores > -self.offset))

    @property
    def beyond_all(self) -> float:
        """A score that is an alarm at any rate, and has the least p-value."""
        null = self.scores if self.null is None else self.null
        return 2 * float(max(self.scores[-1], null[-1], self.automatic or 0, -self.offset, 1))


def _conformal_rank(rate: float | str, n_rows: int) -> int:
    """A new clean row exceeds the k-th highest of n with the chance k / (n + 1)."""
    if isinstance(rate, str):
        return max(math.floor(FALSE_ALARM_RATE * (n_rows + 1) + _MARGIN), 1)
    rank = math.floor(rate * (n_rows + 1) + _MARGIN)
    if rank < 1:
        raise ValueError(
            f"{n_rows:,} clean rows cannot promise a rate of {rate:g} false alarms, which takes "
            f"{math.ceil(1 / rate - 1 - _MARGIN):,}. Pass more rows, or a contamination of at "
            f"least 1 / {n_rows + 1}."
        )
    return rank


def beyond_the_bulk(squared: Array, deviations: float) -> float:
    """So many deviations above the median, among the roots.

    Outliers widen only the upper half of the values, so the deviation is that of the lower half.
    """
    lower, median = np.sqrt(quantiles(squared, 0.25, 0.5))
    return float(median + deviations * (median - lower) / ndtri(0.75)) ** 2 * (1 + _MARGIN)


def standing_apart(scores: Array) -> float:
    """The score above which rows stand apart from the bulk."""
    return min(beyond_the_bulk(scores, CUTOFF_DEVIATIONS), above_a_gap(scores))


def above_a_gap(scores: Array) -> float:
    """The first score in a clear gap that few enough rows lie beyond, or infinity."""
    top = np.sort(scores)[math.ceil((1 - LARGEST_OUTLYING_GROUP) * len(scores)) - 1 :]
    return CLEAR_GAP * float(top[:-1][top[1:] > CLEAR_GAP * top[:-1]].min(initial=np.inf))


def gaussian_floor(scores: Array, Z: Array) -> float:
    """The score that as many rows exceed as a Gaussian of the regular ones fails to explain.

    In few dimensions even Gaussian rows have long-tailed scores. `Z` is a standardised sample.
    """
    is_regular, n = scores <= standing_apart(scores), len(Z)
    gaussian = Gaussian.of(Z[is_regular])
    squared = gaussian.squared_distances(Z)
    squared[is_regular] *= np.sqrt(held_out_factor(int(is_regular.sum()), gaussian.n_components))
    n_far = np.count_nonzero(squared > distance_cutoff(squared, FALSE_ALARM_RATE) ** 2)
    return float(np.sort(scores)[-1 - min(max(int(n_far), int(FALSE_ALARM_RATE * n)), n - 1)])


def tied_floor(scores: Array, Z: Array) -> float:
    """Copies leave the scores no spread. Few repeated rows of ordinary values lie above this."""
    distinct, is_repeated = find_copies(Z)
    # The deviations of a few distinct rows are unsteady, which Student's quantile allows for.
    reach = -stdtrit(max(len(distinct) / 2, 3), ndtr(-PLAIN_DEVIATIONS))
    ordinary = np.sort(scores[is_repeated][np.abs(Z[is_repeated]).max(axis=1) <= reach])
    allowed = math.floor(MOST_TIED_RATE * len(Z))
    return float(ordinary[-1 - allowed]) if len(ordinary) > allowed else 0.0


def fence(squared: Array) -> Any:
    """The upper fence of a box plot, for each column of sums of squares.

    Their cube roots are close to normal (Wilson and Hilferty).
    """
    lower, upper = np.cbrt(quantiles(squared, 0.25, 0.75))
    return (upper + 1.5 * (upper - lower)) ** 3 * (1 + _MARGIN)
