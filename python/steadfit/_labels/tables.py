"""Tables of votes, long or wide: which row of X, which voter and which label each vote has."""

from __future__ import annotations

import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from steadfit._input import as_floats, frames, require_finite
from steadfit._labels.cells import EMPTY, Cells, listed, read_cells, read_ids, some, tidy_text
from steadfit._labels.spellings import drop_abstentions, settle_labels
from steadfit._labels.targets import positions
from steadfit._runtime import require_memory
from steadfit._typing import Array

_CALLER = 4  # the stack level of the user's call
# With fewer rows, a voter can be alone in their labels by chance.
_ROWS_TO_SUSPECT_A_COLUMN = 5


class LongTable(NamedTuple):
    """An entry a vote. `items.values` also has the ids of items whose cells were all empty."""

    table_rows: Array
    table_columns: Array
    items: Cells
    labels: Cells


def read_long_table(items: Any, labels: Any, classes: Any, abstain: Any, merge: bool) -> LongTable:
    """`labels` has one column, or one for each voter. `items=None` numbers the rows."""
    cells = read_cells(labels, "labels", tidy=merge, wide=True)
    n_rows = len(cells.codes)
    ids = (
        Cells(list(range(n_rows)), np.arange(n_rows)) if items is None else read_ids(items, "items")
    )
    if len(ids.codes) != n_rows:
        raise ValueError(f"items has {len(ids.codes)} rows but labels has {n_rows}.")
    if cells.codes.shape[1:] == (0,):
        raise ValueError("labels has no columns. If it came from a file, check its separator.")
    if classes is None:
        require_room_for_counts(len(ids.values), len(cells.values))
    cells = drop_abstentions(cells, abstain, merge)
    if not cells.values:
        raise ValueError("labels has no votes: it is empty, or every one is missing or abstains.")
    cells = settle_labels(cells, classes, merge, check_abstentions=abstain is None)
    grid = cells.codes.reshape(n_rows, -1)
    rows, columns = np.nonzero(grid != EMPTY)
    if classes is None:
        _warn_of_other_columns(labels, grid, columns, grid[rows, columns])
    voted = ids.codes[rows]
    if EMPTY in voted:
        raise ValueError(
            f"items has no id for the vote in row {rows[np.argmax(voted == EMPTY)]}. Drop the row, "
            "or if the id is written once for several rows, fill it down with ffill()."
        )
    return LongTable(
        rows, columns, Cells(ids.values, voted), Cells(cells.values, grid[rows, columns])
    )


def _warn_of_other_columns(table: Any, grid: Array, columns: Array, labels: Array) -> None:
    """Ids, texts or notes fill most of their column with values that no other column has."""
    n_rows, n_columns = grid.shape
    if n_columns < 2 or n_rows < _ROWS_TO_SUSPECT_A_COLUMN:
        return
    any_column = np.empty(labels.max() + 1, np.intp)
    any_column[labels] = columns
    is_shared = np.bincount(labels, columns != any_column[labels]) > 0
    n_private = np.bincount(columns, ~is_shared[labels], n_columns)
    names = frames.column_names(table) or range(n_columns)
    if suspects := [names[j] for j in np.flatnonzero(2 * n_private > n_rows)]:
        warnings.warn(
            f"Every column counts as a voter, but most values in {some(suspects)} occur in no "
            "other. Drop ids and notes; for a row a vote, use Votes.from_table. If they are "
            "votes, list the labels in classes.",
            stacklevel=_CALLER,
        )


def require_room_for_counts(n_items: int, n_labels: int) -> None:
    """The counts, the shares and one temporary."""
    require_memory(
        24 * n_items * n_labels,
        f"A table of {n_items:,} items and {n_labels:,} different labels",
        "Check that labels holds votes, and not ids, times or comments.",
    )


def sorted_cells(cells: Cells) -> Cells:
    values = sorted(cells.values)
    return Cells(values, np.append(positions(cells.values, values), EMPTY)[cells.codes])


