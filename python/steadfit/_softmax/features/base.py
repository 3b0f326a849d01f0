"""The base of the feature maps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from steadfit._backend import Backend
from steadfit._runtime import require_memory
from steadfit._softmax.predictors import Predictor
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# Up to 2 MiB of float64, a pass runs from the cache and float32 saves too little for its rounding.
_FLOAT32_FROM_ENTRIES = 1 << 18
# With more labels than this, a pass waits for its arithmetic, so it counts as that much larger.
_FEW_LABELS = 8
# Sizes within this factor of 1 can be multiplied in threes and summed in float32's range of 1e38.
_FLOAT32_RANGE = 1e9
# Rounding to float32 leaves a feature four digits if its offset is at most this many deviations.
_FLOAT32_OFFSET = 1e3


class FeatureOptions(NamedTuple):
    """The parameters of `LDL4C` that define its features."""

    kernel: str = "linear"
    gamma: float | str = "auto"
    n_landmarks: int = 700
    standardize: bool | str = "auto"
    fit_intercept: bool = True
    seed: int = 0


class FeatureMap(ABC):
    """x -> (transform(x) - shift) * factor.

    `theta` has a row a label, and a column a mapped feature and then the intercept. Where a method
    takes `first_row`, it says that X is the training rows from that one on. That allows a shortcut,
    in which a row may gain a feature of its own, of the variance `shortcut_variance`.
    """

    fit_intercept: bool
    shift: Array
    factor: Array
    variance: Array  # of each mapped feature, or its mean square if there is no intercept
    covariance: Array | None = None  # a guess at it, if its diagonal is not enough for the solver
    stays_sparse = False
    shortcut_variance = 0.0
    vocabulary_variance = 0.0  # the part of `variance.sum()` that belongs to words
    largest_offset = 0.0  # of a mapped feature from 0, in its own deviations

    @abstractmethod
    def transform(self, X: Any, dtype: Any, backend: Backend, first_row: int | None = None) -> Any:
        """All of transform(X) at once, in `dtype` unless that would copy X."""

    @abstractmethod
    def predictor(self, theta: Array) -> Predictor:
        """What gives the logits of `theta` straight from X."""

    @abstractmethod
    def theta(self, predictor: Predictor, backend: Backend) -> Array | None:
        """The nearest thing to an earlier predictor, or None if that is of another kind."""

    def pack(self, X: Any, dtype: Any, backend: Backend, first_row: int | None = None) -> Any:
        """The mapped rows, for the kernels."""
        return self.pack_transformed(self.transform(X, dtype, backend, first_row), dtype, backend)

    def pack_transformed(self, transformed: Any, dtype: Any, backend: Backend) -> Any:
        if sp.issparse(transformed):
            return backend.pack_sparse(transformed, self.shift, self.factor)
        require_memory(
            transformed.size * np.dtype(dtype).itemsize,
            f"The solver's copy of {len(transformed):,} rows of {len(self.shift):,} features",
            "Use fewer rows, or spread them with steadfit.dask.",
        )
        return backend.pack_dense([transformed], len(transformed), self.shift, self.factor, dtype)

    def on_transformed(self, theta: Array) -> tuple[Array, Array]:
        """The weights and intercept that apply to transform(x)."""
        weights = theta[:, :-1] * self.factor
        return weights, theta[:, -1] - weights @ self.shift

    def preconditioner(self, curvature: float, alpha: float) -> tuple[Array, Array | None]:
        """The metric and whitener of `LBFGS`, for one row of theta.

        `curvature` is a guess at the second derivative by one logit, summed over the rows.
        """
        diagonal = curvature * np.append(self.variance, 1.0)
        diagonal[:-1] += alpha
        is_free = np.append(self.variance > 0, self.fit_intercept)
        metric = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=is_free)
        if self.covariance is None:
            return metric, None
        root = np.sqrt(metric)
        hessian = np.zeros((len(root), len(root)))  # scaled to a diagonal of ones
        hessian[:-1, :-1] = self.covariance * root[:-1] * (curvature * root[:-1, None])
        np.fill_diagonal(hessian, 1)
        factor = lapack.dpotrf(hessian.T, lower=1, overwrite_a=1)[0]
        return np.ones(len(root)), lapack.dtrtri(factor, lower=1, overwrite_c=1)[0] * root


def pass_size(summary: Summary, features: FeatureMap) -> float:
    """The entries that a pass over the rows reads, or as many as its arithmetic is worth."""
    return summary.n_rows * len(features.variance) * max(1, summary.n_labels / _FEW_LABELS)


def working_dtype(summary: Summary, features: FeatureMap, wanted: Any) -> Any:
    """`wanted`, unless that is float32 and would save little or lose much."""
    variance = features.variance
    if features.stays_sparse or pass_size(summary, features) < _FLOAT32_FROM_ENTRIES:
        return np.float64
    deviations = np.sqrt(variance[variance > 0])
    sizes = np.append(deviations, summary.weight / summary.n_rows)
    in_range = sizes.min() > 1 / _FLOAT32_RANGE and sizes.max() < _FLOAT32_RANGE
    return wanted if in_range and features.largest_offset < _FLOAT32_OFFSET else np.float64
