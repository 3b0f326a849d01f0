"""One column in its own library: what it holds, its values, and a copy with some cells replaced."""

from __future__ import annotations

import contextlib
import datetime
import functools
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas, get_polars, get_pyarrow

from steadfit._columns.text import as_plain, as_text
from steadfit._typing import Array

NUMERIC = ("integer", "float", "decimal", "boolean", "nothing")  # the last has only holes

_FEW_CELLS = 4096  # up to here a dict is quicker than the fixed cost of a query in Polars

_HOLDS_BY_DTYPE = dict.fromkeys("iu", "integer") | dict.fromkeys("mM", "date")
_HOLDS_BY_DTYPE |= {"f": "float", "b": "boolean", "U": "text", "T": "text", "S": "bytes"}
_HOLDS_BY_TYPE: dict[str, Any] = {
    "boolean": bool | np.bool_,
    "date": datetime.date | datetime.time | datetime.timedelta | np.datetime64 | np.timedelta64,
    "integer": Integral,
    "float": Real,
    "decimal": Decimal,
    "text": str,
    "bytes": bytes,
}


class Series:
    """A column as a numpy array. The subclasses wrap those of pandas, Polars and Arrow."""

    def __init__(self, native: Any) -> None:
        self.native = native

    @functools.cached_property
    def holds(self) -> str:
        """One of NUMERIC, or text, bytes, category, date, mixed (text and numbers) or other."""
        if self.native.dtype != object:
            return _HOLDS_BY_DTYPE.get(self.native.dtype.kind, "other")
        found = {
            next((name for name, base in _HOLDS_BY_TYPE.items() if issubclass(cls, base)), "other")
            for cls in set(map(type, self.native[~self.missing]))
        }
        if len(found) <= 1:
            return found.pop() if found else "nothing"
        if found <= set(NUMERIC):
            return "float"
        return "other" if "other" in found else "date" if "date" in found else "mixed"

    @functools.cached_property
    def missing(self) -> Array:
        cells = np.ma.getdata(self.native)
        if cells.dtype.kind not in "OT":
            missing = cells != cells
        elif pandas := get_pandas():
            missing = pandas.isna(cells.astype(object, copy=False))
        else:
            missing = np.array([cell is None or _is_nan(cell) for cell in cells], bool)
        return missing | np.ma.getmask(self.native)

    def floats(self) -> Array:
        """Of a column that holds one of NUMERIC, with NaN for holes. float32 stays float32."""
        cells = np.ma.getdata(self.native)
        if cells.dtype == object or np.ma.is_masked(self.native):
            cells = np.where(self.missing, np.nan, cells)
        return cells if cells.dtype == np.float32 else cells.astype(np.float64, copy=False)

    def values(self, rows: Array) -> list[Any]:
        """These cells as Python objects."""
        cells = np.ma.getdata(self.native)[rows]
        return list(cells) if cells.dtype.kind in "mM" else cells.tolist()

    @functools.cached_property
    def distinct(self) -> tuple[list[Any], Array]:
        """The distinct values, and each cell's place among them: -1 for a hole."""
        present, places = np.flatnonzero(~self.missing), np.full(len(self.missing), -1)
        values, places[present] = _factorize(self.values(present))
        return values, places

    def replace(self, rows: Array, values: list[Any]) -> Any:
        """A native copy with these cells replaced, of the same type if that can hold them."""
        with contextlib.suppress(ValueError, TypeError, ArithmeticError):
            return self._replace(rows, self._as_held(values))
        # Such as a level for a column that came as NaN, because this batch has none of its values.
        everything = self.values(np.arange(len(self.missing)))
        if self.holds in ("decimal", "boolean") and isinstance(values[0], float):
            everything = self.floats().tolist()
        cells = [
            None if hole else cell for cell, hole in zip(everything, self.missing, strict=True)
        ]
        for row, value in zip(rows, values, strict=True):
            cells[row] = value
        return self._from_list(cells)

    def integer_range(self) -> tuple[float, float]:
        """The floats that a column of integers can hold."""
        try:
            limits = np.iinfo(self._numpy_type())
        except (TypeError, ValueError):
            return -np.inf, np.inf
        return float(limits.min), float(np.floor(np.nextafter(float(limits.max + 1), 0)))

    def _as_held(self, values: list[Any]) -> list[Any]:
        match self.holds:
            case "integer":
                return [_exactly(int, value) for value in values]
            case "boolean":
                return [_exactly(bool, value) for value in values]
            case "decimal":
                return [Decimal(as_text(value)) for value in values]
            case "text":
                return [value if type(value) is str else as_text(value) for value in values]
            case "bytes":
                return [as_text(value).encode() for value in values]
            case "category" | "date" | "other":  # a level that is no plain value is stored as text
                own = {as_text(level): level for level in self._levels()}
                exact = set(self._levels())
                return [one if one in exact else own.get(as_text(one), one) for one in values]
        return values

    def _levels(self) -> list[Any]:
        return self.distinct[0]

    def _numpy_type(self) -> Any:
        return self.native.dtype

    def _replace(self, rows: Array, values: list[Any]) -> Any:
        dtype = self.native.dtype
        if dtype.kind in "US":  # numpy would cut a longer text short
            dtype = np.result_type(dtype, np.array(values))
        elif dtype.kind == "f" and str in map(type, values):
            raise TypeError("text is no number")  # numpy would take the level "007" for 7
        copy = self.native.astype(dtype)
        copy[rows] = values
        return copy

    def _from_list(self, cells: list[Any]) -> Any:
        are_numbers = set(map(type, cells)) <= {int, float, type(None)}
        return np.array(cells, np.float64 if are_numbers else object)


