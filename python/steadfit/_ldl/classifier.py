"""What LDL4C and LDL4CCV share: their common parameters, and everything after the logits."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from steadfit._backend import Kernels
from steadfit._estimator import Estimator
from steadfit._ldl.rows import Rows, check_target, make_rows
from steadfit._ldl.similarity import Similarity
from steadfit._runtime.blas import single_threaded_blas
from steadfit._typing import Array
from steadfit._validation.features import check_features, finite_result
from steadfit._validation.parameters import check_number, check_option
from steadfit._validation.values import require_finite
from steadfit.metrics import get_scorer

KERNELS = ("linear", "rbf", "laplacian")


def model_logits(model: dict[str, Any], X: Any, kernels: Kernels, first_row: int = 0) -> Array:
    """The logits of checked rows under the fitted attributes of one LDL4C."""
    if "coef_" in model:
        return finite_result(
            kernels.affine(X, model["coef_"], None, model["intercept_"], False), X, first_row
        )
    require_finite(X, "X", first_row)
    with single_threaded_blas:
        blocks = list(
            Similarity.of_model(model).blocks(X, kernels, lambda K: K @ model["dual_coef_"].T)
        )
    return np.concatenate(blocks) + model["intercept_"]


class DistributionClassifier(ClassifierMixin, Estimator):
    margin_weight: float | str
    margin_loss: str
    ties: str
    loss: str
    entropy_weighting: bool
    n_landmarks: int
    fit_intercept: bool
    standardize: bool
    calibrate: bool
    classes_: Array

    def predict_proba(self, X: Any) -> Array:
        """Return a distribution over `classes_` for each row."""
        return self._proba(self._check_new_rows(X))

    def predict(self, X: Any) -> Array:
        """Return each row's most probable label; a tie goes to the first."""
        return self._labels(self._check_new_rows(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy against the top label of y, which holds distributions or labels."""
        return get_scorer("accuracy")(self, X, y, sample_weight=sample_weight)

    def _logits(self, X: Any, first_row: int = 0) -> Array:
        raise NotImplementedError

    def _labels(self, X: Any, first_row: int = 0) -> Array:
        return self.classes_[self._logits(X, first_row).argmax(axis=1)]

    def _proba(self, X: Any, first_row: int = 0) -> Array:
        return softmax(self._logits(X, first_row), axis=1).astype(X.dtype, copy=False)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("margin_weight", self.margin_weight, 0, also=("auto",))
        check_option("margin_loss", self.margin_loss, "soft", "hinge")
        check_option("ties", self.ties, "auto", "first", "share")
        check_option("loss", self.loss, "absolute", "kl")
        check_number("n_landmarks", self.n_landmarks, 1, integer=True)
        for flag in ("entropy_weighting", "fit_intercept", "standardize", "calibrate"):
            check_option(flag, getattr(self, flag), True, False)

    def _check_training_data(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Rows, dict[str, Any]]:
        """Return the rows, and the fitted attributes that describe them."""
        features = check_features(X, self)
        classes, D = check_target(y)
        rows = make_rows(features, D, sample_weight, self._kernels())
        return rows, {**self._describe_features(X), "classes_": classes}
