"""Tables in which a voter ticks any number of labels, as a yes-or-no question for each label."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._labels import suspects
from steadfit._labels.ballots import Ballots
from steadfit._labels.cells import EMPTY, as_cells, is_missing, read_cells
from steadfit._labels.ids import read_items
from steadfit._labels.spellings import drop_abstentions, merge_spellings
from steadfit._labels.tables import LISTS, VoteTable, ids_of_votes, read_voters, require_one_table
from steadfit._runtime import require_memory


def read_label_sets(
    items: Any, voters: Any, label_sets: Any, separator: str | None, order: Any, merge_ids: Any
) -> dict[Any, VoteTable]:
    """For each label, a vote from every voter who saw the item."""
    if not (separator is None or (isinstance(separator, str) and separator)):
        raise ValueError(f"separator must be None or a string such as '#'; got {separator!r}.")
    require_one_table(items, voters, label_sets)
    is_listed = isinstance(label_sets, list | tuple)
    column = np.fromiter(label_sets, object) if is_listed else as_cells(label_sets)
    if column.ndim != 1:
        raise ValueError(
            "label_sets must be one column. For a yes-or-no column a label, read each with "
            "Votes.from_table."
        )
    cells = [_split(cell, separator) for cell in column.tolist()]
    n_rows = len(cells)
    ticks = read_cells(np.fromiter((one for cell in cells for one in cell), object), "label_sets")
    ticks = merge_spellings(drop_abstentions(ticks, None, merge=True), merge=True)
    if not ticks.values:
        raise ValueError("label_sets has no labels: it is empty, or nobody ticked any.")
    is_tick = ticks.codes != EMPTY
    tick_rows = np.repeat(np.arange(n_rows), list(map(len, cells)))[is_tick]
    ticks = ticks._replace(codes=ticks.codes[is_tick])
    suspects.refuse_free_text(ticks, "Split its cells with separator, or pass lists of labels.")
    suspects.refuse_label_sets(
        [] if any(isinstance(cell, (*LISTS, set, frozenset)) for cell in column) else ticks.values,
        "Pass the text between them as separator, or pass a list of labels in each cell.",
    )

    item_ids, row_ids, sources = read_items(items, order, merge_ids)
    voter_ids = read_voters(voters, n_rows, merge_ids)
    ids_of_votes(item_ids, "items", n_rows, tick_rows)
    rows = np.flatnonzero(item_ids.codes != EMPTY)  # the others are blank
    voter_codes = ids_of_votes(voter_ids, "voters", n_rows, rows).codes
    # A named voter's rows on one item are one answer. Each anonymous row is its own.
    answerers = np.where(voter_codes == EMPTY, len(voter_ids.values) + rows, voter_codes)
    keys = item_ids.codes[rows] * (len(voter_ids.values) + n_rows) + answerers
    _, first, answer = np.unique(keys, return_index=True, return_inverse=True)
    require_memory(
        16 * len(first) * len(ticks.values),
        f"A vote on each of {len(ticks.values):,} labels from {len(first):,} answers",
        "Read fewer items at a time.",
    )
    is_ticked = np.zeros((len(ticks.values), len(first)), np.int8)
    is_ticked[ticks.codes, answer[np.searchsorted(rows, tick_rows)]] = 1
    answered = len(item_ids.values), item_ids.codes[rows[first]], voter_codes[first]
    return {
        label: VoteTable(
            [False, True], voter_ids.values, row_ids, Ballots.of(*answered, says).take(sources)
        )
        for label, says in zip(ticks.values, is_ticked, strict=True)
    }


def _split(cell: Any, separator: str | None) -> list[Any]:
    if isinstance(cell, (*LISTS, set, frozenset)):
        return list(cell)
    if not isinstance(cell, str):
        return [] if is_missing(cell) else [cell]
    parts = [cell] if separator is None else cell.split(separator)
    if cell.startswith("[") and cell.endswith("]"):  # a list that was saved as text
        return [part.strip("[]\"' ") for part in parts]
    return parts
