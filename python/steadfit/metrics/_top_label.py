"""Measures against each row's top label, on the lined-up (n, m) arrays that a scorer has."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from steadfit._typing import Array


def accuracy(D: Array, H: Array, *, sample_weight: Array) -> float:
    return float(np.average(D.argmax(axis=1) == H.argmax(axis=1), weights=sample_weight))


def _tallies(D: Array, H: Array, weights: Array) -> tuple[Array, ...]:
    """For each label, the weight of the rows where it is true, predicted, and both."""
    true, predicted, m = D.argmax(axis=1), H.argmax(axis=1), D.shape[1]
    hits = np.bincount(true, weights * (true == predicted), m)
    return np.bincount(true, weights, m), np.bincount(predicted, weights, m), hits


def balanced_accuracy(D: Array, H: Array, *, sample_weight: Array) -> float:
    true, _, hits = _tallies(D, H, sample_weight)
    return float(np.mean(hits[true > 0] / true[true > 0]))


def f1_macro(D: Array, H: Array, *, sample_weight: Array) -> float:
    true, predicted, hits = _tallies(D, H, sample_weight)
    either = true + predicted
    return float(np.mean(2 * hits[either > 0] / either[either > 0]))


def log_loss(D: Array, H: Array, *, sample_weight: Array) -> float:
    """Clipped, as in scikit-learn, so that one row cannot make it infinite."""
    likelihood = np.maximum(H[np.arange(len(H)), D.argmax(axis=1)], np.finfo(np.float64).eps)
    return float(-np.average(np.log(likelihood), weights=sample_weight))


def _against_the_rest(metric: Callable[..., float], D: Array, H: Array, weights: Array) -> float:
    """Of two labels the second, else the mean over the labels that are top somewhere."""
    top = D.argmax(axis=1)
    present = np.unique(top[weights > 0])
    if len(present) < 2:
        return np.nan
    labels = [1] if D.shape[1] == 2 else present
    return float(np.mean([metric(top == j, H[:, j], sample_weight=weights) for j in labels]))


def roc_auc(D: Array, H: Array, *, sample_weight: Array) -> float:
    return _against_the_rest(roc_auc_score, D, H, sample_weight)


def average_precision(D: Array, H: Array, *, sample_weight: Array) -> float:
    return _against_the_rest(average_precision_score, D, H, sample_weight)
