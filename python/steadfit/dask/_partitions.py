"""A local estimator on a table that stays on the cluster: a sample to fit on, and lazy answers.

A partition is a pandas frame or a block of an array, and reaches the estimator as it is, so its
types and its index survive.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import numpy as np
import scipy.sparse as sp
from sklearn import get_config

from steadfit._columns import Table
from steadfit._input import frames, take_rows
from steadfit._runtime import draw_rows
from steadfit._typing import Array
from steadfit.dask._arrays import as_features

# The rows that a local estimator learns from: more than its own sample, so that rare levels and
# running ids show, and few enough for the driver.
_SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 20_000_000
_KEEP_OBJECTS = {"dataframe.convert-string": False}  # or Dask turns every object into text


class LazyOutput:
    """Outside scikit-learn's classes, or `set_output` would wrap these and collect the rows."""

    def transform(self: Any, X: Any) -> Any:
        """Return what the local `transform` does, lazily. `set_output` gives a Dask DataFrame."""
        chosen = getattr(self, "_sklearn_output_config", {})
        wants_frame = chosen.get("transform", get_config()["transform_output"]) != "default"
        result = self._transform(X, wants_frame)
        if not wants_frame or is_lazy_frame(result):
            return result
        import dask.dataframe as dd

        return dd.from_dask_array(result, list(self.get_feature_names_out()))

    def fit_transform(self: Any, X: Any, y: Any = None) -> Any:
        """Fit, and return what `transform` does."""
        return self.fit(X, y).transform(X)


def is_lazy_frame(values: Any) -> bool:
    """Whether it is a Dask DataFrame or Series."""
    return hasattr(values, "map_partitions")


def as_lazy(X: Any) -> Any:
    """A Dask DataFrame, or a Dask array in whole rows."""
    if is_lazy_frame(X) and X.ndim == 2:
        return X
    if not frames.is_frame(X):
        return as_features(X, sized=False)
    if frames.kind_of(X) != "pandas":
        raise TypeError("X is a table in memory. Pass it to the local estimator, from to_local().")
    import dask.dataframe as dd

    with dask.config.set(_KEEP_OBJECTS):
        return dd.from_pandas(X, 1, sort=False)


def partitions(X: Any) -> list[Any]:
    """Each partition as a delayed object."""
    return list(X.to_delayed() if is_lazy_frame(X) else as_lazy(X).to_delayed().ravel())


def lengths(X: Any) -> list[int]:
    """The rows of each of `partitions`. Where Dask does not know them, they cost a pass."""
    if not is_lazy_frame(X) and not np.isnan(X.shape[0]):
        return list(as_lazy(X).chunks[0])
    return list(dask.compute(*map(dask.delayed(_length), partitions(X))))


def sample_rows(X: Any, size: int, seed: int, also: Any = ()) -> tuple[Any, Array]:
    """At most `size` rows, and those at `also`, as a local table; and their positions in X.

    They are the same however X is partitioned.
    """
    X = as_lazy(X)
    parts, counts = partitions(X), lengths(X)
    starts, also = np.cumsum([0, *counts]), np.asarray(also, np.intp)
    if not starts[-1]:
        raise ValueError("X has no rows.")
    drawn = draw_rows(dict(enumerate(counts)), size, np.random.default_rng(seed))
    rows = [
        np.union1d(own, also[(also >= starts[at]) & (also < starts[at + 1])] - starts[at])
        for at, own in drawn.items()
    ]
    wanted = [at for at, own in enumerate(rows) if len(own)]
    taken = dask.compute(*(dask.delayed(_take)(parts[at], rows[at]) for at in wanted))
    return stack(taken), np.concatenate([starts[at] + rows[at] for at in wanted])


def sample_to_fit(X: Any, seed: int, also: Any = ()) -> tuple[Any, Array]:
    """`sample_rows`, of the size that a local estimator learns from."""
    return sample_rows(X, min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(X.shape[1], 1)), seed, also)


def row_of_holes(X: Any) -> Any:
    """A stand-in for X, whose answer shows the columns of the real ones without computing X."""
    if not is_lazy_frame(X):
        return np.full((1, X.shape[1]), np.nan)
    return type(X._meta)(np.nan, [0], X.columns)


