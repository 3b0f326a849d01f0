"""pandas, Polars and Arrow tables and columns: reading them, and answering in the caller's kind."""

from __future__ import annotations

import contextlib
import math
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    is_into_dataframe,
    is_into_series,
    is_narwhals_dataframe,
    is_narwhals_series,
    is_pandas_like_dataframe,
)
from sklearn.utils import _safe_indexing

from steadfit._runtime import require
from steadfit._typing import Array

# Up to this many cells, converting a frame costs less than looking at its columns' types.
_FEW_CELLS = 4096
# No integer type of numpy's holds one of these together with any other.
_WIDE_INTEGERS = {nw.UInt64(), nw.Int128(), nw.UInt128()}


class _Container(NamedTuple):
    is_frame: bool
    is_series: bool
    library: str | None


# By type, because asking narwhals takes longer than predicting a row.
_CONTAINERS: dict[type, _Container] = {}


def _container(value: Any) -> _Container:
    if type(value) not in _CONTAINERS:
        frame, series, library = is_into_dataframe(value), is_into_series(value), None
        if is_narwhals_dataframe(value) or is_narwhals_series(value):
            library = "narwhals"
        elif is_pandas_like_dataframe(value):  # narwhals would refuse repeated names
            library = "pandas"
        elif frame or series:
            library = nw.from_native(value, allow_series=True).implementation.value
        _CONTAINERS[type(value)] = _Container(frame, series, library)
    return _CONTAINERS[type(value)]


def is_frame(value: Any) -> bool:
    return _container(value).is_frame


def is_series(value: Any) -> bool:
    return _container(value).is_series


def kind_of(value: Any) -> Any:
    """The library of a frame or series, such as "pandas", "polars" or "pyarrow"; else None."""
    return _container(unwrapped(value)).library


def unwrapped(value: Any) -> Any:
    """The frame or series inside one of narwhals's; anything else as it is."""
    return value.to_native() if _container(value).library == "narwhals" else value


def column_names(value: Any) -> list[Any] | None:
    """A frame's column names, which in pandas may repeat or be numbers; None for anything else."""
    value = unwrapped(value)
    container = _container(value)
    if not container.is_frame:
        return None
    if container.library == "pandas":
        return value.columns.tolist()
    return value.column_names if container.library == "pyarrow" else value.columns


def feature_names(value: Any) -> list[str] | None:
    """A frame's column names if all are text, which is when scikit-learn keeps them."""
    names = column_names(value)
    return names if names and all(isinstance(name, str) for name in names) else None


def row_index(value: Any) -> Any:
    """The index of a pandas frame or series; None for anything else."""
    return unwrapped(value).index if kind_of(value) == "pandas" else None


def columns_of(frame: Any) -> list[Any]:
    """Each column as a narwhals Series."""
    if is_pandas_like_dataframe(frame):  # narwhals refuses repeated names
        return [nw.from_native(column, series_only=True) for _, column in frame.items()]
    return list(nw.from_native(frame).iter_columns())


def spread_vectors(frame: Any) -> Any:
    """With a column for each entry of a column of vectors, such as Polars's `Array`.

    They are named `embedding[0]` and so on. Anything without such a column is returned as it is.
    """
    if not is_frame(frame) or kind_of(frame) == "pandas":
        return frame
    wrapped = nw.from_native(unwrapped(frame))
    if not any(dtype == nw.Array for dtype in wrapped.schema.dtypes()):
        return frame
    spread: dict[str, Any] = {}
    for column in wrapped.iter_columns():
        if column.dtype == nw.Array:
            entries = _entries_of_vectors(column).T
            spread |= {f"{column.name}[{at}]": values for at, values in enumerate(entries)}
        else:
            spread[column.name] = column
    return nw.from_dict(spread, backend=wrapped.implementation).to_native()


def _entries_of_vectors(column: Any) -> Array:
    """A missing vector is a row of NaN."""
    known = _as_float(np.array(list(column.drop_nulls().to_numpy())))
    entries = np.full((len(column), math.prod(column.dtype.shape)), np.nan, known.dtype)
    entries[~column.is_null().to_numpy()] = known.reshape(len(known), entries.shape[1])
    return entries


def take_rows(values: Any, rows: Array) -> Any:
    """Rows by position, as scikit-learn takes them. Its older versions cannot from Arrow."""
    values = unwrapped(values)
    if kind_of(values) == "pyarrow":
        return values.take(rows)
    return _safe_indexing(values, rows)


