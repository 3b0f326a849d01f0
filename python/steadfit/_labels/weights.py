"""The weights of rows: the user's, those that follow from vote counts, and `class_weight`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from steadfit._input import check_number, check_weight_values, frames
from steadfit._labels.cells import as_list
from steadfit._labels.targets import Targets
from steadfit._typing import Array

# Votes on one item share whatever the features miss about it, so k of them are worth only
# k / (1 + (k - 1) * this) independent ones (Kish's design effect). Of 0 to 1, this did best in
# cross-validation over two real crowds and a simulated one with 1 or 20 votes an item.
_CORRELATION_OF_VOTES = 0.25
# "balanced" leaves alone a label with less than this many rows' worth of votes, and less than this
# share of all. It may be a slip of the hand: one such vote, balanced, took 9% of the predictions.
_ROWS_OF_A_STRAY_LABEL = 3
_SHARE_OF_A_STRAY_LABEL = 0.01


def given_weights(sample_weight: Any, n_rows: int, first_row: int = 0) -> Array:
    """The checked `sample_weight`, which may be a table of one column, or ones."""
    if np.ma.is_masked(sample_weight):
        raise ValueError(
            "sample_weight has masked entries. To leave their rows out, pass "
            "sample_weight.filled(0)."
        )
    if frames.is_frame(sample_weight) and sample_weight.shape[1] == 1:
        sample_weight = frames.to_numbers(sample_weight, "sample_weight")[:, 0]
    return check_weight_values(sample_weight, n_rows, first_row)


def row_weights(targets: Targets, sample_weight: Any, first_row: int = 0) -> Array:
    """`given_weights`, with 0 in the rows that have no votes."""
    weights = given_weights(sample_weight, len(targets), first_row)
    return weights if targets.n_votes is None else weights * (targets.n_votes > 0)


def weigh_by_votes(weights: Array, n_votes: Array) -> Array:
    """Move weight towards the rows with more votes. The total stays, and so does the penalty."""
    worth = n_votes / (1 + (n_votes - 1) * _CORRELATION_OF_VOTES)
    total = weights @ worth
    return weights * worth * (weights.sum() / total) if total > 0 else weights


def check_class_weight(class_weight: Any) -> None:
    """Check what can be checked without the data."""
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            check_number(f"class_weight[{label!r}]", weight, 0)
    elif not (
        class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced")
    ):
        raise ValueError(
            "class_weight must be None, 'balanced' or a dict from labels to weights; got "
            f"{class_weight!r}."
        )


def class_weights(
    class_weight: Any, classes: Array, totals: Array, row_weight: float = 1.0
) -> Array | None:
    """Each label's weight, or None for no weighting.

    `totals` is ``weights @ distributions``, in which one row counts `row_weight`.
    """
    check_class_weight(class_weight)
    if class_weight is None:
        return None
    is_present = totals > 0
    if isinstance(class_weight, str):
        # Of very many labels each has a small share, so a stray one is also far below their mean.
        small_share = min(_SHARE_OF_A_STRAY_LABEL, 0.1 / len(totals))
        least = min(_ROWS_OF_A_STRAY_LABEL * row_weight, small_share * totals.sum())
        is_balanced = is_present & (totals >= least)
        share = totals[is_balanced].sum() / max(is_balanced.sum(), 1)
        return np.divide(share, totals, out=np.ones(len(totals)), where=is_balanced)
    labels = as_list(classes)
    # As in scikit-learn, spare keys pass if every label has one: a fold may lack a rare label.
    unknown = [label for label in class_weight if label not in labels]
    if unknown and not all(label in class_weight for label in labels):
        raise ValueError(
            f"class_weight has the keys {unknown}, which are not among the labels of y, "
            f"{labels[:20]}. Use those as keys."
        )
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if is_present.any() and not factors[is_present].any():
        raise ValueError(
            "class_weight is zero for every label in y; at least one must be positive."
        )
    return factors


def apply_class_weights(D: Array, weights: Array, factors: Array | None) -> tuple[Array, Array]:
    """The distributions and row weights if each vote for label j counted `factors[j]` times.

    A one-hot row keeps its label and takes that label's weight, as in scikit-learn.
    """
    if factors is None:
        return D, weights
    mass = D @ factors
    tilted = np.divide(D * factors, mass[:, None], out=D.copy(), where=mass[:, None] > 0)
    return tilted, weights * mass


def weight_of_one_observation(total: float, n_positive: int, n_fractions: int) -> float:
    """Whole numbers are counts. Others say only how rows compare, so their mean is one row."""
    return float(total / n_positive) if n_fractions else 1.0
