"""What a cleaner has found, as tables in the user's terms."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cleaning import CODE, DIGITS, FACTOR, SWAP
from steadfit._cleaning.codes import is_code, suspected_code
from steadfit._cleaning.model import Cells, CleaningModel
from steadfit._columns import Table
from steadfit._typing import Array

DOUBTFUL = 0.2  # below a half, since two cells may share the blame
_REASONS = {
    CODE: "a code for a missing value",
    FACTOR: "a slipped decimal point",
    DIGITS: "swapped digits",
    SWAP: "swapped columns",
}


class Suspects(NamedTuple):
    """Doubtful cells. A column here is the place of a number, or after them of a category."""

    rows: Array
    columns: Array
    values: Array  # a number, or a level's code
    probabilities: Array
    reasons: Array
    suggestions: Array
    is_repaired: Array


def find_suspects(
    model: CleaningModel, cells: Cells, above: float, repair: float | None, backend: Backend
) -> Suspects:
    """Worst first. A cell that is repaired is always among them."""
    above = above if repair is None else min(above, repair)

    def examine(rows: slice, backend: Backend) -> tuple[Array, ...]:
        block = cells.take(rows)
        probabilities, suggestions, reasons = model.examine(block, above, backend)
        repaired = model.is_repaired(block, probabilities, repair)
        at = np.nonzero((probabilities > above) | repaired)
        parts = np.hstack(block), probabilities, reasons, suggestions, repaired
        return at[0] + rows.start, at[1], *(part[at] for part in parts)

    blocks = model.map_blocks(max(len(cells.numbers), 1), examine, backend)
    suspects = Suspects(*map(np.concatenate, zip(*blocks, strict=True)))
    order = np.argsort(-suspects.probabilities, kind="stable")
    return Suspects(*(part[order] for part in suspects))


def suspects_table(model: CleaningModel, table: Table, suspects: Suspects) -> Any:
    schema, p = model.schema, model.n_numbers
    positions = model.positions[suspects.columns]
    values = table.values(suspects.rows, positions)
    suggestions = suspects.suggestions.astype(object)
    for at, column in enumerate(suspects.columns):
        if column >= p:
            suggestions[at] = schema.level(column - p, int(suggestions[at]))
            if schema.kinds[positions[at]] == "dummy":  # whose levels are the names of its columns
                values[at] = schema.level(column - p, int(suspects.values[at]))
        elif schema.numbers[column].is_integer:
            suggestions[at] = round(suggestions[at])
    reasons = np.array(
        [_REASONS.get(one, "does not fit its row") for one in suspects.reasons], object
    )
    is_mirrored = np.isclose(suspects.suggestions, -suspects.values, rtol=1e-9, atol=0)
    reasons[(suspects.reasons == FACTOR) & is_mirrored] = "a wrong sign"
    return table.result(
        {
            "row": table.row_labels(suspects.rows),
            "column": [table.names[position] for position in positions],
            "value": values,
            "probability": suspects.probabilities.astype(np.float64),
            "reason": reasons,
            "suggestion": suggestions,
            "repaired": suspects.is_repaired,
        }
    )


def column_table(model: CleaningModel, table: Table, cells: Cells, suspects: Suspects) -> Any:
    schema, positions, count = model.schema, model.positions, len(model.is_kept)
    n_suspects, n_repairs = np.zeros((2, len(schema.names)), np.int64)
    n_suspects[positions] = np.bincount(suspects.columns, minlength=count)
    n_repairs[positions] = np.bincount(suspects.columns[suspects.is_repaired], minlength=count)
    changes, codes = np.full((2, len(schema.names)), np.nan)
    notes = [[note] for note in schema.notes]
    is_hole = is_code(cells.numbers, model.hole_codes)
    n_holes = schema.holes(table)
    n_holes[schema.number_positions] += is_hole.sum(axis=0)
    for j, position in enumerate(positions):
        own = Suspects(*(part[suspects.columns == j] for part in suspects))
        if model.is_kept[j]:
            notes[position].append("It is kept as it is.")
        if model.has_pattern[j]:
            notes[position].append(
                "Its odd cells are too many to be slips, so they are reported and left alone."
            )
        if j < model.n_numbers:
            column = cells.numbers[:, j]
            changes[position] = _sum_change(column, own)
            codes[position], note = _code(column, is_hole[:, j])
            notes[position].append(note)
    return table.result(
        {
            "column": table.names,
            "kind": schema.kinds,
            "holes": n_holes,
            "suspects": n_suspects,
            "repairs": n_repairs,
            "sum_change": changes,
            "code": codes,
            "note": [" ".join(filter(None, parts)) for parts in notes],
        }
    )


def _sum_change(column: Array, own: Suspects) -> float:
    """What the repairs add, as a share of the sum of the sizes."""
    moves = (own.suggestions - own.values)[own.is_repaired & np.isfinite(own.values)]
    size = np.abs(column[np.isfinite(column)]).sum()
    return float(moves.sum() / size) if size > 0 else 0.0


def _code(column: Array, is_hole: Array) -> tuple[float, str]:
    """A column's code for a missing value, or NaN, and a sentence about it."""
    values, counts = np.unique(column[is_hole & np.isfinite(column)], return_counts=True)
    if len(values):
        listed = " and ".join(f"{value:g}" for value in values)
        return values[counts.argmax()], f"Several columns repeat {listed}, which counts as a hole."
    code = suspected_code(column)
    if np.isnan(code):
        return code, ""
    return code, (
        f"{np.count_nonzero(column == code):,} cells hold {code:g}, apart from the rest. If it "
        "marks a hole, put it in missing_values."
    )