def map_tables(
    function: Callable[..., Any], X: Any, like: Any = None, numbered: bool = False
) -> Any:
    """function(partition), a row for each of its rows, as one lazy collection.

    `like` is a frame or an array with the columns and the types of an answer. If `numbered`, the
    function also gets the partition's position.
    """
    X = as_lazy(X)
    like = function(row_of_holes(X)) if like is None else like
    empty = like[:0] if isinstance(like, np.ndarray) else like.iloc[:0].set_axis(X._meta.index)
    task = _OnPartition(function, empty, numbered)
    if is_lazy_frame(X):
        with dask.config.set(_KEEP_OBJECTS):
            return X.map_partitions(task, meta=empty, enforce_metadata=False)
    shape = {"chunks": (X.chunks[0], like.shape[1:])} if like.ndim > 1 else {"drop_axis": 1}
    return X.map_blocks(task, meta=empty, **shape)


def combine(
    function: Callable[..., Any], X: Any, join: Callable[..., Any], like: Any, *args: Any
) -> Any:
    """join(answers, their first rows), as a lazy frame of one partition with the columns of `like`.

    An answer is function(partition, *args), for each partition that has rows.
    """
    import dask.dataframe as dd

    answers = [dask.delayed(partial(_counted, function))(part, *args) for part in partitions(X)]
    meta = as_pandas(like).iloc[:0]
    with dask.config.set(_KEEP_OBJECTS):
        joined = dask.delayed(partial(_joined, join, meta))(answers)
        return dd.from_delayed([joined], meta=meta, verify_meta=False)


def worst_first(function: Callable[..., Any], X: Any, by: str, *args: Any) -> Any:
    """The lists that `function` makes of each partition's rows, as one that is sorted `by`."""
    X = as_lazy(X)
    like = as_pandas(function(row_of_holes(X))).iloc[:0]
    like = like.astype({"row": X._meta.index.dtype if is_lazy_frame(X) else np.int64})
    return combine(function, X, partial(_sorted, by, not is_lazy_frame(X)), like, *args)


def as_pandas(table: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(table) if isinstance(table, np.ndarray) else table


def _length(part: Any) -> int:
    return int(part.shape[0])


def _take(part: Any, rows: Array) -> Any:
    if sp.issparse(part):
        raise TypeError("X has sparse blocks. Pass X.map_blocks(lambda block: block.toarray()).")
    return take_rows(part, rows)


def stack(parts: Any) -> Any:
    """Frames, Series or arrays, one below the other."""
    if hasattr(parts[0], "iloc"):
        from dask.dataframe.dispatch import concat  # which unites the levels of categories

        return concat(list(parts), ignore_order=False)
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


class _OnPartition:
    """An object, so that Dask does not search its model for nested tasks."""

    __name__ = "steadfit"

    def __init__(self, function: Callable[..., Any], empty: Any, numbered: bool) -> None:
        self.function, self.empty, self.numbered = function, empty, numbered

    def __call__(self, part: Any, block_id: Any = None, partition_info: Any = None) -> Any:
        if not _length(part):
            return self.empty
        if self.numbered:
            return self.function(part, block_id[0] if block_id else partition_info["number"])
        return self.function(part)


def _counted(function: Callable[..., Any], part: Any, *args: Any) -> tuple[int, Any]:
    return _length(part), function(part, *args) if _length(part) else None


def _joined(join: Callable[..., Any], empty: Any, counted: list[tuple[int, Any]]) -> Any:
    starts = np.cumsum([0, *(length for length, _ in counted)])
    kept = [at for at, (length, _) in enumerate(counted) if length]
    return join([counted[at][1] for at in kept], starts[kept]) if kept else empty


def _sorted(by: str, counts_rows: bool, answers: list[Any], starts: Array) -> Any:
    import pandas as pd

    answers = list(map(as_pandas, answers))
    if counts_rows:
        answers = [one.assign(row=one["row"] + at) for one, at in zip(answers, starts, strict=True)]
    joined = pd.concat([one for one in answers if len(one)] or answers[:1], ignore_index=True)
    # Each partition infers its own types, so those of the whole are inferred again.
    columns = {
        name: one.to_numpy(object, na_value=None) if one.dtype == object else one.to_numpy()
        for name, one in joined.items()
    }
    joined = Table.of(joined).result(columns)
    return joined.sort_values(by, ascending=False, kind="stable", ignore_index=True)
