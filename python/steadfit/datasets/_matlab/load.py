"""Choosing the features and the target among a file's variables."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._typing import Array
from steadfit.datasets._matlab.formats import NUMERIC, open_mat

# The first group with a match wins; two matches in one group are ambiguous.
_X_KEYS = (("features", "X", "fea"), ("x", "data", "feature"))
_Y_KEYS = (("label_distribution",), ("labels", "y", "Y", "gnd"), ("label", "target"))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise ValueError(f"{path} is damaged, or too large for memory: {error}") from error
    except Exception as error:  # scipy and h5py raise a dozen types for a bad file
        raise ValueError(f"{path} is damaged or incomplete ({error}). Copy it again.") from error


def _choose(
    key: str, argument: str, usual: tuple[tuple[str, ...], ...], scopes: list[list[str]]
) -> str:
    """The variable named `key`, or for "auto" by a usual name, in the first scope that has one."""
    if any(key in scope for scope in scopes):
        return key
    for scope, names in itertools.product(scopes, usual if key == "auto" else [(key,)]):
        found = [variable for variable in scope if variable.rpartition(".")[2] in names]
        if len(found) == 1:
            return found[0]
        if found:
            break
    else:
        if key != "auto":
            raise LookupError(f"{argument}={key!r} is not among the variables")
    raise LookupError(f"Cannot tell which variable is {argument[0]}; choose with {argument}=")


def _choose_keys(keys: list[str], X_key: str, y_key: str | None) -> list[str]:
    """The features' variable, and the target's if there is one."""

    def fields_of(struct: str) -> list[str]:
        return [key for key in keys if key.rpartition(".")[0] == struct]

    if X_key == "auto" and len(keys) == 1:
        features = keys[0]
    else:
        features = _choose(X_key, "X_key", _X_KEYS, [fields_of(""), keys])
    keys = [key for key in keys if key != features]
    if y_key is None or (y_key == "auto" and not keys):
        return [features]
    # train.X goes with train.y, never with test.y.
    scopes = [fields_of(features.rpartition(".")[0]), fields_of("")]
    return [
        features,
        _choose(y_key, "y_key", _Y_KEYS, scopes if y_key == "auto" else [*scopes, keys]),
    ]


def _as_target(y: Any) -> Array:
    y = y.toarray() if sp.issparse(y) else y
    if 1 not in y.shape:
        return np.ascontiguousarray(y, dtype=np.float64)
    y = y.ravel()
    # MATLAB keeps class numbers as doubles.
    if y.dtype.kind != "f" or ((np.abs(y) < 2**53).all() and (y == np.round(y)).all()):
        return y.astype(np.int64)
    return y.astype(np.float64)


def load_mat(
    path: str | os.PathLike[str], *, X_key: str = "auto", y_key: str | None = "auto"
) -> tuple[Any, Any]:
    """Read features and a target from a MATLAB file, of version 4 to 7.3.

    They may be fields of a struct, which keys name as in ``"train.X"``. Other variables may be of
    any class. Version 7.3 needs h5py. The values are not normalised or checked for NaN.

    Parameters
    ----------
    path : str or path-like
        The file.
    X_key : str, default="auto"
        The variable that holds the features. "auto" looks for ``features``, ``X`` or ``fea``,
        then for ``x``, ``data`` or ``feature``, and takes a file's only variable.
    y_key : str or None, default="auto"
        The variable that holds the target. "auto" looks for ``label_distribution``, then for
        ``labels``, ``y``, ``Y`` or ``gnd``, then for ``label`` or ``target``. None reads no target.

    Returns
    -------
    X : ndarray or CSR matrix of shape (n_samples, n_features)
        Sparse if it is stored so. float32 if it is stored so, and otherwise float64.
    y : ndarray of shape (n_samples, n_labels) or (n_samples,), or None
        A float64 matrix, or a vector, which is int64 if it holds whole numbers. None if `y_key`
        is None or the file holds nothing but X.

    Raises
    ------
    ValueError
        If the file is damaged or of another format, or it is unclear which variables to read.
        In that case the message lists them.
    """
    path = Path(path).expanduser()
    reader = open_mat(path)
    with _reading(path):
        variables = reader.variables()
    listing = ", ".join(
        f"{key!r} ({'x'.join(map(str, shape)) or 'a'} {kind})"
        for key, (shape, kind) in variables.items()
    )
    try:
        chosen = _choose_keys(list(variables), X_key, y_key)
    except LookupError as error:
        raise ValueError(f"{error}. {path} holds {listing or 'no variables'}.") from None
    arrays = []
    for key in chosen:
        shape, kind = variables[key]
        if kind not in NUMERIC or len(shape) != 2 or 0 in shape:
            raise ValueError(
                f"{key!r} must be a numeric matrix, not empty. {path} holds {listing}. "
                "Convert it in MATLAB, or choose another with X_key= or y_key=."
            )
        with _reading(path):
            array = reader.read(key)
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{key!r} in {path} is complex; only real numbers are supported.")
        arrays.append(array)
    X, y = arrays[0], _as_target(arrays[1]) if len(arrays) > 1 else None
    if y is not None and len(y) != X.shape[0]:
        raise ValueError(
            f"{chosen[0]!r} has {X.shape[0]} rows but {chosen[1]!r} has {len(y)}. {path} holds "
            f"{listing}. If one is transposed, read each alone, with X_key= and y_key=None."
        )
    dtype = np.float32 if variables[chosen[0]][1] == "single" else np.float64
    return sp.csr_matrix(X, dtype=dtype) if sp.issparse(X) else np.ascontiguousarray(X, dtype), y
