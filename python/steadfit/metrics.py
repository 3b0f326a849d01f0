"""Measures of predicted label distributions, scorers made from them, and error bounds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import rel_entr
from sklearn.utils.metadata_routing import MetadataRequest

from steadfit._typing import Array
from steadfit._validation.values import as_floats, check_distributions, check_sample_weight

__all__ = [
    "canberra",
    "chebyshev",
    "clark",
    "cosine",
    "error_probability",
    "excess_error_bound",
    "get_scorer",
    "get_scorer_names",
    "intersection",
    "kl_divergence",
    "plug_in_bound",
    "zero_one_bound",
    "zero_one_loss",
]


def _column_names(table: Any, name: str) -> list[Any] | None:
    if not hasattr(table, "columns"):
        return None
    names = list(table.columns)
    if len(set(names)) < len(names):
        raise ValueError(f"{name} has repeated column names: {names}. Name each label once.")
    return names


def _check_pair(D_true: Any, D_pred: Any) -> tuple[Array, Array]:
    """Return both as n x m distributions, with the columns in the order of `D_true`."""
    D, H = as_floats(D_true, "D_true"), as_floats(D_pred, "D_pred")
    names, others = _column_names(D_true, "D_true"), _column_names(D_pred, "D_pred")
    if D.ndim == H.ndim == 1:
        # Whole numbers alone are more likely to be class labels than two one-hot rows.
        if all(np.array_equal(a, np.round(a)) for a in (D, H)):
            raise ValueError(
                "D_true and D_pred look like vectors of labels. Pass n x m distributions, such as "
                "the output of predict_proba, or use get_scorer, which takes labels too."
            )
        if all(hasattr(a, "keys") for a in (D_true, D_pred)):  # two Series, indexed by label
            names, others = list(D_true.keys()), list(D_pred.keys())
        D, H = D[None], H[None]
    D, H = check_distributions(D, "D_true"), check_distributions(H, "D_pred")
    if D.shape != H.shape:
        raise ValueError(f"D_true has shape {D.shape} and D_pred {H.shape}; they must be equal.")
    if names is None or others is None or names == others:
        return D, H
    if set(names) != set(others):
        raise ValueError(
            f"D_true has the labels {names} but D_pred has {others}. Rename them, or pass "
            "D_pred.to_numpy() to match them by position."
        )
    return D, H[:, [others.index(name) for name in names]]


def _average(values: Array, sample_weight: Any) -> float:
    weights = check_sample_weight(sample_weight, len(values))
    used = weights > 0  # an infinite value in a row of weight 0 must not give NaN
    return float(np.average(values[used], weights=weights[used]))


def _relative_gaps(D: Array, H: Array) -> Array:
    total = D + H
    return np.divide(np.abs(D - H), total, out=np.zeros_like(total), where=total > 0)


def zero_one_loss(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Share of rows whose predicted top label is not the true top label.

    Ties go to the first label.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; lower is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(D.argmax(axis=1) != H.argmax(axis=1), sample_weight)


def error_probability(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Chance that a label drawn from the true distribution is not the predicted top label.

    The mean of ``1 - d[argmax(h)]``. Even a perfect model has the mean of ``1 - max(d)``, the
    Bayes error.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; lower is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(1 - D[np.arange(len(D)), H.argmax(axis=1)], sample_weight)


def chebyshev(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Chebyshev distance, ``max(|d - h|)``.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; lower is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(np.abs(D - H).max(axis=1), sample_weight)


def clark(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Clark distance, ``sqrt(sum(((d - h) / (d + h))**2))``, with 0/0 counted as 0.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to ``sqrt(n_labels)``; lower is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(np.linalg.norm(_relative_gaps(D, H), axis=1), sample_weight)


def canberra(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Canberra distance, ``sum(|d - h| / (d + h))``, with 0/0 counted as 0.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to ``n_labels``; lower is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(_relative_gaps(D, H).sum(axis=1), sample_weight)


def kl_divergence(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Kullback-Leibler divergence, ``sum(d * log(d / h))``, in nats.

    Nothing is clipped: a term with d = 0 is 0, and one with d > 0 and h = 0 is infinite.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to infinity; lower is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(np.maximum(rel_entr(D, H).sum(axis=1), 0), sample_weight)


def cosine(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean cosine similarity, ``d @ h / (|d| |h|)``.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; higher is better.
    """
    D, H = _check_pair(D_true, D_pred)
    lengths = np.linalg.norm(D, axis=1) * np.linalg.norm(H, axis=1)
    return _average(np.minimum((D * H).sum(axis=1) / lengths, 1), sample_weight)


