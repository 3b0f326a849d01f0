"""The one place where a column's kind is decided.

A wrong guess that passes a column through leaves its holes open. One that models an id can destroy
it. So what looks like an id or a date is passed through, and its note says why.
"""

from __future__ import annotations

import itertools
import re
import reprlib
from collections import Counter
from typing import Any

import numpy as np
from scipy.stats import rankdata

from steadfit._columns.kinds import (
    Category,
    Column,
    Dummies,
    Number,
    merge_spellings,
    read_distinct,
    read_numbers,
)
from steadfit._columns.series import NUMERIC
from steadfit._columns.table import Table
from steadfit._columns.text import AMOUNT, DATE, HOLE_MARKS, as_text, parse_number
from steadfit._typing import Array

# The countries of the world fit. Every level costs a feature, or a row of coefficients.
MOST_LEVELS = 256
# The share of cells whose value occurs once estimates how many new rows bring a new level (Good,
# 1953). Past a half, the levels that were seen say little, and the column is free text.
MOST_SINGLE = 0.5
# Up to this many numbers written as text can be the answers of a form: "0", "1", "2", "3+".
FEW_LEVELS = 20
# A column is judged by this share of its cells, so that its mistakes do not change its kind.
NEARLY_ALL = 0.8
# Fewer rows can run 1, 2, 3 or exclude each other by chance, or as an example.
FEWEST_ROWS = 20
# Phone and account numbers have a fixed length from here on. Amounts this large vary in length.
ID_DIGITS = 9
# A running column is the axis of a measurement if their ranks correlate this well.
FOLLOWS = 0.9

CHOICES = ("number", "category", "boolean", "id", "date", "text")
NUMBERS_AS_TEXT = "It holds numbers as text"
_RUNS = "Its values run on without repeating."
_SAMPLE = 2000  # cells that are enough to see a column's form
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|zip|zipcode|postcode|phone|ssn|isbn|sku|fips)|id .*"
    r"|.+ (no|nr|number|code)|rownames|unnamed 0"
)
_DATE_NAME = re.compile(r"(.* )?(timestamp|datetime|(?<!to )date)")
_TIME_NAME = re.compile(r"(.* )?(year|time|t|ts)( .*)?")  # which may also be a measurement


def guess(table: Table, position: int, missing_values: list[Any], choice: str | None) -> Column:
    """The column's kind, from its own cells and name, unless the user has made a `choice`."""
    holds = table.series(position).holds
    passed = Column(position, choice or "other", "", missing_values)
    if choice in ("id", "date", "text"):
        return passed
    if passed.holes(table).all():
        return passed.of_kind("empty", "It had no value in the fit.")
    if choice == "number":
        read_numbers(table, position, missing_values)
        return Number(position, "number", "", missing_values, holds == "integer")
    if holds == "boolean":
        return Category(position, "boolean", "", missing_values, [False, True])
    if choice:
        return _category(passed, _count_levels(table, passed), choice)
    if holds in NUMERIC:
        return _guess_numbers(table, passed)
    return _guess_text(table, passed, protects=True)


def guess_feature(table: Table, position: int) -> Column | None:
    """The kind of a column that is only read, and so needs no protection. None is a number."""
    passed = Column(position, "other", "", [])
    if table.series(position).holds in NUMERIC:
        return None
    if passed.holes(table).all():
        return passed.of_kind("empty")
    column = _guess_text(table, passed, protects=False)
    return None if isinstance(column, Number) else column


def numeric_ids(table: Table, positions: Array) -> list[Column]:
    """Those of these numeric columns that are ids or dates, and that no other column follows."""
    columns = [Column(at, "other", "", []) for at in range(len(table.names))]
    for at in positions.tolist():
        if table.series(at).holds in ("integer", "float", "decimal"):
            columns[at] = _guess_numbers(table, columns[at])
    keep_axes(table, columns)
    return [one for one in columns if type(one) is Column and one.kind_name != "other"]


def _guess_numbers(table: Table, passed: Column) -> Column:
    position, codes = passed.position, passed.missing_values
    numbers = read_numbers(table, position, codes)
    kind, reason = _what_numbers_are(numbers, _words(table.names[position]))
    if kind == "number":
        return Number(position, kind, "", codes, table.series(position).holds == "integer")
    return passed.of_kind(kind, reason)


