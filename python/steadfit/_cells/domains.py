"""The values that each column can take. A Gaussian knows nothing of signs, bounds or levels."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._estimator import Axes, Record
from steadfit._typing import Array

# An extreme that holds this share of a column, and this many cells, is a bound: 0 mm, or 100%.
_BOUND_SHARE = 0.02
_BOUND_CELLS = 5
_MOST_LEVELS = 12  # enough for ratings from 0 to 10, and for months
_CELLS_PER_LEVEL = 5  # on average; with fewer, the values may be few only because the rows are


@dataclass(frozen=True, eq=False)
class Domains(Record, kind="column domains"):
    """In the table's units. An open side is infinite, and `levels` is padded with NaN."""

    lowest: Annotated[Array, Axes("features", holds="floats")]
    highest: Annotated[Array, Axes("features", holds="floats")]
    levels: Annotated[Array, Axes("features", "levels", holds="floats")]  # ascending

    def __post_init__(self) -> None:
        if not np.all(np.asarray(self.lowest) <= self.highest):
            raise ValueError("a column's bounds are not in order")

    @classmethod
    def of(cls, trusted_values: Array, spreads: Array) -> Domains:
        """From rows with NaN in place of their missing and wrong cells."""
        columns = np.array(trusted_values.T, np.float64, order="C")
        counts = columns.shape[1] - np.isnan(columns).sum(axis=1)
        return cls(
            _lower_bounds(columns, counts, spreads),
            0.0 - _lower_bounds(-columns, counts, spreads),
            _levels(columns, counts),
        )

    def confine(self, expected: Array, X: Array) -> Array:
        """Move `expected` inside the bounds, in place, and return the differences of X from it.

        A bound is only a guess, so it never makes a cell that lies beyond it look worse.
        """
        differences = X - expected
        if not self._has_bounds:
            return differences
        crossed = np.nonzero((expected < self.lowest) | (expected > self.highest))
        values, columns = X[crossed], crossed[1]
        lowest, highest = self.lowest[columns], self.highest[columns]
        widened = np.fmin(lowest, values), np.fmax(highest, values)
        differences[crossed] = values - np.clip(expected[crossed], *widened)
        expected[crossed] = np.clip(expected[crossed], lowest, highest)
        return differences

    def snap(self, values: Array, where: Array) -> None:
        """Move the chosen cells of columns with few levels to their nearest level, in place."""
        rows, columns = np.nonzero(where & ~np.isnan(self.levels[:, 0]))
        distances = np.abs(self.levels[columns] - values[rows, columns, None])
        values[rows, columns] = self.levels[columns, np.nanargmin(distances, axis=1)]

    @functools.cached_property
    def _has_bounds(self) -> bool:
        return bool(np.isfinite([self.lowest, self.highest]).any())


def _lower_bounds(columns: Array, counts: Array, spreads: Array) -> Array:
    least = np.fmin.reduce(columns, axis=1)
    n_least = (columns == least[:, None]).sum(axis=1)
    is_bound = n_least >= np.maximum(_BOUND_SHARE * counts, _BOUND_CELLS)
    # A column without negative values gets none. Far from zero, it may go below what was seen.
    keeping_sign = np.where(least >= 0, np.minimum(least, spreads), -np.inf)
    return np.where(is_bound, least, keeping_sign)


def _levels(columns: Array, counts: Array) -> Array:
    """The distinct values of each column that has few."""
    levels = np.full((len(columns), _MOST_LEVELS), np.nan)
    # A glance at the first rows rules out most columns.
    first = np.sort(columns[:, : 4 * _MOST_LEVELS], axis=1)
    for j in np.flatnonzero((first[:, 1:] > first[:, :-1]).sum(axis=1) < _MOST_LEVELS):
        distinct = np.unique(columns[j, ~np.isnan(columns[j])])
        if len(distinct) <= min(_MOST_LEVELS, counts[j] / _CELLS_PER_LEVEL):
            levels[j, : len(distinct)] = distinct
    return levels
