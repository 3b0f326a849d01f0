"""Numbers that stand for a hole, such as -200 or 9999, where nobody has said so."""

from __future__ import annotations

from collections import Counter

import numpy as np

from steadfit._backend.types.cleaning import CODES
from steadfit._cleaning import constants
from steadfit._cleaning.notation import sorted_columns
from steadfit._typing import Array

_LEAST_REPEATS = 3  # in each of two columns
_MOST_CODES = 3  # one behind another, as in -7, -8 and -9


def shared_codes(X: Array) -> Array:
    """p x any, padded with NaN: the far-off values that several columns repeat.

    0 is never one. It is the commonest true value of all, and no gap tells it from a code.
    """
    found = np.full((X.shape[1], 0), np.nan)
    for _ in range(_MOST_CODES):
        columns, counts = sorted_columns(X)
        new = [_columns_with_code(code, columns, counts) for code in _far_in_several(columns)]
        if not new:
            break
        found = np.column_stack([found, *new])
        X = np.where(is_code(X, found), np.nan, X)
    return found


def lone_codes(X: Array) -> Array:
    """For each column, a far-off customary code that is too common to be a slip, or NaN.

    It is a pattern, and stays. But it must not pull the fills.
    """
    found = np.full(X.shape[1], np.nan)
    least = max(constants.LEAST_CELLS, constants.CROWDED_RATE * len(X))
    for end in np.fmin.reduce(X), np.fmax.reduce(X):
        for j in np.flatnonzero(np.isin(end, CODES) & (end != 0)):
            values = X[~np.isnan(X[:, j]), j]
            if (values == end[j]).sum() >= least and _is_far(_distances(end[j], np.unique(values))):
                found[j] = end[j]
    return found


def is_code(X: Array, codes: Array) -> Array:
    """Infinity is one in any column."""
    found = np.isinf(X)
    for of_columns in codes.T:
        found |= of_columns == X
    return found


def is_row_code(X: Array, is_far: Array) -> Array:
    """The far-off cells that hold a customary code, where several of one row do."""
    found = np.zeros(X.shape, bool)
    for code in set(X[is_far].tolist()).intersection(CODES) - {0}:
        holds = is_far & (code == X)
        found |= holds & (holds.sum(axis=1, keepdims=True) >= _LEAST_REPEATS)
    return found


def suspected_code(column: Array) -> float:
    """A customary code that piles up at one end of a column, apart from the rest; or NaN."""
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    for end in (0, -1) if len(values) > constants.LEAST_CELLS else ():
        is_common = counts[end] >= _LEAST_REPEATS
        if is_common and values[end] in CODES and _is_apart(_distances(values[end], values)):
            return float(values[end])
    return np.nan


def _far_in_several(columns: Array) -> list[float]:
    """The values that several sorted columns repeat at one end, far from the rest."""
    starts = columns[:, : 1 - _LEAST_REPEATS]
    repeats = starts == columns[:, _LEAST_REPEATS - 1 :]
    counts: Counter[float] = Counter()
    for j in np.flatnonzero(repeats.any(axis=1)):
        values = np.unique(columns[j][~np.isnan(columns[j])])
        for end in set(starts[j, repeats[j]][[0, -1]].tolist()) - {0}:
            # A gap shows nothing among a few values, such as 1, 10, 100 and 1000.
            can_tell = len(values) > constants.LEAST_CELLS or _looks_like_code(end)
            counts[end] += can_tell and _is_far(_distances(end, values))
    return sorted(code for code, count in counts.items() if count > 1)


def _looks_like_code(value: float) -> bool:
    """Surveys also use -8, 77, 998 and their like."""
    return value in CODES or set(f"{abs(value):g}") <= set("789")


def _columns_with_code(code: float, columns: Array, counts: Array) -> Array:
    """`code` where it lies apart from a column's values, and NaN elsewhere."""
    found = np.full(len(columns), np.nan)
    for j in np.flatnonzero((columns == code).any(axis=1)):
        distances = _distances(code, np.unique(columns[j, : counts[j]]))
        if _is_far(distances) or _is_apart(distances):
            found[j] = code
    return found


def _distances(code: float, values: Array) -> Array:
    """Of the sorted, distinct `values` from the code, ascending. None if it lies among them."""
    below, above = code - values[values < code][::-1], values[values > code] - code
    inner, outer = (below, above) if len(below) > len(above) else (above, below)
    return inner if len(outer) <= max(_MOST_CODES - 1, len(inner) // 100) else inner[:0]


def _is_far(distances: Array) -> bool:
    """Whether the gap is twice the values' own range, less a few that may be other mistakes."""
    few = len(distances) // 20
    return len(distances) > 1 and bool(distances[few] > 2 * (distances[-1 - few] - distances[few]))


def _is_apart(distances: Array) -> bool:
    """Whether the gap to the nearest value is wider than the next three gaps together."""
    return len(distances) > 3 and bool(distances[0] > distances[3] - distances[0])
