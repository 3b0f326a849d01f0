"""Measures of how far predicted label distributions are from the true ones."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import rel_entr

from steadfit._labels import read_pair
from steadfit._typing import Array


def _relative_gaps(D: Array, H: Array) -> Array:
    total = D + H
    return np.divide(np.abs(D - H), total, out=np.zeros_like(total), where=total > 0)


def zero_one_loss(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Share of rows whose predicted top label is not the true top label.

    Ties go to the first label.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(D.argmax(axis=1) != H.argmax(axis=1))


def error_probability(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Chance that a label drawn from the true distribution is not the predicted top label.

    The mean of ``1 - d[argmax(h)]``. Even a perfect model has the mean of ``1 - max(d)``, the
    Bayes error.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(1 - D[np.arange(len(D)), H.argmax(axis=1)])


def chebyshev(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Chebyshev distance, ``max(|d - h|)``.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(np.abs(D - H).max(axis=1))


def clark(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Clark distance, ``sqrt(sum(((d - h) / (d + h))**2))``, with 0/0 counted as 0.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to ``sqrt(n_labels)``; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(np.linalg.norm(_relative_gaps(D, H), axis=1))


def canberra(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Canberra distance, ``sum(|d - h| / (d + h))``, with 0/0 counted as 0.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to ``n_labels``; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(_relative_gaps(D, H).sum(axis=1))


def kl_divergence(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Kullback-Leibler divergence, ``sum(d * log(d / h))``, in nats.

    Nothing is clipped: a term with d = 0 is 0, and one with d > 0 and h = 0 is infinite.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to infinity; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(np.maximum(rel_entr(D, H).sum(axis=1), 0))


def cosine(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean cosine similarity, ``d @ h / (|d| |h|)``.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; higher is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    lengths = np.linalg.norm(D, axis=1) * np.linalg.norm(H, axis=1)
    return pair.average(np.minimum((D * H).sum(axis=1) / lengths, 1))


def intersection(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean intersection similarity, ``sum(min(d, h))``.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; higher is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(np.minimum(D, H).sum(axis=1))
