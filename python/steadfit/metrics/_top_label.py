"""scikit-learn's measures, against each row's top label."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn import metrics

from steadfit._labels import Pair
from steadfit._typing import Array


def _used_rows(pair: Pair) -> tuple[Array, Array, Array]:
    """The top label, the predictions and the weight of each row that has some weight."""
    D, H = pair.weighted_rows()
    return D.argmax(axis=1), H, pair.weights[pair.weights > 0]


def accuracy(pair: Pair) -> float:
    return pair.average(pair.true.argmax(axis=1) == pair.predicted.argmax(axis=1))


def balanced_accuracy(pair: Pair) -> float:
    """As the mean recall, which does not warn of a predicted label that is never top."""
    top, H, weights = _used_rows(pair)
    return float(
        metrics.recall_score(
            top, H.argmax(axis=1), labels=np.unique(top), average="macro", sample_weight=weights
        )
    )


def f1_macro(pair: Pair) -> float:
    top, H, weights = _used_rows(pair)
    return float(metrics.f1_score(top, H.argmax(axis=1), average="macro", sample_weight=weights))


def log_loss(pair: Pair) -> float:
    top, H, weights = _used_rows(pair)
    H = H / H.sum(axis=1, keepdims=True)  # rows that were float32 miss 1 by enough for a warning
    return float(metrics.log_loss(top, H, labels=np.arange(H.shape[1]), sample_weight=weights))


def _against_the_rest(metric: Callable[..., float], pair: Pair) -> float:
    """Of two labels the second, else the mean over the labels that are top somewhere."""
    top, H, weights = _used_rows(pair)
    present = np.unique(top)
    if len(present) < 2:
        return np.nan
    labels = [1] if H.shape[1] == 2 else present
    return float(np.mean([metric(top == j, H[:, j], sample_weight=weights) for j in labels]))


def roc_auc(pair: Pair) -> float:
    return _against_the_rest(metrics.roc_auc_score, pair)


def average_precision(pair: Pair) -> float:
    return _against_the_rest(metrics.average_precision_score, pair)