def intersection(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean intersection similarity, ``sum(min(d, h))``.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 1; higher is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(np.minimum(D, H).sum(axis=1), sample_weight)


def plug_in_bound(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    """Bound the error probability in excess of the Bayes error by the mean of ``sum(|d - h|)``.

    The inequality holds in every row, for any model, so on held-out rows this estimates a bound
    for new data. It is vacuous once it reaches the mean of ``max(d) - min(d)``, the excess error
    of the worst possible predictions.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        True and predicted distributions. Two DataFrames are matched by column name.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights of the rows.

    Returns
    -------
    float
        From 0 to 2; lower is better.
    """
    D, H = _check_pair(D_true, D_pred)
    return _average(np.abs(D - H).sum(axis=1), sample_weight)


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
    From Wang and Geng, "Classification with Label Distribution Learning", IJCAI 2019. The
    constants were reconstructed from a damaged copy of the text; check them before citing them.
    """
    D, H = _check_pair(D_true, D_pred)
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
    From Wang and Geng, "Classification with Label Distribution Learning", IJCAI 2019. The
    constants were reconstructed from a damaged copy of the text; check them before citing them.
    """
    D, H = _check_pair(D_true, D_pred)
    _check_between(radius, "radius", 0, np.inf)
    _check_between(margin, "margin", 0, np.inf)
    n, m = D.shape
    is_top = np.arange(m) == D.argmax(axis=1)[:, None]
    lead = H[is_top] - np.where(is_top, 0, H).max(axis=1)
    hinge = np.maximum(0, 1 - lead / margin).mean()
    with np.errstate(over="ignore"):
        complexity = 8 * m * (m - 1) * radius * np.exp(2 * radius) / (margin * np.sqrt(n))
    return float(hinge + complexity + 3 * _deviation(delta, n))


def _read_target(y: Any) -> tuple[Array, list[Any] | None]:
    """Return n x m distributions and any column names, or n label codes and the sorted labels."""
    if y is None:
        raise ValueError("y is None; pass label distributions or a vector of labels.")
    shape = np.shape(y)
    if len(shape) != 1 and shape[1:] != (1,):
        return check_distributions(y, "y"), _column_names(y, "y")
    # As objects, so that a NaN among strings does not become the label "nan".
    values = np.asarray(y, dtype=object).ravel().tolist()
    if not values:
        raise ValueError("y has no rows.")
    labels = list(dict.fromkeys(values))
    for label in labels:
        fraction = isinstance(label, float | np.floating) and not float(label).is_integer()
        if fraction or label is None or type(label).__name__ in ("NAType", "NaTType"):
            row = next(i for i, value in enumerate(values) if value is label)
            raise ValueError(
                f"y has {label} in row {row}, which is not a label. Drop rows with no label, and "
                "give distributions one column a label."
            )
    try:
        labels.sort()
    except TypeError as error:
        raise ValueError("y mixes types of label; use all strings or all numbers.") from error
    return _positions(values, labels), labels


def _positions(values: list[Any], labels: list[Any]) -> Array:
    position = {label: j for j, label in enumerate(labels)}
    return np.array([position[value] for value in values], dtype=np.intp)


def _classes(estimator: Any) -> list[Any]:
    classes = getattr(estimator, "classes_", None)
    if classes is None or np.ndim(classes[0]) > 0:
        raise ValueError(
            f"{type(estimator).__name__} is not a fitted single-output classifier: it needs a "
            "vector of labels in classes_."
        )
    return list(np.asarray(classes, dtype=object))


def _match_labels(target: Array, names: list[Any] | None, classes: list[Any]) -> tuple[Array, int]:
    """Return the target's column for each class, and how many columns the two need in all.

    `target` and `names` come from `_read_target`. Classes that it lacks follow its own columns.
    """
    if target.ndim == 1 and names is not None:
        related = isinstance(names[0], str) == isinstance(classes[0], str)
    else:
        m = target.shape[1]
        numbers = list(range(m))
        if names is None:
            names, related = numbers, set(classes) < set(numbers)
        else:
            related = set(classes) <= set(names) or set(names) <= set(classes)
        if not related and len(classes) == m and numbers in (names, classes):
            return np.arange(m), m  # one side has no names, so go by position
    if not related:
        raise ValueError(
            f"y has the labels {names}, which do not match the estimator's classes_, {classes}. "
            "Use the labels that it was fitted with."
        )
    labels = list(dict.fromkeys(names + classes))
    return _positions(classes, labels), len(labels)


def _as_distributions(target: Array, width: int) -> Array:
    """A target from `_read_target` as distributions over `width` labels."""
    D = np.zeros((len(target), width))
    if target.ndim == 1:
        D[np.arange(len(D)), target] = 1
    else:
        D[:, : target.shape[1]] = target
    return D


def _accuracy(D_true: Any, D_pred: Any, *, sample_weight: Any = None) -> float:
    D, H = _check_pair(D_true, D_pred)
    return _average(D.argmax(axis=1) == H.argmax(axis=1), sample_weight)


_LOSSES = (zero_one_loss, error_probability, chebyshev, clark, canberra, kl_divergence)
_SCORERS: dict[str, Callable[..., float]] = {
    "accuracy": _accuracy,
    "cosine": cosine,
    "intersection": intersection,
    **{f"neg_{loss.__name__}": loss for loss in _LOSSES},
}


@dataclass(frozen=True)
class _Scorer:
    """Not from `make_scorer`, which passes one column of probabilities if there are two labels."""

    name: str

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        metric = _SCORERS[self.name]
        # These go by predict, which need not be the argmax of predict_proba, if that even exists.
        decides = metric in (_accuracy, zero_one_loss, error_probability)
        output = np.asarray(estimator.predict(X) if decides else estimator.predict_proba(X))
        target, names = _read_target(y)
        classes = _classes(estimator)
        columns, width = _match_labels(target, names, classes)
        if len(output) != len(target):
            raise ValueError(f"X has {len(output)} rows but y has {len(target)}.")
        D = _as_distributions(target, max(width, 2))
        H = np.zeros_like(D)
        if decides:
            H[np.arange(len(H)), columns[_positions(output.ravel().tolist(), classes)]] = 1
        else:
            H[:, columns] = output
        value = metric(D, H, sample_weight=sample_weight)
        return -value if metric in _LOSSES else value

    def __repr__(self) -> str:
        return f"get_scorer({self.name!r})"

    def _accept_sample_weight(self) -> bool:
        # A search with several scorers calls this on each, whatever its type.
        return True

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask for `sample_weight` when scikit-learn's metadata routing is on."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request


def get_scorer(name: str) -> Callable[..., float]:
    """Return a scorer for scikit-learn's ``scoring=`` that understands label distributions.

    Parameters
    ----------
    name : str
        "accuracy" (against the top label), "cosine", "intersection", or "neg_" and the name of a
        loss, such as "neg_kl_divergence". `get_scorer_names` lists them.

    Returns
    -------
    callable
        A picklable ``scorer(estimator, X, y, sample_weight=None)``; greater is better. `y` holds
        distributions, or labels, which count as one-hot rows. Labels and a DataFrame's columns
        are matched with the estimator's ``classes_``; one that it never saw has probability 0.
        "accuracy", "neg_zero_one_loss" and "neg_error_probability" call ``predict``, and the
        others ``predict_proba``.
    """
    if not isinstance(name, str) or name not in _SCORERS:
        hint = f" Scorers are maximised, so use 'neg_{name}'." if f"neg_{name}" in _SCORERS else ""
        raise ValueError(f"Unknown scorer {name!r}.{hint} The names are {get_scorer_names()}.")
    return _Scorer(name)


def get_scorer_names() -> list[str]:
    """List the names that `get_scorer` takes.

    Returns
    -------
    list of str
        The names, sorted.
    """
    return sorted(_SCORERS)