def to_numbers(table: Any, name: str) -> Array:
    """A frame or series as floats, with NaN for what is missing. float32 stays float32."""
    table = unwrapped(table)
    if is_series(table):
        return _column_to_numbers(nw.from_native(table, series_only=True), name)
    values = _convert_at_once(table)
    if values is not None:
        return _as_float(values)
    converted, refused = [], []
    for column in columns_of(spread_vectors(table)):
        try:
            converted.append(_column_to_numbers(column, name))
        except ValueError:
            refused.append(column)
    if refused:
        names = reprlib.repr([column.name for column in refused])
        raise ValueError(
            f"{name} has columns that are not numeric: {names}{_first_non_number(refused[0])}. "
            "Drop or encode them. If they should be numbers, name the file's marks for a missing "
            "cell, or its decimal comma, when you read it."
        )
    return np.column_stack(converted) if converted else np.empty((len(table), 0))


def _first_non_number(column: Any) -> str:
    cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
    for row, (value, is_missing) in enumerate(cells):
        if not (is_missing or is_number(value)):
            return f". Row {row} of {column.name!r} is {reprlib.repr(value)}"
    return ""


def is_number(cell: Any) -> bool:
    """Whether an array of floats can hold the cell. Text that spells a number counts."""
    try:
        np.empty(1)[0] = cell
    except (TypeError, ValueError):
        return False
    return True


def _convert_at_once(frame: Any) -> Array | None:
    """The frame's numbers, often without a copy; None if some column needs a closer look."""
    library = _container(frame).library
    values = _convert_few_cells(frame, library)
    if values is not None and values.dtype.kind in "fiub":
        return values
    if library == "pandas":
        dtypes = set(frame.dtypes)
        if not dtypes or any(dtype.kind not in "fiub" for dtype in dtypes):
            return None
        single = np.result_type(*(dtype.type for dtype in dtypes)) == np.float32
        return frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
    wrapped = nw.from_native(frame)
    dtypes = set(wrapped.schema.dtypes())
    numeric = all(dtype.is_float() or dtype.is_integer() for dtype in dtypes)
    return wrapped.to_numpy() if dtypes and numeric and not dtypes & _WIDE_INTEGERS else None


def _convert_few_cells(frame: Any, library: str | None) -> Array | None:
    """A served row, by its library's own quickest call: narwhals takes ten times as long."""
    n_rows, n_columns = frame.shape
    if not 0 < n_rows * n_columns <= _FEW_CELLS:
        return None
    if library == "pandas":
        return frame.to_numpy()
    # Polars would turn dates beside floats into numbers, and can panic on mixed integers alone.
    if library == "polars" and set(map(type, frame.row(0))) in ({float}, {float, int}):
        return frame.to_numpy()
    if library == "pyarrow" and len(batches := frame.to_batches()) == 1:
        # Arrow refuses other types than integers and floats, and before version 16 lacks the call.
        with contextlib.suppress(TypeError, NotImplementedError, AttributeError):
            values = batches[0].to_tensor().to_numpy()
            return values if values.dtype.kind == "f" else None  # mixed integers can wrap around
    return None


def _as_float(values: Array) -> Array:
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def to_features(frame: Any) -> Any:
    """Like `to_numbers`, but a large pandas frame of columns that are sparse around 0 gives CSR."""
    if (
        _container(frame).library == "pandas"
        and frame.size > _FEW_CELLS
        and hasattr(frame, "sparse")
        and all(dtype.fill_value == 0 for dtype in frame.dtypes)
    ):
        return frame.sparse.to_coo().tocsr()
    return to_numbers(frame, "X")


def _column_to_numbers(column: Any, name: str) -> Array:
    try:
        if column.dtype.is_temporal():
            raise ValueError("it holds dates or times")
        if column.dtype.is_decimal() or column.dtype in (nw.Int128, nw.UInt128):
            column = column.cast(nw.Float64)
        values, missing = column.to_numpy(), column.is_null().to_numpy()
        if values.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        if values.dtype.kind == "f" or (values.dtype.kind in "iub" and not missing.any()):
            return _as_float(values)
        return np.where(missing, np.nan, values.astype(object)).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error


def like(table: Any, values: Array) -> Any:
    """`values` as a frame with the kind, the index and the columns of `table`, if that is one."""
    if not is_frame(table):
        return values
    table = spread_vectors(unwrapped(table))
    if kind_of(table) == "pandas":
        return table._constructor(values, table.index, table.columns)
    return from_columns(dict(zip(column_names(table) or (), values.T, strict=True)), kind_of(table))


def from_columns(columns: Mapping[Any, Any], library: Any = None, index: Any = None) -> Any:
    """A frame of the library that `kind_of` named, or else of pandas, which alone has an index."""
    if library in (None, "pandas"):
        return require("pandas", "A table", extra="data").DataFrame(dict(columns), index)
    # Polars would keep an array of objects opaque; from a list it infers text or numbers.
    named = {
        str(name): values.tolist() if getattr(values, "dtype", None) == np.dtype(object) else values
        for name, values in columns.items()
    }
    return nw.from_dict(named, backend=library).to_native()
