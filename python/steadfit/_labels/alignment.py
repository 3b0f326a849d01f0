"""The one rule for rows: whatever has ids is matched by id, or refused.

Rows go by position only where one side shows no ids, or where the two cannot be the same kind of
id. The hard part is that a pandas index of integers with no name may be ids, or only the row
numbers that are left over from an earlier table.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from steadfit._input import frames, take_rows
from steadfit._labels.cells import EMPTY, as_cells, as_list, read_cells, some
from steadfit._labels.ids import RowIds, find_ids, find_twins
from steadfit._labels.spellings import find_labels
from steadfit._labels.votes import VoteDistributions, Votes, ids_of, in_given_order
from steadfit._typing import Array

_SET_INDEX = "Make the items' ids its index, as set_index('item') does."


def match_targets(X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Any]:
    """y and the weights, in the order of X's rows."""
    y = match_rows(y, "y", X=X)
    return y, match_rows(sample_weight, "sample_weight", X=X, y=y)


def match_rows(values: Any, name: str, *, partial: bool = False, **references: Any) -> Any:
    """`values` in the order of the rows of the `references`, which agree with each other.

    A reference is a table, votes or `RowIds`, and its keyword names it in messages. Votes that
    were read without `order` are refused beside an `X` that does not show their ids.

    If `partial`, `values` may be a dict, and may lack some ids. Those rows get None.
    """
    rows = _rows_by_id(values, name, references, partial)
    if partial and rows is not None:
        cells = list(values.values()) if isinstance(values, Mapping) else values
        return np.append(_one_column(cells, name), np.array([None]))[rows]
    if isinstance(values, Votes | VoteDistributions) and "X" in references:
        return in_given_order(values, rows)
    return values if rows is None else take_rows(values, rows)


def require_same_rows(values: Any, name: str, **references: Any) -> None:
    """Where rows can only go by position, as in a splitter."""
    if _rows_by_id(values, name, references, partial=False) is not None:
        reference = next(iter(references))
        raise ValueError(
            f"{name} has the ids of {reference} in another order, and here rows go by position. "
            + _remedy(values, name, reference)
        )


def read_gold(gold: Any, classes: Any, n_rows: int, **references: Any) -> Array:
    """Each row's known label as a position in `classes`, or EMPTY. See `match_rows`."""
    if gold is None:
        return np.full(n_rows, EMPTY, np.int32)
    cells = read_cells(match_rows(gold, "gold", partial=True, **references), "gold")
    if len(cells.codes) != n_rows:
        raise ValueError(
            f"There are {n_rows} rows but gold has {len(cells.codes)}. Pass a dict from ids to "
            "labels, a Series with the ids as its index, or an entry for every row, with None or "
            "NaN where the label is not known."
        )
    if len(cells.values) == 1 and EMPTY not in cells.codes and n_rows > 1:
        raise ValueError(
            f"gold is {cells.values[0]!r} in every row. Use None or NaN where the label is not "
            "known. If these are weights, pass them as sample_weight=."
        )
    found = find_labels(cells.values, classes)
    if EMPTY in found:
        row = np.argmax(np.isin(cells.codes, np.flatnonzero(found == EMPTY)))
        raise ValueError(
            f"gold has {cells.values[cells.codes[row]]!r} in row {row}, which is not among the "
            f"labels ({some(as_list(classes))}). Use None or NaN where the label is not known, and "
            "list a label that nobody voted for in classes when you read the votes."
        )
    return np.append(found, EMPTY).astype(np.int32)[cells.codes]


def _one_column(values: Any, name: str) -> Array:
    cells = as_cells(values).astype(object)
    if cells.size != len(cells):
        raise ValueError(
            f"{name} must be one column, with the ids as its index; its shape is {cells.shape}."
        )
    return cells.ravel()


def _row_ids(values: Any) -> RowIds | None:
    if isinstance(values, RowIds):
        return values
    if isinstance(values, Votes | VoteDistributions):
        return ids_of(values)
    return RowIds.of_index(frames.row_index(values))


def _rows_by_id(values: Any, name: str, references: dict[str, Any], partial: bool) -> Array | None:
    """The row of `values` for each row of the references, or None to go by position."""
    is_dict = partial and isinstance(values, Mapping)
    theirs = RowIds(np.fromiter(values, object), named=True) if is_dict else _row_ids(values)
    if theirs is None:
        return None
    shown = {key: ids for key, one in references.items() if (ids := _row_ids(one)) is not None}
    if not is_dict and any(theirs.equals(ids) for ids in shown.values()):
        return None
    needs_ids = theirs.is_unordered and "X" in references
    if partial and not shown:
        first = next(iter(references.values()))
        n_rows = first.shape[0] if hasattr(first, "shape") else len(first)
        if is_dict or len(theirs) != n_rows:
            shown = {next(iter(references)): RowIds(np.arange(n_rows), named=False)}
    if not shown:
        if needs_ids:
            raise _no_order(theirs, name)
        return None
    # Ids are best compared with ids, and row numbers with row numbers.
    reference = max(
        shown, key=lambda key: (not shown[key].is_default, shown[key].named == theirs.named)
    )
    ours = shown[reference]
    if needs_ids and ours.is_default:
        raise _no_order(theirs, name)
    if not is_dict and len(ours) == len(theirs) and _one_has_no_ids(ours, theirs):
        if partial and ours.is_unordered and "X" not in references:
            raise ValueError(
                f"{name} has no ids, and the votes were read without order, so their rows are "
                f"sorted by id. {_SET_INDEX} If it follows votes.items, pass {name}.to_numpy()."
            )
        return None
    rows = find_ids(ours.values, theirs.values)
    if not is_dict and np.array_equal(rows, np.arange(len(theirs))):
        return None
    if partial and (is_dict or len(ours) != len(theirs) or (ours.are_ids and theirs.named)):
        _require_usable_subset(ours, theirs, rows, name, reference)
        return rows
    try:
        return _rows_of_a_whole(ours, theirs, rows, needs_ids)
    except _Mismatch as mismatch:
        cause = f"{name} and {reference} {mismatch}"
        raise ValueError(f"{cause}. {_remedy(values, name, reference)}") from None


