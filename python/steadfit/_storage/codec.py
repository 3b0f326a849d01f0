"""Python values to JSON and back. Arrays stand beside the JSON, which names them."""

from __future__ import annotations

import enum
import inspect
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator

from steadfit._input import check_features
from steadfit._storage.archive import PLAIN_KINDS
from steadfit._typing import Array


def encode(value: Any, arrays: dict[str, Array], describe: Callable[[Any], Any]) -> Any:
    """Return JSON for `value`, adding its arrays to `arrays`. Other objects are a TypeError.

    `describe` gives the plain data for an estimator. An array that occurs twice is stored once.
    """

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays, describe) for item in items]

    if isinstance(value, enum.Enum):
        return {"member": [type(value).__module__, type(value).__qualname__, value.name]}
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | range):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        if all(isinstance(key, str) for key in value):
            return {"dict": dict(zip(value, each(value.values()), strict=True))}
        return {"pairs": each(map(list, value.items()))}
    if sp.issparse(value):
        return {"csr": each([value.data, value.indices, value.indptr, list(value.shape)])}
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return {"objects": each(value)}
    if isinstance(value, np.ndarray) and value.dtype.kind in PLAIN_KINDS:
        name = next((name for name, known in arrays.items() if known is value), f"a{len(arrays)}")
        arrays[name] = value
        return {"array": name}
    if isinstance(value, BaseEstimator):
        return {"estimator": encode(describe(value), arrays, describe)}
    raise TypeError(f"A {type(value).__name__} cannot be saved without pickle: {value!r}.")


def decode(tree: Any, arrays: dict[str, Array], restore: Callable[[Any], Any]) -> Any:
    """The inverse of `encode`; `restore` is that of its `describe`."""

    def each(items: Any) -> list[Any]:
        return [decode(item, arrays, restore) for item in items]

    if isinstance(tree, list):
        return each(tree)
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    match tag:
        case "float":
            return float(content)
        case "tuple":
            return tuple(each(content))
        case "dict":
            return dict(zip(content, each(content.values()), strict=True))
        case "pairs":
            return dict(each(content))
        case "objects":
            return np.fromiter(each(content), object)
        case "array":
            return arrays[content].astype(arrays[content].dtype.newbyteorder("="), copy=False)
        case "csr":
            values, columns, starts, shape = each(content)
            return check_features(sp.csr_matrix((values, columns, starts), tuple(shape)))
        case "member":
            return _enum_member(*content)
        case "estimator":
            return restore(decode(content, arrays, restore))
    raise ValueError(f"unknown tag {tag!r}")


def _enum_member(module: str, qualified_name: str, member: str) -> enum.Enum:
    """Looked up among the modules that the program has imported: a file may import none."""
    found: Any = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = inspect.getattr_static(found, name, None)
    if not isinstance(found, enum.EnumMeta):
        raise ValueError(f"it needs the Enum {module}.{qualified_name}; import that first")
    return found[member]
