"""`cell_map` and `clean`, in the kind of table that the caller passed."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from steadfit._backend import Backend
from steadfit._cells import CellMap, CellModel
from steadfit._input import frames
from steadfit._runtime import require_memory
from steadfit._typing import Array


def cell_map(model: CellModel, table: Any, X: Array, backend: Backend) -> CellMap:
    """`X` holds the checked numbers of `table`."""
    require_memory(3.0 * X.nbytes, f"The cell map of {len(X):,} rows", "Pass fewer at a time.")
    return CellMap(*(frames.like(table, part) for part in model.cell_map(X, backend)))


def clean(model: CellModel, table: Any, X: Array, backend: Backend) -> Any:
    """`X` holds the checked numbers of `table`."""
    require_memory(1.0 * X.nbytes, f"A cleaned copy of {len(X):,} rows", "Pass fewer at a time.")
    cleaned = model.clean(X, backend)
    if not frames.is_frame(table):
        return cleaned
    is_changed = cleaned != X
    originals = frames.columns_of(table)
    replacements = {
        j: _with_changes(originals[j], cleaned[:, j], np.flatnonzero(is_changed[:, j]))
        for j in np.flatnonzero(is_changed.any(axis=0))
    }
    if frames.kind_of(table) == "pandas":  # by position: its names and its index may repeat
        result = table.copy()
        for j, column in replacements.items():
            result.isetitem(j, column.to_native().array)
        return result
    return nw.from_native(table, eager_only=True).with_columns(replacements.values()).to_native()


def _with_changes(column: Any, cleaned: Array, rows: Array) -> Any:
    """A column of floats, integers or booleans keeps its type. Any other becomes one of floats."""
    dtype = column.dtype
    if not (dtype.is_float() or dtype.is_integer() or dtype == nw.Boolean):
        return nw.new_series(column.name, cleaned, backend=column.implementation)
    values, numpy_type = cleaned[rows], column.head(0).to_numpy().dtype
    if dtype == nw.Boolean:
        values = values > 0.5
    elif dtype.is_integer():
        limits = np.iinfo(numpy_type)
        # As a float, the largest int64 rounds up to a number that no longer fits.
        values = np.rint(np.clip(values, limits.min, np.nextafter(float(limits.max), 0)))
    return column.scatter(rows.tolist(), values.astype(numpy_type))
