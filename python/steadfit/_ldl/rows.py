"""Checked training rows, and the statistics of them that the defaults follow."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from steadfit._backend import Kernels
from steadfit._runtime.memory import require_memory, row_blocks
from steadfit._runtime.shards import Shards, add_fieldwise
from steadfit._typing import Array
from steadfit._validation.values import (
    check_distributions,
    check_weight_values,
    require_finite,
    require_some_weight,
)

# Top-two gaps are counted in bins, so that their median can be found across machines.
_GAP_BINS = 2000
_MANY_TIES = 0.1


def check_target(y: Any) -> tuple[Array, Array]:
    """Return the label names and the distributions, from distributions or ordinary labels."""
    if y is None:
        raise ValueError("LDL4C requires y to be passed, but the target y is None.")
    if sp.issparse(y):
        raise TypeError("y is sparse; pass y.toarray().")
    try:
        shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    except ValueError as error:
        raise ValueError("The rows of y differ in length; each needs one share a label.") from error
    if len(shape) < 2 or shape[1:] == (1,):
        labels = check_labels(y)
        classes = np.unique(labels)
        return classes, one_hot(labels, classes)
    D = check_distributions(y, "y")
    return column_labels(y, D.shape[1]), D


def column_labels(y: Any, n_labels: int) -> Array:
    if not hasattr(y, "columns"):
        return np.arange(n_labels)
    names = list(y.columns)
    if len(set(names)) < len(names):
        raise ValueError(f"The columns of y name its labels, so they must differ; got {names}.")
    if all(isinstance(name, int | float | np.number) for name in names):
        return np.array(names)
    return np.fromiter(names, object)


def check_labels(y: Any, first_row: int = 0) -> Array:
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind == "f":
        require_finite(labels, "y", first_row)
    elif labels.dtype == object:
        is_text = [isinstance(label, str) for label in labels]
        if any(is_text) and not all(is_text):
            row = is_text.index(False)
            raise ValueError(
                f"y mixes text with {labels[row]!r}, first in row {first_row + row}. "
                "Drop the rows whose label is missing."
            )
    check_classification_targets(labels)
    return labels


def one_hot(labels: Array, classes: Array) -> Array:
    if len(classes) < 2:
        raise ValueError(f"y needs at least 2 classes; it has {len(classes)} class(es): {classes}.")
    require_memory(
        16 * len(labels) * len(classes),
        f"y, with {len(labels):,} rows and {len(classes):,} classes,",
        "Check that y holds labels, and not ids or measurements.",
    )
    D = np.zeros((len(labels), len(classes)))
    D[np.arange(len(labels)), np.searchsorted(classes, labels)] = 1
    return D


class Rows(NamedTuple):
    X: Any
    D: Array
    weights: Array
    top: Array
    gap: Array
    entropy: Array
    first_row: int = 0

    def take(self, rows: Array) -> Rows:
        return Rows._make([*(field[rows] for field in self[:-1]), 0])


def make_rows(X: Any, D: Array, sample_weight: Any, kernels: Kernels, first_row: int = 0) -> Rows:
    if X.shape[0] != len(D):
        raise ValueError(
            f"X has {X.shape[0]} rows and y has {len(D)}: inconsistent numbers of samples."
        )
    weights = check_weight_values(sample_weight, len(D), first_row)
    return Rows(X, D, weights, *kernels.label_statistics(D), first_row)


class Summary(NamedTuple):
    """Weighted statistics of all the rows."""

    n_rows: int
    weight: float
    mean: Array
    variance: Array  # exactly 0 for a constant feature
    label_mean: Array
    mean_entropy: float
    median_gap: float  # of the untied rows, if there are many ties
    has_many_ties: bool


def summarise(shards: Shards[Rows], kernels: Kernels) -> Summary:
    """Also finds NaN and infinity in X, which reach the moments."""
    # Moments about a row of the data keep their precision, and are exactly 0 for a constant.
    origin = next((row for row in shards.gather(_first_weighted_row) if row is not None), None)
    require_some_weight(origin is not None)
    n_rows, weight, moments, labels, entropy, gaps, tied = shards.total(_sums, origin, kernels)
    offset = moments[0] / weight
    mean = origin + offset
    variance = moments[1] / weight - offset**2
    if ((moments[1] < 1e-290) & (moments[0] != 0)).any():
        raise ValueError("X has a feature too small to square in float64. Rescale it.")
    variance[variance <= (4 * np.finfo(float).eps * mean) ** 2] = 0
    has_many_ties = bool(tied > _MANY_TIES * weight)
    middle = (weight + tied * has_many_ties) * (0.5 - 1e-9)
    median_gap = np.searchsorted(gaps.cumsum(), middle) / _GAP_BINS
    return Summary(
        n_rows, weight, mean, variance, labels / weight, entropy / weight, median_gap, has_many_ties
    )


def _first_weighted_row(rows: Rows) -> Array | None:
    first = np.argmax(rows.weights > 0)
    if rows.weights[first] == 0:
        return None
    row = rows.X[first : first + 1]
    values = (row.toarray() if sp.issparse(row) else row).astype(np.float64).ravel()
    return np.where(np.isfinite(values), values, 0)  # the moments report these, in row order


def _sums(rows: Rows, origin: Array, kernels: Kernels) -> tuple[Any, ...]:
    X, weights = rows.X, rows.weights
    moments = (_sparse_moments if sp.issparse(X) else kernels.column_moments)(X, weights, origin)
    if not np.isfinite(moments).all():
        require_finite(X, "X", rows.first_row)
        raise ValueError("X holds values too large to square in float64. Rescale or drop them.")
    gaps = np.bincount(np.rint(rows.gap * _GAP_BINS).astype(np.intp), weights, _GAP_BINS + 1)
    labels, entropy, tied = (weights @ values for values in (rows.D, rows.entropy, rows.gap == 0))
    return len(weights), weights.sum(), moments, labels, entropy, gaps, tied


def _sparse_moments(X: Any, weights: Array, origin: Array) -> Array:
    p = X.shape[1]

    def of_stored(rows: slice) -> tuple[Array, ...]:
        stored = slice(X.indptr[rows.start], X.indptr[rows.stop])
        columns = X.indices[stored].astype(np.intp)
        w = np.repeat(weights[rows], np.diff(X.indptr[rows.start : rows.stop + 1]))
        deviation = X.data[stored] - origin[columns]
        terms = (w, w * deviation, w * deviation * deviation)
        return tuple(np.bincount(columns, term, p) for term in terms)

    with np.errstate(invalid="ignore", over="ignore"):
        blocks = row_blocks(X.shape[0], X.nnz // X.shape[0], entries=max(1 << 20, 4 * p))
        present, first, second = add_fieldwise(map(of_stored, blocks))
        absent = weights.sum() - present
        absent[absent < 1e-12 * present] = 0  # rounding, in a column with no zeros
        return np.array([first - absent * origin, second + absent * origin**2])
