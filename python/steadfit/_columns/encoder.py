"""A table as it comes, to a matrix of features."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from steadfit._columns.guess import MOST_LEVELS, NUMBERS_AS_TEXT, guess_feature, numeric_ids
from steadfit._columns.kinds import HOLE, Category, Column, read_numbers
from steadfit._columns.series import NUMERIC
from steadfit._columns.table import Header, Table
from steadfit._estimator import Axes, Record
from steadfit._input import check_features, frames
from steadfit._typing import Array

_MEDIAN_ROWS = 255  # for holes in a column that had none in the fit

_STEPS = {
    "date": "Turn it into numbers first, such as the year and the weekday, with skrub's "
    "DatetimeEncoder or a FunctionTransformer in a ColumnTransformer",
    "id": "Drop it, since an id says nothing about new rows",
    "text": "Free text needs a step before the model, such as TfidfVectorizer in a "
    f"ColumnTransformer, and a category of over {MOST_LEVELS} levels needs TargetEncoder",
    "numbers": "Convert it first, with pandas.to_numeric or the options na_values, thousands and "
    "decimal of read_csv",
    "other": "Each cell of this argument must be a string or a number: give a list a column for "
    "each of its items",
}


@dataclass(frozen=True, eq=False)
class Encoder(Record, kind="feature encoder"):
    """A number or a boolean is one feature, and a category has one of 0 or 1 for each level.

    The features keep the order of their columns. After them comes one for each column in
    `with_holes`, which is 1 where its cell is a hole. An unseen level is 0 in all its features.
    """

    header: Header
    others: list[Column]  # those that are not numbers
    medians: Annotated[Array | None, Axes("numeric columns")]  # None leaves holes as NaN
    with_holes: Annotated[Array, Axes("columns with holes", holds="integers")]

    @classmethod
    def of(cls, X: Any, fill: bool = True, skip: bool = False) -> Encoder:
        """Free text, dates and ids that are text raise an error, unless it may `skip` them.

        It then skips a frame's numeric ids and dates too. Numbers that are written as text, such
        as "1,200", always raise an error: they were meant to count.
        """
        no_holes = np.empty(0, np.intp)
        table = Table.of(frames.spread_vectors(X))
        header, others = Header.of(table), _non_numbers(table)
        for column in others:
            may_skip = skip and not column.note.startswith(NUMBERS_AS_TEXT)
            if not (isinstance(column, Category) or column.kind_name == "empty" or may_skip):
                _refuse(column, table)
        unfilled = cls(header, others, None, no_holes)
        if skip and table.has_names:
            ids = numeric_ids(table, unfilled._number_positions)
            without_ids = cls(header, [*others, *ids], None, no_holes)
            if without_ids.n_features:  # or they are what the user wants to watch
                unfilled, others = without_ids, without_ids.others
        if others and not unfilled.n_features:
            raise ValueError("X has no column of numbers, booleans or categories.")
        if not fill:
            return unfilled
        numbers = unfilled._numbers(table)
        has_holes = np.zeros(header.count, bool)
        if sp.issparse(numbers):
            medians = np.zeros(numbers.shape[1])
        else:
            medians, has_holes[unfilled._number_positions] = _medians(numbers)
        for column in unfilled._categories:
            has_holes[column.position] = column.holes(table).any()
        return cls(header, others, medians, np.flatnonzero(has_holes))

    def transform(self, X: Any) -> Any:
        """Floats, (n, n_features). A sparse X stays sparse, and float32 stays float32."""
        if sp.issparse(X):
            self.header.check_count(X.shape[1])
            if self.is_plain:
                return self._filled(check_features(X))
            X = X.toarray()
        table = self.header.align(frames.spread_vectors(X))
        numbers = self._numbers(table)
        if self.is_plain:
            return self._filled(numbers)
        numbers = numbers.toarray() if sp.issparse(numbers) else numbers
        features = np.zeros((table.n_rows, self.n_features), numbers.dtype)
        features[:, self._starts[self._number_positions]] = self._filled(numbers)
        holes = np.zeros((table.n_rows, self.header.count), bool)
        holes[:, self._number_positions] = np.isnan(numbers)
        for column in self._categories:
            codes, start = column.read(table), self._starts[column.position]
            rows = np.flatnonzero(codes >= 0)
            features[rows, start + codes[rows]] = 1
            holes[:, column.position] = codes == HOLE
            if self.medians is None:
                features[codes == HOLE, start : start + len(column.levels)] = np.nan
        features[:, self._starts[-1] :] = holes[:, self.with_holes]
        return features

    def decode(self, features: Array) -> Array:
        """Objects, (n, columns): numbers, each category's strongest level, and None elsewhere."""
        cells = np.full((len(features), self.header.count), None, object)
        cells[:, self._number_positions] = features[:, self._starts[self._number_positions]]
        for column in self._categories:
            part = features[:, self._starts[column.position] : self._starts[column.position + 1]]
            levels = np.fromiter(column.levels, object)[part.argmax(axis=1)]
            cells[:, column.position] = np.where(np.isnan(part).any(axis=1), None, levels)
        return cells

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether the features of a row without holes are its columns as they stand."""
        return not self.others and not len(self.with_holes)

    @property
    def names(self) -> list[Any]:
        return self.header.labels

    @property
    def n_features(self) -> int:
        return int(self._starts[-1]) + len(self.with_holes)

    @functools.cached_property
    def source(self) -> Array:
        """The position of each feature's column."""
        own = np.repeat(np.arange(self.header.count), np.diff(self._starts))
        return np.concatenate([own, self.with_holes])

    @functools.cached_property
    def is_indicator(self) -> Array:
        """Which features stand for a level or for a hole."""
        is_indicator = np.ones(self.n_features, bool)
        is_indicator[self._starts[self._number_positions]] = False
        return is_indicator

    @property
    def feature_names(self) -> list[str]:
        names = [f"x{name}" if self.header.names is None else str(name) for name in self.names]
        features = [names[position] for position in self.source]
        for column in self._categories:
            for at, level in enumerate(column.levels, self._starts[column.position]):
                features[at] += f"={level}"
        own = self._starts[-1]
        return features[:own] + [f"{name} is missing" for name in features[own:]]

    @functools.cached_property
    def _categories(self) -> list[Category]:
        return [column for column in self.others if isinstance(column, Category)]

    @functools.cached_property
    def _number_positions(self) -> Array:
        return np.delete(np.arange(self.header.count), [one.position for one in self.others])

    @functools.cached_property
    def _starts(self) -> Array:
        """Where each column's features begin, and where the last one's end."""
        widths = np.ones(self.header.count, np.intp)
        for column in self.others:
            widths[column.position] = len(column.levels) if isinstance(column, Category) else 0
        return np.concatenate([[0], np.cumsum(widths)])

    def _numbers(self, table: Table) -> Any:
        if not self.others and table.is_as_given and _is_numeric(table):
            return check_features(table.native)
        numbers = np.empty((len(self._number_positions), table.n_rows))
        for j, position in enumerate(self._number_positions):
            numbers[j] = read_numbers(table, position, [])
        return numbers.T

    def _filled(self, numbers: Any) -> Any:
        stored = numbers.data if sp.issparse(numbers) else numbers
        if self.medians is None or np.isfinite(stored).all():
            return numbers
        if np.isinf(stored).any():
            row, column = (at[0] for at in (abs(numbers) == np.inf).nonzero())
            raise ValueError(
                f"X contains infinity, first in row {row}, column "
                f"{self.names[self._number_positions[column]]!r}. Replace it by NaN, which counts "
                "as missing."
            )
        if not sp.issparse(numbers):
            return np.where(np.isnan(numbers), self.medians.astype(numbers.dtype), numbers)
        filled = numbers.copy()
        filled.data = np.where(np.isnan(stored), self.medians[numbers.indices], stored)
        return filled


