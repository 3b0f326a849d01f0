"""The memory that a fit takes, so that one which cannot fit is refused before it starts."""

from __future__ import annotations

import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._cells import sample_bytes
from steadfit._estimator import TrainingRows
from steadfit._robust import sample_size
from steadfit._runtime import RowBlock, require_memory
from steadfit._subspace.row_solver import probe_count

# Measured peaks, as numbers of float64 arrays. LAPACK's workspaces are a large part of them.
_SAMPLE_COPIES = 5
_SQUARE_COPIES = 4  # of the products among the sample's rows, or among its columns
_BASIS_COPIES = 11
_COORDINATE_COPIES = 2
_BY_ROWS = "pass cellwise=False and a table without NaN"


def require_subspace_memory(table: TrainingRows, n_components: int) -> None:
    """For a fit of whole rows, which is also the start of a fit of the cells."""
    n, p = table.n_rows, table.columns.count
    sampled = min(n, sample_size(p, n_components))
    sample = 0 if table.is_sparse and p > sampled else _SAMPLE_COPIES * sampled * p
    subspace = (
        _SQUARE_COPIES * min(sampled, p) ** 2
        + _BASIS_COPIES * min(probe_count(n_components), p) * p
        + _COORDINATE_COPIES * table.largest_block * n_components
    )
    require_memory(
        8.0 * (sample + subspace),
        f"A {n_components:,}-dimensional subspace in {n:,} rows of {p:,} features",
        "Lower n_components." if subspace >= sample else "Fit on fewer features.",
    )


def require_cell_memory(table: TrainingRows, n_components: int, backend: Backend) -> None:
    """For a fit of the cells. `n_components` is the least that it may use."""
    p = table.columns.count
    require_memory(
        sample_bytes(table.n_rows, p),
        f"A model of the cells of {p:,} columns",
        f"Drop some of them, or {_BY_ROWS}.",
    )
    if n_components < min(p, table.n_rows - 1):
        require_solver_memory(p, n_components, backend)
    table.blocks.gather(_require_dense_copy)


def require_solver_memory(n_columns: int, n_components: int, backend: Backend) -> None:
    """Each column has a packed matrix of moments: one for each thread, and a few more."""
    require_memory(
        4.0 * n_columns * (n_components + 1) * (n_components + 2) * (6 + backend.thread_count()),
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
