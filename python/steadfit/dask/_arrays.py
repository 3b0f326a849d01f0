"""Users' arrays and tables as Dask arrays in whole rows, and lazy maps over them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
import scipy.sparse as sp

from steadfit._estimator import replace_field


def in_whole_rows(values: Any, *, sized: bool = True) -> da.Array:
    """With `sized`, chunk lengths that are not known yet are computed."""
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array()
    elif not isinstance(values, da.Array):
        if sp.issparse(values):
            values = sp.csr_matrix(values)
        elif not np.ma.isMaskedArray(values):
            values = np.asarray(values)
        rows = max(1, (1 << 23) // max(1, int(np.prod(values.shape[1:]))))
        values = da.from_array(values, (rows, -1)[: values.ndim], asarray=False, name=False)
    if sized and np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    return values.rechunk({1: -1}) if values.ndim > 1 and values.numblocks[1] > 1 else values


def as_features(X: Any, *, sized: bool = True) -> da.Array:
    array = in_whole_rows(X, sized=sized)
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(
            f"X must be 2-D, with at least one row and one column; its shape is {array.shape}."
        )
    return array


def header(X: Any, array: da.Array) -> Any:
    """A small stand-in with the width and the column names of X."""
    return getattr(X, "_meta", X) if hasattr(X, "columns") else np.empty((1, array.shape[1]))


def merge_small_chunks(X: da.Array, least_rows: int) -> da.Array:
    merged: list[int] = []
    for rows in X.chunks[0]:
        if merged and (merged[-1] < least_rows or rows < least_rows):
            merged[-1] += rows
        else:
            merged.append(rows)
    return X.rechunk({0: tuple(merged)})


def aligned(values: Any, name: str, X: da.Array) -> da.Array:
    """`values`, in the row chunks of X."""
    array = in_whole_rows(values)
    if array.shape[:1] != X.shape[:1]:
        raise ValueError(
            f"X has {X.shape[0]} rows and {name} has the shape {array.shape}: "
            "inconsistent numbers of samples."
        )
    return array.rechunk({0: X.chunks[0]})


def aligned_weights(sample_weight: Any, X: da.Array) -> da.Array:
    if sample_weight is None or np.isscalar(sample_weight):
        return da.full(
            X.shape[0], 1.0 if sample_weight is None else sample_weight, chunks=X.chunks[:1]
        )
    return aligned(sample_weight, "sample_weight", X)


def to_local(estimator: Any, cls: type) -> Any:
    model = estimator._model
    local = cls(**estimator.get_params(deep=False))
    local._model = model
    if hasattr(estimator, "_sklearn_output_config"):
        local.set_output(**estimator._sklearn_output_config)
    return local


def model_for_blocks(estimator: Any, X: Any, array: da.Array) -> Any:
    """Check the names and width of X once; return a local model that takes its bare blocks."""
    local = estimator.to_local()
    estimator._compare_columns(header(X, array), local._model)
    local._model = replace_field(local._model, ["columns", "names"], None)
    return local


def map_rows(
    estimator: Any,
    X: Any,
    function: Callable[[Any, Any, int], Any],
    trailing: tuple[int, ...],
    dtype: Any = None,
) -> da.Array:
    """function(local model, block, its first row), lazily. The default dtype is X's."""
    array = as_features(X, sized=False)
    if dtype is None:
        dtype = np.float32 if array.dtype == np.float32 else np.float64
    task = _OnBlock(function, model_for_blocks(estimator, X, array), trailing, dtype)
    shape = {"chunks": (array.chunks[0], trailing)} if trailing else {"drop_axis": 1}
    return array.map_blocks(task, meta=np.empty((0, *trailing), dtype), **shape)


class _OnBlock:
    def __init__(
        self,
        function: Callable[[Any, Any, int], Any],
        model: Any,
        trailing: tuple[int, ...],
        dtype: Any,
    ) -> None:
        self.function, self.model, self.trailing, self.dtype = function, model, trailing, dtype

    def __call__(self, block: Any, block_info: Any = None) -> Any:
        if block.shape[0] == 0:
            return np.empty((0, *self.trailing), self.dtype)
        # Where chunk lengths are unknown, an error can count rows only within its block.
        first_row = int(np.nan_to_num(block_info[0]["array-location"][0][0]))
        rows = self.model._check_new_rows(block, self.model._model)
        return self.function(self.model, rows, first_row).astype(self.dtype, copy=False)
