"""The bases of the classifiers: what follows the logits, and what LDL4C and LDL4CCV share."""

from __future__ import annotations

from typing import Any

from sklearn.base import ClassifierMixin

from steadfit._estimator import Fitted, IterativeEstimator
from steadfit._input import check_number, check_option
from steadfit._labels import Targets, check_class_weight, row_weights
from steadfit._ldl.defaults import ObjectiveOptions
from steadfit._softmax import LOSSES, FeatureOptions, Inputs
from steadfit._typing import Array
from steadfit.metrics import get_scorer


class PredictorClassifier(ClassifierMixin, IterativeEstimator):
    """A classifier whose model has the fields `classes` and `predictor`."""

    classes_ = Fitted("classes")
    coef_ = Fitted("predictor.coef")
    intercept_ = Fitted("predictor.intercept")
    dual_coef_ = Fitted("predictor.dual_coef")
    landmarks_ = Fitted("predictor.landmarks.points")
    feature_factors_ = Fitted("predictor.landmarks.factors")
    kernel_ = Fitted("predictor.similarity")
    gamma_ = Fitted("predictor.gamma")

    def predict_proba(self, X: Any) -> Array:
        """Return a distribution over `classes_` for each row."""
        model = self._model
        return model.predictor.proba(self._check_new_rows(X, model), self._get_backend())

    def predict(self, X: Any) -> Array:
        """Return each row's most probable label; a tie goes to the first."""
        model = self._model
        logits = model.predictor.logits(self._check_new_rows(X, model), self._get_backend())
        return model.classes[logits.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy against the top label of y: distributions, labels or `Votes`."""
        return get_scorer("accuracy")(self, X, y, sample_weight=sample_weight)


class DistributionClassifier(PredictorClassifier):
    """The parameters that LDL4C and LDL4CCV share."""

    margin_weight: float | str
    margin_loss: str
    ties: str
    loss: str
    entropy_weighting: bool
    class_weight: Any
    n_landmarks: int
    fit_intercept: bool
    standardize: bool | str
    calibrate: bool

    temperature_ = Fitted("temperature")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("margin_weight", self.margin_weight, 0, also=("auto",))
        check_option("margin_loss", self.margin_loss, "soft", "hinge")
        check_option("ties", self.ties, "auto", "first", "share")
        check_option("loss", self.loss, *LOSSES)
        check_class_weight(self.class_weight)
        check_number("n_landmarks", self.n_landmarks, 1, integer=True)
        check_option("standardize", self.standardize, "auto", True, False)
        for flag in ("entropy_weighting", "fit_intercept", "calibrate"):
            check_option(flag, getattr(self, flag), True, False)

    def _objective_options(
        self, alpha: float | str = "auto", margin: float | str = "auto"
    ) -> ObjectiveOptions:
        return ObjectiveOptions(
            alpha,
            margin,
            self.margin_weight,
            self.margin_loss,
            self.ties,
            self.loss,
            self.entropy_weighting,
        )

    def _feature_options(
        self, kernel: str = "linear", gamma: float | str = "auto", seed: int = 0
    ) -> FeatureOptions:
        return FeatureOptions(
            kernel, gamma, self.n_landmarks, self.standardize, bool(self.fit_intercept), seed
        )


def make_inputs(X: Any, targets: Targets, weights: Array, sample_weight: Any) -> Inputs:
    """From checked features and what `read_training_targets` gave."""
    given = weights if targets.n_votes is None else row_weights(targets, sample_weight)
    return Inputs(X, targets.distributions, weights, given)
