"""Sets of labels that hold a promised share of the truth."""

from __future__ import annotations

import copy
import math
import warnings
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from steadfit._estimator import Axes, Estimator, Fitted, Record
from steadfit._input import check_option, check_share, require_finite
from steadfit._labels import Pair, pair_with_estimator, some, weight_of_one_observation
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class SetRule(Record, kind="set rule"):
    """A set holds the labels whose probability is at least `threshold`, or the label's own.

    `estimator` is the copy that the threshold belongs to. Earlier releases kept none.
    """

    classes: Annotated[Array, Axes("labels", holds="anything")]
    threshold: float | Annotated[Array, Axes("labels")]
    estimator: Any = None


class PredictionSets(Estimator):
    """Turn a fitted classifier's probabilities into sets of labels with a promised coverage.

    On average over new rows, a set holds at least `coverage` of its row's distribution, or holds
    its label that often. This is split conformal prediction. It is true of any classifier, as long
    as the rows given to `fit` were not trained on, and are drawn like the new ones.

    The promise is about the kind of y that `fit` is given: votes, or true labels. It is an average,
    so a set can be empty. Where many probabilities are exactly equal, as a tree's are, the sets
    cover more than they promise. The average is over all the labels, so a rare one may be missed
    nearly always, unless `per_label` is set.

    Parameters
    ----------
    estimator : classifier
        Any fitted classifier or Pipeline with ``predict_proba``. It is never fitted here. `fit`
        keeps a copy, so the sets do not change if you fit it again.
    coverage : float, default=0.9
        The share to cover, between 0 and 1.
    per_label : bool, default=False
        Whether to keep the promise for each label apart, with a threshold for each. The sets are
        then larger, and each label needs at least ``coverage / (1 - coverage)`` held-out rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The estimator's labels.
    threshold_ : float or ndarray of shape (n_labels,)
        A set holds the labels whose probability is at least this.

    References
    ----------
    Sadinle, Lei and Wasserman, "Least Ambiguous Set-Valued Classifiers With Bounded Error
    Levels", Journal of the American Statistical Association 114(525), 2019.

    Examples
    --------
    >>> from steadfit import LDL4C
    >>> from steadfit.datasets import make_label_distributions
    >>> X, D = make_label_distributions(3000, random_state=0)
    >>> model = LDL4C().fit(X[:1000], D[:1000])
    >>> sets = PredictionSets(model, coverage=0.9).fit(X[1000:2000], D[1000:2000])
    >>> round(sets.score(X[2000:], D[2000:]), 1)
    0.9
    """

    _model_type = SetRule

    classes_ = Fitted("classes")
    threshold_ = Fitted("threshold")

    def __init__(self, estimator: Any, coverage: float = 0.9, *, per_label: bool = False) -> None:
        self.estimator = estimator
        self.coverage = coverage
        self.per_label = per_label

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> PredictionSets:
        """Set the threshold on held-out rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows that the estimator was not trained on, in any form that it takes.
        y : Votes, or array-like of shape (n_samples, n_labels) or (n_samples,)
            Their votes, distributions or labels. Rows with no votes are left out.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights of the rows.

        Returns
        -------
        PredictionSets
            This estimator.
        """
        self._check_parameters()
        estimator = copy.deepcopy(self.estimator)
        pair = pair_with_estimator(estimator, X, y, sample_weight)
        require_finite(pair.predicted, "The estimator's predict_proba")
        classes = np.array(estimator.classes_)
        find = _threshold_by_label if self.per_label else _one_threshold
        self._model = SetRule(classes, find(pair, len(classes), float(self.coverage)), estimator)
        return self

    def predict_set(self, X: Any) -> Array:
        """Say which labels are in each row's set.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of bool, of shape (n_samples, n_labels)
            The columns follow `classes_`.
        """
        rule = self._model
        return np.asarray(self._estimator_of(rule).predict_proba(X), np.float64) >= rule.threshold

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the coverage.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`, for other rows.

        Returns
        -------
        float
            The mean share of a row's distribution that its set holds.
        """
        rule = self._model
        pair, m = (
            pair_with_estimator(self._estimator_of(rule), X, y, sample_weight),
            len(rule.classes),
        )
        in_set = pair.predicted[:, :m] >= rule.threshold
        return pair.average((pair.true[:, :m] * in_set).sum(axis=1))

    def __sklearn_clone__(self) -> PredictionSets:
        """The estimator stays fitted, but is a copy: `set_params` leaves the user's alone."""
        return type(self)(**copy.deepcopy(self.get_params(deep=False)))

    def _estimator_of(self, rule: SetRule) -> Any:
        return self.estimator if rule.estimator is None else rule.estimator

    def _check_parameters(self) -> None:
        if not hasattr(self.estimator, "predict_proba"):
            raise TypeError(
                "estimator must be a fitted classifier with predict_proba; this "
                f"{type(self.estimator).__name__} has none."
            )
        check_share("coverage", self.coverage)
        check_option("per_label", self.per_label, True, False)


def _one_threshold(pair: Pair, n_classes: int, coverage: float) -> float:
    shares = pair.true[:, :n_classes] * pair.weights[:, None]
    needed = coverage * (pair.weights.sum() + _weight_of_a_row(pair.weights))
    threshold = _highest_threshold(pair.predicted[:, :n_classes], shares, needed)
    if not threshold:
        if threshold is None and pair.true[:, n_classes:].any():
            cause = f"y has labels that the estimator cannot predict, {pair.labels[n_classes:][:5]}"
        else:
            cause = _why_out_of_reach(threshold, coverage)
        warnings.warn(
            f"Every set will hold all the labels. coverage={coverage} is out of reach: {cause}.",
            stacklevel=3,
        )
    return threshold or 0.0


def _threshold_by_label(pair: Pair, n_classes: int, coverage: float) -> Array:
    shares = pair.true * pair.weights[:, None]
    if shares[:, n_classes:].any():
        raise ValueError(
            f"y has labels that the estimator cannot predict, {pair.labels[n_classes:][:5]}, so no "
            "set can hold them. Drop their rows, or train on some of them."
        )
    needed = coverage * (shares.sum(axis=0) + _weight_of_a_row(pair.weights))
    found = [
        _highest_threshold(pair.predicted[:, j], shares[:, j], needed[j]) for j in range(n_classes)
    ]
    for failure in (None, 0.0):
        if labels := [pair.labels[j] for j in range(n_classes) if found[j] == failure]:
            warnings.warn(
                f"Every set will hold {some(labels)}. For each such label, coverage={coverage} "
                f"is out of reach: {_why_out_of_reach(failure, coverage)}.",
                stacklevel=3,
            )
    return np.array([threshold or 0.0 for threshold in found])


def _weight_of_a_row(weights: Array) -> float:
    """That of the new row, which the promise counts as missed."""
    counts = np.count_nonzero(weights), np.count_nonzero(weights % 1)
    return weight_of_one_observation(weights.sum(), *map(int, counts))


def _highest_threshold(probabilities: Array, shares: Array, needed: float) -> float | None:
    """The highest that covers the `needed` sum of shares, or None if they fall short of it."""
    probabilities, shares = probabilities[shares > 0], shares[shares > 0]
    order = np.argsort(-probabilities)
    # A hair less, so that the rounding of the sum cannot cost a whole row.
    last = np.searchsorted(np.cumsum(shares[order]), needed * (1 - 1e-12))
    # A label that ties with the threshold stays in its set, however another machine rounds.
    return float(probabilities[order[last]]) * (1 - 1e-9) if last < len(order) else None


def _why_out_of_reach(threshold: float | None, coverage: float) -> str:
    if threshold is None:
        return f"it takes at least {math.ceil(coverage / (1 - coverage) - 1e-9)} held-out rows"
    return (
        f"the estimator gives the true label a probability of exactly 0 in more than "
        f"{100 * (1 - coverage):.3g}% of the rows, as a single tree does. Lower coverage, or use "
        "an estimator with graded probabilities, such as a forest or CalibratedClassifierCV"
    )
