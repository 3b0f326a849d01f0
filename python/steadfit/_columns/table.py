"""The user's table, of any library, and tables of the same library to answer with."""

from __future__ import annotations

import functools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals
import numpy as np
from narwhals.dependencies import get_pandas, get_polars, get_pyarrow, is_polars_lazyframe
from sklearn.utils import check_array

from steadfit._columns.series import (
    ArrowSeries,
    PandasSeries,
    PolarsSeries,
    Series,
    has_long_integers,
    of_one_type,
)
from steadfit._columns.text import as_plain, as_text
from steadfit._estimator import Record
from steadfit._input import frames
from steadfit._typing import Array


class Table:
    """A frame or a two-dimensional array, which is never changed.

    `order` gives, for each column as it is seen here, its position in `native`. Tables that are
    made from this one have their columns in the order of `native`.
    """

    def __init__(self, native: Any, order: Any = None, rewrap: Any = None) -> None:
        self.native, self.n_rows, self._rewrap = native, len(native), rewrap
        self.library: str = "numpy" if isinstance(native, np.ndarray) else frames.kind_of(native)
        own_names = native.dtype.names if self.library == "numpy" else frames.column_names(native)
        self.has_names = own_names is not None
        self._own_names: Sequence[Any] = range(native.shape[1]) if own_names is None else own_names
        self._order = range(len(self._own_names)) if order is None else order
        self.is_as_given = order is None
        self.names: list[Any] = [self._own_names[at] for at in self._order]
        self._series: dict[int, Series] = {}

    @classmethod
    def of(cls, X: Any) -> Table:
        if isinstance(X, Table):
            return X
        if isinstance(X, narwhals.DataFrame):
            # Each stable version of narwhals has a module and a class of its own.
            module = sys.modules[type(X).__module__.removesuffix(".dataframe")]
            return cls(X.to_native(), rewrap=module.from_native)
        if is_polars_lazyframe(X):
            raise TypeError("X is a LazyFrame. Pass X.collect().")
        if type(X).__module__.startswith("dask"):
            raise TypeError("X is a Dask collection. Pass X.compute(), or use steadfit.dask.")
        if type(X).__name__ == "RecordBatch":
            return cls(get_pyarrow().table(X))
        if frames.is_frame(X) or (isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1):
            return cls(X)
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, object)  # or the numbers beside text would become text
        checked = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        return cls(X if np.ma.isMaskedArray(X) else checked)

    def series(self, position: int) -> Series:
        if position not in self._series:
            column = self._columns[self._order[position]]
            cls = Series if isinstance(column, np.ndarray) else _SERIES[self.library]
            self._series[position] = cls(column)
        return self._series[position]

    @functools.cached_property
    def _columns(self) -> Any:
        """In the order of `native`. Those of pandas are bare arrays, which cost far less."""
        native = self.native
        if self.library == "numpy":
            return [native[name] for name in self._own_names] if self.has_names else native.T
        if self.library == "pandas":
            return [
                one.values
                if isinstance(one.dtype, np.dtype) and one.dtype.kind not in "mM"
                else one.array
                for _, one in native.items()
            ]
        return native.get_columns() if self.library == "polars" else native.columns

    def reordered(self, positions: Any) -> Table:
        return Table(self.native, [self._order[at] for at in positions], self._rewrap)

    def row_labels(self, rows: Array) -> Array:
        """The labels of these rows in a pandas index, and otherwise their positions."""
        return self.native.index[rows].to_numpy() if self.library == "pandas" else np.asarray(rows)

    def values(self, rows: Array, positions: Array) -> Array:
        """The cells (rows[i], positions[i]) as the user's own objects, with None for a hole."""
        rows, positions = np.broadcast_arrays(np.asarray(rows, np.intp), positions)
        cells = np.full(rows.shape, None, object)
        for position in np.unique(positions):
            series = self.series(int(position))
            wanted = (positions == position) & ~series.missing[rows]
            cells[wanted] = np.fromiter(series.values(rows[wanted]), object)
        return cells

    def with_columns(self, columns: Mapping[Any, Any]) -> Any:
        """A native copy, in which the columns at these positions are the given native ones."""
        columns = {self._order[position]: column for position, column in columns.items()}
        if self.library == "numpy":
            return _numpy_with(self.native, columns)
        if self.library == "pandas":
            columns = dict(enumerate(self._columns)) | columns
            return self._wrapped(_pandas_with(self.native, columns))
        if self.library == "polars":
            return self._wrapped(self.native.with_columns(columns.values()))
        return self._wrapped(_arrow_with(self.native, columns))

    def like(self, matrix: Array, positions: Any = None) -> Any:
        """`matrix` as a table of this kind, with this index and the columns at `positions`."""
        own = np.asarray(self._order)[slice(None) if positions is None else positions]
        if (np.diff(own) < 0).any():
            matrix, own = matrix[:, np.argsort(own)], np.sort(own)
        if self.library == "pandas":
            frame = get_pandas().DataFrame(matrix, self.native.index, self.native.columns[own])
            return self._wrapped(frame)
        if not self.has_names:
            return matrix
        return self.result({self._own_names[at]: matrix[:, j] for j, at in enumerate(own)})

    def result(self, columns: Mapping[str, Any]) -> Any:
        """A new table of this kind. For numpy it is a structured array."""
        if self.library == "numpy":
            arrays = [_as_array(column) for column in columns.values()]
            dtype = [(name, one.dtype) for name, one in zip(columns, arrays, strict=True)]
            table = np.empty(len(arrays[0]), dtype)
            for name, one in zip(columns, arrays, strict=True):
                table[name] = one
            return table
        if self.library == "pandas":
            frame = get_pandas().DataFrame({name: _as_array(one) for name, one in columns.items()})
            exact = {name: frame[name] for name, one in columns.items() if has_long_integers(one)}
            return self._wrapped(frame.infer_objects().assign(**exact))
        typed = {name: _typed(_as_array(one)) for name, one in columns.items()}
        build = get_polars().DataFrame if self.library == "polars" else get_pyarrow().table
        return self._wrapped(build(typed))

    def _wrapped(self, native: Any) -> Any:
        return native if self._rewrap is None else self._rewrap(native)


