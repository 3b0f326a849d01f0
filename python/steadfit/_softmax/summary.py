"""The statistics of the training rows that the defaults follow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._input import require_finite, require_some_weight
from steadfit._runtime import Shards, require_memory
from steadfit._softmax.rows import Rows
from steadfit._typing import Array

# Leads are counted in bins, so that their median can be found across machines.
_LEAD_BINS = 2000
# Two or three votes a row tie far more rows than this; the public sets of shares tie 2-4%.
_MANY_TIES = 0.1
# Below this, squares lose digits on their way to underflow at 1e-308.
_LEAST_SQUARE = 1e-290
# The moments and the scaling take up to twelve float64 a column, even an empty one.
_BYTES_PER_COLUMN = 96


class Summary(NamedTuple):
    """Weighted statistics of all the rows."""

    n_rows: int
    weight: float  # of all the rows together
    weight_of_a_row: float  # the weight that counts as one observation
    is_sparse: bool
    is_float32: bool
    mean: Array
    variance: Array  # exactly 0 for a constant feature
    density: Array  # the share of a feature's values that are not 0
    label_mean: Array
    mean_entropy: float
    median_lead: float  # of the untied rows, if there are many ties
    has_many_ties: bool
    is_indicator: Array | None = None  # which features stand for a level or for a hole

    @property
    def n_labels(self) -> int:
        return len(self.label_mean)

    def with_targets_of(self, rows: Rows) -> Summary:
        """For a fit to other labels or weights, which keeps the features and the defaults."""
        weight = float(rows.weights.sum())
        return self._replace(weight=weight, label_mean=rows.weights @ rows.D / weight)


class _Sums(NamedTuple):
    n_rows: int
    n_sparse: int
    n_float32: int
    weight: float
    moments: Array
    labels: Array
    entropy: float
    leads: Array
    tied: float


def summarise(shards: Shards[Rows], backend: Backend) -> Summary:
    """Also finds NaN and infinity in X, which reach the moments."""
    # Moments about a row of the data keep their precision, and are exactly 0 for a constant.
    origin = next((row for row in shards.gather(_first_weighted_row) if row is not None), None)
    require_some_weight(origin is not None)
    sums = _Sums(*shards.total(_add_up, origin, backend))
    deviation, square, density = sums.moments / sums.weight
    mean, variance = origin + deviation, square - deviation**2
    is_tiny = (square < _LEAST_SQUARE) & (deviation != 0)
    if is_tiny.any():
        raise ValueError(
            f"Column {is_tiny.argmax()} of X is too small to square in float64. Rescale it."
        )
    variance[variance <= (4 * np.finfo(float).eps * mean) ** 2] = 0
    has_many_ties = bool(sums.tied > _MANY_TIES * sums.weight)
    # Just under half, so that rounding cannot move a median that falls between two bins.
    middle = (sums.weight + sums.tied * has_many_ties) * (0.5 - 1e-9)
    return Summary(
        sums.n_rows,
        float(sums.weight),
        1.0,
        sums.n_sparse > 0,
        sums.n_float32 == sums.n_rows,
        mean,
        variance,
        density,
        sums.labels / sums.weight,
        float(sums.entropy / sums.weight),
        float(np.searchsorted(sums.leads.cumsum(), middle) / _LEAD_BINS),
        has_many_ties,
    )


def _first_weighted_row(rows: Rows) -> Array | None:
    """The first dense array with an entry a column, so a sparse X that is too wide stops here."""
    n_columns, n_labels = rows.X.shape[1], rows.D.shape[1]
    require_memory(
        (_BYTES_PER_COLUMN + 8.0 * n_labels) * n_columns,
        f"A model of {n_labels:,} labels on {n_columns:,} columns",
        "Use fewer columns: a smaller n_features, if they are hashed.",
    )
    first = np.argmax(rows.weights > 0)
    if rows.weights[first] == 0:
        return None
    row = rows.X[first : first + 1]
    values = (row.toarray() if sp.issparse(row) else row).astype(np.float64).ravel()
    return np.where(np.isfinite(values), values, 0)  # the moments report these, in row order


def _add_up(rows: Rows, origin: Array, backend: Backend) -> tuple[Any, ...]:
    X, weights, n = rows.X, rows.weights, len(rows.weights)
    moments = backend.column_moments(X, weights, origin)
    if not np.isfinite(moments).all():
        require_finite(X, "X", rows.first_row)
        column = int(np.isfinite(moments).all(axis=0).argmin())
        raise ValueError(_describe_overflow(rows, column))
    return _Sums(
        n,
        n * sp.issparse(X),
        n * (X.dtype == np.float32),
        weights.sum(),
        moments,
        weights @ rows.D,
        float(weights @ rows.entropy),
        np.bincount(np.rint(rows.lead * _LEAD_BINS).astype(np.intp), weights, _LEAD_BINS + 1),
        float(weights @ (rows.lead == 0)),
    )


def _describe_overflow(rows: Rows, column: int) -> str:
    values = rows.column(column)
    row = np.abs(values).argmax()
    return (
        f"X has {values[row]:g} in row {rows.first_row + row}, column {column}, which is too large "
        "to square in float64. Rescale the column, or drop or impute such values."
    )
