"""The centre, spread and resolution of each column, whether it is continuous or discrete."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._runtime import map_in_threads, row_blocks
from steadfit._typing import Array

# In median distances from the median. On Gaussian data that is 3.5 deviations.
_REACH = 5.2
# More than a third of a column is not a set of errors, however far out: it is a second group.
_GROUP_QUANTILE = 2 / 3
_GROUP_REACH = 2.0
_BLOCK_CELLS = 1 << 15  # a block's several arrays stay in the cache
_ROUNDING = 1e-14
_SLACK = 1e-6  # rounded values can lie exactly at the reach, in one unit and not in another
_DISCRETE_SHARE = 0.9  # of a column's values must repeat, for it to count as discrete
_LEAST_DEPARTURES = 0.05  # of a column must differ from its majority value, to be more than errors


class ColumnSummary(NamedTuple):
    centres: Array  # medians; 0 without values
    spreads: Array  # the deviation of the values within reach of the median; 0 if constant
    steps: Array  # the size of an ordinary change in a discrete or mostly constant column, or 0


def column_spreads(sample: Any) -> Array:
    """Each column's deviation, of the values that are not far from its median; 0 for a constant.

    The reach comes from the values that differ from the median, so ties cannot shrink it to
    nothing. `sample` is dense, with NaN for missing, or CSR.
    """
    if sp.issparse(sample):
        return _sparse_spreads(sample)
    blocks = row_blocks(sample.shape[1], len(sample), entries=_BLOCK_CELLS)
    return np.concatenate([_spreads(_sorted(sample[:, columns]))[1] for columns in blocks])


def summarise_columns(sample: Array, threads: int = 1) -> ColumnSummary:
    """`sample` is dense, with NaN for missing."""
    blocks = row_blocks(sample.shape[1], len(sample), entries=_BLOCK_CELLS)
    threads = min(threads, len(blocks))
    parts = map_in_threads(lambda columns: _summarise(sample[:, columns]), blocks, threads)
    return ColumnSummary(*map(np.concatenate, zip(*parts, strict=True)))


def _summarise(sample: Array) -> ColumnSummary:
    columns = _sorted(sample)
    centres, spreads = _spreads(columns)
    counts = np.maximum(_counts(columns), 1)
    moved_share = (np.abs(columns - centres[:, None]) > 0).sum(axis=1) / counts
    is_mostly_constant = (moved_share >= _LEAST_DEPARTURES) & (moved_share < 0.5)
    departures = is_mostly_constant * spreads / np.sqrt(np.maximum(moved_share, _LEAST_DEPARTURES))
    return ColumnSummary(centres, spreads, np.maximum(_level_gaps(columns, counts), departures))


def _sorted(sample: Array) -> Array:
    """One row for each column, with its NaN last."""
    columns = np.array(sample.T, np.float64, order="C")
    columns.sort(axis=1)
    return columns


def _counts(columns: Array) -> Array:
    return columns.shape[1] - np.isnan(columns).sum(axis=1)


def _at(columns: Array, positions: Array) -> Array:
    """Each sorted column at a position, which may lie between two entries."""
    positions = np.clip(positions, 0, columns.shape[1] - 1)
    each = np.arange(len(columns))
    below, above = np.floor(positions).astype(np.intp), np.ceil(positions).astype(np.intp)
    return np.nan_to_num(columns[each, below] / 2 + columns[each, above] / 2)


def _spreads(columns: Array) -> tuple[Array, Array]:
    """The medians and the spreads of sorted columns."""
    last = _counts(columns) - 1
    centres = _at(columns, last / 2)
    offsets = columns - centres[:, None]
    distances = np.abs(offsets)
    ordered = np.sort(distances, axis=1)
    n_ties = (ordered <= _ROUNDING * np.abs(centres)[:, None]).sum(axis=1)
    typical = _at(ordered, np.floor((n_ties + last) / 2))
    group = _at(ordered, np.floor(_GROUP_QUANTILE * last))
    reach = np.maximum(_REACH * typical, _GROUP_REACH * group) * (1 + _SLACK)
    within = distances <= reach[:, None]
    unit = np.where(reach > 0, reach, 1)  # so that squares neither overflow nor vanish
    kept = np.where(within, offsets, 0) / unit[:, None]
    counts = np.maximum(within.sum(axis=1), 1)
    variances = np.einsum("ji,ji->j", kept, kept) / counts - (kept.sum(axis=1) / counts) ** 2
    return centres, np.where(n_ties > last, 0, unit * np.sqrt(np.maximum(variances, 0)))


def _sparse_spreads(sample: Any) -> Array:
    by_column = sp.csc_matrix(sample)
    n, p = by_column.shape
    spreads = np.zeros(p)
    used = np.flatnonzero(np.diff(by_column.indptr))
    for block in row_blocks(len(used), n):
        spreads[used[block]] = _spreads(_sorted(by_column[:, used[block]].toarray()))[1]
    return spreads


def _level_gaps(columns: Array, counts: Array) -> Array:
    """The least gap between values that repeat, in sorted columns that are discrete; else 0."""
    gaps = np.zeros(len(columns))
    as_next = columns[:, :-1] == columns[:, 1:]
    repeats = np.pad(as_next, ((0, 0), (0, 1))) | np.pad(as_next, ((0, 0), (1, 0)))
    discrete = repeats.sum(axis=1) >= _DISCRETE_SHARE * counts
    levels = np.fmax.accumulate(np.where(repeats[discrete], columns[discrete], np.nan), axis=1)
    rises = np.diff(levels, axis=1)
    gaps[discrete] = np.where(rises > 0, rises, np.inf).min(axis=1, initial=np.inf)
    return np.where(np.isfinite(gaps), gaps, 0)
