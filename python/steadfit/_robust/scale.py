"""The centre, spread and resolution of each column, whether it is continuous or discrete."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._robust.constants import LEAST_DEPARTURES, SPREAD_RULE
from steadfit._runtime import map_in_threads, row_blocks
from steadfit._typing import Array

_BLOCK_CELLS = 1 << 16  # a block stays in the cache, and it repays a thread


class ColumnSummary(NamedTuple):
    centres: Array  # medians; 0 without values
    spreads: Array  # the deviation of the values within reach of the median; 0 if constant
    steps: Array  # the size of an ordinary change in a discrete or mostly constant column, or 0


def summarise_columns(sample: Any, backend: Backend) -> ColumnSummary:
    """`sample` is dense, with NaN for missing, or CSR.

    The reach comes from the values that differ from the median, so ties cannot shrink it to 0.
    """
    n, p = sample.shape
    columns = sp.csr_matrix(sample.T) if sp.issparse(sample) else sample.T
    used = np.flatnonzero(np.diff(columns.indptr)) if sp.issparse(sample) else np.arange(p)
    found, serial = np.zeros((4, p)), backend.serial()

    def summarise(block: slice) -> None:
        values = columns[used[block]]
        values = np.ascontiguousarray(values.toarray() if sp.issparse(values) else values, float)
        values.sort(axis=1)
        found[:, used[block]] = serial.sorted_spreads(values, SPREAD_RULE)

    blocks = row_blocks(len(used), n, entries=_BLOCK_CELLS)
    list(map_in_threads(summarise, blocks, min(backend.thread_count(), len(blocks))))
    centres, spreads, moved_share, level_gaps = found
    is_mostly_constant = (moved_share >= LEAST_DEPARTURES) & (moved_share < 0.5)
    departures = is_mostly_constant * spreads / np.sqrt(np.maximum(moved_share, LEAST_DEPARTURES))
    return ColumnSummary(centres, spreads, np.maximum(level_gaps, departures))