def _is_numeric(table: Table) -> bool:
    if table.library == "numpy":
        return table.native.dtype.kind in "fiub"
    if table.library == "pandas":
        return all(dtype.kind in "fiub" for dtype in set(table.native.dtypes))
    return all(table.series(at).holds in NUMERIC for at in range(len(table.names)))


def _non_numbers(table: Table) -> list[Column]:
    if _is_numeric(table):
        return []
    guesses = [guess_feature(table, position) for position in range(len(table.names))]
    return [column for column in guesses if column is not None]


def _refuse(column: Column, table: Table) -> None:
    kind = "numbers" if column.note.startswith(NUMBERS_AS_TEXT) else column.kind_name
    what = {"date": "holds dates or times", "id": "looks like an id", "text": "is free text"}
    raise (TypeError if kind == "other" else ValueError)(
        f"The column {table.names[column.position]!r} of X {what.get(kind, 'is not numeric')}. "
        f"{column.note} {_STEPS[kind]}.".replace("  ", " ")
        + " If it is a category, give it that type." * (kind in ("id", "text"))
    )


def _medians(numbers: Array) -> tuple[Array, Array]:
    """Each column's lower median, which is a value that it holds, and whether it has holes."""
    has_holes = np.zeros(numbers.shape[1], bool)
    if not numbers.size:
        return np.zeros(numbers.shape[1]), has_holes
    sample = np.sort(numbers[:: len(numbers) // _MEDIAN_ROWS + 1].T)
    medians = sample[:, (sample.shape[1] - 1) // 2].astype(np.float64)
    if np.isnan(numbers.min()):
        has_holes[:] = np.isnan(numbers).any(axis=0)
    for j in np.flatnonzero(has_holes):
        known = numbers[~np.isnan(numbers[:, j]), j]
        medians[j] = np.quantile(known, 0.5, method="lower") if len(known) else 0
    return np.nan_to_num(medians, posinf=0, neginf=0), has_holes
