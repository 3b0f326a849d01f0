"""What a classifier's `fit` asks of y, beyond what the parser does."""

from __future__ import annotations

import warnings
from typing import Any

from steadfit._labels.alignment import require_same_rows
from steadfit._labels.cells import as_list
from steadfit._labels.parser import read_targets, warn_if_column_vector
from steadfit._labels.suspects import MAX_LABELS
from steadfit._labels.targets import Targets
from steadfit._labels.weights import row_weights, weigh_by_votes
from steadfit._typing import Array

# Below this many rows, a label of its own for most of them can still be a toy problem.
_ROWS_TO_SUSPECT_IDS = 20


def read_training_targets(
    X: Any, n_rows: int, y: Any, sample_weight: Any = None
) -> tuple[Targets, Array]:
    """The targets and each row's weight, which follows its number of votes if y has those.

    X is as the user passed it, and has `n_rows` rows. y and the weights are `match_targets`'s.
    """
    targets = read_targets(y)
    if targets.is_plain:
        warn_if_column_vector(y)
        _question_many_classes(targets)
    if n_rows != len(targets):
        raise ValueError(
            f"X has {n_rows} rows and y has {len(targets)}: inconsistent numbers of samples."
            + _remedy_for_lengths(targets, n_rows)
        )
    require_usable_classes(targets.classes)
    weights = row_weights(targets, sample_weight)
    require_same_rows(y, "y", X=X)
    require_same_rows(sample_weight, "sample_weight", X=X, y=y)
    return targets, weights if targets.n_votes is None else weigh_by_votes(weights, targets.n_votes)


def _question_many_classes(targets: Targets) -> None:
    n_rows, n_classes = len(targets), len(targets.classes)
    if n_rows <= _ROWS_TO_SUSPECT_IDS or 2 * n_classes <= n_rows:
        return
    message = (
        f"y has {n_classes:,} unique classes in {n_rows:,} rows. Check that it holds labels, and "
        "not ids, measurements or free text."
    )
    if n_classes > MAX_LABELS:
        raise ValueError(f"{message} If they are labels, pass them as Votes with classes.")
    warnings.warn(message, stacklevel=4)  # as scikit-learn's classifiers do


def _remedy_for_lengths(targets: Targets, n_rows: int) -> str:
    if targets.n_votes is None:
        return ""
    if n_rows == targets.n_votes.sum():
        return " X seems to have a row a vote. Keep one row an item, and pass their ids as order."
    return " Pass order=X.index when you read the votes."


def require_usable_classes(classes: Array) -> None:
    """Refuse fewer than two classes, and warn of an order that scikit-learn would misread."""
    if len(classes) < 2:
        raise ValueError(f"y needs at least 2 classes; it has {len(classes)} class(es): {classes}.")
    labels = as_list(classes)
    try:
        is_sorted = labels == sorted(labels)
    except TypeError:  # scikit-learn refuses such labels, so it cannot misread them
        return
    if not is_sorted:
        warnings.warn(
            f"The labels of y are not in sorted order: {labels[:10]}. classes_ and predict_proba "
            "keep that order, but scikit-learn's scorers and metrics, such as roc_auc and "
            "log_loss, assume sorted classes and would be wrong. Sort the columns, as in "
            "y[sorted(y.columns)], or the classes of votes; or score with "
            "steadfit.metrics.get_scorer.",
            stacklevel=4,
        )
