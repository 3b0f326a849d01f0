"""What the pictures of tables share: the names of rows and columns, and fitting them in."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.pipeline import Pipeline

from steadfit._input import frames
from steadfit._labels import match_rows
from steadfit._typing import Array


def last_steps_input(estimator: Any, X: Any) -> Any:
    """X as the last step of a Pipeline gets it."""
    has_earlier_steps = isinstance(estimator, Pipeline) and len(estimator) > 1
    return estimator[:-1].transform(X) if has_earlier_steps else X


def names_of_rows(X: Any, row_names: Any) -> Any:
    """`row_names` in the order of X's rows, by id if both have ids; by default X's index."""
    return frames.row_index(X) if row_names is None else match_rows(row_names, "row_names", X=X)


def checked_names(names: Any, count: int, argument: str, default: Any = None) -> Any:
    """Names that can be looked up by position: those given, the `default`, or the positions."""
    names = default if names is None else names
    if names is None:
        return range(count)
    if len(names) != count:
        raise ValueError(f"{argument} has {len(names):,} names, and needs {count:,}.")
    return nw.from_native(names, series_only=True).to_list() if frames.is_series(names) else names


def pooled(values: Array, axis: int, most: int) -> Array:
    """At most `most` entries along the axis, each the largest in size of those it stands for.

    A picture with more entries than pixels would otherwise drop the very ones that matter.
    """
    if values.shape[axis] <= most:
        return values
    starts = np.linspace(0, values.shape[axis], most, endpoint=False).astype(np.intp)
    high, low = np.fmax.reduceat(values, starts, axis), np.fmin.reduceat(values, starts, axis)
    return np.where(high >= -low, high, low)
