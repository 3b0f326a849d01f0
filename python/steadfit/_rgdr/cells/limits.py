"""Requests that cannot fit in memory, refused before any work is done."""

from __future__ import annotations

import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._rgdr.cells.sampling import rows_to_sample
from steadfit._rgdr.matrix import RowBlock
from steadfit._rgdr.table import Table
from steadfit._runtime.memory import require_memory

# Measured at the peak of a fit: float64 copies of the sample, and numbers for each column.
_SAMPLE_COPIES = 10
_NUMBERS_PER_COLUMN = 100
_BY_ROWS = "pass cellwise=False and a table without NaN"


def refuse_too_large(table: Table, n_components: int, kernels: Kernels) -> None:
    """For a fit of the cells. `n_components` is the least that it may use."""
    p = table.columns.count
    require_memory(
        sample_bytes(table.n_rows, p),
        f"A model of the cells of {p:,} columns",
        f"Drop some of them, or {_BY_ROWS}.",
    )
    if n_components < min(p, table.n_rows - 1):
        require_solver_memory(p, n_components, kernels)
    table.blocks.gather(_require_dense_copy)


def sample_bytes(n_rows: int, n_columns: int) -> float:
    n_sampled = min(n_rows, rows_to_sample(n_columns))
    return 8.0 * n_columns * (_SAMPLE_COPIES * n_sampled + _NUMBERS_PER_COLUMN)


def require_solver_memory(n_columns: int, n_components: int, kernels: Kernels) -> None:
    """Each column has a packed matrix of moments: one for each thread, and a few more."""
    require_memory(
        4.0 * n_columns * (n_components + 1) * (n_components + 2) * (6 + kernels.thread_count()),
        f"Weighing the cells of {n_columns:,} columns with n_components={n_components}",
        f"Lower n_components, or {_BY_ROWS}.",
    )


def _require_dense_copy(block: RowBlock) -> None:
    if sp.issparse(block.X):
        n, p = block.X.shape
        require_memory(
            (block.X.dtype.itemsize + 1.0) * n * p,
            f"Judging each cell of a sparse X of shape {(n, p)}",
            "Pass cellwise=False and no NaN, and X stays sparse.",
        )
