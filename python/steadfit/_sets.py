"""Sets of labels that hold a promised share of the truth."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any

import numpy as np
from sklearn.base import clone

from steadfit._estimator import Axes, Estimator, Fitted, Record
from steadfit._input import require_finite
from steadfit._labels import Pair, pair_with_estimator, weight_of_one_observation
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class SetRule(Record, kind="set rule"):
    """A set holds the labels whose probability is at least `threshold`."""

    classes: Annotated[Array, Axes("labels", holds="anything")]
    threshold: float


class PredictionSets(Estimator):
    """Turn a fitted classifier's probabilities into sets of labels with a promised coverage.

    On average over new rows, a set holds at least `coverage` of its row's distribution, or holds
    its label that often. This is split conformal prediction. It is true of any classifier, as long
    as the rows given to `fit` were not trained on, and are drawn like the new ones.

    The promise is about the kind of y that `fit` is given: votes, or true labels. It is an average,
    so a set can be empty. Where many probabilities are exactly equal, as a tree's are, the sets
    cover more than they promise.

    Parameters
    ----------
    estimator : classifier
        Any fitted classifier or Pipeline with ``predict_proba``. It is never fitted or copied
        here; if you fit it again, call `fit` again too.
    coverage : float, default=0.9
        The share to cover, between 0 and 1.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The estimator's labels.
    threshold_ : float
        A set holds the labels whose probability is at least this.
    """

    _model_type = SetRule

    classes_ = Fitted("classes")
    threshold_ = Fitted("threshold")

    def __init__(self, estimator: Any, coverage: float = 0.9) -> None:
        self.estimator = estimator
        self.coverage = coverage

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
        pair = pair_with_estimator(self.estimator, X, y, sample_weight)
        require_finite(pair.predicted, "The estimator's predict_proba")
        classes = np.array(self.estimator.classes_)
        self._model = SetRule(classes, _threshold(pair, len(classes), float(self.coverage)))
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
        threshold = self._model.threshold
        return np.asarray(self.estimator.predict_proba(X), dtype=np.float64) >= threshold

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
        pair, m = pair_with_estimator(self.estimator, X, y, sample_weight), len(rule.classes)
        in_set = pair.predicted[:, :m] >= rule.threshold
        return pair.average((pair.true[:, :m] * in_set).sum(axis=1))

    def __sklearn_clone__(self) -> PredictionSets:
        """The estimator stays fitted."""
        return type(self)(self.estimator, clone(self.coverage, safe=False))

    def _check_parameters(self) -> None:
        if not hasattr(self.estimator, "predict_proba"):
            raise TypeError(
                "estimator must be a fitted classifier with predict_proba; this "
                f"{type(self.estimator).__name__} has none."
            )
        if not (isinstance(self.coverage, Real) and 0 < float(self.coverage) < 1):
            raise ValueError(
                f"coverage must be a number between 0 and 1, such as 0.9; got {self.coverage!r}."
            )


def _threshold(pair: Pair, n_classes: int, coverage: float) -> float:
    """The highest at which the covered weight reaches `coverage` of all rows' and one more."""
    weights, total = pair.weights, pair.weights.sum()
    counts = np.count_nonzero(weights), np.count_nonzero(weights % 1)
    one_row = weight_of_one_observation(total, *map(int, counts))
    shares = pair.true[:, :n_classes] * weights[:, None]
    scores, shares = pair.predicted[:, :n_classes][shares > 0], shares[shares > 0]
    order = np.argsort(-scores)
    # A hair less, so that the rounding of the sum cannot cost a whole row.
    needed = coverage * (total + one_row) * (1 - 1e-12)
    last = np.searchsorted(np.cumsum(shares[order]), needed)
    if last < len(order):
        # A label that ties with the threshold stays in its set, however another machine rounds.
        return float(scores[order[last]]) * (1 - 1e-9)
    if pair.true[:, n_classes:].any():
        cause = f"y has labels that the estimator cannot predict, {pair.labels[n_classes:][:5]}"
    else:
        cause = f"it takes at least {math.ceil(coverage / (1 - coverage) - 1e-9)} held-out rows"
    warnings.warn(
        f"Every set will hold all the labels. coverage={coverage} is out of reach: {cause}.",
        stacklevel=3,
    )
    return 0.0
