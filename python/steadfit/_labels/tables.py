"""Tables of votes, long or wide: which row of the result, which voter and which label each has."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from steadfit._input import as_floats, frames
from steadfit._labels import suspects
from steadfit._labels.ballots import Ballots, starts_of
from steadfit._labels.cells import EMPTY, Cells, as_cells, is_missing, read_cells, some, tidy_text
from steadfit._labels.ids import read_ids, read_items, refuse_case_twins
from steadfit._labels.spellings import (
    assign_to_classes,
    drop_abstentions,
    find_labels,
    merge_spellings,
    read_classes,
)
from steadfit._runtime import require_memory
from steadfit._typing import Array

LISTS = (list, tuple, np.ndarray)


class LabelOptions(NamedTuple):
    """The readers' `classes`, `abstain` and `merge_labels`."""

    classes: Any
    abstain: Any
    merge: bool


class VoteTable(NamedTuple):
    """What `Votes` is made of. `items` is None if the rows are those of the table."""

    classes: list[Any]
    voters: list[Any]
    items: Array | None
    ballots: Ballots


def read_long_table(
    items: Any,
    voters: Any,
    labels: Any,
    order: Any,
    options: LabelOptions,
    merge_ids: bool | None,
    once: bool,
) -> VoteTable:
    """`labels` has one column, or for anonymous votes several."""
    require_one_table(items, voters, labels)
    grid = _read_grid(labels, options)
    n_rows, n_columns = grid.codes.shape
    if n_columns > 1 and options.classes is None:
        suspects.refuse_other_rows_and_columns(grid, _column_names(labels, n_columns))
    rows, chosen = _filled_cells(grid, options)
    if n_columns > 1:
        rows //= n_columns
    item_ids, row_ids, sources = read_items(items, order, merge_ids)
    item_ids = ids_of_votes(item_ids, "items", n_rows, rows)
    voter_ids = ids_of_votes(read_voters(voters, n_rows, merge_ids), "voters", n_rows, rows)
    _require_room(len(row_ids), len(chosen.values))
    if options.classes is None:
        name = getattr(labels, "name", None)
        suspects.refuse_header_in_long_table(chosen, item_ids, voter_ids, rows, name)
        n_cells = len(item_ids.values) * (len(voter_ids.values) or n_columns)
        _refuse_odd_labels(chosen, item_ids.codes, len(rows) / n_cells)
    ballots = Ballots.of(
        len(item_ids.values), item_ids.codes, voter_ids.codes, chosen.codes, once=once
    )
    return VoteTable(
        chosen.values,
        voter_ids.values,
        row_ids,
        ballots if order is None else ballots.take(sources),
    )


def require_one_table(*columns: Any) -> None:
    """A long table's columns go by position, so their indexes must not pair them otherwise."""
    indexes = [index for index in map(frames.row_index, columns) if index is not None]
    for one, other in itertools.pairwise(indexes):
        if len(one) == len(other) and not one.equals(other) and one.isin(other).all():
            raise ValueError(
                "The columns of the votes have the same index in different orders. Take them from "
                "one table, or to pair them by position, pass each with to_numpy()."
            )


def read_voters(voters: Any, n_rows: int, merge_ids: bool | None) -> Cells:
    """The voter of each row of a long table. EMPTY is an anonymous one."""
    if voters is None:
        return Cells([], np.full(n_rows, EMPTY))
    ids = read_ids(voters, "voters", merge_ids)
    refuse_case_twins(ids, "voters", merge_ids)
    return ids


def ids_of_votes(ids: Cells, name: str, n_rows: int, rows: Array) -> Cells:
    """From an id for each row of the table to one for each vote, given the votes' rows."""
    if len(ids.codes) != n_rows:
        raise ValueError(f"{name} has {len(ids.codes)} rows but labels has {n_rows}.")
    codes = ids.codes[rows]
    if name == "items" and EMPTY in codes:
        raise ValueError(
            f"items has no id for the vote in row {rows[np.argmax(codes == EMPTY)]}. Drop the row, "
            "or if the id is written once for several rows, fill it down with ffill()."
        )
    return ids._replace(codes=codes)


