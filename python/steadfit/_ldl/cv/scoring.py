"""LDL4CCV's `scoring` argument, turned into a way to score a candidate on a fold."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn.metrics
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from steadfit import metrics
from steadfit._backend import Backend
from steadfit._estimator import Columns, Convergence
from steadfit._input import frames
from steadfit._labels import Targets, VoteDistributions
from steadfit._ldl.cv.trials import Judge
from steadfit._ldl.estimator import LDL4C
from steadfit._ldl.model import EnsembleModel, SingleModel
from steadfit._softmax import Problem, Rows, temperature_on_problem
from steadfit._typing import Array

# scikit-learn's scorers with these in their names refuse a fold that lacks a label.
_NEED_EVERY_LABEL = ("log_loss", "brier", "top_k")
# Those with these judge only the order of the rows, and so not `predict`.
_RANK_ROWS = ("roc_auc", "average_precision")
# What scikit-learn's metrics call distributions, and one-hot rows, when they refuse them.
_REFUSED_TARGETS = ("continuous-multioutput", "multilabel-indicator")
# Enough rows to see whether a model ever predicts a second label, and the share of them below which
# it effectively does not.
_PROBE_ROWS = 2000
_HARDLY_EVER = 0.01


def make_judge(
    scoring: Any,
    X: Any,
    y: Any,
    rows: Rows,
    targets: Targets,
    weights: Array | None,
    template: LDL4C,
) -> Judge | None:
    """None stands for accuracy, which the search computes straight from the logits.

    X and y are as the user passed them. `weights` do not include `class_weight`.
    """
    if scoring is None or scoring == "accuracy":
        return None
    if callable(scoring):
        columns = Columns.of(X)
        X = X if frames.is_frame(X) else rows.X
        y = _indexable(y, targets)
        weights = weights if _takes_weights(scoring) else None
        return _CallableJudge(scoring, X, y, weights, columns, targets, template)
    calibrate = template.calibrate
    if scoring in metrics.get_scorer_names():
        return _NamedJudge(
            scoring, metrics.get_scorer(scoring), targets.distributions, weights, calibrate
        )
    if scoring in sklearn.metrics.get_scorer_names():
        return _NamedJudge(
            scoring, sklearn.metrics.get_scorer(scoring), targets.top, weights, calibrate
        )
    raise ValueError(
        "scoring must be a callable, the name of a scikit-learn scorer, or one of "
        f"{', '.join(metrics.get_scorer_names())}; got {scoring!r}."
    )


def warn_if_predict_is_useless(
    scoring: Any, model: EnsembleModel, rows: Rows, backend: Backend
) -> None:
    """A score that only ranks the rows can be best for a model that predicts a single label."""
    ranks_rows = (
        any(part in scoring for part in _RANK_ROWS)
        if isinstance(scoring, str)
        else callable(scoring)
    )
    if not ranks_rows:
        return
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


def _indexable(y: Any, targets: Targets) -> Any:
    if isinstance(y, VoteDistributions):
        return targets.distributions
    return y if hasattr(y, "shape") else np.asarray(y)


def _takes_weights(scorer: Callable[..., float]) -> bool:
    try:
        inspect.signature(scorer).bind(None, None, None, sample_weight=None)
    except (TypeError, ValueError):
        return False
    return True


@dataclass
class _CallableJudge:
    """Gives the user's scorer a fitted LDL4C, and the held-out rows of X and y.

    One that refuses distributions, as `make_scorer(f1_score)` does, gets their top labels instead.
    """

    scorer: Callable[..., float]
    X: Any
    y: Any
    weights: Array | None
    columns: Columns
    targets: Targets
    template: LDL4C

    def __call__(self, problem: Problem, theta: Array, logits: Array, test: Array) -> float:
        estimator = clone(self.template)
        temperature = temperature_on_problem(problem, theta) if estimator.calibrate else 1.0
        predictor = problem.features.predictor(theta / temperature)
        unknown = np.nan  # a scorer is there to call predict and predict_proba
        ending = Convergence.of([unknown], True, problem.backend.name)
        classes = self.targets.classes
        estimator._model = SingleModel(
            self.columns, classes, predictor, ending, unknown, unknown, unknown, temperature
        )
        extra = {} if self.weights is None else {"sample_weight": self.weights[test]}
        X = frames.take_rows(self.X, test)
        try:
            return self.scorer(estimator, X, frames.take_rows(self.y, test), **extra)
        except ValueError as error:
            if not any(kind in str(error) for kind in _REFUSED_TARGETS):
                raise
        return self.scorer(estimator, X, classes[self.targets.top[test]], **extra)


@dataclass
class _NamedJudge:
    """Scores the held-out logits themselves, with the labels numbered, and so in sorted order."""

    name: str
    scorer: Callable[..., float]
    y: Array  # distributions for our scorers, and top labels for scikit-learn's
    weights: Array | None
    calibrate: bool

    def __call__(self, problem: Problem, theta: Array, logits: Array, test: Array) -> float:
        logits = logits / (temperature_on_problem(problem, theta) if self.calibrate else 1.0)
        y, weights = self.y[test], None if self.weights is None else self.weights[test]
        labels = np.arange(logits.shape[1])
        missing = np.setdiff1d(labels, y) if y.ndim == 1 else labels[:0]
        if len(missing) and any(part in self.name for part in _NEED_EVERY_LABEL):
            weights = np.append(np.ones(len(y)) if weights is None else weights, 0 * missing)
            y, logits = np.append(y, missing), np.pad(logits, ((0, len(missing)), (0, 0)))
        elif len(missing) and "roc_auc" in self.name:
            labels = np.unique(y)
            logits = logits[:, labels]
        ranks_rows = any(part in self.name for part in _RANK_ROWS)
        if ranks_rows and len(np.unique(y if y.ndim == 1 else y.argmax(axis=1))) < 2:
            return np.nan
        extra = {} if weights is None else {"sample_weight": weights}
        return self.scorer(_OnLogits(labels), logits, y, **extra)


class _OnLogits(ClassifierMixin, BaseEstimator):
    """A classifier whose X is already its logits."""

    def __init__(self, labels: Array) -> None:
        self.labels = self.classes_ = labels

    def predict(self, logits: Array) -> Array:
        return self.classes_[logits.argmax(axis=1)]

    def predict_proba(self, logits: Array) -> Array:
        return softmax(logits, axis=1)