@dataclass(frozen=True, eq=False)
class Header(Record, kind="table header"):
    """The columns of the training table. `names` is None for an array."""

    count: int
    names: list[Any] | None

    def __post_init__(self) -> None:
        if self.names is not None and len(self.names) != self.count:
            raise ValueError("the columns do not match their names")

    @classmethod
    def of(cls, table: Table) -> Header:
        return cls(len(table.names), list(map(as_plain, table.names)) if table.has_names else None)

    def align(self, X: Any, owner: str = "steadfit") -> Table:
        """X with its columns in the training order: by name if both have names."""
        table = Table.of(X)
        if self.names is None or not table.has_names:
            self.check_count(len(table.names), owner)
            return table
        if table.names == self.names or (given := list(map(as_text, table.names))) == self._keys:
            return table
        places = {key: at for at, key in enumerate(given)}
        lacking = [name for name in self.names if as_text(name) not in places]
        unknown = [name for name in table.names if as_text(name) not in self._places]
        if lacking or unknown:
            raise ValueError(
                "The feature names should match those that were passed during fit. X "
                + " and ".join(
                    f"{verb} {names[:10]}"
                    for verb, names in [("lacks", lacking), ("has the new columns", unknown)]
                    if names
                )
                + "."
            )
        if len(places) < max(len(given), self.count):
            raise ValueError("X has columns of the same name: they must keep the order of the fit.")
        return table.reordered([places[key] for key in self._keys])

    def check_count(self, count: int, owner: str = "steadfit") -> None:
        if count != self.count:
            raise ValueError(
                f"X has {count} features, but {owner} is expecting {self.count} features as input."
            )

    def positions(self, names: Any, argument: str) -> Array:
        """The positions of one name or several. An array's columns are named by position."""
        is_one = not np.iterable(names) or isinstance(names, str) or as_text(names) in self._places
        found: list[int] = []
        for name in [] if names is None else [names] if is_one else names:
            if as_text(name) not in self._places:
                raise ValueError(
                    f"{argument} names the column {name!r}, which X does not have. Its columns "
                    f"are {self.labels[:30]}{' and more' * (self.count > 30)}."
                )
            found += self._places[as_text(name)]
        return np.array(found, np.intp)

    @functools.cached_property
    def labels(self) -> list[Any]:
        return list(range(self.count)) if self.names is None else self.names

    @functools.cached_property
    def _keys(self) -> list[str]:
        return list(map(as_text, self.labels))

    @functools.cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for position, key in enumerate(self._keys):
            places.setdefault(key, []).append(position)
        return places


def extension_series(column: Any) -> Series | None:
    """A column of pandas, Polars or Arrow, unless it is only a numpy array with a name."""
    column, library = frames.unwrapped(column), frames.kind_of(column)
    if not frames.is_series(column) or library not in _SERIES:
        return None
    if library == "pandas":  # pandas 2 would factorize a column of objects only up to a NUL
        return None if isinstance(column.dtype, np.dtype) else PandasSeries(column.array)
    return _SERIES[library](column)


def _as_array(column: Any) -> Array:
    if isinstance(column, np.ndarray):
        return column
    is_numeric = len(types := set(map(type, column))) == 1 and np.isscalar(column[0])
    return np.array(column) if is_numeric and types != {str} else np.fromiter(column, object)


def _typed(column: Array) -> Any:
    """For Polars or Arrow. Objects that are too few to have a type are text."""
    return (of_one_type(column) or np.array([], str)) if column.dtype == object else column


def _numpy_with(array: Array, columns: dict[int, Any]) -> Array:
    if fields := array.dtype.names:
        copy = array.astype([(f, columns.get(at, array[f]).dtype) for at, f in enumerate(fields)])
    else:
        copy = array.astype(np.result_type(array.dtype, *{one.dtype for one in columns.values()}))
    for at, column in columns.items():
        copy[fields[at] if fields else np.s_[:, at]] = column
    return copy


def _pandas_with(frame: Any, columns: dict[int, Any]) -> Any:
    """From all its columns, since setting them one by one takes several times as long."""
    pandas, rows = get_pandas(), get_pandas().RangeIndex(len(frame))
    for at, column in columns.items():
        if column.dtype == object:  # or pandas would infer text or dates
            columns[at] = pandas.Series(column, rows, object)
    copy = frame._constructor(columns, rows, copy=True)
    copy.index, copy.columns = frame.index, frame.columns
    return copy.__finalize__(frame)


def _arrow_with(table: Any, columns: dict[int, Any]) -> Any:
    for at, column in columns.items():
        table = table.set_column(at, table.field(at).with_type(column.type), column)
    return table


_SERIES = {"pandas": PandasSeries, "polars": PolarsSeries, "pyarrow": ArrowSeries}
