"""A whole table to numbers and codes, and changed cells back into it."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._columns.guess import CHOICES, guess, join_dummies, keep_axes
from steadfit._columns.kinds import Category, Column, Dummies, Number
from steadfit._columns.table import Header, Table
from steadfit._columns.text import as_plain
from steadfit._estimator import Record
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Schema(Record, kind="table schema"):
    """The kind of each column of a table.

    A model sees p numbers and q categories, each in the order of the columns. A boolean column is
    a category, and so is a group of dummy columns. The other columns are passed through.
    """

    header: Header
    columns: list[Column]

    def __post_init__(self) -> None:
        if [column.position for column in self.columns] != list(range(self.header.count)):
            raise ValueError("the columns do not match the header")

    @classmethod
    def of(cls, X: Any, kinds: Any = None, missing_values: Any = None) -> Schema:
        """`kinds` maps names to CHOICES. `missing_values` is a code, a list, or a dict of those."""
        table = Table.of(X)
        if not (table.n_rows and table.names):
            raise ValueError(f"X is empty: its shape is {table.n_rows, len(table.names)}.")
        header = Header.of(table)
        choices, codes = _choices(header, kinds), _codes(header, missing_values)
        columns = [guess(table, at, codes[at], choices[at]) for at in range(header.count)]
        join_dummies(table, columns, np.array([choice is None for choice in choices]))
        keep_axes(table, columns)
        return cls(header, columns)

    @property
    def names(self) -> list[Any]:
        return self.header.labels

    @property
    def kinds(self) -> list[str]:
        return [column.kind_name for column in self.columns]

    @property
    def notes(self) -> list[str]:
        return [column.note for column in self.columns]

    @functools.cached_property
    def numbers(self) -> list[Number]:
        return [column for column in self.columns if isinstance(column, Number)]

    @functools.cached_property
    def categories(self) -> list[Category]:
        return [column for column in self.columns if isinstance(column, Category)]

    @functools.cached_property
    def number_positions(self) -> Array:
        return np.array([column.position for column in self.numbers], np.intp)

    @functools.cached_property
    def category_positions(self) -> Array:
        return np.array([column.position for column in self.categories], np.intp)

    @functools.cached_property
    def n_levels(self) -> Array:
        return np.array([len(column.levels) for column in self.categories], np.intp)

    @functools.cached_property
    def is_fixed(self) -> Array:
        """Which numbers are running ids or dates, which predict others and are never repaired."""
        return np.array([column.kind_name != "number" for column in self.numbers], bool)

    def positions(self, names: Any, argument: str) -> Array:
        return self.header.positions(names, argument)

    def level(self, category: int, code: int) -> Any:
        return self.categories[category].levels[code]

    def align(self, X: Any, owner: str = "steadfit") -> Table:
        return self.header.align(X, owner)

    def read(self, X: Any) -> tuple[Array, Array]:
        """(n, p) float64 with NaN for holes, and (n, q) int32 with HOLE and UNSEEN."""
        table = self.align(X)
        codes = _side_by_side(self.categories, table, np.int32)
        if self._is_matrix(table) and table.native.dtype == np.float64:
            return np.array(table.native, order="C"), codes
        return _side_by_side(self.numbers, table, np.float64), codes

    def write(
        self, X: Any, numbers: Array, codes: Array, where_numbers: Array, where_codes: Array
    ) -> Any:
        """A copy of the user's table in which only the cells in the two masks are new.

        The holes of a numeric column that was empty in the fit become 0, as in scikit-learn's
        imputers, so that the next step of a Pipeline gets numbers.
        """
        table = self.align(X)
        if self._is_matrix(table):
            copy = table.native.copy()
            np.copyto(copy, numbers, where=where_numbers)
            return copy
        changed: dict[int, Any] = {}
        parts: Any = [
            (self.numbers, numbers, where_numbers),
            (self.categories, codes, where_codes & (codes >= 0)),
        ]
        for columns, values, where in parts:
            for j, rows in enumerate(map(np.flatnonzero, np.ascontiguousarray(where.T))):
                if len(rows):
                    changed |= columns[j].write(table, rows, values[rows, j])
        for column in self.columns:
            if column.kind_name == "empty":
                series, rows = table.series(column.position), np.flatnonzero(column.holes(table))
                if len(rows) and series.holds in ("float", "integer"):
                    changed[column.position] = series.replace(rows, [0.0] * len(rows))
        return table.with_columns(changed)

    def spread(self, per_number: Array, per_category: Array) -> Array:
        """Values for the numbers and the categories as one for each column, and 0 elsewhere."""
        spread = np.zeros((*per_number.shape[:-1], self.header.count))
        spread[..., self.number_positions] = per_number
        for j, column in enumerate(self.categories):
            width = column.width if isinstance(column, Dummies) else 1
            spread[..., column.position : column.position + width] = per_category[..., j, None]
        return spread

    def holes(self, X: Any) -> Array:
        """How many holes each column has."""
        table = self.align(X)
        return np.array([column.holes(table).sum() for column in self.columns])

    def _is_matrix(self, table: Table) -> bool:
        """Whether the table is an array of floats that needs no look at any one column."""
        is_floats = type(table.native) is np.ndarray and table.native.dtype.kind == "f"
        return is_floats and self._are_all_floats

    @functools.cached_property
    def _are_all_floats(self) -> bool:
        usual = [one for one in self.numbers if not (one.is_integer or one.missing_values)]
        return len(usual) == self.header.count


def _side_by_side(columns: list[Any], table: Table, dtype: Any) -> Array:
    by_column = np.empty((len(columns), table.n_rows), dtype)
    for j, column in enumerate(columns):
        by_column[j] = column.read(table)
    return np.ascontiguousarray(by_column.T)


def _choices(header: Header, kinds: Any) -> list[str | None]:
    if not isinstance(kinds, Mapping | None):
        raise ValueError(f"kinds must be a dict from column names to {CHOICES}; got {kinds!r}.")
    choices: list[str | None] = [None] * header.count
    for name, kind in (kinds or {}).items():
        if kind not in CHOICES:
            raise ValueError(f"kinds gives {name!r} the kind {kind!r}. Choose from {CHOICES}.")
        for position in header.positions([name], "kinds"):
            choices[position] = kind
    return choices


def _codes(header: Header, missing_values: Any) -> list[list[Any]]:
    def listed(codes: Any) -> list[Any]:
        is_several = np.iterable(codes) and not isinstance(codes, str | bytes)
        plain = [as_plain(code) for code in (codes if is_several else [codes]) if code is not None]
        return [code for code in plain if code == code]

    if not isinstance(missing_values, Mapping):
        return [listed(missing_values)] * header.count
    codes: list[list[Any]] = [[]] * header.count
    for name, of_column in missing_values.items():
        for position in header.positions([name], "missing_values"):
            codes[position] = listed(of_column)
    return codes
