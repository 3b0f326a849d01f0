"""A class for each kind of column: from its cells to numbers, and back."""

from __future__ import annotations

import functools
import reprlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._columns.series import NUMERIC, Series
from steadfit._columns.table import Table
from steadfit._columns.text import as_plain, as_text, loosely, parse_number
from steadfit._estimator import Record
from steadfit._typing import Array

HOLE, UNSEEN = -1, -2  # the codes of a category's cells that are none of its levels


@dataclass(frozen=True, eq=False)
class Column(Record, kind="passed column"):
    """A column that is passed through, and the base of those that are modelled."""

    position: int
    kind_name: str
    note: str  # for the user: why it has this kind, or what to check
    missing_values: list[Any]

    def of_kind(self, kind_name: str, note: str = "") -> Column:
        return Column(self.position, kind_name, note, self.missing_values)

    def holes(self, table: Table) -> Array:
        series = table.series(self.position)
        if series.holds in NUMERIC:
            return np.isnan(read_numbers(table, self.position, self.missing_values))
        if series.holds == "other" or (series.holds == "date" and not self.missing_values):
            return series.missing
        return read_distinct(series, self.missing_values)[1] < 0


@dataclass(frozen=True, eq=False)
class Number(Column, kind="number column"):
    is_integer: bool  # by its type, in the training table

    def read(self, table: Table) -> Array:
        numbers = read_numbers(table, self.position, self.missing_values)
        return _as_written(numbers) if numbers.dtype == np.float32 else numbers

    def write(self, table: Table, rows: Array, numbers: Array) -> dict[int, Any]:
        series = table.series(self.position)
        if self.is_integer:
            numbers = np.rint(numbers)
            if series.holds == "integer":
                numbers = numbers.clip(*series.integer_range())
        return {self.position: series.replace(rows, numbers.tolist())}


@dataclass(frozen=True, eq=False)
class Category(Column, kind="category column"):
    """Its levels are matched whatever their spaces and, unless that parts two of them, case."""

    levels: list[Any]

    def read(self, table: Table) -> Array:
        """Each cell's place in `levels`, or HOLE or UNSEEN."""
        values, places = read_distinct(table.series(self.position), self.missing_values)
        return np.array([*map(self._code, values), HOLE], np.int32)[places]

    def write(self, table: Table, rows: Array, codes: Array) -> dict[int, Any]:
        levels = [self.levels[code] for code in codes.tolist()]
        return {self.position: table.series(self.position).replace(rows, levels)}

    def _code(self, value: Any) -> int:
        text = as_text(value)
        if text in self._codes:
            return self._codes[text]
        if loosely(text) in self._codes:
            return self._codes[loosely(text)]
        return self._codes_by_number.get(parse_number(value), UNSEEN)

    @functools.cached_property
    def _codes(self) -> dict[str, int]:
        exact = {as_text(level): code for code, level in enumerate(self.levels)}
        return {loosely(text): code for text, code in exact.items()} | exact

    @functools.cached_property
    def _codes_by_number(self) -> dict[float | None, int]:
        """For a batch that was read with other types: 2139 for "02139", or 1.0 for True."""
        numbers = [parse_number(level) for level in self.levels]
        counts = Counter(numbers)
        return {
            number: code
            for code, number in enumerate(numbers)
            if number is not None and counts[number] == 1 and abs(number) < 2**53
        }


