"""A warning for cells so far out, as a code such as 99999 is, that they drown their feature."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._estimator import Columns
from steadfit._runtime import Shards
from steadfit._softmax.rows import Rows
from steadfit._softmax.sampling import sample_rows
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# In a feature with more zeros, a sample says little of the other values.
_LEAST_DENSITY = 0.25
# A few rows clear nearly every feature at no cost; more decide on the rest.
_SAMPLE_SIZES = (40, 1000)
# A feature's middle range leaves out this share of the rows at each end. A Gaussian's deviation is
# 0.3 of it, and a lognormal's of shape 2 is about twice it. At 5 such ranges the usual values have
# shrunk 16-fold, and the penalty all but removes the feature.
_TAIL, _DEVIATION_IN_MIDDLE_RANGES = 0.05, 5
# Accuracy falls well before that, but a long tail is no mistake. So a milder case is reported only
# for one value, such as a slip or a code, that lies this many ranges of all the others beyond them,
# and makes the deviation this share of their range, which is three times a Gaussian's.
_GAP_IN_RANGES, _DEVIATION_IN_RANGES = 10, 0.5
# Each candidate costs a pass over its column, and one that is confirmed is enough for a warning.
_MOST_CANDIDATES = 8


class _Candidate(NamedTuple):
    """A column, with the range of its usual values."""

    column: int
    low: float
    high: float
    least_gap: float  # how far beyond that range a cell must lie to be reported


class _Cell(NamedTuple):
    gap: float
    row: int
    value: float


def warn_of_wild_cells(
    shards: Shards[Rows], summary: Summary, columns: Columns, stacklevel: int = 3
) -> None:
    """The default `stacklevel` suits a call from `fit`."""
    wild = []
    for candidate in _candidates(shards, summary)[:_MOST_CANDIDATES]:
        cell = max(shards.gather(_farthest_cell, candidate), key=lambda cell: cell.gap)
        if cell.gap > candidate.least_gap:
            wild.append((candidate, cell))
    if not wild:
        return
    (column, low, high, _), cell = wild[0]
    name = column if columns.names is None else repr(str(columns.names[column]))
    others = " Other columns have such values too." if len(wild) > 1 else ""
    warnings.warn(
        f"X has {cell.value:g} in row {cell.row}, column {name}, where most values lie between "
        f"{low:.4g} and {high:.4g}. Such values set the column's scale, so the model will all but "
        f"ignore the rest of it.{others} Correct, impute or clip them, or take the column's "
        "logarithm.",
        stacklevel=stacklevel,
    )


def _candidates(shards: Shards[Rows], summary: Summary) -> list[_Candidate]:
    """The columns whose deviation is too large for a sample's usual values, the surest first."""
    suspects = np.flatnonzero((summary.density > _LEAST_DENSITY) & (summary.variance > 0))
    for size in _SAMPLE_SIZES:
        if not len(suspects):
            return []
        sample = sample_rows(shards, size, np.random.default_rng(0)).X[:, suspects]
        ordered = np.sort(sample.toarray() if sp.issparse(sample) else sample, axis=0)
        middle, rest = _middle_range(ordered), _range_without_farthest_value(ordered)
        deviation = np.sqrt(summary.variance[suspects])
        is_drowned = _exceeds(deviation, _DEVIATION_IN_MIDDLE_RANGES, middle)
        shows_a_gap = len(ordered) >= _SAMPLE_SIZES[0]  # among fewer, any long tail has one
        kept = is_drowned | (_exceeds(deviation, _DEVIATION_IN_RANGES, rest) & shows_a_gap)
        low, high = np.where(is_drowned, middle, rest)[:, kept]
        least_gap = np.where(is_drowned[kept], 0, _GAP_IN_RANGES * (high - low))
        suspects = suspects[kept]
    found = list(map(_Candidate, suspects.tolist(), low, high, least_gap))
    return [found[i] for i in np.argsort((high - low) / deviation[kept], kind="stable")]


def _middle_range(ordered: Array) -> Array:
    """The low ends and the high ends, of columns that are each sorted."""
    tail = max(1, int(_TAIL * len(ordered))) if len(ordered) >= 10 else 0
    return ordered[[tail, -1 - tail]]


def _range_without_farthest_value(ordered: Array) -> Array:
    """Likewise, without any copy of the value that is farthest from the median."""
    lowest, median, highest = ordered[[0, len(ordered) // 2, -1]]
    farthest = np.where(median - lowest > highest - median, lowest, highest)
    others = np.where(ordered == farthest, median, ordered)
    return np.array([others.min(axis=0), others.max(axis=0)])


def _exceeds(deviation: Array, multiple: float, ends: Array) -> Array:
    low, high = ends
    return (deviation > multiple * (high - low)) & (high > low)


def _farthest_cell(rows: Rows, candidate: _Candidate) -> _Cell:
    column, low, high, _ = candidate
    values = rows.column(column)
    gaps = np.maximum(low - values, values - high) * (rows.weights > 0)
    row = int(gaps.argmax())
    return _Cell(float(gaps[row]), rows.first_row + row, float(values[row]))