def _what_numbers_are(numbers: Array, name: str) -> tuple[str, str]:
    """A kind and the reason for it. The order of the rows plays no part."""
    sample = _known(numbers[:: len(numbers) // _SAMPLE + 1])
    if not len(sample):
        return "number", ""
    is_whole = bool((sample == np.rint(sample)).all())
    if is_whole and _ID_NAME.fullmatch(name):
        return "id", "Its name says so."
    if _DATE_NAME.fullmatch(name):
        return "date", "Its name says so."
    # From 2001 to 2039, in seconds, or in a thousandth, millionth or billionth of one.
    if sample.max() > 1e9 and any(_mostly(abs(sample / 1000**k - 1.6e9) < 0.6e9) for k in range(4)):
        return "date", "Its numbers read as the time since 1970."
    if sample.max() > 1e7 and _mostly(sample % 10_000 != 0):  # amounts are often round
        month, day = sample // 100 % 100, sample % 100
        is_day = (abs(month - 6.5) < 6) & (abs(day - 16) < 16)
        if is_whole and _mostly(is_day & (sample > 18e6) & (sample < 22e6)):
            return "date", "Its numbers read as year, month and day."
        digits = np.floor(np.log10(np.maximum(sample, 1))) + 1
        usual = np.median(digits)
        # Past 2**53 every float is whole, and past 20 digits it is no 64-bit id.
        is_long = _mostly(digits == usual) if usual < 16 else usual <= 20
        if is_whole and usual >= ID_DIGITS and is_long:
            return "id", f"Its numbers have {usual:.0f} digits, like ids or timestamps."
    is_time = bool(_TIME_NAME.fullmatch(name))
    if (is_whole or is_time) and _is_running(numbers, sample, is_whole):
        return "date" if is_time else "id", _RUNS
    return "number", ""


def _is_running(numbers: Array, sample: Array, is_whole: bool) -> bool:
    """Whether they are evenly spaced, or are whole and avoid the ties that chance would bring."""
    if len(sample) < FEWEST_ROWS or not _mostly(np.diff(np.sort(sample)) > 0):
        return False
    steps = np.diff(np.sort(_known(numbers)))
    step, n = np.median(steps), len(steps)
    if step > 0 and _mostly(abs(steps - step) <= 1e-6 * step):
        return True
    by_chance = n / (2 * max(steps[n // 4 : 3 * n // 4].mean(), 1))  # the birthday problem
    return is_whole and by_chance >= FEWEST_ROWS / 2 and (steps == 0).sum() < by_chance / 20


def _guess_text(table: Table, passed: Column, protects: bool) -> Column:
    """For text, text beside numbers, and columns whose type says that they are categories."""
    series, passed_as = table.series(passed.position), passed.of_kind
    if series.holds in ("date", "other"):
        return passed_as(series.holds)
    values, places = read_distinct(series, passed.missing_values)
    counts = np.bincount(places[places >= 0])
    levels = merge_spellings(values, counts) if len(values) <= _SAMPLE else Counter()
    is_few = 0 < len(levels) <= MOST_LEVELS
    if series.holds == "category" and is_few:
        return _category(passed, levels)
    repeats = is_few and list(levels.values()).count(1) <= MOST_SINGLE * counts.sum()

    texts, weights = _some_texts(values, counts)
    if _mostly([bool(DATE.fullmatch(text)) for text in texts], weights):
        return passed_as("date", "It holds dates or times as text.")
    if protects and _ID_NAME.fullmatch(_words(table.names[passed.position])):
        return passed_as("id", "Its name says so.")
    if protects and all(text.isdecimal() and len(text) >= ID_DIGITS for text in texts):
        return passed_as("id", "It holds long numbers as text.")
    if _mostly([bool(AMOUNT.fullmatch(text)) for text in texts], weights):
        odd = next((value for value in values if parse_number(value) is None), None)
        has_named_holes = bool(passed.missing_values) and len(values) < len(series.distinct[0])
        if protects and odd is None and has_named_holes:  # only they made it text
            return _guess_numbers(table, passed)
        if not (repeats and _are_levels(texts, odd, protects)):
            if odd is not None:
                return passed_as(
                    "text", f"{NUMBERS_AS_TEXT}, but {reprlib.repr(odd)} is no plain number."
                )
            if protects:
                return passed_as("text", f"{NUMBERS_AS_TEXT}.")
            return Number(passed.position, "number", "", [], False)
    if repeats:
        return _category(passed, levels)
    if len(values) == counts.sum() and not any(" " in text for text in texts):
        return passed_as("id", "None of its values repeats.")
    return passed_as("text", f"It has {len(values):,} different values in {counts.sum():,} cells.")


def _some_texts(values: list[Any], counts: Array) -> tuple[list[str], list[int]]:
    """Enough distinct values to see their form, and their counts, without marks for holes."""
    step = len(values) // _SAMPLE + 1
    found = dict(zip(map(as_text, values[::step]), counts[::step].tolist(), strict=True))
    texts = [text for text in found if text.casefold() not in HOLE_MARKS] or list(found)
    return texts, [found[text] for text in texts]


def _are_levels(texts: list[str], odd: Any, protects: bool) -> bool:
    """Whether text that repeats and looks like amounts is a category. `odd` is no number."""
    if all(parse_number(text.replace(",", "")) is None for text in texts):
        return not protects or len(texts) <= FEW_LEVELS  # "36 months" and "60 months"
    if odd is not None or not all(map(str.isdecimal, texts)):
        return not protects and len(texts) <= FEW_LEVELS
    # Whole numbers. Postal codes and ratings have one length, which amounts seldom have.
    return not protects or len(set(map(len, texts))) == 1


def _count_levels(table: Table, column: Column) -> Counter[Any]:
    values, places = read_distinct(table.series(column.position), column.missing_values)
    return merge_spellings(values, np.bincount(places[places >= 0]))


def _category(passed: Column, counts: Counter[Any], kind: str = "category") -> Category:
    levels = sorted(counts, key=lambda level: (isinstance(level, str), level))
    marks = [level for level in levels if as_text(level).casefold() in HOLE_MARKS - {"none"}]
    advice = "counts as a level. If it marks a hole, put it in missing_values."
    note = f"{marks[0]!r} {advice}" if marks else ""
    return Category(passed.position, kind, note, passed.missing_values, levels)


def join_dummies(table: Table, columns: list[Column], is_free: Array) -> None:
    """Make one category, in place, of neighbouring columns of 0 and 1 that exclude each other."""
    cells = {
        column.position: numbers
        for column in columns
        if is_free[column.position] and column.kind_name in ("number", "boolean")
        if _is_binary(numbers := read_numbers(table, column.position, column.missing_values))
    }
    end = 0
    for first in cells:
        if first < end or table.n_rows < FEWEST_ROWS / 2:
            continue
        width, may_be_none = _dummy_group(cells, first, table.names)
        if width < 2:
            continue
        end, lead = first + width, columns[first]
        names = list(map(as_text, table.names[first:end]))
        note = f"One category with the columns from {names[0]!r} to {names[-1]!r}."
        for at in range(first, end):
            columns[at] = Column(at, "dummy", note, lead.missing_values)
        levels, is_boolean = names + [None] * may_be_none, lead.kind_name == "boolean"
        columns[first] = Dummies(
            first, "dummy", note, lead.missing_values, levels, width, is_boolean
        )


def _dummy_group(cells: dict[int, Array], first: int, names: list[Any]) -> tuple[int, bool]:
    """How many columns from `first` on are one category, and whether a row may have no 1."""
    taken, end = cells[first] == 1, first + 1
    total = cells[first]
    while end in cells and not (taken & (cells[end] == 1)).any():
        if _stem(names[first]) == _stem(names[end - 1]) != _stem(names[end]) and end > first + 1:
            break
        taken, total, end = taken | (cells[end] == 1), total + cells[end], end + 1
    if (total == 1).any() and not (total == 0).any():
        return end - first, False
    # With a level dropped, only their names show that they belong together.
    stem = _stem(names[first])
    width = next((at for at in range(first, end) if _stem(names[at]) != stem), end) - first
    return (width if stem else 0), True


def keep_axes(table: Table, columns: list[Column]) -> None:
    """Let a running column predict, in place, if a measurement follows it: x in y = 2 x."""
    running = [column for column in columns if column.note == _RUNS]
    if not running:  # which spares a copy of a table of integers
        return
    rows = slice(None, None, table.n_rows // _SAMPLE + 1)
    cells = {
        column.position: read_numbers(table, column.position, column.missing_values)
        for column in columns
        if column in running or isinstance(column, Number)
    }
    counters = {one.position for one in running if _counts_rows(one, cells[one.position])}
    # Those that only step evenly come first: they may be the measurement that follows a counter.
    for column in sorted(running, key=lambda column: column.position in counters):
        at = column.position
        others = [
            other
            for other in cells
            if other != at and (at not in counters or isinstance(columns[other], Number))
        ]
        if any(_follows(cells[other][rows], cells[at][rows]) for other in others):
            kind, note = ("number", "") if at not in counters else (column.kind_name, _RUNS)
            is_integer = table.series(at).holds == "integer"
            columns[at] = Number(at, kind, note, column.missing_values, is_integer)


def _counts_rows(column: Column, numbers: Array) -> bool:
    return column.kind_name == "date" or (
        not np.isnan(numbers).any() and np.abs(np.diff(np.sort(numbers))).min() in (0, 1)
    )


def _follows(one: Array, other: Array) -> bool:
    known = np.isfinite(one) & np.isfinite(other)
    if known.sum() < FEWEST_ROWS / 2 or np.ptp(one[known]) == 0:
        return False
    return abs(np.corrcoef(rankdata(one[known]), rankdata(other[known]))[0, 1]) > FOLLOWS


def _is_binary(numbers: Array) -> bool:
    return bool(((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all())


def _mostly(is_so: Any, weights: Any = None) -> bool:
    if weights is None:
        return bool(np.count_nonzero(is_so) >= NEARLY_ALL * len(is_so))
    return sum(itertools.compress(weights, is_so)) >= NEARLY_ALL * sum(weights)


def _known(numbers: Array) -> Array:
    return numbers[np.isfinite(numbers)].astype(np.float64, copy=False)


def _words(name: Any) -> str:
    """ "customerID" and "Customer_Id" as "customer id"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", as_text(name))
    return " ".join(re.findall(r"[^\W_]+", parted)).lower()


def _stem(name: Any) -> str:
    """ "colour" of "colour_dark_red"."""
    found = re.match(r"(?:[^_]+__)?(.+?)[_=]", name) if isinstance(name, str) else None
    return found[1] if found else ""
