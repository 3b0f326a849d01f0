"""Bounds on a classifier's error, from the LDL4C paper."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from steadfit._labels import read_pair


def plug_in_bound(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Bound the error probability in excess of the Bayes error by the mean of ``sum(|d - h|)``.

    The inequality holds in every row, for any model, so on held-out rows this estimates a bound
    for new data. It is vacuous once it reaches the mean of ``max(d) - min(d)``, the excess error
    of the worst possible predictions.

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
        From 0 to 2; lower is better.
    """
    pair = read_pair(D_true, D_pred, sample_weight)
    D, H = pair.true, pair.predicted
    return pair.average(np.abs(D - H).sum(axis=1))


def _check_between(value: float, name: str, low: float, high: float) -> None:
    if not (isinstance(value, Real) and low < value < high):
        raise ValueError(f"{name} must be a number above {low} and below {high}, not {value!r}.")


def _deviation(delta: float, n_rows: int) -> float:
    _check_between(delta, "delta", 0, 1)
    return float(np.sqrt(np.log(2 / delta) / (2 * n_rows)))


def excess_error_bound(D_true: Any, D_pred: Any, *, radius: float, delta: float = 0.05) -> float:
    """The paper's bound on a linear softmax model's error probability, less the Bayes error.

    For n rows and m labels it is
    ``plug_in_bound + 4 sqrt(2) m**2 radius / sqrt(n) + 6 sqrt(log(2 / delta) / (2 n))``.
    It is vacuous (above 1) whenever ``n < 32 m**4 radius**2``, as on most real data: prefer
    `plug_in_bound` on held-out rows.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions of the training rows.
    radius : float
        The largest norm of a training row, times the largest norm of a label's weight vector.
        Count an intercept as the weight of a feature that is always 1.
    delta : float, default=0.05
        The bound holds with probability ``1 - delta``.

    Returns
    -------
    float
        The bound, not clipped at 1.

    Notes
    -----
    Theorem 3 of Wang and Geng, "Classification with Label Distribution Learning", IJCAI 2019.
    The constants are unconfirmed: check them against the paper before citing them.
    """
    D, H = read_pair(D_true, D_pred).weighted_rows()
    _check_between(radius, "radius", 0, np.inf)
    n, m = D.shape
    return float(
        plug_in_bound(D, H) + 4 * m**2 * radius * np.sqrt(2 / n) + 6 * _deviation(delta, n)
    )


def zero_one_bound(
    D_true: Any, D_pred: Any, *, radius: float, margin: float, delta: float = 0.05
) -> float:
    """The paper's margin bound on a linear softmax model's 0/1 loss on new data.

    For n rows and m labels, with ``g = 2 radius``, it is the mean hinge loss plus
    ``4 m (m - 1) g exp(g) / (margin sqrt(n)) + 3 sqrt(log(2 / delta) / (2 n))``.
    It is vacuous (above 1) at any ordinary n: with two labels, a radius of 1 and a margin of 0.1,
    the middle term alone needs 1.4 million rows to fall below 1. Prefer the held-out loss.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions of the training rows.
    radius : float
        The largest norm of a training row, times the largest norm of a label's weight vector.
        Count an intercept as the weight of a feature that is always 1.
    margin : float
        The lead in probability over the runner-up at which a row's hinge loss reaches 0.
    delta : float, default=0.05
        The bound holds with probability ``1 - delta``.

    Returns
    -------
    float
        The bound, not clipped at 1. It overflows to infinity for a large radius.

    Notes
    -----
    Theorem 5 of Wang and Geng, "Classification with Label Distribution Learning", IJCAI 2019.
    The constants are unconfirmed: check them against the paper before citing them.
    """
    D, H = read_pair(D_true, D_pred).weighted_rows()
    _check_between(radius, "radius", 0, np.inf)
    _check_between(margin, "margin", 0, np.inf)
    n, m = D.shape
    is_top = np.arange(m) == D.argmax(axis=1)[:, None]
    lead = H[is_top] - np.where(is_top, 0, H).max(axis=1)
    hinge = np.maximum(0, 1 - lead / margin).mean()
    with np.errstate(over="ignore"):
        complexity = 8 * m * (m - 1) * radius * np.exp(2 * radius) / (margin * np.sqrt(n))
    return float(hinge + complexity + 3 * _deviation(delta, n))
