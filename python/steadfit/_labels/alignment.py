"""Rows are matched by position. This notices when their ids say that they should not be."""

from __future__ import annotations

import warnings
from collections import Counter
from typing import Any

import numpy as np

from steadfit._input import frames
from steadfit._labels.votes import VoteDistributions, Votes
from steadfit._typing import Array


def row_ids(table: Any) -> Array | None:
    """The pandas index, or the items of votes; None if the rows have no ids."""
    if isinstance(table, Votes | VoteDistributions):
        return table.items
    index = frames.row_index(table)
    return None if index is None else np.asarray(index)


def warn_if_rows_are_shuffled(X: Any, other: Any, name: str = "y", reference: str = "X") -> None:
    """Warn if both have the same row ids, in different orders."""
    ids, other_ids = row_ids(X), row_ids(other)
    if ids is None or other_ids is None or len(ids) != len(other_ids):
        return
    if ids.dtype.kind == other_ids.dtype.kind != "O" and np.array_equal(ids, other_ids):
        return
    first, second = ids.tolist(), other_ids.tolist()
    if Counter(first) != Counter(second) or first == second:
        return
    row = next(row for row, pair in enumerate(zip(first, second, strict=True)) if len({*pair}) > 1)
    remedy = f"order={reference}.index when you read the votes"
    if not isinstance(other, Votes | VoteDistributions):
        remedy = f"{name}.loc[{reference}.index]" + f", or {remedy}" * frames.is_frame(other)
    warnings.warn(
        f"{reference} and {name} have the same ids in their index but in different orders: row "
        f"{row} is {first[row]!r} in {reference} and {second[row]!r} in {name}. Rows are matched "
        f"by position. To match them by id, pass {remedy}.",
        stacklevel=4,
    )
