"""How a column's numbers are written: to what decimal, and how often they are round."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.cleaning import MOST_ZEROS
from steadfit._estimator import Axes, Record
from steadfit._typing import Array

_PROBES = 400  # evenly spaced ranks stand for a column
_NEARLY_ALL = 0.9
_FINEST = 1e-6  # of a column's spread: the step of numbers that were never rounded


@dataclass(frozen=True, eq=False)
class Notation(Record, kind="column notation"):
    """A column's step is the largest of 1, 0.1, ... on which nearly all its values lie."""

    decimals: Annotated[Array, Axes("numbers")]  # negative for a step above 1
    is_rounded: Annotated[Array, Axes("numbers", holds="integers")]
    # How much likelier than by chance a value is to have 0, 1, ... trailing zeros. Without it a
    # true 40000 would look like ten times the popular 4000.
    roundness: Annotated[Array, Axes("numbers", "trailing zeros")]

    @functools.cached_property
    def steps(self) -> Array:
        return 10.0**-self.decimals

    @classmethod
    def of(cls, X: Array) -> Notation:
        """From rows with NaN for holes."""
        columns, counts = sorted_columns(np.where(X == 0, np.nan, X), if_empty=1)
        ranks = (np.arange(_PROBES) + 0.5) / _PROBES * counts[:, None]
        probes = np.take_along_axis(columns, ranks.astype(np.intp), axis=1)
        low, high = probes[:, _PROBES // 10], probes[:, -_PROBES // 10]
        size = np.maximum(np.abs(low), np.abs(high))
        least = np.maximum(_FINEST * np.where(high > low, high - low, size), 1e-11 * size)
        finest = np.minimum(-np.ceil(np.log10(np.maximum(least, 1e-250))), 250)

        decimals = np.clip(finest - 12, np.minimum(finest, 0), finest)
        is_rounded, unsettled = np.ones(len(columns), bool), np.arange(len(columns))
        while len(unsettled):
            units = probes[unsettled] * 10.0 ** decimals[unsettled, None]
            fits = _is_whole(units).mean(axis=1) >= _NEARLY_ALL
            is_rounded[unsettled] = fits
            unsettled = unsettled[~fits & (decimals[unsettled] < finest[unsettled])]
            decimals[unsettled] += 1
        roundness = _roundness(probes * 10.0 ** decimals[:, None], np.minimum(counts, _PROBES))
        return cls(decimals, is_rounded, roundness)

    def of_columns(self, columns: Array) -> Notation:
        return Notation(self.decimals[columns], self.is_rounded[columns], self.roundness[columns])

    def is_off_step(self, X: Array) -> Array:
        return ~_is_whole(X * 10.0**self.decimals) & ~np.isnan(X) & self.is_rounded

    def round(self, values: Array, columns: Array) -> Array:
        """To the nearest step, as the float that typing its digits would give."""
        powers = 10.0 ** np.maximum(self.decimals, 0)[columns]
        steps = np.maximum(self.steps, 1)[columns]
        rounded = np.rint(values * powers / steps) * steps / powers + 0.0
        return np.where(self.is_rounded[columns], rounded, values)


def sorted_columns(X: Array, if_empty: float = 0) -> tuple[Array, Array]:
    """A sorted row for each column, with its NaN last, and how many values each has."""
    columns = np.array(X.T, order="C")
    columns.sort(axis=1)
    columns[np.isnan(columns[:, 0]), 0] = if_empty
    return columns, columns.shape[1] - np.count_nonzero(np.isnan(columns), axis=1)


def _is_whole(units: Array) -> Array:
    size = np.abs(units)
    return np.abs(units - np.rint(units)) <= 1e-6 * np.minimum(size, 1) + 1e-15 * size


def _roundness(units: Array, counts: Array) -> Array:
    """A rounder value is never less likely. One value's worth of chance is added to each count."""
    tens = 10.0 ** np.arange(MOST_ZEROS + 1)
    quotients = np.rint(units)[:, None] / tens[:, None]
    shares = -np.diff((quotients == np.rint(quotients)).mean(axis=2), append=0)
    ratios = np.maximum.accumulate(shares * tens / 0.9, axis=1)
    return (counts[:, None] * ratios + 1) / (counts[:, None] + 1)
