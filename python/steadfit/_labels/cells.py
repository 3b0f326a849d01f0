"""Columns of ids or labels, as people save and type them, read into codes."""

from __future__ import annotations

import contextlib
import math
import operator
import unicodedata
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._columns import extension_series
from steadfit._input import frames
from steadfit._typing import Array

EMPTY = -1
_NUMPY_SCALARS = (np.number, np.bool_, np.str_)
# Drop what pasted text carries unseen, and narrow the full-width letters of East Asian keyboards.
_TIDY = dict.fromkeys([0, 0x200B, 0x2060, 0xFEFF]) | {c + 0xFEE0: c for c in range(0x21, 0x7F)}


class Cells(NamedTuple):
    """The distinct cleaned `values`, and each cell's position among them, or EMPTY.

    If the values are known to be rising integers, `integers` holds them too. That spares the
    commonest ids every pass through Python.
    """

    values: list[Any]
    codes: Array
    integers: Array | None = None

    def renamed(self, names: list[Any]) -> Cells:
        """Give each value a new name. Equal names merge, and None empties the cell."""
        distinct = [name for name in dict.fromkeys(names) if name is not None]
        new_codes = positions([*names, None], [None, *distinct]) - 1
        return Cells(distinct, new_codes[self.codes])

    def merged(self, keys: list[Any]) -> Cells:
        """Values with equal keys become one, under its most common spelling."""
        counts = np.bincount(self.codes[self.codes != EMPTY], minlength=len(keys))
        names: dict[Any, Any] = {}
        for j in sorted(sorting_order(self.values), key=lambda j: -counts[j]):
            names.setdefault(keys[j], self.values[j])
        return self.renamed([names[key] for key in keys])

    def as_text(self) -> Cells:
        """All the values as text, if any is."""
        return self.renamed(list(map(str, self.values))) if self.has_text else self

    def sorted(self) -> Cells:
        with contextlib.suppress(TypeError):
            if self.integers is not None or all(map(operator.lt, self.values, self.values[1:])):
                return self
        order = sorting_order(self.values)
        new_codes = np.full(len(order) + 1, EMPTY)
        new_codes[order] = np.arange(len(order))
        return Cells(list(map(self.values.__getitem__, order)), new_codes[self.codes])

    @property
    def has_text(self) -> bool:
        return self.integers is None and str in map(type, self.values)

    @property
    def array(self) -> Array:
        return to_array(self.values) if self.integers is None else self.integers


def as_list(values: Any) -> list[Any]:
    """Built-in values, which hash and print as users expect."""
    if not isinstance(values, np.ndarray):
        return list(values)
    if values.dtype.kind in "mM":  # nanoseconds would come out as integers
        values = values.astype(f"{values.dtype.kind}8[us]")
    return values.tolist()


def positions(values: list[Any], among: list[Any]) -> Array:
    """Where each value is in `among`, or EMPTY."""
    position = dict(zip(among, range(len(among)), strict=True))
    return np.fromiter(map(position.get, values, repeat(EMPTY)), np.intp, len(values))


def positions_by_key(
    values: list[Any], among: list[Any], key: Callable[[Any], Any], *, one_to_one: bool = False
) -> Array:
    """As `positions`. A value that is not there may match by its key, if only one has that.

    If `one_to_one`, it must also be the only one of the distinct `values` with that key.
    """
    found = positions(values, among)
    if EMPTY not in found:
        return found
    own_keys, keys = list(map(key, values)), list(map(key, among))
    n_spellings = Counter(keys)
    if one_to_one:
        n_spellings |= Counter(dict(zip(values, own_keys, strict=True)).values())
    clear_keys = [one if n_spellings[one] == 1 else None for one in keys]
    return np.where(found == EMPTY, positions(own_keys, clear_keys), found)


def sorting_order(values: list[Any]) -> list[int]:
    """As `argsort`, and by their text if the values have no order of their own."""
    try:
        return sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        return sorting_order(list(map(str, values)))


