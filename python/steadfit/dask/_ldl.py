"""DaskLDL4C."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from steadfit._backend import Kernels
from steadfit._ldl.estimator import LDL4C
from steadfit._ldl.rows import Rows, check_labels, column_labels, make_rows, one_hot
from steadfit._runtime.blas import single_threaded_blas
from steadfit._runtime.shards import Shards
from steadfit._typing import Array
from steadfit._validation.features import check_features
from steadfit._validation.values import (
    check_distributions,
    check_weight_values,
    require_some_weight,
)
from steadfit.dask import _arrays
from steadfit.dask._shards import distribute

_RawPart = tuple[Any, ...]


class DaskLDL4C(LDL4C):
    """`LDL4C` on a Dask cluster, with the same parameters and the same fitted model.

    Row chunks are packed once and stay on the workers. An iteration sends out the parameters and
    sums the values and gradients. `fit` uses the current ``distributed.Client``.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> DaskLDL4C:
        """Fit on Dask arrays or DataFrames, whose chunks need not agree."""
        self._check_parameters()
        features = _arrays.as_features(X)
        described = self._describe_features(_arrays.header(X, features))
        with single_threaded_blas:
            fitted = self._fit_shards(self._load(features, y, sample_weight, described), described)
        self._finish_fit(fitted)
        return self

    def predict_proba(self, X: Any) -> da.Array:
        """Return the distributions as a lazy Dask array."""
        check_is_fitted(self)
        return _arrays.map_rows(self, X, LDL4C._proba, (len(self.classes_),))

    def predict(self, X: Any) -> da.Array:
        """Return the labels as a lazy Dask array."""
        check_is_fitted(self)
        return _arrays.map_rows(self, X, LDL4C._labels, (), self.classes_.dtype)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy against the top label of y, on the cluster."""
        features = _arrays.as_features(X)
        model = _arrays.model_for_blocks(self, X, features)
        columns = list(y.columns) if hasattr(y, "columns") else None
        hits, weight = _distribute(features, y, sample_weight).total(_weighted_hits, model, columns)
        require_some_weight(weight)
        return float(hits / weight)

    def to_local(self) -> LDL4C:
        """Return the fitted model as an ordinary `LDL4C`, which needs no cluster."""
        return _arrays.to_local(self, LDL4C)

    def _load(
        self, X: da.Array, y: Any, sample_weight: Any, described: dict[str, Any]
    ) -> Shards[Rows]:
        """Return the checked rows, and add `classes_` to `described`."""
        raw = _distribute(X, y, sample_weight)
        trailing = raw.gather(_target_shape)[0]
        if trailing in ((), (1,)):
            labels = described["classes_"] = np.unique(np.concatenate(raw.gather(_distinct_labels)))
        else:
            labels, described["classes_"] = None, column_labels(y, trailing[0])
        return raw.map(_check_part, labels, self._kernels())


def _distribute(X: da.Array, y: Any, sample_weight: Any) -> Shards[_RawPart]:
    if y is None:
        raise ValueError("DaskLDL4C requires y to be passed, but the target y is None.")
    X = _arrays.merge_small_chunks(X, 1)
    return distribute(X, _arrays.aligned(y, "y", X), _arrays.aligned_weights(sample_weight, X))


def _target_shape(part: _RawPart) -> tuple[int, ...]:
    return part[2].shape[1:]


def _distinct_labels(part: _RawPart) -> Array:
    return np.unique(check_labels(part[2], first_row=part[0]))


def _check_part(part: _RawPart, labels: Array | None, kernels: Kernels) -> Rows:
    first_row, X, y, weights = part
    D = check_distributions(y, "y", first_row) if labels is None else one_hot(np.ravel(y), labels)
    return make_rows(check_features(X), D, weights, kernels, first_row)


def _weighted_hits(part: _RawPart, model: LDL4C, columns: list[Any] | None) -> tuple[float, float]:
    first_row, X, y, weights = part
    weights = check_weight_values(weights, len(y), first_row)
    if not weights.any():
        return 0.0, 0.0
    if columns is not None:
        import pandas as pd

        y = pd.DataFrame(y, columns=columns)
    return model.score(X, y, weights) * weights.sum(), weights.sum()