def choose_rows(items: Cells, order: Any, *, keep_unvoted: bool) -> tuple[list[Any], Array]:
    """The id of each row of the result, and its position in `items.values` or else EMPTY."""
    is_voted = np.bincount(items.codes, minlength=len(items.values)).astype(bool).tolist()
    voted = {item: j for j, item in enumerate(items.values) if is_voted[j]}
    if order is None:
        ids = keys = sorted(items.values if keep_unvoted else voted)
        if len(ids) < len(items.values):
            left_out = sorted(item for item in items.values if item not in voted)
            warnings.warn(
                f"Left out items with no votes: {some(left_out)}.", stacklevel=_CALLER - 1
            )
    else:
        wanted = read_ids(order, "order")
        ids = keys = listed(wanted, "order")
        if wanted.has_text != items.has_text:  # one file's 7 is the other's "7"
            keys, voted = list(map(str, ids)), {str(item): j for item, j in voted.items()}
    sources = np.array([voted.get(key, EMPTY) for key in keys], dtype=np.intp)
    if order is not None and EMPTY in sources:
        _check_unvoted(ids, sources, items, list(voted.values()), keep_unvoted)
    if items.has_text:
        _warn_of_letter_case(list(voted), keys)
    return ids, sources


def _check_unvoted(
    ids: list[Any], sources: Array, items: Cells, voted: list[int], keep_unvoted: bool
) -> None:
    unvoted = list(dict.fromkeys(ids[row] for row in np.flatnonzero(sources == EMPTY)))
    if not keep_unvoted or (sources == EMPTY).all():
        raise ValueError(
            f"order has ids with no votes: {some(unvoted)}. Drop those rows from X and order, or "
            f"write them as in items, which has {some(sorted(items.values[j] for j in voted))}."
        )
    unknown = set(map(str, unvoted)) - set(map(str, items.values))
    unused = sorted(items.values[j] for j in np.setdiff1d(voted, sources))
    if unknown and unused:
        warnings.warn(
            f"order has ids with no votes ({some(unvoted)}), and items has ids that are not in "
            f"order ({some(unused)}). If these are the same items, write their ids alike.",
            stacklevel=_CALLER,
        )


def _warn_of_letter_case(voted: list[str], rows: list[str]) -> None:
    """Ids can be case-sensitive, so unlike labels they are not merged."""
    spellings = Counter(map(str.casefold, voted))
    if len(spellings) == len(voted):
        return
    used = {key for key in map(str.casefold, rows) if spellings[key] > 1}
    if clashes := sorted((item for item in voted if item.casefold() in used), key=_by_letters):
        warnings.warn(
            f"Ids that differ only by letter case count as different: {some(clashes)}. "
            "If they are the same, lower-case the ids first.",
            stacklevel=_CALLER,
        )


def _by_letters(text: str) -> tuple[str, str]:
    return text.casefold(), text


def read_voters(voters: Any, table: LongTable, n_rows: int) -> Cells:
    """The sorted ids of the voters, and the voter of each vote. EMPTY is an anonymous one."""
    if voters is None:
        return Cells([], np.full(len(table.table_rows), EMPTY))
    ids = sorted_cells(read_ids(voters, "voters"))
    if len(ids.codes) != n_rows:
        raise ValueError(f"voters has {len(ids.codes)} rows but labels has {n_rows}.")
    if ids.has_text:
        _warn_of_letter_case(ids.values, ids.values)
    return Cells(ids.values, ids.codes[table.table_rows])


def voter_names(table: Any, n_columns: int) -> list[Any]:
    """The column names without stray spaces, or else numbers."""
    names = frames.column_names(table) or list(range(n_columns))
    names = [tidy_text(name) if isinstance(name, str) else name for name in names]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"table has two columns for the voter {repeated!r}. Give each voter one.")
    return names


def read_counts(counts: Any) -> Array:
    """(items, labels) whole numbers. An empty cell, as `unstack` leaves, is no votes."""
    tallies = as_floats(counts, "counts")
    if tallies.ndim != 2 or not tallies.size:
        raise ValueError(
            f"counts must have a row an item and a column a label; its shape is {tallies.shape}."
        )
    tallies = np.where(np.isnan(tallies), 0, tallies)
    require_finite(tallies, "counts")
    is_wrong = ((tallies < 0) | (tallies != np.round(tallies))).any(axis=1)
    if is_wrong.any():
        row = np.argmax(is_wrong)
        raise ValueError(
            f"counts must hold whole numbers of votes, but row {row} is {tallies[row]}. Shares of "
            "votes can be passed as y as they are."
        )
    require_memory(
        32 * tallies.sum(),
        f"counts, with {tallies.sum():,.0f} votes,",
        "Drop any column of ids, or pass the shares as y.",
    )
    return tallies.astype(np.int64)
