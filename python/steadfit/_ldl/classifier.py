"""What the classifiers of distributions share."""

from __future__ import annotations

from typing import Any

from steadfit._estimator import Fitted
from steadfit._input import check_number, check_option
from steadfit._labels import Targets, check_class_weight, read_training_targets, row_weights
from steadfit._ldl.defaults import ObjectiveOptions
from steadfit._runtime import InMemory
from steadfit._softmax import (
    LOSSES,
    DataSchema,
    FeatureClassifier,
    FeatureOptions,
    Inputs,
    SoftmaxClassifier,
    TrainingSet,
    prepare,
)
from steadfit._typing import Array


class DistributionClassifier(FeatureClassifier):
    """A classifier with two heads: the shares, and the chance of being the top label."""

    class_weight: Any
    n_landmarks: int
    standardize: bool | str

    def predict_top_proba(self, X: Any) -> Array:
        """Return the chance that each of `classes_` is the row's top label.

        The largest is that of `predict`'s label, and says how likely `predict` is to be right.
        After a fit on plain labels, this is `predict_proba`.
        """
        model = self._model
        return self._answer(model.top_proba, X, model)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_class_weight(self.class_weight)
        check_number("n_landmarks", self.n_landmarks, 1, integer=True)
        check_option("standardize", self.standardize, "auto", True, False)

    def _read_training_set(self, X: Any, y: Any, sample_weight: Any) -> tuple[TrainingSet, Targets]:
        features, columns, encoding = self._read_features(X)
        targets, weights = read_training_targets(X, features.shape[0], y, sample_weight)
        given = weights if targets.n_votes is None else row_weights(targets, sample_weight)
        inputs = InMemory(Inputs(features, targets.distributions, weights, given))
        schema, backend = DataSchema(columns, encoding, targets.classes), self._get_backend()
        return prepare(inputs, schema, self.class_weight, self.standardize, backend), targets


class MarginClassifier(DistributionClassifier, SoftmaxClassifier):
    """The parameters that LDL4C and LDL4CCV share."""

    margin_weight: float | str
    margin_loss: str
    ties: str
    loss: str
    entropy_weighting: bool
    fit_intercept: bool
    calibrate: bool

    temperature_ = Fitted("temperature")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("margin_weight", self.margin_weight, 0, also=("auto",))
        check_option("margin_loss", self.margin_loss, "soft", "hinge")
        check_option("ties", self.ties, "auto", "first", "share")
        check_option("loss", self.loss, *LOSSES)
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
