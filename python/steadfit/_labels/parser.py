"""The one parser of y."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import column_or_1d

from steadfit._input import check_distributions, frames, require_finite
from steadfit._labels.cells import as_list, is_missing, positions, sorting_order
from steadfit._labels.targets import Targets
from steadfit._labels.votes import VoteDistributions, Votes
from steadfit._typing import Array


def read_targets(y: Any, name: str = "y", *, first_row: int = 0, known: Any = ()) -> Targets:
    """Read plain labels, distributions in any kind of table, or votes.

    Errors count rows from `first_row`. A fraction is a plain label only if it is among `known`.
    """
    if y is None:
        raise ValueError(
            f"This call requires {name} to be passed, but the target {name} is None. Pass labels, "
            "label distributions or Votes."
        )
    if isinstance(y, Votes):
        return _from_votes(y, name)
    if isinstance(y, VoteDistributions):
        return Targets(y.labels, check_distributions(y.distributions, name, first_row))
    if sp.issparse(y):
        raise TypeError(f"{name} is sparse; pass {name}.toarray().")
    shape = shape_of(y, name)
    if len(shape) < 2 or shape[1:] == (1,):
        return _from_labels(label_column(y, name), name, first_row, known)
    if np.ma.is_masked(y):
        row = first_row + np.argmax(np.ma.getmaskarray(y).any(axis=1))
        raise ValueError(
            f"{name} has masked entries, first in row {row}. Drop those rows, or if a masked share "
            f"is 0, pass {name}.filled(0)."
        )
    names = frames.column_names(y)
    try:
        D = check_distributions(y, name, first_row)
    except ValueError as error:
        if name != "y":
            raise
        raise ValueError(f"{str(error).rstrip('.')}. {_other_readings(y)}") from error
    if names is None:
        return Targets(np.arange(D.shape[1]), D, named=False)
    return Targets(column_labels(names, name), D)


def _other_readings(y: Any) -> str:
    """What a table that is no distribution may be instead."""
    advice = (
        "If y has a column for each voter, pass Votes.from_wide(y); if it counts the votes for "
        "each label, pass Votes.from_counts(y)."
    )
    if isinstance(y, np.ndarray) and y.dtype.kind == "i":
        advice += (
            " Inside scikit-learn's cross_val_predict, which spoils y, do not normalise: use "
            "steadfit.model_selection.cross_val_predict_proba."
        )
    return advice


def column_labels(names: list[Any], name: str = "y") -> Array:
    """The classes that the column names of a table of distributions stand for."""
    if len(set(names)) < len(names):
        raise ValueError(
            f"{name} has repeated column names: {names}. They name its labels, so they must differ."
        )
    if all(isinstance(label, int | float | np.number) for label in names):
        return np.array(names)
    return np.fromiter(names, object)


def label_column(y: Any, name: str) -> Array:
    """One label a row, unchecked. What is missing stays missing, and never becomes "nan"."""
    if np.ma.is_masked(y):
        y = y.tolist()
    labels = np.asarray(y)
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        cells = np.asarray(y, dtype=object)
        if not all(isinstance(cell, str | bytes) for cell in cells.flat):
            labels = cells
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name} must have one label a row, as a 1d array; it is a {type(y).__name__} of "
            f"shape {labels.shape}."
        )
    return labels.ravel()


def warn_if_column_vector(y: Any) -> None:
    """As scikit-learn's classifiers do in `fit`."""
    if shape_of(y, "y")[1:] == (1,):
        column_or_1d(np.empty((1, 1)), warn=True)


def shape_of(y: Any, name: str) -> tuple[int, ...]:
    if isinstance(y, VoteDistributions):
        return y.distributions.shape
    if hasattr(y, "shape"):
        return tuple(y.shape)
    try:
        return np.asarray(y).shape
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length; each needs one share a label. For lists of "
            "votes, use Votes.from_wide."
        ) from error


def _from_votes(votes: Votes, name: str) -> Targets:
    n_votes = votes.n_votes
    if not n_votes.any():
        raise ValueError(f"{name} has no votes in any of its {len(votes)} rows.")
    D = np.asarray(votes)
    D[n_votes == 0] = 1 / D.shape[1]
    return Targets(votes.classes, D, n_votes=n_votes)


def _from_labels(labels: Array, name: str, first_row: int, known: Any) -> Targets:
    if not len(labels):
        raise ValueError(f"{name} has no rows: 0 samples.")
    if labels.dtype.kind == "c":
        raise ValueError(f"{name} must hold labels: Complex data not supported.")
    if labels.dtype.kind in "OT":  # numpy's StringDType can have holes too
        classes, codes = _encode_objects(labels.tolist(), name, first_row)
    else:
        if labels.dtype.kind == "f":
            require_finite(labels, name, first_row)
        classes, codes = np.unique(labels, return_inverse=True)
    if classes.dtype.kind == "f":
        allowed = [float(label) for label in as_list(known) if isinstance(label, Real)]
        is_fraction = (classes != np.round(classes)) & ~np.isin(classes, allowed)
        if is_fraction.any():
            row = np.argmax(is_fraction[codes])
            raise ValueError(
                f"Unknown label type: continuous. {name} has {labels[row]} in row "
                f"{first_row + row}, which is not a label. If such values are labels, as half "
                f"stars are, pass {name}.astype(str). If they are one label's shares, pass "
                f"np.column_stack([1 - {name}, {name}])."
            )
    return Targets(classes, codes)


def _encode_objects(cells: list[Any], name: str, first_row: int) -> tuple[Array, Array]:
    """The sorted labels, as numbers if they all are, and each cell's position among them."""
    try:
        labels = list(dict.fromkeys(cells))
    except TypeError as error:
        raise ValueError(
            f"{name} must hold one label in each cell ({error}). For a distribution in each cell, "
            f"pass np.stack({name}); for lists of votes, use Votes.from_wide."
        ) from error

    def first_row_of(label: Any) -> int:
        return first_row + next(row for row, cell in enumerate(cells) if cell is label)

    for label in labels:
        if is_missing(label):
            raise ValueError(
                f"{name} has {label} in row {first_row_of(label)}, which is not a label. Drop the "
                "rows whose label is missing."
            )
        if isinstance(label, str) != isinstance(labels[0], str):
            raise ValueError(
                f"{name} mixes text with other labels: {labels[0]!r} and {label!r}, first in row "
                f"{first_row_of(label)}. Use all strings or all numbers."
            )
    are_numbers = [isinstance(label, Real | np.bool_) for label in labels]
    if any(are_numbers) and not all(are_numbers):
        raise ValueError(f"{name} mixes types of label; use all strings or all numbers.")
    labels = [labels[j] for j in sorting_order(labels)]
    classes = np.array(labels) if all(are_numbers) else np.fromiter(labels, object)
    return classes, positions(cells, labels)
