"""The training rows, wherever they are: their checks and their size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._estimator.fitted import Columns
from steadfit._input import first_cell
from steadfit._runtime import (
    RowBlock,
    Shards,
    map_in_threads,
    require_memory,
    row_blocks,
)
from steadfit._typing import Array

# Larger values could overflow in a sum of squares, and smaller ones vanish there.
_LARGEST = 1e140
# Reading this many takes a millisecond or two, which repays starting a thread.
_ENTRIES_PER_THREAD = 2_000_000


class _Survey(NamedTuple):
    first_row: int
    n_rows: int
    is_sparse: bool
    has_holes: bool
    has_values: Array | bool  # for each column, or for all


class TrainingRows:
    """Raises ValueError for values that no fit can use, and for NaN unless it `allows_holes`."""

    def __init__(
        self,
        blocks: Shards[RowBlock],
        columns: Columns,
        allows_holes: bool,
        seed: int,
        backend: Backend,
    ) -> None:
        surveys = blocks.gather(_survey, columns, allows_holes, backend)
        self.blocks, self.columns, self.seed = blocks, columns, seed
        self._counts = {survey.first_row: survey.n_rows for survey in surveys}
        self.n_rows, self.largest_block = sum(self._counts.values()), max(self._counts.values())
        self.is_sparse = surveys[0].is_sparse
        self.has_holes = any(survey.has_holes for survey in surveys)
        has_values = np.zeros(columns.count, bool)
        for survey in surveys:
            has_values |= survey.has_values
        if not has_values.all():
            empty = [_name(columns, at) for at in np.flatnonzero(~has_values)[:10]]
            raise ValueError(f"X has columns with no values: {empty}. Drop them.")

    def rng(self) -> np.random.Generator:
        """A new generator, so that no step depends on which steps ran before it."""
        return np.random.default_rng(self.seed)


def as_dense(X: Any) -> Array:
    """X as the solver for cells needs it: dense and contiguous."""
    if not sp.issparse(X):
        return np.ascontiguousarray(X)
    require_memory(
        8.0 * X.shape[0] * X.shape[1],
        f"Judging each cell of a sparse X of shape {X.shape}",
        "Pass cellwise=False and no NaN, and X stays sparse.",
    )
    return X.toarray()


def refuse_bad_values(block: RowBlock, columns: Columns, allows_holes: bool) -> None:
    """Name the first infinity, or NaN unless it `allows_holes`."""
    found = _find(block, columns, np.isinf if allows_holes else lambda x: ~np.isfinite(x))
    if found is None:
        return
    value, place = found
    remedy = (
        "Replace it by NaN, which counts as missing."
        if allows_holes
        else "Drop or impute such rows, or use RobustPCA or RGDR(cellwise=True), "
        "which take NaN as missing."
    )
    raise ValueError(
        f"X contains {'NaN' if np.isnan(value) else 'infinity'}, first in {place}. {remedy}"
    )


def refuse_huge_values(block: RowBlock, columns: Columns) -> None:
    """Name the first value whose square could overflow, such as a code for a missing value."""
    found = _find(block, columns, lambda x: np.abs(x) >= np.float64(_LARGEST))
    if found is not None:
        raise ValueError(
            f"X holds {found[0]:.1e} in {found[1]}, whose square does not fit in float64. "
            "Rescale X, or replace the value by NaN if it stands for a missing one."
        )


def _find(
    block: RowBlock, columns: Columns, is_wanted: Callable[[Array], Array]
) -> tuple[float, str] | None:
    """Its value, and its place in words."""
    cell = first_cell(block.X, is_wanted)
    if cell is None:
        return None
    return cell.value, f"row {block.first_row + cell.row}, column {_name(columns, cell.column)!r}"


def _survey(block: RowBlock, columns: Columns, allows_holes: bool, backend: Backend) -> _Survey:
    X = block.X
    values = X.data if sp.issparse(X) else X
    # One quick pass clears most tables: an ordinary sum of squares rules out every fault below.
    squares = _sum_of_squares(values, backend.thread_count())
    if 1 / _LARGEST < squares < _LARGEST:
        return _Survey(block.first_row, X.shape[0], sp.issparse(X), False, True)
    if sp.issparse(X):
        sizes = np.abs(values)
        has_values = np.bincount(X.indices[np.isnan(values)], minlength=X.shape[1]) < X.shape[0]
    else:
        sizes = _largest_sizes(X, backend.thread_count())
        has_values = ~np.isnan(sizes)
    size = float(np.fmax.reduce(sizes, initial=0))
    if size >= _LARGEST or not allows_holes:
        refuse_bad_values(block, columns, allows_holes)
    if size >= _LARGEST:
        refuse_huge_values(block, columns)
    if 0 < size <= 1 / _LARGEST:
        raise ValueError(
            f"X holds values of size {size:.1e}, whose squares do not fit in float64. Rescale it."
        )
    return _Survey(block.first_row, X.shape[0], sp.issparse(X), bool(np.isnan(squares)), has_values)


def _largest_sizes(X: Array, threads: int) -> Array:
    """Of each column's values; NaN if it has none."""

    def of_part(part: Array) -> Array:
        blocks = row_blocks(len(part), part.shape[1], entries=1 << 15)  # each stays in the cache
        return np.fmax.reduce([np.fmax.reduce(np.abs(part[rows])) for rows in blocks])

    threads = max(min(threads, X.size // _ENTRIES_PER_THREAD, len(X)), 1)
    return np.fmax.reduce(list(map_in_threads(of_part, np.array_split(X, threads), threads)))


def _sum_of_squares(values: Array, threads: int) -> float:
    if not (values.flags.c_contiguous or values.flags.f_contiguous):
        with np.errstate(all="ignore"):
            return float(np.einsum("ij,ij->", *[np.atleast_2d(values)] * 2))
    threads = max(min(threads, values.size // _ENTRIES_PER_THREAD), 1)
    return sum(map_in_threads(_squared_norm, np.array_split(values.ravel("K"), threads), threads))


def _squared_norm(values: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.dot(values, values))


def _name(columns: Columns, position: Any) -> Any:
    return int(position) if columns.names is None else columns.names[position]
