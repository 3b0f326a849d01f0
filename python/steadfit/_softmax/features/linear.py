"""The features themselves, centred and scaled."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._runtime import Shards
from steadfit._softmax.features.base import FeatureMap, FeatureOptions
from steadfit._softmax.features.scaling import feature_factors, vocabulary
from steadfit._softmax.predictors import Linear, Predictor
from steadfit._softmax.rows import Rows
from steadfit._softmax.sampling import sample_rows
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# Beyond this, a covariance costs more than the iterations that it saves.
_MOST_CORRELATED_FEATURES = 512
# A preconditioner needs only rough correlations: those of 3 rows a feature, and of at least 600.
_ROWS_PER_FEATURE, _LEAST_ROWS = 3, 600
# Correlations are shrunk by this, so that an unlucky sample does bounded harm.
_SHRINKAGE = 0.99
# Dropping the empty columns of a sparse X copies it, which pays if under this share are used.
_USED_SHARE = 0.8


class LinearMap(FeatureMap):
    """transform(x) is x, without the unused columns of a sparse X that has many."""

    def __init__(self, shards: Shards[Rows], summary: Summary, options: FeatureOptions) -> None:
        self.fit_intercept, self.stays_sparse = options.fit_intercept, summary.is_sparse
        # Without an intercept nothing can absorb a shift, and a constant feature is useful.
        shift = summary.mean if self.fit_intercept else np.zeros_like(summary.mean)
        spread = summary.variance + (summary.mean - shift) ** 2
        factor = feature_factors(summary, spread, options.standardize)
        varies = summary.variance > 0
        self.largest_offset = float(
            np.sqrt(np.max(spread[varies] / summary.variance[varies], initial=1) - 1)
        )

        self._n_features = len(factor)
        used = np.flatnonzero(factor)
        drops = self.stays_sparse and 0 < len(used) < _USED_SHARE * len(factor)
        self._kept: Array | slice = used if drops else slice(None)
        self.shift, self.factor = shift[self._kept], factor[self._kept]
        self.variance = spread[self._kept] * self.factor**2
        words = vocabulary(summary, options.standardize)[self._kept]
        self.vocabulary_variance = float(self.variance[words].sum())
        if len(self.factor) <= _MOST_CORRELATED_FEATURES:
            self.covariance = self._sample_covariance(shards)

    def transform(self, X: Any, dtype: Any, backend: Backend, first_row: int | None = None) -> Any:
        return self._keep_columns(X)

    def predictor(self, theta: Array) -> Linear:
        weights, intercept = self.on_transformed(theta)
        coef = np.zeros((len(theta), self._n_features))
        coef[:, self._kept] = weights
        return Linear(coef, intercept)

    def theta(self, predictor: Predictor, backend: Backend) -> Array | None:
        if not isinstance(predictor, Linear):
            return None
        coef = predictor.coef[:, self._kept]
        weights = np.divide(coef, self.factor, out=np.zeros(coef.shape), where=self.factor > 0)
        return np.column_stack([weights, predictor.intercept + coef @ self.shift])

    def _keep_columns(self, X: Any) -> Any:
        return X if isinstance(self._kept, slice) else X[:, self._kept]

    def _sample_covariance(self, shards: Shards[Rows]) -> Array:
        """The correlations of a sample, with the variances of all the rows."""
        count = max(_LEAST_ROWS, _ROWS_PER_FEATURE * len(self.shift))
        X, weights, *_ = sample_rows(shards, count, np.random.default_rng(0))
        X = self._keep_columns(X).toarray() if sp.issparse(X) else X
        X -= self.shift
        X *= np.sqrt(weights / weights.max())[:, None]
        moments = X.T @ X
        found, wanted = np.sqrt(moments.diagonal()), np.sqrt(_SHRINKAGE * self.variance)
        scale = np.divide(wanted, found, out=np.zeros_like(found), where=found > 0)
        moments *= scale
        moments *= scale[:, None]
        np.fill_diagonal(moments, self.variance)
        return moments
