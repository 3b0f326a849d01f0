"""LDL4CCV's `cv` and `scoring` arguments, turned into folds and a way to score them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import sklearn.metrics
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from steadfit import metrics
from steadfit._ldl.calibration import temperature_on_problem
from steadfit._ldl.estimator import LDL4C
from steadfit._ldl.features import FeatureMap
from steadfit._ldl.problem import Problem
from steadfit._ldl.rows import Rows
from steadfit._ldl.search import Judge
from steadfit._typing import Array
from steadfit.model_selection import DistributionKFold

Fold = tuple[Array, Array]


def make_folds(cv: Any, rows: Rows, groups: Any, seed: int) -> list[Fold]:
    """The folds that have some weight on both sides."""
    if cv is None or isinstance(cv, Integral):
        if groups is not None:
            raise ValueError("groups needs a cv that uses them, such as GroupKFold().")
        weighted = np.flatnonzero(rows.weights)
        if len(weighted) < 2:
            raise ValueError("Cross-validation needs 2 rows with weight; there is 1 sample.")
        splitter = DistributionKFold(
            min(5 if cv is None else int(cv), len(weighted)), shuffle=True, random_state=seed
        )
        return [
            (weighted[train], weighted[test])
            for train, test in splitter.split(weighted, rows.D[weighted])
        ]
    positions = np.arange(len(rows.D))
    try:
        splits = check_cv(cv).split(rows.X, rows.top, groups)
        folds = [(positions[train], positions[test]) for train, test in splits]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must give (train, test) pairs of row positions: {error}") from error
    folds = [fold for fold in folds if all(rows.weights[side].any() for side in fold)]
    if not folds:
        raise ValueError("cv gave no split with rows of positive weight on both sides.")
    return folds


def make_judge(
    scoring: Any,
    X: Any,
    y: Any,
    rows: Rows,
    weighted: bool,
    described: dict[str, Any],
    template: LDL4C,
) -> Judge | None:
    """None stands for accuracy, which the search computes straight from the logits."""
    if scoring is None or scoring == "accuracy":
        return None
    if callable(scoring):
        y = y if hasattr(y, "shape") else np.asarray(y)
    elif scoring in metrics.get_scorer_names():
        scoring, y = metrics.get_scorer(scoring), rows.D
    elif scoring in sklearn.metrics.get_scorer_names():
        # These expect sorted class names, which a DataFrame's columns need not be.
        scoring, y = sklearn.metrics.get_scorer(scoring), rows.top
        described = described | {"classes_": np.arange(rows.D.shape[1])}
    else:
        raise ValueError(
            "scoring must be a callable, the name of a scikit-learn scorer, or one of "
            f"{', '.join(metrics.get_scorer_names())}; got {scoring!r}."
        )
    X = X if hasattr(X, "columns") else rows.X
    return _ScorerJudge(scoring, X, y, rows.weights if weighted else None, described, template)


@dataclass
class _ScorerJudge:
    scorer: Callable[..., float]
    X: Any
    y: Any
    weights: Array | None
    described: dict[str, Any]
    template: LDL4C

    def __call__(self, problem: Problem, features: FeatureMap, theta: Array, test: Array) -> float:
        model = copy.copy(self.template)
        temperature = temperature_on_problem(problem, theta) if model.calibrate else 1.0
        model.__dict__.update(self.described | features.model(theta / temperature))
        extra = {} if self.weights is None else {"sample_weight": self.weights[test]}
        return self.scorer(
            model, _safe_indexing(self.X, test), _safe_indexing(self.y, test), **extra
        )