class PandasSeries(Series):
    """An extension array. A column of pandas with a type of numpy's is a plain `Series`."""

    @functools.cached_property
    def holds(self) -> str:
        dtype = self.native.dtype
        if hasattr(dtype, "pyarrow_dtype"):
            return _arrow_holds(dtype.pyarrow_dtype)
        if dtype.type is str:
            return "text"
        if dtype.name == "category" or dtype.name.startswith("period"):
            return "category" if dtype.name == "category" else "date"
        if dtype.kind == "O":
            return Series(np.asarray(self.native, object)).holds
        return _HOLDS_BY_DTYPE.get(dtype.kind, "other")

    @functools.cached_property
    def missing(self) -> Array:
        return np.asarray(self.native.isna())

    def floats(self) -> Array:
        single = self._numpy_type() == np.float32
        return self.native.to_numpy(np.float32 if single else np.float64, na_value=np.nan)

    def values(self, rows: Array) -> list[Any]:
        return self.native.take(rows).astype(object).tolist()

    @functools.cached_property
    def distinct(self) -> tuple[list[Any], Array]:
        places, values = self.native.factorize()
        return values.astype(object).tolist(), places

    def _levels(self) -> list[Any]:
        is_declared = self.native.dtype.name == "category"
        return self.native.categories.tolist() if is_declared else self.distinct[0]

    def _numpy_type(self) -> Any:
        dtype = self.native.dtype
        return getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))

    def _replace(self, rows: Array, values: list[Any]) -> Any:
        pandas, dtype = get_pandas(), self.native.dtype
        if hasattr(dtype, "pyarrow_dtype"):
            column = ArrowSeries(self.native.__arrow_array__())
            return dtype.__from_arrow__(column._replace(rows, values))
        if isinstance(dtype, pandas.SparseDtype):
            return pandas.array(Series(np.asarray(self.native))._replace(rows, values), dtype)
        cells = self.native.copy()
        if dtype.name == "category":
            new = [value for value in dict.fromkeys(values) if value not in dtype.categories]
            cells = cells.add_categories(new) if new else cells
        cells[rows] = values
        return cells


class PolarsSeries(Series):
    @functools.cached_property
    def holds(self) -> str:
        dtype = self.native.dtype
        if dtype.is_numeric():
            return "integer" if dtype.is_integer() else "float" if dtype.is_float() else "decimal"
        if dtype.is_temporal():
            return "date"
        names = {"Boolean": "boolean", "String": "text", "Binary": "bytes", "Null": "nothing"}
        names |= {"Categorical": "category", "Enum": "category"}
        return names.get(dtype.base_type().__name__, "other")

    @functools.cached_property
    def missing(self) -> Array:
        return (
            np.isnan(self.floats()) if self.holds == "float" else self.native.is_null().to_numpy()
        )

    def floats(self) -> Array:
        if str(self.native.dtype) in ("Float32", "Float64"):
            return self.native.to_numpy()
        return self.native.cast(get_polars().Float64).to_numpy()

    def values(self, rows: Array) -> list[Any]:
        return self.native.gather(rows).to_list()

    @functools.cached_property
    def distinct(self) -> tuple[list[Any], Array]:
        if self.holds not in ("text", "category"):
            return super().distinct
        if len(self.native) <= _FEW_CELLS:
            return _factorize(self.native.to_list())
        cells = self.native.cast(str)
        values = cells.unique(maintain_order=True).drop_nulls()
        places = cells.cast(get_polars().Enum(values)).to_physical().cast(int).fill_null(-1)
        return values.to_list(), places.to_numpy()

    def _numpy_type(self) -> Any:
        return str(self.native.dtype).lower()

    def _replace(self, rows: Array, values: list[Any]) -> Any:
        polars, dtype = get_polars(), self.native.dtype
        if self.holds == "category":
            texts = PolarsSeries(self.native.cast(str)).replace(rows, values)
            if dtype == polars.Enum:
                dtype = polars.Enum(list(dict.fromkeys([*dtype.categories, *texts.gather(rows)])))
            return texts.cast(dtype)
        if dtype == polars.Null:
            raise TypeError("it can hold no value")
        try:
            new = polars.Series(values, dtype=dtype)
        except (polars.exceptions.PolarsError, RuntimeError) as error:
            raise ValueError(error) from error
        return polars.concat([self.native, new]).gather(_sources(self.native, rows))

    def _from_list(self, cells: list[Any]) -> Any:
        return get_polars().Series(self.native.name, of_one_type(cells))


