"""`cell_map`, in the kind of table that the caller passed."""

from __future__ import annotations

from typing import Any

from steadfit._backend import Backend
from steadfit._cells import CellMap, CellModel
from steadfit._input import frames
from steadfit._runtime import require_memory
from steadfit._typing import Array


def cell_map(model: CellModel, table: Any, X: Array, backend: Backend) -> CellMap:
    """`X` holds the checked numbers of `table`."""
    require_memory(3.0 * X.nbytes, f"The cell map of {len(X):,} rows", "Pass fewer at a time.")
    return CellMap(*(frames.like(table, part) for part in model.cell_map(X, backend)))