def read_wide_table(table: Any, options: LabelOptions) -> VoteTable:
    """A column a voter, or a list of votes an item."""
    lists = _as_lists(table)
    cells = table if lists is None else _padded(lists)
    shape = cells.shape if hasattr(cells, "shape") else np.asarray(cells, dtype=object).shape
    if len(shape) != 2:
        raise ValueError(
            "table must be a DataFrame or array with a row an item and a column a voter, not a "
            f"{type(table).__name__} of shape {shape}. For a row a vote, use Votes.from_table."
        )
    grid, names = _read_grid(cells, options), _column_names(table, shape[1])
    is_table = lists is None or len(set(map(len, lists))) == 1
    # In lists, a gap can only be there to keep a voter's place.
    has_voters = is_table and (lists is None or EMPTY in grid.codes)
    has_voters = has_voters and not suspects.is_sorted_in_rows(grid.codes)
    if options.classes is None and is_table:
        suspects.refuse_other_rows_and_columns(grid, names)
    filled, chosen = _filled_cells(grid, options)
    rows, columns = np.divmod(filled, shape[1])
    _require_room(shape[0], len(chosen.values))
    if options.classes is None:
        is_filled = grid.codes != EMPTY
        n_cells = is_filled.any(axis=0).sum() * is_filled.any(axis=1).sum()
        _refuse_odd_labels(chosen, rows, len(rows) / n_cells)
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"table has two columns for the voter {repeated!r}. Give each voter one.")
    voters = columns if has_voters else np.full_like(columns, EMPTY)
    return VoteTable(chosen.values, names, None, Ballots.of(shape[0], rows, voters, chosen.codes))


def _as_lists(table: Any) -> list[Any] | None:
    """The rows of a list or a column whose cells are lists; None for anything else."""
    if not isinstance(table, list | tuple):
        if frames.is_frame(table) or len(getattr(table, "shape", (0,))) != 1:
            return None
        table = np.atleast_1d(as_cells(table))
    rows: list[Any] = [
        row if isinstance(row, LISTS) or not is_missing(row) else [] for row in table
    ]
    return rows if all(isinstance(row, LISTS) for row in rows) else None


def _padded(lists: list[Any]) -> Array:
    columns = [np.fromiter(column, object) for column in itertools.zip_longest(*lists)]
    return np.column_stack(columns) if columns else np.empty((len(lists), 1), object)


def _column_names(table: Any, n_columns: int) -> list[Any]:
    """Without stray spaces, or else numbers."""
    names = frames.column_names(table) or range(n_columns)
    return [tidy_text(name) if isinstance(name, str) else name for name in names]


def _read_grid(labels: Any, options: LabelOptions) -> Cells:
    """The labels in their final order, with a code for each row and column of the table."""
    cells = read_cells(labels, "labels", tidy=options.merge, wide=True)
    if cells.codes.shape[1:] == (0,):
        raise ValueError("labels has no columns. If it came from a file, check its separator.")
    cells = drop_abstentions(cells, options.abstain, options.merge)
    if not cells.values:
        raise ValueError("labels has no votes: it is empty, or every one is missing or abstains.")
    if options.classes is None:
        cells = merge_spellings(cells, options.merge)
    else:
        cells = assign_to_classes(cells, options.classes, options.merge)
    return cells._replace(codes=cells.codes.reshape(len(cells.codes), -1))


def _filled_cells(grid: Cells, options: LabelOptions) -> tuple[Array, Cells]:
    """The position of each vote in the flattened grid, and its label."""
    is_filled = grid.codes != EMPTY
    chosen = Cells(grid.values, grid.codes.ravel() if is_filled.all() else grid.codes[is_filled])
    if options.classes is None:
        suspects.refuse_free_text(chosen)
    return np.flatnonzero(is_filled), chosen