class ArrowSeries(Series):
    @functools.cached_property
    def holds(self) -> str:
        return _arrow_holds(self.native.type)

    @functools.cached_property
    def missing(self) -> Array:
        return np.asarray(self._plain.is_null(nan_is_null=True))

    def floats(self) -> Array:
        single = self.native.type == "float32"
        return (self.native if single else self.native.cast("float64", safe=False)).to_numpy()

    def values(self, rows: Array) -> list[Any]:
        return self._plain.take(rows).to_pylist()

    @functools.cached_property
    def distinct(self) -> tuple[list[Any], Array]:
        if self.holds not in ("text", "category"):
            return super().distinct
        encoded = self._plain.combine_chunks().dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()

    @functools.cached_property
    def _plain(self) -> Any:
        """Without a dictionary or views, which few of Arrow's functions take."""
        column = self.native
        if self.holds == "category":
            chunks = [_without_views(one.dictionary).take(one.indices) for one in column.chunks]
            return get_pyarrow().chunked_array(chunks, None if chunks else column.type.value_type)
        return _without_views(column)

    def _numpy_type(self) -> Any:
        return str(self.native.type)

    def _replace(self, rows: Array, values: list[Any]) -> Any:
        arrow, dtype = get_pyarrow(), self.native.type
        if self.holds == "decimal":
            values = [round(value, dtype.scale) for value in values]
        joined = arrow.chunked_array([*self._plain.chunks, arrow.array(values, self._plain.type)])
        cells = joined.take(_sources(self.native, rows))
        if self.holds != "category":
            return cells.cast(dtype)
        # The levels keep their order, which an ordered dictionary gives a meaning.
        known = [_without_views(chunk.dictionary) for chunk in self.native.chunks]
        levels = arrow.chunked_array([*known, *cells.chunks]).unique().drop_null()
        places = arrow.compute.index_in(cells, levels).cast(dtype.index_type).combine_chunks()
        levels = levels.cast(dtype.value_type)
        return arrow.DictionaryArray.from_arrays(places, levels, ordered=dtype.ordered)

    def _from_list(self, cells: list[Any]) -> Any:
        return get_pyarrow().array(of_one_type(cells))


def of_one_type(objects: Any) -> list[Any]:
    """A column of Polars or Arrow holds one type, so numbers beside text become text."""
    cells = [None if cell is None else as_plain(cell) for cell in objects]
    types = set(map(type, cells)) - {type(None)}
    if len(types) < 2:
        return cells
    convert = float if types == {int, float} and not has_long_integers(cells) else as_text
    return [None if cell is None else convert(cell) for cell in cells]


def has_long_integers(column: Any) -> bool:
    """Whether floats would round some of these objects."""
    is_typed = isinstance(column, np.ndarray) and column.dtype != object
    return not is_typed and any(type(cell) is int and abs(cell) > 2**53 for cell in column)


def _factorize(cells: list[Any]) -> tuple[list[Any], Array]:
    """The distinct values, and each cell's place among them: -1 for None."""
    values = [value for value in dict.fromkeys(cells) if value is not None]
    places = {None: -1} | {value: place for place, value in enumerate(values)}
    return values, np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


@functools.lru_cache
def _arrow_holds(dtype: Any) -> str:
    types = get_pyarrow().types
    tests = {"integer": types.is_integer, "decimal": types.is_decimal, "date": types.is_temporal}
    tests |= {"float": types.is_floating, "boolean": types.is_boolean}
    tests |= {"category": types.is_dictionary}
    name = str(dtype).removeprefix("large_").removesuffix("_view")
    by_name = {"string": "text", "binary": "bytes", "null": "nothing"}.get(name, "other")
    return next((holds for holds, test in tests.items() if test(dtype)), by_name)


def _without_views(column: Any) -> Any:
    wider = {"string_view": "large_string", "binary_view": "large_binary"}.get(str(column.type))
    return column.cast(wider) if wider else column


def _sources(column: Any, rows: Array) -> Array:
    """Where each cell of the copy comes from, with the new values standing after the column."""
    sources = np.arange(len(column))
    sources[rows] = len(column) + np.arange(len(rows))
    return sources


def _exactly(cls: type, value: Any) -> Any:
    if cls(value) != value:
        raise ValueError(f"{value!r} is no {cls.__name__}")
    return cls(value)


def _is_nan(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal | np.datetime64) and cell != cell
