"""Checks of targets and weights, with errors that name the argument, the row and the remedy."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._input import frames
from steadfit._runtime import row_blocks
from steadfit._typing import Array


def as_floats(values: Any, name: str) -> Array:
    """Return `values` as a float64 array, without a copy where it is one already."""
    if sp.issparse(values):
        raise TypeError(f"{name} is sparse; pass {name}.toarray().")
    if np.ma.is_masked(values):
        values = values.astype(np.float64).filled(np.nan)
    if frames.is_frame(values) or frames.is_series(values):
        values = frames.to_numbers(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from error


class Cell(NamedTuple):
    value: float
    row: int
    column: int


def first_cell(values: Any, is_wanted: Callable[[Array], Array]) -> Cell | None:
    """The first entry of a dense or CSR array that `is_wanted` marks. A vector is one column."""
    if sp.issparse(values):
        found = first_cell(values.data, is_wanted)
        if found is None:
            return None
        row = np.searchsorted(values.indptr, found.row, side="right") - 1
        return Cell(found.value, int(row), int(values.indices[found.row]))
    for rows in row_blocks(len(values), math.prod(values.shape[1:])):
        block = values[rows].reshape(rows.stop - rows.start, -1)
        wanted = is_wanted(block)
        if wanted.any():
            row, column = divmod(int(wanted.argmax()), block.shape[1])
            return Cell(float(block[row, column]), rows.start + row, column)
    return None


def require_finite(values: Any, name: str, first_row: int = 0) -> None:
    """Raise if a dense or CSR array holds NaN or infinity. Rows are counted from `first_row`."""
    if cell := first_cell(values, lambda block: ~np.isfinite(block)):
        raise ValueError(
            f"{name} contains {'NaN' if np.isnan(cell.value) else 'infinity'}, first in row "
            f"{first_row + cell.row}. Drop or impute such rows."
        )


def row_sum_tolerance(n_labels: int) -> float:
    """How far from 1 a row may sum: what rounding to two decimals can do, and at most 0.05."""
    return min(0.005 * n_labels, 0.05) + 1e-6


def check_distributions(values: Any, name: str, first_row: int = 0) -> Array:
    """Return an n x m float64 array whose rows sum to 1. The input is never changed."""
    D = as_floats(values, name)
    if D.ndim != 2 or D.shape[1] < 2:
        raise ValueError(
            f"{name} must have one row a sample and one column for each of at least two labels; "
            f"its shape is {D.shape}."
        )
    if len(D) == 0:
        raise ValueError(f"{name} has no rows.")
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.einsum("ij->i", D)
    if not np.isfinite(sums).all():
        require_finite(D, name, first_row)
    remedy = f"normalise with {name} / {name}.sum(axis=1, keepdims=True)"
    if D.min() < 0:
        row = first_row + np.argmax((D < 0).any(axis=1))
        raise ValueError(
            f"{name} has a negative entry in row {row}. Clip or correct it, then {remedy}."
        )
    error = np.abs(sums - 1)
    tolerance = row_sum_tolerance(D.shape[1])
    if error.max() > tolerance:
        row = np.argmax(error > tolerance)
        raise ValueError(
            f"Each row of {name} must sum to 1 (within {tolerance:.2g}), but row {first_row + row} "
            f"sums to {sums[row]:.6g}. Drop any all-zero rows, then {remedy}."
        )
    return D / sums[:, None] if error.max() > 1e-12 else D


def check_weight_values(sample_weight: Any, n_rows: int, first_row: int = 0) -> Array:
    """Return one finite, non-negative float64 weight a row; `None` means ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; it needs one entry a row, ({n_rows},)."
        )
    require_finite(weights, "sample_weight", first_row)
    if (weights < 0).any():
        raise ValueError(
            f"sample_weight is negative in row {first_row + np.argmax(weights < 0)}. "
            "Use 0 to leave a row out."
        )
    return np.ascontiguousarray(weights)


def require_some_weight(total: float) -> None:
    """Raise if the sample weights add up to nothing."""
    if total <= 0:
        raise ValueError("sample_weight is zero in every row; at least one must be positive.")
