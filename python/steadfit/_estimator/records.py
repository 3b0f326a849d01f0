"""Records: the frozen objects that a fitted model is made of.

A record's fields are all that is saved or pickled, so its `kind` and its field names are part of
the file format, and its place in the package is not. Annotations state the shapes::

    @dataclass(frozen=True, eq=False)
    class Linear(Record, kind="linear"):
        coef: Annotated[Array, Axes("labels", "features")]

An axis has one length in a record and in the records that it holds. Each item of a list or tuple
starts from the lengths that earlier fields have fixed, and may differ from its siblings in others.
"""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar

import numpy as np
import scipy.sparse as sp

from steadfit._estimator.values import arguments_of, make_value, type_name

# Raise it when a released record changes, and add the upgrade to `_storage/old`.
FORMAT_VERSION = 3
KIND_KEY = "record kind"  # not an identifier, so no field or parameter has this name
_KINDS: dict[str, type[Record]] = {}
_USUAL_TYPES = {str, int, float, bool, type(None)}
_NUMBER_TYPES: dict[type, Any] = {int: Integral, float: Real, bool: bool | np.bool_}


class Axes:
    """Names the axes of a dense or sparse array, or the axis whose length an integer gives.

    `holds` is "finite" floats, "floats" that may be NaN or infinite, "integers" or "anything".
    """

    def __init__(self, *names: str, holds: str = "finite") -> None:
        self.names = names
        self.holds = holds

    def check(self, value: Any, field: str, lengths: dict[str, int]) -> None:
        is_length = isinstance(value, Integral)
        shape: Any = (value,) if is_length else getattr(value, "shape", ())
        if len(shape) != len(self.names) or any(
            lengths.setdefault(axis, length) != length
            for axis, length in zip(self.names, shape, strict=True)
        ):
            raise ValueError(f"{field} has the shape {shape}, which does not match the rest")
        if is_length or self.holds == "anything":
            return
        entries = value.data if sp.issparse(value) else value
        if entries.dtype.kind not in ("iub" if self.holds == "integers" else "f") or (
            self.holds == "finite" and not np.isfinite(entries).all()
        ):
            raise ValueError(f"{field} holds values that are not {self.holds}")


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """Base of the frozen dataclasses. One without a `kind` is abstract.

    Keep what can be derived in a `functools.cached_property`, and raise ValueError from
    `__post_init__` for what annotations cannot say. A field added later needs a default.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.kind = kind
            _KINDS[kind] = cls


def to_plain(value: Any) -> Any:
    """Replace each record by a dict of its kind and its fields. Arrays are shared, not copied.

    Dates, intervals and the like become dicts too, which neither JSON nor skops could hold.
    """
    if isinstance(value, Record):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {KIND_KEY: value.kind, **to_plain(fields)}
    if name := type_name(type(value)):
        return {KIND_KEY: "value", "type": name, "arguments": to_plain(arguments_of(name, value))}
    if _is_array_of_unusual_objects(value):
        return {KIND_KEY: "objects", "shape": value.shape, "items": to_plain(list(value.flat))}
    if type(value) is dict and not set(map(type, value)) <= _USUAL_TYPES:
        return {KIND_KEY: "pairs", "items": to_plain(list(value.items()))}
    return map_items(to_plain, value)


def _is_array_of_unusual_objects(value: Any) -> bool:
    if type(value) is not np.ndarray or value.dtype.kind not in "OT":
        return False
    return value.dtype != object or value.ndim != 1 or not set(map(type, value)) <= _USUAL_TYPES


def from_plain(value: Any) -> Any:
    """The inverse of `to_plain`."""
    value = map_items(from_plain, value)
    if type(value) is not dict or KIND_KEY not in value:
        return value
    match kind := value.pop(KIND_KEY):
        case "value":
            return make_value(value["type"], value["arguments"])
        case "objects":
            return np.fromiter(value["items"], object).reshape(value["shape"])
        case "pairs":
            return dict(value["items"])
    if kind not in _KINDS:
        raise ValueError(f"it has a part of the unknown kind {kind!r}; upgrade steadfit")
    return _KINDS[kind](**value)


def map_items(function: Any, value: Any) -> Any:
    """Apply `function` to what a dict, list or tuple holds. Anything else is returned as it is."""
    if type(value) is dict:
        return {key: function(item) for key, item in value.items()}
    return type(value)(map(function, value)) if type(value) in (list, tuple) else value


def check_record(record: Any, lengths: dict[str, int] | None = None) -> None:
    """Raise ValueError unless every field has its annotated type and shape."""
    lengths = {} if lengths is None else lengths
    cls: Any = type(record)
    for field, annotation in _annotations(cls).items():
        _check_value(getattr(record, field), annotation, field, lengths)


@functools.cache
def _annotations(cls: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


def _check_value(value: Any, annotation: Any, field: str, lengths: dict[str, int]) -> None:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        annotation = next((one for one in arguments if _has_type(value, one)), arguments[0])
        _check_value(value, annotation, field, lengths)
    elif not _has_type(value, annotation):
        raise ValueError(f"{field} is a {type(value).__name__}")
    elif origin is Annotated and value is not None:
        arguments[1].check(value, field, lengths)
    elif origin in (list, tuple):
        for item in value:
            _check_value(item, arguments[0], field, dict(lengths))
    elif isinstance(value, Record):
        check_record(value, lengths)


def _has_type(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _has_type(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(_has_type(value, one) for one in arguments)
    cls = origin or annotation
    if cls is Any or not isinstance(cls, type):  # numpy may define its arrays as type aliases
        return True
    return isinstance(value, _NUMBER_TYPES.get(cls, cls))


def replace_field(record: Any, path: list[str], value: Any) -> Any:
    """A copy of `record` in which the nested field at `path` is `value`."""
    name, *rest = path
    if rest:
        value = replace_field(getattr(record, name), rest, value)
    return dataclasses.replace(record, **{name: value})
