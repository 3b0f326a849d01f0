"""The memory that a fit takes, so that one which cannot fit is refused before it starts."""

from __future__ import annotations

from steadfit._estimator import Table
from steadfit._robust import sample_size
from steadfit._runtime import require_memory
from steadfit._subspace.row_solver import probe_count

# Measured peaks, as numbers of float64 arrays. LAPACK's workspaces are a large part of them.
_SAMPLE_COPIES = 5
_SQUARE_COPIES = 4  # of the products among the sample's rows, or among its columns
_BASIS_COPIES = 11
_COORDINATE_COPIES = 2
# For a graph: three generations of the lists and of Z, and the two CSR matrices.
_BYTES_PER_EDGE = 100.0
_BYTES_PER_COORDINATE = 64.0


def require_subspace_memory(table: Table, n_components: int) -> None:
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


def require_graph_memory(n_rows: int, n_edges: int, n_components: int) -> None:
    """`n_edges` is that of one row."""
    require_memory(
        n_rows * (_BYTES_PER_EDGE * n_edges + _BYTES_PER_COORDINATE * n_components),
        f"RGDR on {n_rows:,} rows with {n_edges:,} neighbours each in {n_components:,} dimensions",
        "Lower max_neighbors, n_neighbors or n_components.",
    )
