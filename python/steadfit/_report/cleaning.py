"""The facts of a cleaned table."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from steadfit._columns import Table
from steadfit._report import writing
from steadfit._report.facts import (
    MOST_ROWS,
    Cell,
    Facts,
    Field,
    Grid,
    Listing,
    Section,
    Strips,
    band_shares,
    band_starts,
    columns_of,
    floats_of,
    row_ticks,
    series_of,
)
from steadfit._report.writing import column_name, counted, listed, percent
from steadfit._typing import Array

_MAP_COLUMNS = 40
_MAP_ROWS = 15
_LONG_LIST = 24  # beyond this, the page folds a table
_MODELLED = ("number", "category", "boolean", "dummy")


def cleaning_facts(cleaner: Any, X: Any) -> Facts:
    table = Table.of(X)
    columns = columns_of(cleaner.column_report(X))
    # Without an index, the row of a suspect is its position, which a repeated label would not give.
    bare = table.native.reset_index(drop=True) if table.library == "pandas" else X
    found = cleaner.suspects(bare)
    cells = _Cells(table, Table.of(cleaner.transform(X)), found, columns)
    suspects = columns_of(found, np.arange(min(len(cells.rows), MOST_ROWS)))
    columns["holes"], n_repairs = cells.n_holes, int(cells.is_repaired.sum())
    figures = [
        (f"{table.n_rows:,}", "rows"),
        (f"{cells.n_filled:,}", "holes filled"),
        (f"{n_repairs:,}", "cells repaired"),
        (f"{len(cells.rows) - n_repairs:,}", "doubtful, left as they are"),
    ]
    summary = [
        f"The table has {counted(table.n_rows, 'row')} and {counted(len(cells.names), 'column')}, "
        f"with {counted(cells.n_holes.sum(), 'hole')}.",
        _what_changed(cells, columns),
        _what_to_check(cells),
        *_what_to_know(columns),
    ]
    sections = [
        _column_section(columns),
        _suspect_section(suspects, cells),
        _map_section(cells),
        _close_up_section(cells),
    ]
    return Facts("Cleaning report", summary, figures, [one for one in sections if one])


class _Cells:
    """The table before and after, and its suspects. A column is a row of the column report."""

    def __init__(self, table: Table, cleaned: Table, found: Any, columns: dict[str, Array]) -> None:
        self.names, self.kinds = columns["column"], columns["kind"]
        self.is_modelled = np.isin(self.kinds, _MODELLED)
        places = {str(name): at for at, name in enumerate(self.names)}
        if len(places) < len(self.names):
            raise ValueError("X has two columns of one name, which a reader could not tell apart.")
        # As a result holds them, in which a name that is NaN reads as None.
        given = columns_of(table.result({"column": table.names}))["column"]
        order = np.argsort([places[str(name)] for name in given])
        self.table, self.cleaned = table.reordered(order), cleaned.reordered(order)

        self.rows = floats_of(found, "row").astype(np.intp)
        self.chances = floats_of(found, "probability")
        self.is_repaired = floats_of(found, "repaired") > 0
        names, codes = series_of(found, "column").distinct
        unnamed = places.get("None", -1)  # whose code is -1
        self.columns = np.array([*(places[str(name)] for name in names), unnamed])[codes]

        self.n_holes, self.n_filled, self.hole_shares = columns["holes"].astype(np.intp), 0, {}
        for at, code in enumerate(columns["code"]):
            if self.n_holes[at] or code is not None:
                filled = self._filled(at)
                holes = filled | self.table.series(at).missing
                self.n_filled += int(filled.sum())
                self.n_holes[at] = max(self.n_holes[at], holes.sum())
                self.hole_shares[at] = band_shares(holes)

    def _filled(self, at: int) -> Array:
        """A code for a hole shows only in that its cell changed, and was no suspect."""
        before, after = self.table.series(at), self.cleaned.series(at)
        if self.kinds[at] == "number" and before.holds in ("integer", "float"):
            changed = before.floats() != after.floats()
        elif self.is_modelled[at] and before.missing.sum() < self.n_holes[at]:
            rows, column = np.arange(self.table.n_rows), np.array(at)
            changed = self.table.values(rows, column) != self.cleaned.values(rows, column)
        else:  # no cell holds a code, so none need become an object
            changed = before.missing.copy()
        changed[self.rows[self.columns == at]] = False
        return changed & ~after.missing


def _what_changed(cells: _Cells, columns: dict[str, Array]) -> str:
    n_repairs = int(cells.is_repaired.sum())
    filled = f"filled {counted(cells.n_filled, 'hole')} and " if cells.n_filled else ""
    if not n_repairs:
        return f"Cleaning {filled}changed none of its values."
    said = f"Cleaning {filled}repaired {counted(n_repairs, 'cell')}"
    moves = np.array([abs(move or 0) for move in columns["sum_change"]])
    if not moves.any():
        return said + ", and no column's sum moved."
    at = moves.argmax()
    return (
        f"{said}; the largest change to a sum is in {column_name(cells.names[at])}, "
        f"{'up' if columns['sum_change'][at] > 0 else 'down'} {percent(moves[at])}."
    )


def _what_to_check(cells: _Cells) -> str:
    left = Counter(cells.columns[~cells.is_repaired].tolist())
    if not left:
        return "No other cell looks doubtful." if len(cells.rows) else "No cell looks doubtful."
    where = listed([column_name(cells.names[at]) for at, _ in left.most_common()])
    return f"It leaves {counted(left.total(), 'doubtful cell')} for a person to check, in {where}."


def _what_to_know(columns: dict[str, Array]) -> list[str]:
    names, parts = np.array(list(map(column_name, columns["column"]))), []
    codes = Counter(code for code in columns["code"] if code is not None)
    for code, _ in codes.most_common(1):
        where = listed(names[columns["code"] == code].tolist())
        parts.append(f"the value {writing.number(code)} seems to mean “unknown” in {where}")
    if passed := names[~np.isin(columns["kind"], _MODELLED)].tolist():
        parts.append(f"{listed(passed)} {'was' if len(passed) == 1 else 'were'} not checked")
    return [(sentence := "; ".join(parts))[0].upper() + sentence[1:] + "."] if parts else []


def _column_section(columns: dict[str, Array]) -> Section:
    total = len(columns["column"])
    # In a long list, those that need a look must not be out of sight.
    rows = _worst(columns["suspects"], columns["holes"]) if total > _LONG_LIST else np.arange(total)
    titles = {"column": ("Column", "text"), "kind": ("Kind", "tag"), "holes": ("Holes", "count")}
    titles |= {"suspects": ("Suspects", "count"), "repairs": ("Repairs", "count")}
    titles |= {"sum_change": ("Sum moved", "change"), "code": ("Suspected code", "value")}
    titles |= {"note": ("Note", "prose")}
    fields = [
        Field(*title, columns[name][rows])
        for name, title in titles.items()
        if name not in ("code", "note") or any(one not in (None, "") for one in columns[name])
    ]
    return Section(
        "Columns",
        "What each column was taken for, and what changed in it. The sum is that of the cells that "
        "had a value: filled holes do not count.",
        Listing("columns", fields, total),
    )


def _suspect_section(suspects: dict[str, Array], cells: _Cells) -> Section:
    if not len(cells.rows):
        return Section("Suspects", "No cell is likely enough to be wrong to be listed.", None)
    rows, columns = cells.rows[:MOST_ROWS], cells.columns[:MOST_ROWS]
    # Polars and Arrow hold numbers as text where they share a column with levels.
    suggestions = [
        float(value) if isinstance(value, str) and cells.kinds[at] == "number" else value
        for value, at in zip(suspects["suggestion"], columns, strict=True)
    ]
    fields = [
        Field("Row", "text", cells.table.row_labels(rows)),
        Field("Column", "text", cells.names[columns]),
        Field("Value", "value", cells.table.values(rows, columns)),
        Field("Suggestion", "value", suggestions),
        Field("Chance it is wrong", "chance", suspects["probability"]),
        Field(
            "Action", "tag", np.where(cells.is_repaired[:MOST_ROWS], "repaired", "left").tolist()
        ),
        Field("Reason", "prose", suspects["reason"]),
    ]
    return Section(
        "Suspects",
        "The cells that a mistake explains better than the rest of their row does, worst first. "
        "Only those marked “repaired” were changed.",
        Listing("suspects", fields, len(cells.rows)),
    )


def _map_section(cells: _Cells) -> Section:
    n_rows, starts = cells.table.n_rows, band_starts(cells.table.n_rows)
    n_suspects = np.bincount(cells.columns, minlength=len(cells.names))
    n_affected = np.count_nonzero(n_suspects + cells.n_holes)
    if not n_affected:
        return Section("Map of the cells", "There is no hole and no suspect to show.", None)
    bands, sizes = np.searchsorted(starts, cells.rows, side="right") - 1, np.diff([*starts, n_rows])
    strips = []
    for at in np.sort(_worst(n_suspects, cells.n_holes)[: min(n_affected, _MAP_COLUMNS)]).tolist():
        shares: dict[str, Any] = {"hole": cells.hole_shares.get(at, [])}
        for tone, is_chosen in ("left", ~cells.is_repaired), ("repaired", cells.is_repaired):
            own = bands[is_chosen & (cells.columns == at)]
            shares[tone] = np.bincount(own, minlength=len(starts)) / sizes
        marks = {  # a later tone takes the band
            band: (tone, band, float(share[band]))
            for tone, share in shares.items()
            for band in np.flatnonzero(share).tolist()
        }
        strips.append((cells.names[at], list(marks.values())))
    said = ["Where the holes and the suspects lie, from the first row to the last."]
    if n_rows > 1.5 * len(starts):
        said.append(
            f"A mark stands for about {sizes.mean():,.0f} rows, and is darker for more cells."
        )
    if len(strips) < n_affected:
        said.append(f"These are the {len(strips)} columns with the most.")
    elif len(strips) < len(cells.names):
        said.append("The other columns have none.")
    legend = {"hole": "hole", "left": "doubtful", "repaired": "repaired"}
    body = Strips(strips, len(starts), row_ticks(n_rows), legend)
    return Section("Map of the cells", " ".join(said), body)


def _close_up_section(cells: _Cells) -> Section | None:
    rows = np.array(list(dict.fromkeys(cells.rows[:MOST_ROWS].tolist()))[:_MAP_ROWS])
    if not len(rows):
        return None
    within = np.flatnonzero(np.isin(cells.rows, rows))
    suspects = {(cells.rows[k], cells.columns[k]): k for k in within}
    counts = np.bincount(cells.columns[within], minlength=len(cells.names))
    shown = _worst(counts > 0, cells.is_modelled)[:_MAP_COLUMNS]
    shown = shown[cells.is_modelled[shown]]  # ids and free text need not travel with the report
    before, after = (one.values(rows[:, None], shown) for one in (cells.table, cells.cleaned))

    def cell(row: int, at: int, old: Any, new: Any) -> Cell:
        if (k := suspects.get((row, at))) is None:
            is_filled = old is None or old != new
            return Cell(writing.number(new, 6), "hole") if is_filled else Cell(writing.number(old))
        title = f"Chance that it is wrong: {writing.chance(cells.chances[k])}"
        if cells.is_repaired[k]:
            return Cell(writing.number(new), "repaired", title=title, was=writing.number(old))
        return Cell(writing.number(old), "left", title=title)

    lines = [
        (label, [cell(row, *one) for one in zip(shown.tolist(), old, new, strict=True)])
        for label, row, old, new in zip(
            cells.table.row_labels(rows), rows, before, after, strict=True
        )
    ]
    legend = {"hole": "filled", "left": "doubtful", "repaired": "repaired"}
    return Section(
        "The worst rows",
        "Each suspect beside the rest of its row. The columns with suspects come first.",
        Grid("Row", cells.names[shown].tolist(), lines, legend),
    )


def _worst(first: Array, second: Array) -> Array:
    """The positions by falling `first`, then by falling `second`, and then in their order."""
    return np.lexsort((-second.astype(np.intp), -first.astype(np.intp)))
