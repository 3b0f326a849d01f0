"""Numbers that stand for a hole, such as -200 or 9999, where nobody has said so."""

from __future__ import annotations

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
    for _ in range(_MOST_CODES if len(X) >= _LEAST_REPEATS else 0):
        columns, counts = sorted_columns(X)
        new = [_columns_with_code(code, columns, counts) for code in _shared_extremes(columns)]
        new = [codes for codes in new if not np.isnan(codes).all()]
        if not new:
            break
        found = np.column_stack([found, *new])
        X = np.where(is_code(X, found), np.nan, X)
    return found


def is_code(X: Array, codes: Array) -> Array:
    """Infinity is one in any column."""
    found = np.isinf(X)
    for of_columns in codes.T:
        found |= of_columns == X
    return found


def suspected_code(column: Array) -> float:
    """A customary code that piles up at one end of a column, apart from the rest; or NaN."""
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    for end in (0, -1) if len(values) > constants.LEAST_CELLS else ():
        is_common = counts[end] >= _LEAST_REPEATS
        if is_common and values[end] in CODES and _is_apart(_distances(values[end], values)):
            return float(values[end])
    return np.nan


def _shared_extremes(columns: Array) -> Array:
    """The values that are the lowest or the highest repeated one in several sorted columns."""
    starts = columns[:, : 1 - _LEAST_REPEATS]
    repeats = starts == columns[:, _LEAST_REPEATS - 1 :]
    each = np.flatnonzero(repeats.any(axis=1))
    lowest = starts[each, repeats[each].argmax(axis=1)]
    highest = starts[each, -1 - repeats[each, ::-1].argmax(axis=1)]
    values, counts = np.unique(np.append(lowest, highest[highest > lowest]), return_counts=True)
    return values[(counts > 1) & (values != 0)]


def _columns_with_code(code: float, columns: Array, counts: Array) -> Array:
    """`code` where it lies apart from a column's values, if it is far from those of two."""
    repeats = np.count_nonzero(columns == code, axis=1)
    found, n_far = np.full(len(columns), np.nan), 0
    for j in np.flatnonzero(repeats):
        distances = _distances(code, np.unique(columns[j, : counts[j]]))
        if len(distances) < 2:
            continue
        # A few of them may be other mistakes.
        near, far = distances[len(distances) // 20], distances[-1 - len(distances) // 20]
        is_far = near > 2 * (far - near)
        n_far += is_far and repeats[j] >= _LEAST_REPEATS
        if is_far or _is_apart(distances):
            found[j] = code
    return found if n_far > 1 else np.full(len(columns), np.nan)


def _distances(code: float, values: Array) -> Array:
    """Of the sorted, distinct `values` from the code, ascending. None if it lies among them."""
    below, above = code - values[values < code][::-1], values[values > code] - code
    inner, outer = (below, above) if len(below) > len(above) else (above, below)
    return inner if len(outer) <= max(_MOST_CODES - 1, len(inner) // 100) else inner[:0]


def _is_apart(distances: Array) -> bool:
    """Whether the gap to the nearest value is wider than the next three gaps together."""
    return len(distances) > 3 and bool(distances[0] > distances[3] - distances[0])