@dataclass(frozen=True, eq=False)
class Dummies(Category, kind="dummy columns"):
    """A category that is written as neighbouring columns of 0 and 1, from `position` on.

    Its levels are the names of those columns, and then None if a row may have no 1 at all.
    """

    width: int
    is_boolean: bool

    def read(self, table: Table) -> Array:
        cells = self._cells(table)
        n_ones, has_holes = (cells == 1).sum(axis=1), np.isnan(cells).any(axis=1)
        codes = np.where(n_ones == 1, (cells == 1).argmax(axis=1), self.width)
        codes[codes >= len(self.levels)] = UNSEEN
        codes[has_holes] = HOLE  # even beside a 1, or its holes would stay
        is_other = (n_ones > 1) | ((cells != 0) & (cells != 1) & ~np.isnan(cells)).any(axis=1)
        codes[is_other & ~has_holes] = UNSEEN
        return codes.astype(np.int32)

    def write(self, table: Table, rows: Array, codes: Array) -> dict[int, Any]:
        old = self._cells(table)[rows]
        holes, new = np.isnan(old), codes[:, None] == np.arange(self.width)
        # In a row with holes only they change, and the cells beside them have the last word.
        has_holes, has_one = holes.any(axis=1), (old == 1).any(axis=1)
        new[has_holes & has_one] = False
        if len(self.levels) == self.width:
            lacking = np.flatnonzero(has_holes & ~has_one & ~(new & holes).any(axis=1))
            new[lacking, holes[lacking].argmax(axis=1)] = True
        changes = np.where(np.c_[has_holes], holes, new != old)
        return {
            self.position + j: table.series(self.position + j).replace(
                rows[changed], new[changed, j].astype(bool if self.is_boolean else int).tolist()
            )
            for j, changed in enumerate(changes.T)
            if changed.any()
        }

    def _cells(self, table: Table) -> Array:
        members = range(self.position, self.position + self.width)
        return np.column_stack([read_numbers(table, at, self.missing_values) for at in members])


def read_numbers(table: Table, position: int, missing_values: list[Any]) -> Array:
    """A column as floats, with NaN for its holes. Text must spell numbers."""
    series = table.series(position)
    if series.holds in NUMERIC:
        numbers = series.floats()
        codes = [code for code in map(parse_number, missing_values) if code is not None]
        if not codes:
            return numbers
        return np.where(np.isin(numbers, np.array(codes, numbers.dtype)), np.nan, numbers)
    if series.holds in ("date", "other"):
        values, places = series.values(np.arange(table.n_rows)), np.arange(table.n_rows)
        parsed: list[float | None] = [None] * len(values)
        places[series.missing] = -1
    else:
        values, places = read_distinct(series, missing_values)
        parsed = list(map(parse_number, values))
    is_bad = np.array([number is None for number in parsed] + [False])[places]
    if is_bad.any():
        row = is_bad.argmax()
        raise ValueError(
            f"The column {table.names[position]!r} must hold numbers, but row {row} is "
            f"{reprlib.repr(values[places[row]])}. Correct it, or make it NaN if it marks a hole."
        )
    return np.array([*parsed, None], np.float64)[places]


def read_distinct(series: Series, missing_values: list[Any]) -> tuple[list[Any], Array]:
    """Like `Series.distinct`, with blank text and the user's codes as holes."""
    values, places = series.distinct
    codes = {as_text(code).casefold() for code in missing_values}
    if codes:
        is_kept = [as_text(value).casefold() not in codes | {""} for value in values]
    else:
        is_kept = [not isinstance(value, str | bytes) or bool(value.strip()) for value in values]
    if all(is_kept):
        return values, places
    renumbered = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)
    return [value for value, kept in zip(values, is_kept, strict=True) if kept], renumbered[places]


def merge_spellings(values: list[Any], counts: Array) -> Counter[Any]:
    """How often each level occurs, under its commonest spelling."""
    texts = list(map(as_text, values))
    # Case tells the genotype Aa from AA. In words it is an accident of typing.
    keeps_case = all(len(text) <= 2 for text in texts) and any(
        len(text) == 2 and text.casefold() != "no" for text in texts
    )
    spelling: dict[str, Any] = {}
    levels: Counter[Any] = Counter()
    for at in sorted(
        range(len(values)), key=lambda at: (-counts[at], len(str(values[at])), texts[at])
    ):
        key = texts[at] if keeps_case else loosely(texts[at])
        levels[spelling.setdefault(key, as_plain(values[at]))] += int(counts[at])
    return levels


def _as_written(singles: Array) -> Array:
    """float32 as float64, with 0.1 for 0.10000000149: the digits that a person typed matter."""
    numbers = singles.astype(np.float64)
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(6 - np.floor(np.log10(np.abs(numbers))), 0, 22)
        short = np.rint(numbers * scale) / scale
        return np.where(short.astype(np.float32) == singles, short, numbers)
