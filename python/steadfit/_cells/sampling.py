"""The rows that the cell model learns from."""

from __future__ import annotations

import numpy as np

from steadfit._cells.covariance import MOST_FULL_COLUMNS
from steadfit._estimator import Table, as_dense
from steadfit._runtime import RowBlock
from steadfit._typing import Array

_LEAST_VALUES = 50  # of each column: enough for its centre and spread
# Measured at the peak of a fit: float64 copies of the sample, and numbers for each column.
_SAMPLE_COPIES = 10
_NUMBERS_PER_COLUMN = 100


def rows_to_sample(n_columns: int) -> int:
    """Factors need fewer rows than a full covariance does."""
    return 4000 if n_columns <= MOST_FULL_COLUMNS else 1000


def draw_sample(table: Table) -> Array:
    """Dense float64 rows, the same however the table is split, with values in every column."""
    size = rows_to_sample(table.columns.count)
    sample = as_dense(table.sample(size))
    scarce = np.flatnonzero(len(sample) - np.isnan(sample).sum(axis=0) < _LEAST_VALUES)
    if table.n_rows <= size or not len(scarce):
        return sample
    found = np.concatenate(table.blocks.gather(_rows_with_values, scarce, size))
    return np.concatenate([sample, _rows_with_values(RowBlock(found), scarce, size)])


def _rows_with_values(block: RowBlock, columns: Array, most: int) -> Array:
    """The first rows that have a value in each of the columns."""
    is_wanted = np.zeros(block.X.shape[0], bool)
    for column in columns:
        has_value = ~np.isnan(as_dense(block.X[:, [column]])[:, 0])
        is_wanted[np.flatnonzero(has_value)[:_LEAST_VALUES]] = True
    return as_dense(block.X[np.flatnonzero(is_wanted)[:most]])


def sample_bytes(n_rows: int, n_columns: int) -> float:
    n_sampled = min(n_rows, rows_to_sample(n_columns))
    return 8.0 * n_columns * (_SAMPLE_COPIES * n_sampled + _NUMBERS_PER_COLUMN)
