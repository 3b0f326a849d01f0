"""Targets beside predictions, with their rows and labels lined up."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor

from steadfit._input import as_floats, check_distributions, frames, require_some_weight
from steadfit._labels.alignment import match_rows, match_targets
from steadfit._labels.cells import EMPTY, as_list, positions
from steadfit._labels.parser import read_targets, shape_of
from steadfit._labels.spellings import find_labels
from steadfit._labels.targets import Targets, classes_of
from steadfit._labels.weights import row_weights
from steadfit._typing import Array


class Pair(NamedTuple):
    """Two (n, m) arrays of distributions over the same `labels`, and (n,) weights."""

    true: Array
    predicted: Array
    weights: Array
    labels: list[Any]

    def average(self, values: Array) -> float:
        used = self.weights > 0  # an infinite value in a row of weight 0 must not give NaN
        return float(np.average(values[used], weights=self.weights[used]))

    def weighted_rows(self) -> tuple[Array, Array]:
        """`true` and `predicted` without the rows of weight 0."""
        return self.true[self.weights > 0], self.predicted[self.weights > 0]


def pair_with_estimator(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, uses_predict: bool = False
) -> Pair:
    """y beside `predict_proba(X)` or one-hot `predict(X)`, in the order of `classes_`.

    Labels of y that the estimator lacks come last, with probability 0. A regressor has no labels,
    so its `predict` is taken to have the columns of y.
    """
    y, sample_weight = match_targets(X, y, sample_weight)
    if predicts_shares(estimator):
        return read_pair(y, predicted_shares(estimator, X), sample_weight)
    output = np.asarray(estimator.predict(X) if uses_predict else estimator.predict_proba(X))
    classes = classes_of(estimator)
    targets = read_targets(y, known=classes)
    columns = targets.columns_among(classes)
    if len(output) != len(targets):
        raise ValueError(f"X has {len(output)} rows but y has {len(targets)}.")
    labels = classes + as_list(targets.classes[columns >= len(classes)])
    D = _widened(targets.over(classes), 2)
    if uses_predict:
        H = np.zeros_like(D)
        predicted = positions(as_list(output.ravel()), classes)
        if EMPTY in predicted:
            raise ValueError("The estimator's predict gave a label that is not in its classes_.")
        H[np.arange(len(H)), predicted] = 1
    else:
        H = _widened(output.astype(np.float64, copy=False), D.shape[1])
    labels += range(len(labels), D.shape[1])  # an estimator that saw one class is widened to two
    return Pair(D, H, _weights(targets, sample_weight), labels)


def predicts_shares(estimator: Any) -> bool:
    """Whether it is a regressor, which can only have been fitted to the distributions."""
    return (
        not hasattr(estimator, "predict_proba")
        and hasattr(estimator, "__sklearn_tags__")
        and is_regressor(estimator)
    )


def predicted_shares(regressor: Any, X: Any) -> Array:
    """Its `predict`, with negative shares raised to 0 and each row scaled to sum to 1."""
    shares = np.maximum(as_floats(regressor.predict(X), "The estimator's predict"), 0)
    if shares.ndim != 2 or shares.shape[1] < 2:
        raise ValueError(
            f"{type(regressor).__name__} is a regressor, so its predict must give a share for each "
            f"label; its shape is {shares.shape}. Fit it on the n x m distributions."
        )
    shares[~shares.any(axis=1)] = 1
    return shares / shares.sum(axis=1, keepdims=True)


def read_pair(D_true: Any, D_pred: Any, sample_weight: Any = None) -> Pair:
    """The arguments of a metric. One of the two may be a vector of labels."""
    if len(shape_of(D_true, "D_true")) == len(shape_of(D_pred, "D_pred")) == 1:
        true, predicted = _single_rows(D_true, D_pred)
    else:
        D_pred = match_rows(D_pred, "D_pred", D_true=D_true)
        sample_weight = match_rows(sample_weight, "sample_weight", D_true=D_true, D_pred=D_pred)
        true = read_targets(D_true, "D_true", known=frames.column_names(D_pred) or ())
        predicted = read_targets(D_pred, "D_pred", known=true.classes)
    if true.is_plain and predicted.is_plain:
        raise ValueError(_BOTH_ARE_LABELS)
    if true.is_plain:
        D, H, labels = _labels_beside(true, "D_true", predicted, "D_pred")
    elif predicted.is_plain:
        H, D, labels = _labels_beside(predicted, "D_pred", true, "D_true")
    else:
        D, H, labels = _by_name(true, predicted)
    if D.shape != H.shape:
        raise ValueError(f"D_true has shape {D.shape} and D_pred {H.shape}; they must be equal.")
    return Pair(D, H, _weights(true, sample_weight), labels)


_BOTH_ARE_LABELS = (
    "D_true and D_pred look like vectors of labels. Pass n x m distributions, such as the output "
    "of predict_proba, or use get_scorer, which takes labels too."
)


def _weights(targets: Targets, sample_weight: Any) -> Array:
    weights = row_weights(targets, sample_weight)
    require_some_weight(weights.sum())
    return weights


def _widened(D: Array, width: int) -> Array:
    return D if D.shape[1] >= width else np.pad(D, [(0, 0), (0, width - D.shape[1])])


def _single_rows(D_true: Any, D_pred: Any) -> list[Targets]:
    """Two distributions. Two pandas Series are indexed by label."""
    try:
        rows = as_floats(D_true, "D_true"), as_floats(D_pred, "D_pred")
    except ValueError as error:
        raise ValueError(_BOTH_ARE_LABELS) from error
    # Whole numbers alone are more likely to be class labels than two one-hot rows.
    if all(np.array_equal(row, np.round(row)) for row in rows):
        raise ValueError(_BOTH_ARE_LABELS)
    indexes = frames.row_index(D_true), frames.row_index(D_pred)
    return [
        Targets(
            np.arange(len(row)) if index is None else np.asarray(index),
            check_distributions(row[None], name),
            named=index is not None,
        )
        for row, index, name in zip(rows, indexes, ("D_true", "D_pred"), strict=True)
    ]


def _labels_beside(
    plain: Targets, name: str, shares: Targets, other_name: str
) -> tuple[Array, Array, list[Any]]:
    """Unnamed columns stand for the sorted labels, or else the labels are their positions."""
    own, columns = as_list(plain.classes), as_list(shares.classes)
    if not shares.named and len(own) == len(columns):
        columns = own
    if EMPTY in find_labels(own, columns):
        raise ValueError(
            f"{name} has the labels {own[:20]}, which do not say which column of {other_name} "
            f"({columns[:20]}) is which. Pass {other_name} as a DataFrame with a column for each "
            "label, such as pandas.DataFrame(P, columns=model.classes_)."
        )
    return plain.over(columns), shares.values, columns


def _by_name(true: Targets, predicted: Targets) -> tuple[Array, Array, list[Any]]:
    names, others = as_list(true.classes), as_list(predicted.classes)
    if not (true.named and predicted.named) or names == others:
        return true.values, predicted.values, names if true.named else others
    if sorted(find_labels(others, names)) != list(range(len(names))):
        raise ValueError(
            f"D_true has the labels {names} but D_pred has {others}. Rename them, or pass "
            "D_pred.to_numpy() to match them by position."
        )
    # Neither order has the better claim to break ties.
    labels = sorted(names, key=lambda label: (str(type(label)), label))
    return true.over(labels), predicted.over(labels), labels
