"""The rows that the cell model learns from."""

from __future__ import annotations

import numpy as np

from steadfit._cells.covariance import MOST_FULL_COLUMNS
from steadfit._estimator import TrainingRows, as_dense
from steadfit._robust import Sampler, shuffled_rows
from steadfit._runtime import RowBlock
from steadfit._typing import Array

_LEAST_VALUES = 50  # of each column: enough for its centre and spread
# Measured at the peak of a fit: float64 copies of the sample, and numbers for each column.
_SAMPLE_COPIES = 10
_NUMBERS_PER_COLUMN = 100


def rows_to_sample(n_columns: int) -> int:
    """Factors need fewer rows than a full covariance does, and 1,000 save two thirds of a fit."""
    return 4000 if n_columns <= MOST_FULL_COLUMNS else 1000


def draw_sample(table: TrainingRows, sampler: Sampler | None = None) -> Array:
    """Dense float64 rows of a `Sampler`, and more for each column that has few values in those."""
    size = rows_to_sample(table.columns.count)
    sample = as_dense((sampler or Sampler(table.blocks, size, table.rng())).rows(size))
    if table.n_rows <= size or not table.has_holes:
        return sample
    parts, counts = [sample], np.count_nonzero(~np.isnan(sample), axis=0)
    for column in np.argsort(counts, kind="stable"):
        if counts[column] < _LEAST_VALUES:
            found = np.concatenate(table.blocks.gather(_rows_with_values, column))
            parts.append(found[shuffled_rows(found, _LEAST_VALUES, table.rng())])
            counts += np.count_nonzero(~np.isnan(parts[-1]), axis=0)
    return np.concatenate(parts)


def _rows_with_values(block: RowBlock, column: int) -> Array:
    return as_dense(block.X[np.flatnonzero(~np.isnan(as_dense(block.X[:, [column]])[:, 0]))])


def sample_bytes(n_rows: int, n_columns: int) -> float:
    n_sampled = min(n_rows, rows_to_sample(n_columns))
    return 8.0 * n_columns * (_SAMPLE_COPIES * n_sampled + _NUMBERS_PER_COLUMN)
