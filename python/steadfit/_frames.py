"""pandas, Polars and Arrow tables and columns: reading them, and answering in the caller's kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series, is_pandas_like_dataframe

from steadfit._optional import require
from steadfit._typing import Array


def is_frame(value: Any) -> bool:
    return not isinstance(value, np.ndarray) and is_into_dataframe(value)


def is_series(value: Any) -> bool:
    return not isinstance(value, np.ndarray) and is_into_series(value)


def column_names(value: Any) -> list[Any] | None:
    """A frame's column names, which in pandas may repeat or be numbers; None for anything else."""
    if is_pandas_like_dataframe(value):
        return list(value.columns)
    return nw.from_native(value).columns if is_frame(value) else None


def row_index(value: Any) -> Any:
    """The index of a pandas frame or series; None for anything else."""
    if is_pandas_like_dataframe(value):
        return value.index
    return nw.maybe_get_index(nw.from_native(value, series_only=True)) if is_series(value) else None


def columns_of(frame: Any) -> list[Any]:
    """Each column as a narwhals Series."""
    if is_pandas_like_dataframe(frame):  # narwhals refuses repeated names
        return [nw.from_native(column, series_only=True) for _, column in frame.items()]
    return list(nw.from_native(frame).iter_columns())


def to_numbers(table: Any, name: str) -> Array:
    """A frame or series as floats, with NaN for what is missing. float32 stays float32."""
    if is_series(table):
        return _column_to_numbers(nw.from_native(table, series_only=True), name)
    if is_pandas_like_dataframe(table):
        values = table.to_numpy()  # often a view
        if values.dtype.kind in "fiub":
            return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    converted, refused = [], []
    for column in columns_of(table):
        try:
            converted.append(_column_to_numbers(column, name))
        except ValueError:
            refused.append(column.name)
    if refused:
        raise ValueError(
            f"{name} has columns that are not numeric: {refused[:10]}. Drop or encode them."
        )
    return np.column_stack(converted) if converted else np.empty((len(table), 0))


def _column_to_numbers(column: Any, name: str) -> Array:
    try:
        if column.dtype.is_temporal():
            raise ValueError("it holds dates or times")
        if column.dtype.is_decimal():
            column = column.cast(nw.Float64)
        values, missing = column.to_numpy(), column.is_null().to_numpy()
        if values.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        if values.dtype.kind == "f":
            return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
        return np.where(missing, np.nan, values.astype(object)).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error


def like(table: Any, values: Array, columns: Sequence[Any] | None = None) -> Any:
    """`values`, one row for each of `table`'s, as a frame of its kind with its index.

    The columns are `table`'s unless others are given. If `table` is no frame, `values` as it is.
    """
    if not is_frame(table):
        return values
    if is_pandas_like_dataframe(table):
        names = table.columns if columns is None else columns
        return _pandas_namespace(table).DataFrame(values, table.index, names)
    names = column_names(table) if columns is None else columns
    return from_columns(dict(zip(names or (), values.T, strict=True)), table)


def from_columns(columns: Mapping[Any, Any], kind: Any = None, index: Any = None) -> Any:
    """A frame of the kind of the frame or series `kind`, or that `kind_of` named; else pandas.

    Only pandas has an `index`.
    """
    backend: Any = kind if isinstance(kind, str) else kind_of(kind)
    if backend in (None, "pandas"):
        return require("pandas", "A table", extra="data").DataFrame(dict(columns), index)
    named = {str(name): _without_objects(values) for name, values in columns.items()}
    return nw.from_dict(named, backend=backend).to_native()


def kind_of(value: Any) -> Any:
    """The library of a frame or series, such as "pandas", "polars" or "pyarrow"; else None."""
    if is_pandas_like_dataframe(value):
        return "pandas"
    if is_frame(value) or is_series(value):
        return nw.from_native(value, allow_series=True).implementation.value
    return None


def _pandas_namespace(table: Any) -> Any:
    return nw.get_native_namespace(table.iloc[:0, :0])


def _without_objects(values: Any) -> Any:
    """Polars would keep an array of objects opaque; from a list it infers text or numbers."""
    return values.tolist() if getattr(values, "dtype", None) == np.dtype(object) else values