class _Mismatch(Exception):
    """How two sets of ids disagree. The caller knows whose they are."""


def _rows_of_a_whole(ours: RowIds, theirs: RowIds, rows: Array, needs_ids: bool) -> Array | None:
    """For an argument that must have every row. `rows` are those that have our ids."""
    is_covered = EMPTY not in rows and ours.is_unique and theirs.is_unique
    if len(ours) != len(theirs):  # which the caller reports, unless ids can settle it
        return rows if is_covered and ours.are_ids and theirs.are_ids else None
    if is_covered:
        if (ours.are_ids and theirs.are_ids) or not ours.is_a_numbering:
            return rows
        if (ours.is_default and theirs.is_given) or (theirs.is_default and ours.is_given):
            return None
        row = np.argmax(rows != np.arange(len(rows)))
        raise _Mismatch(
            f"have the same index in different orders: row {row} is {theirs[row]!r} in one and "
            f"{ours[row]!r} in the other. These may be ids, or only old row numbers"
        )
    if not needs_ids and _cannot_be_compared(ours, theirs, is_disjoint=(rows == EMPTY).all()):
        return None
    if EMPTY in rows:
        raise _Mismatch(f"have different ids: the first lacks {ours[np.argmax(rows == EMPTY)]!r}")
    raise _Mismatch("have repeated ids, in different orders")


def _one_has_no_ids(ours: RowIds, theirs: RowIds) -> bool:
    """Whether one has only the default index, and the other is not that in another order."""
    return not (ours.are_ids and theirs.are_ids) and (
        (ours.is_default and not theirs.is_a_numbering)
        or (theirs.is_default and not ours.is_a_numbering)
    )


def _cannot_be_compared(ours: RowIds, theirs: RowIds, is_disjoint: bool) -> bool:
    """Whether ids that differ say nothing against matching the rows by position."""
    for one, other in ((ours, theirs), (theirs, ours)):
        if one.is_given and one.named and not other.named:  # `order` was a column of ids
            return True
    return is_disjoint and (ours.is_given or theirs.is_given or not (ours.named and theirs.named))


def _require_usable_subset(
    ours: RowIds, theirs: RowIds, rows: Array, name: str, reference: str
) -> None:
    """Spare ids are harmless, unless they are ours respelled, or one side's are no ids at all."""
    spare = as_list(np.delete(theirs.values, rows[rows != EMPTY]))
    if not theirs.is_unique:
        raise ValueError(f"{name} has an id twice. Keep one entry for each item.")
    if theirs.is_default:
        cause = f"{name} has {len(theirs)} rows for the {len(ours)} of {reference}, and no ids"
        raise ValueError(f"{cause}. {_SET_INDEX}")
    if spare and not (len(spare) < len(theirs) and ours.are_ids and theirs.named):
        cause = f"{name} has ids such as {spare[0]!r}, but {reference} has such as {ours[0]!r}"
        raise ValueError(f"{cause}. {_SET_INDEX}")
    if spare and (twins := find_twins(spare, as_list(ours.values[rows == EMPTY]))):
        raise ValueError(
            f"{name} has the id {twins[0][0]!r}, which would be left out; {reference} has "
            f"{twins[0][1]!r}. Write them alike, or if they are two items, drop it from {name}."
        )


def _no_order(ids: RowIds, name: str) -> ValueError:
    return ValueError(
        f"{name} was read without order, so its rows are sorted by id, from {ids[0]!r} on, and X "
        "does not show which id each of its rows has; a Pipeline hides that too. Pass the id of "
        "each row of X as order= when you read the votes."
    )


def _remedy(values: Any, name: str, reference: str) -> str:
    if not isinstance(values, Votes | VoteDistributions):
        return (
            f"To match them by id, pass {name}.loc[ids], with the ids of {reference}, such as "
            f"{reference}.index. To match them by position, pass {name}.to_numpy()."
        )
    return (
        f"To match them by id, pass order={reference}.index when you read the votes, or "
        f"table.reindex({reference}.index) for a table with a row an item. To match such a table "
        "by position, drop its index."
    )
