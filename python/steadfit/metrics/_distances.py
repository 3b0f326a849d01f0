"""Measures of how far predicted label distributions are from the true ones."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from scipy.special import rel_entr

from steadfit._labels import EMPTY, Pair, as_list, as_number, find_labels, read_pair, read_targets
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


def jensen_shannon(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Jensen-Shannon distance, ``sqrt((KL(d, a) + KL(h, a)) / 2)`` with ``a = (d + h) / 2``.

    It is symmetric, and finite where a label has probability 0. As in SciPy's ``jensenshannon``,
    this is the square root of the divergence in nats.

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
        From 0 to ``sqrt(log(2))``, about 0.83; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    # Doubled, because half of the smallest float is 0.
    divergence = (rel_entr(2 * D, D + H) + rel_entr(2 * H, D + H)).sum(axis=1) / 4
    return pair.average(np.sqrt(np.maximum(divergence, 0)))


def earth_movers(
    D_true: Any, D_pred: Any, *, sample_weight: Any = None, order: Any = None
) -> float:
    """Mean earth mover's distance: how far the shares must move along a scale, such as ratings.

    Labels that are numbers stand at their values. Others stand one step apart, in the order of
    the columns.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions; `D_true` may also be `Votes` or a vector of labels.
        Labels are matched by name where both have names.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.
    order : list, default=None
        The labels from the lowest to the highest, one step apart. None goes by the columns.

    Returns
    -------
    float
        From 0 to the length of the scale; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    if order is None and _values_of(pair.labels) is None:
        true = read_targets(D_true, "D_true") if np.ndim(D_true) == 2 else None
        if true is not None and true.named and not true.is_plain:
            order = true.classes  # `pair` sorts the labels of two tables whose orders differ
    return earth_movers_of(pair, order)


def earth_movers_of(pair: Pair, order: Any = None) -> float:
    places = _values_of(pair.labels) if order is None else find_labels(pair.labels, order)
    if places is None:
        places = np.arange(len(pair.labels))
    elif order is not None and EMPTY in places:
        raise ValueError(f"order must list the labels {pair.labels[:10]}; got {as_list(order)}.")
    rising = np.argsort(places)
    surplus = np.cumsum((pair.true - pair.predicted)[:, rising], axis=1)[:, :-1]
    return pair.average(np.abs(surplus) @ np.diff(places[rising]))


def _values_of(labels: list[Any]) -> Array | None:
    """The labels as numbers, if they all are or spell one."""
    values = [as_number(label) for label in labels]
    return np.array(values, float) if all(isinstance(one, Real) for one in values) else None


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
