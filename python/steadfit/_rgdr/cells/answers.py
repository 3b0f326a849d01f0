"""`cell_map` and `clean`, in the kind of table that the caller passed."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from steadfit import _frames
from steadfit._backend import Kernels
from steadfit._rgdr.cells.model import CellMap, CellModel
from steadfit._runtime.memory import require_memory
from steadfit._typing import Array


def cell_map(model: CellModel, table: Any, X: Array, kernels: Kernels) -> CellMap:
    """`X` holds the checked numbers of `table`."""
    require_memory(3.0 * X.nbytes, f"The cell map of {len(X):,} rows", "Pass fewer at a time.")
    return CellMap(*(_frames.like(table, part) for part in model.cell_map(X, kernels)))


def clean(model: CellModel, table: Any, X: Array, kernels: Kernels) -> Any:
    """`X` holds the checked numbers of `table`.

    A frame's column keeps its type unless a cell of it changes. Then it becomes a float column.
    """
    cleaned = model.clean(X, kernels)
    if not _frames.is_frame(table):
        return cleaned
    changed = np.flatnonzero((cleaned != X).any(axis=0))
    originals = _frames.columns_of(table)
    replacements = {
        j: cleaned[:, j].astype(np.float32 if originals[j].dtype == nw.Float32 else X.dtype)
        for j in changed
    }
    if _frames.kind_of(table) == "pandas":  # by position: its names may repeat
        result = table.copy()
        for j, values in replacements.items():
            result.isetitem(j, values)
        return result
    frame = nw.from_native(table, eager_only=True)
    return frame.with_columns(
        nw.Series.from_numpy(originals[j].name, values, backend=frame.implementation)
        for j, values in replacements.items()
    ).to_native()