def is_missing(value: Any) -> bool:
    """Whether a cell is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # NA is neither equal nor unequal to itself
        return True


def as_cells(values: Any) -> Array:
    """An array of numbers where that loses nothing, else of Python objects."""
    if frames.is_frame(values):
        columns = [as_cells(column.to_native()) for column in frames.columns_of(values)]
        if len({column.dtype for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return np.column_stack(columns) if columns else np.empty((len(values), 0))
    if np.ma.isMA(values):
        values = values.tolist()
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.dtype.kind in "iub" or (array.dtype.kind == "f" and _keeps_digits(array)):
            return array
        if array.dtype.kind in "mM" and isinstance(values, np.ndarray):
            return np.array(as_list(array), object)
        for to_list in ("to_pylist", "to_list"):  # nullable integers, which numpy would round
            if hasattr(values, to_list):
                return np.fromiter(getattr(values, to_list)(), object, len(array))
    return np.asarray(values, dtype=object)


def _keeps_digits(floats: Array) -> bool:
    return not (np.abs(floats) >= 2**53).any()


def read_cells(values: Any, name: str, *, tidy: bool = True, wide: bool = False) -> Cells:
    """Read one column, or if `wide` also a table. `tidy` removes stray spaces from text."""
    if sp.issparse(values):
        raise TypeError(
            f"{name} is sparse, which cannot tell the label 0 from no vote. Pass a row a vote: "
            "Votes.from_table(coo.row, coo.col, coo.data)."
        )
    raw = _factorize_text(values) or _factorize(_one_column(values, name, wide), name)
    if raw.integers is not None or _are_clean(raw.values):
        return raw
    return raw.renamed([_clean(value, name, tidy) for value in raw.values])


def _are_clean(values: list[Any]) -> bool:
    """Whether `_clean` would change nothing, found without a call for each value."""
    kinds = set(map(type, values))
    if kinds != {str}:
        return kinds <= {int, bool}
    joined = " ".join(values)  # a stray space at the end of one is then a double space
    return all(values) and tidy_text(joined) == joined


def _one_column(values: Any, name: str, wide: bool) -> Array:
    cells = as_cells(values)
    if cells.ndim not in (1, 2) or (cells.shape[1:] not in ((), (1,)) and not wide):
        raise ValueError(
            f"{name} must be a column of values, such as a list or a Series, not a "
            f"{type(values).__name__} of shape {cells.shape}."
        )
    return cells if wide else cells.ravel()


def _factorize_text(column: Any) -> Cells | None:
    """A column of text by its own library, which makes no Python string for each cell."""
    series = extension_series(column)
    if series is None or series.holds not in ("text", "category"):
        return None
    return Cells(*series.distinct)


def _factorize(cells: Array, name: str) -> Cells:
    flat = cells.ravel()
    if flat.dtype == object:
        objects = flat.tolist()
        try:
            distinct = list(dict.fromkeys(objects))
        except TypeError as error:
            raise ValueError(
                f"{name} must hold one string or number in each cell: {error}. If a cell lists "
                "the labels that one voter ticked, use Votes.per_label; if it lists an item's "
                "votes, pass that column to Votes.from_wide."
            ) from error
        return Cells(distinct, positions(objects, distinct).reshape(cells.shape))
    is_integer = flat.dtype.kind == "i"
    if is_integer and len(flat) and 0 <= flat.min() <= flat.max() < 4 * len(flat):
        is_used = np.bincount(flat) > 0  # counting is quicker than sorting
        numbers = np.flatnonzero(is_used)
        codes = flat if is_used.all() else (np.cumsum(is_used) - 1)[flat]
    else:
        numbers, codes = np.unique(flat, return_inverse=True)
    codes = codes.astype(np.intp, copy=False).reshape(cells.shape)
    return Cells(numbers.tolist(), codes, numbers.astype(np.int64) if is_integer else None)


def listed(cells: Cells, name: str) -> Array:
    """The value of each cell of an argument that may have no gaps."""
    if not len(cells.codes):
        raise ValueError(f"{name} is empty; pass None for the default.")
    if EMPTY in cells.codes:
        position = np.argmax(cells.codes == EMPTY)
        raise ValueError(f"{name} is empty at position {position}; fill or drop it.")
    return cells.array[cells.codes]


def tidy_text(text: str) -> str:
    """Without stray spaces or unseen characters."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text).translate(_TIDY)
    return " ".join(text.split())


def _clean(value: Any, name: str, tidy: bool) -> Any:
    """Return a built-in value, or None if the cell is empty."""
    if isinstance(value, _NUMPY_SCALARS):
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        text = tidy_text(value)
        return (text if tidy else value) if text else None
    if is_missing(value):
        return None
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float) and math.isinf(value):
        raise ValueError(
            f"{name} has {value}, which is no id or label. Correct or empty that cell."
        )
    # One empty cell makes pandas read a column of integers as floats.
    if isinstance(value, float) and value.is_integer():
        if abs(value) >= 2**53:
            raise ValueError(
                f"{name} has {value}, too long for a float to keep its digits. Read that column "
                "as text (dtype=str)."
            )
        return int(value)
    return value


def to_array(values: list[Any]) -> Array:
    """Text or numbers as such an array, and anything else as objects."""
    kinds = set(map(type, values))
    if kinds == {str}:
        return np.array(values)
    if kinds <= {int, float, bool}:
        numbers = np.array(values)
        if numbers.tolist() == values:  # long ids must not be rounded
            return numbers
    return np.fromiter(values, dtype=object, count=len(values))


def some(values: list[Any]) -> str:
    """The first few values, for a message."""
    more = f" and {len(values) - 5} more" if len(values) > 5 else ""
    return ", ".join(map(repr, values[:5])) + more
