"""A warning for cells so far out, as a code such as 99999 is, that they drown their feature."""

from __future__ import annotations

import warnings

import numpy as np
import scipy.sparse as sp

from steadfit._ldl.rows import Rows
from steadfit._ldl.sampling import sample_rows
from steadfit._ldl.summary import Summary
from steadfit._model import Columns
from steadfit._runtime.shards import Shards
from steadfit._typing import Array

# A feature's usual range leaves out this share of the rows at each end.
_TAIL = 0.05
# A Gaussian's deviation is 0.3 of that range, and a lognormal's of shape 2 is about twice it. At
# 5 ranges the usual values have shrunk 16-fold, and the penalty all but removes the feature.
_DEVIATION_IN_RANGES = 5
# In a feature with more zeros, the usual range says little of the other values.
_LEAST_DENSITY = 0.25
# A few rows clear nearly every feature at no cost; more decide on the rest.
_SAMPLE_SIZES = (40, 1000)


def warn_of_wild_cells(shards: Shards[Rows], summary: Summary, columns: Columns) -> None:
    suspects = np.flatnonzero((summary.density > _LEAST_DENSITY) & (summary.variance > 0))
    for size in _SAMPLE_SIZES:
        if not len(suspects):
            return
        sample = sample_rows(shards, size, np.random.default_rng(0)).X[:, suspects]
        ordered = np.sort(sample.toarray() if sp.issparse(sample) else sample, axis=0)
        tail = max(1, int(_TAIL * len(ordered))) if len(ordered) >= 10 else 0
        low, high = ordered[tail], ordered[-1 - tail]
        deviation = np.sqrt(summary.variance[suspects])
        is_drowned = (deviation > _DEVIATION_IN_RANGES * (high - low)) & (high > low)
        suspects, low, high = suspects[is_drowned], low[is_drowned], high[is_drowned]
    if not len(suspects):
        return
    column = int(suspects[0])
    _, row, value = max(shards.gather(_farthest_cell, column, low[0]), key=lambda cell: cell[0])
    name = column if columns.names is None else repr(str(columns.names[column]))
    others = f" {len(suspects) - 1} more columns have such values." if len(suspects) > 1 else ""
    warnings.warn(
        f"X has {value:g} in row {row}, column {name}, where most values lie between {low[0]:.3g} "
        f"and {high[0]:.3g}. Such values set the column's scale, so the model will all but ignore "
        f"the rest of it.{others} Correct or clip them, or take the column's logarithm.",
        stacklevel=5,
    )


def _farthest_cell(rows: Rows, column: int, usual: float) -> tuple[float, int, float]:
    """Its distance from `usual`, its row and its value."""
    values: Array = (
        rows.X[:, [column]].toarray().ravel() if sp.issparse(rows.X) else rows.X[:, column]
    )
    distances = np.abs(values - usual) * (rows.weights > 0)
    row = int(distances.argmax())
    return float(distances[row]), rows.first_row + row, float(values[row])
