"""The bases of the classifiers of features."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import ClassifierMixin

from steadfit._backend import Backend
from steadfit._columns import Encoder
from steadfit._estimator import Columns, FeatureEstimator, Fitted, IterativeEstimator
from steadfit._input import FLOATS, check_features, frames
from steadfit._softmax.model import Encoding, SoftmaxModel
from steadfit._typing import Array
from steadfit.metrics import get_scorer


class FeatureClassifier(ClassifierMixin, FeatureEstimator):
    """A classifier that takes tables as they come, and whose model is a `SoftmaxModel`."""

    classes_ = Fitted("classes")
    encoded_feature_names_ = Fitted("feature_names")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def predict_proba(self, X: Any) -> Array:
        """Return a distribution over `classes_` for each row. Its largest is `predict`'s label."""
        model = self._model
        return self._answer(model.proba, X, model)

    def predict(self, X: Any) -> Array:
        """Return each row's label; a tie goes to the first."""
        model = self._model
        return self._answer(model.labels, X, model)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy against the top label of y: distributions, labels or `Votes`."""
        return get_scorer("accuracy")(self, X, y, sample_weight=sample_weight)

    def _read_features(self, X: Any) -> tuple[Any, Columns, Encoding]:
        """Training features, as a float array or CSR matrix, and how to get those of new rows."""
        if sp.issparse(X):
            return check_features(X, self), Columns.of(X), Encoding()
        self._require_two_axes(X)
        encoder = Encoder.of(X)
        is_ready = encoder.is_plain and type(X) is np.ndarray and X.dtype in FLOATS  # saves a pass
        features = X if is_ready else encoder.transform(X)
        return check_features(features, self), Columns.of(X), Encoding(encoder)

    def _answer(
        self, method: Callable[[Any, Backend], Array], X: Any, model: SoftmaxModel
    ) -> Array:
        """A method of the model, on the features of new rows."""
        encoding, backend = model.encoding, self._get_backend()
        if encoding.is_plain:
            try:
                return method(encoding.clip(self._check_new_rows(X, model)), backend)
            except ValueError:
                # Holes are rare here, and the backend meets them at no cost. The encoder then fills
                # them, or else says what is wrong.
                if encoding.encoder is None:
                    raise
        assert encoding.encoder is not None
        self._require_two_axes(X)
        if not (frames.is_frame(X) and model.columns.are_named(frames.column_names(X) or [])):
            self._compare_columns(X, model)
        return method(encoding.clip(check_features(encoding.encoder.transform(X), self)), backend)

    def _require_two_axes(self, X: Any) -> None:
        if (
            not frames.is_frame(X)
            and len(getattr(X, "shape", None) or np.asarray(X, object).shape) != 2
        ):
            check_features(X, self)  # which explains it in scikit-learn's words


class SoftmaxClassifier(FeatureClassifier, IterativeEstimator):
    """One whose logits are linear in the features, or in their similarities to landmarks."""

    coef_ = Fitted("predictor.coef")
    intercept_ = Fitted("predictor.intercept")
    dual_coef_ = Fitted("predictor.dual_coef")
    landmarks_ = Fitted("predictor.landmarks.points")
    feature_factors_ = Fitted("predictor.landmarks.factors")
    kernel_ = Fitted("predictor.similarity")
    gamma_ = Fitted("predictor.gamma")
