"""LDL4CCV's `scoring` argument, turned into a way to score a candidate on a fold."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn.metrics
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from steadfit import metrics
from steadfit._backend import Backend
from steadfit._estimator import Convergence
from steadfit._input import take_rows
from steadfit._labels import Targets, as_list
from steadfit._ldl.estimator import LDL4C
from steadfit._ldl.model import EnsembleModel, SingleModel
from steadfit._softmax import (
    DataSchema,
    FeatureMap,
    Fold,
    Head,
    Heads,
    Rows,
    fit_temperature,
    likelihood_of_shares,
    top_labels,
)
from steadfit._typing import Array

Scorer = Callable[..., float]

# Enough rows to see whether a model ever predicts a second label, and the share of them below which
# it effectively does not.
_PROBE_ROWS = 2000
_HARDLY_EVER = 0.01


def read_scoring(scoring: Any) -> Scorer | None:
    """None stands for accuracy, which the search computes straight from the logits."""
    if scoring is None or scoring == "accuracy":
        return None
    if callable(scoring):
        return scoring
    if scoring in metrics.get_scorer_names():
        return metrics.get_scorer(scoring)
    if scoring in sklearn.metrics.get_scorer_names():
        # A name leaves the user no way to ask for the weights under metadata routing.
        with config_context(enable_metadata_routing=True):
            return sklearn.metrics.get_scorer(scoring).set_score_request(sample_weight=True)
    raise ValueError(
        "scoring must be a callable, the name of a scikit-learn scorer, or one of "
        f"{', '.join(metrics.get_scorer_names())}; got {scoring!r}."
    )


@dataclass
class FoldScorer:
    """Calls a scorer with a fitted classifier and the held-out rows, in the user's own labels.

    Nothing says what a scorer can take. So it is offered y as the user passed it, then the top
    labels, and then those with a classifier of only the labels that the fold has.
    """

    scorer: Scorer
    X: Any  # as the user passed it; None for a library's scorer, which needs only predictions
    y: Any
    params: dict[str, Any]  # of the scorer; those with an entry a row are split
    may_drop_params: bool  # for a scorer that takes no weights, and was not asked
    rows: Rows
    targets: Targets
    schema: DataSchema
    template: LDL4C

    def __call__(
        self, features: FeatureMap, theta: Array, logits: Array, fold: Fold, backend: Backend
    ) -> float:
        test, top_scale = fold.held_out, None
        if self.template.calibrate:
            D, weights = self.rows.D[test], fold.test[test]
            temperature = fit_temperature(logits, weights, likelihood_of_shares(D), backend).value
            theta, logits = theta / temperature, logits / temperature
            if self.X is not None:  # a scorer of the user's own may call predict_top_proba
                of_top = likelihood_of_shares(top_labels(D))
                top_scale = 1 / fit_temperature(logits, weights, of_top, backend).value
        X = logits if self.X is None else take_rows(self.X, test)
        choices = [self._params(fold), *[{}] * (self.may_drop_params and bool(self.params))]
        errors = []
        for params, (y, labels) in itertools.product(choices, self._offers(test)):
            try:
                classifier = self._classifier(features, theta, labels, top_scale)
                return float(self.scorer(classifier, X, y, **params))
            except (ValueError, TypeError) as error:
                errors.append(error)
        if len(np.unique(self.targets.top[test])) == 1:  # such as an AUC, which needs two
            return np.nan
        raise errors[0]

    def _offers(self, test: Array) -> Iterator[tuple[Any, Array]]:
        """Each y, with the positions of the labels that its classifier has."""
        classes, top = self.targets.classes, self.targets.top[test]
        if not self.targets.is_plain:
            yield take_rows(self.y, test), np.arange(len(classes))
        # scikit-learn's metrics assume sorted classes.
        keys = [(isinstance(label, str), label) for label in as_list(classes)]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
        yield classes[top], order
        present = order[np.isin(order, top)]
        if 1 < len(present) < len(order):
            yield classes[top], present

    def _params(self, fold: Fold) -> dict[str, Any]:
        test = fold.held_out
        params = {
            name: take_rows(value, test) if np.shape(value)[:1] == fold.test.shape else value
            for name, value in self.params.items()
        }
        if "sample_weight" in params:  # a row that counts for several may be held out in part
            share = fold.test[test] / self.rows.weights[test]
            params["sample_weight"] = np.ravel(params["sample_weight"]) * share
        return params

    def _classifier(
        self, features: FeatureMap, theta: Array, labels: Array, top_scale: float | None
    ) -> Any:
        columns, encoding, classes = self.schema
        if self.X is None:
            return _OnLogits(classes[labels], labels)
        unknown = np.nan  # a scorer is there only to predict
        ending = Convergence.of([unknown], True, self.template._get_backend().name)
        predictor = features.predictor(theta[labels])
        no_bias = np.zeros(len(labels))
        heads = None if top_scale is None else Heads(Head(1.0, no_bias), Head(top_scale, no_bias))
        estimator = clone(self.template)
        estimator._model = SingleModel(
            columns,
            classes[labels],
            predictor,
            ending,
            *[unknown] * 4,
            encoding=encoding,
            heads=heads,
        )
        return estimator


class _OnLogits(ClassifierMixin, BaseEstimator):
    """A classifier whose X is already its logits, of which it uses some `columns`."""

    def __init__(self, labels: Array, columns: Array) -> None:
        self.labels = self.classes_ = labels
        self.columns = columns

    def predict(self, logits: Array) -> Array:
        return self.classes_[logits[:, self.columns].argmax(axis=1)]

    def predict_proba(self, logits: Array) -> Array:
        return softmax(logits[:, self.columns], axis=1)


def warn_if_predict_is_useless(
    scoring: Any, model: EnsembleModel, rows: Rows, backend: Backend
) -> None:
    """A score of probabilities can be best for a model that predicts a single label."""
    probe = slice(None, None, 1 + len(rows.top) // _PROBE_ROWS)
    predicted = model.predictor.logits(rows.X[probe], backend).argmax(axis=1)
    usual = np.bincount(predicted).argmax()
    n_predicted, n_present = np.sum(predicted != usual), np.sum(rows.top[probe] != usual)
    if n_predicted < 1 + _HARDLY_EVER * n_present and np.any(rows.top != usual):
        warnings.warn(
            f"The best model by scoring={scoring!r} predicts {model.classes.tolist()[usual]!r} for "
            "nearly every training row, so only its predict_proba is of use. For a usable predict, "
            "set class_weight='balanced' or scoring='balanced_accuracy'.",
            stacklevel=3,
        )