def _refuse_odd_labels(labels: Cells, items: Array, filled: float) -> None:
    suspects.refuse_label_sets(labels.values)
    suspects.refuse_marks_for_no_vote(labels, items, filled)


def _require_room(n_items: int, n_labels: int) -> None:
    """For the counts, the shares and one temporary."""
    require_memory(
        24 * n_items * n_labels,
        f"A table of {n_items:,} items and {n_labels:,} different labels",
        "Read fewer items at a time, or merge rare labels.",
    )


def read_count_table(counts: Any, classes: Any) -> VoteTable:
    """A row an item and a column a label."""
    tallies = _read_tallies(counts)
    n_items, names = len(tallies), _column_names(counts, tallies.shape[1])
    if frames.is_frame(counts):  # a separator at the end of each line makes an empty column
        is_unnamed = np.array([name == "" or str(name).startswith("Unnamed: ") for name in names])
        is_kept = ~(is_unnamed & np.isnan(tallies).all(axis=0))
        tallies, names = tallies[:, is_kept], list(itertools.compress(names, is_kept))
    tallies = np.nan_to_num(tallies)
    if classes is None:
        suspects.refuse_other_counts(tallies, names)
        header = read_cells(np.fromiter(names, object), "The header of counts")
        if EMPTY in header.codes:
            raise ValueError("counts has a column with no name. Drop it, or name its label.")
        header = merge_spellings(header.as_text(), merge=True)
    else:
        header = _header_from_classes(names, read_classes(classes), frames.is_frame(counts))
    require_memory(
        32 * tallies.sum(dtype=np.float64),
        f"counts, with {tallies.sum(dtype=np.float64):,.0f} votes,",
        "Drop any column of ids, or pass the shares as y.",
    )
    by_label = np.argsort(header.codes, kind="stable")
    labels = np.tile(header.codes[by_label].astype(np.int32), n_items)
    labels = np.repeat(labels, tallies[:, by_label].astype(np.int64).ravel())
    starts = starts_of(tallies.sum(axis=1).astype(np.int64))
    return VoteTable(header.values, [], None, Ballots(starts, np.full_like(labels, EMPTY), labels))


def _header_from_classes(names: list[Any], labels: list[Any], has_names: bool) -> Cells:
    """Columns that name their labels are matched by name. Others are renamed, in order."""
    columns = find_labels(names, labels)
    if has_names and EMPTY not in columns:
        return Cells(labels, columns).sorted()
    if names != list(range(len(names))) and (columns != EMPTY).any():
        others = [name for name, column in zip(names, columns, strict=True) if column == EMPTY]
        raise ValueError(
            f"counts has the columns {some(others)}, which are not among classes "
            f"({some(labels)}). Drop them, rename them, or add them to classes."
        )
    if len(labels) != len(names):
        raise ValueError(
            f"classes must name each of the {len(names)} columns of counts once; got {labels}."
        )
    suspects.refuse_crossed_names(names, labels)
    return Cells(labels, np.arange(len(labels))).sorted()


def _read_tallies(counts: Any) -> Array:
    """Whole numbers, as floats, with NaN in an empty cell such as `unstack` leaves."""
    tallies = as_floats(counts, "counts")
    if tallies.ndim != 2 or not tallies.size:
        raise ValueError(
            f"counts must have a row an item and a column a label; its shape is {tallies.shape}. "
            "If it came from a file, check its separator."
        )
    is_wrong = ((tallies < 0) | np.isinf(tallies) | (tallies > np.floor(tallies))).any(axis=1)
    if is_wrong.any():
        row = np.argmax(is_wrong)
        raise ValueError(
            f"counts must hold whole numbers of votes, but row {row} is {tallies[row]}. Shares of "
            "votes can be passed as y as they are."
        )
    return tallies
