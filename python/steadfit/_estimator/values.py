"""Labels, ids and levels that are neither text nor numbers, as plain data and back."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np


def _text(value: Any) -> list[Any]:
    return [str(value)]


def _iso(value: Any) -> list[Any]:
    return [value.isoformat()]


def _count_and_unit(value: Any) -> list[Any]:
    unit, step = np.datetime_data(value.dtype)
    return [int(value.astype(np.int64)), f"{step}{unit}"]


# For each type: what makes one, and the arguments to give it. A file can name nothing else to call.
_TYPES: dict[str, tuple[str, Callable[[Any], list[Any]]]] = {
    "builtins.bytes": ("builtins:bytes.fromhex", lambda value: [value.hex()]),
    "builtins.complex": ("builtins:complex", _text),
    "builtins.frozenset": ("builtins:frozenset", lambda value: [list(value)]),
    "datetime.date": ("datetime:date.fromisoformat", _iso),
    "datetime.datetime": ("datetime:datetime.fromisoformat", _iso),
    "datetime.time": ("datetime:time.fromisoformat", _iso),
    "datetime.timedelta": ("datetime:timedelta", lambda v: [v.days, v.seconds, v.microseconds]),
    "decimal.Decimal": ("decimal:Decimal", _text),
    "fractions.Fraction": ("fractions:Fraction", lambda value: list(value.as_integer_ratio())),
    "numpy.bytes_": ("builtins:bytes.fromhex", lambda value: [value.hex()]),
    "numpy.datetime64": ("numpy:datetime64", _count_and_unit),
    "numpy.timedelta64": ("numpy:timedelta64", _count_and_unit),
    "pandas.Interval": ("pandas:Interval", lambda value: [value.left, value.right, value.closed]),
    "pandas.Period": ("pandas:Period", lambda value: [value.start_time, value.freqstr]),
    "pandas.Timedelta": ("pandas:Timedelta", _text),
    "pandas.Timestamp": ("pandas:Timestamp", _iso),
    "pathlib.PosixPath": ("pathlib:Path", _text),
    "pathlib.WindowsPath": ("pathlib:Path", _text),
    "uuid.UUID": ("uuid:UUID", _text),
}


def type_name(cls: type) -> str | None:
    """Its name in the table, which does not depend on where in its package it is defined."""
    name = f"{cls.__module__.partition('.')[0]}.{cls.__name__}"
    return name if name in _TYPES else None


def arguments_of(name: str, value: Any) -> list[Any]:
    return _TYPES[name][1](value)


def make_value(name: str, arguments: list[Any]) -> Any:
    return pkgutil.resolve_name(_TYPES[name][0])(*arguments)
