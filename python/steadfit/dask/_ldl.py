"""DaskLDL4C."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np

from steadfit._estimator import Columns
from steadfit._input import check_features, check_weight_values, frames, require_some_weight
from steadfit._labels import (
    VoteDistributions,
    Votes,
    column_labels,
    read_targets,
    read_training_targets,
    require_usable_classes,
    row_weights,
)
from steadfit._ldl import LDL4C
from steadfit._runtime import Shards, single_threaded_blas
from steadfit._softmax import Inputs, prepare
from steadfit._typing import Array
from steadfit.dask import _arrays
from steadfit.dask._shards import distribute

# A run of rows: its first row, and its blocks of X, y and one or more kinds of weight.
_RawPart = tuple[Any, ...]


class DaskLDL4C(LDL4C):
    """`LDL4C` on a Dask cluster, with the same parameters and the same fitted model.

    Row chunks are packed once and stay on the workers. An iteration sends out the parameters and
    sums the values and gradients. `fit` uses the current ``distributed.Client``.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> DaskLDL4C:
        """Fit on Dask arrays or DataFrames, whose chunks need not agree. y may also be `Votes`."""
        self._check_parameters()
        with single_threaded_blas:
            # No name holds the rows, so the workers can free them once they are packed.
            model = self._fit_model(
                prepare(*_load(X, y, sample_weight), self.class_weight, self._get_backend())
            )
        self._finish_fit(model)
        return self

    def predict_proba(self, X: Any) -> da.Array:
        """Return the distributions as a lazy Dask array."""
        return _arrays.map_rows(self, X, _proba, (len(self.classes_),))

    def predict(self, X: Any) -> da.Array:
        """Return the labels as a lazy Dask array."""
        return _arrays.map_rows(self, X, _labels, (), self.classes_.dtype)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy against the top label of y, on the cluster."""
        features = _arrays.as_features(X)
        model = _arrays.model_for_blocks(self, X, features)
        names = _label_names(y)
        if isinstance(y, Votes | VoteDistributions):
            targets = read_targets(y)
            y, sample_weight = targets.distributions, row_weights(targets, sample_weight)
        hits, weight = _distribute(features, y, sample_weight).total(_weighted_hits, model, names)
        require_some_weight(weight)
        return float(hits / weight)

    def to_local(self) -> LDL4C:
        """Return the fitted model as an ordinary `LDL4C`, which needs no cluster."""
        return _arrays.to_local(self, LDL4C)


def _load(X: Any, y: Any, sample_weight: Any) -> tuple[Shards[Inputs], Columns, Array]:
    features = _arrays.as_features(X)
    columns = Columns.of(_arrays.header(X, features))
    if isinstance(y, Votes | VoteDistributions):  # which are in this process anyway
        targets, weights = read_training_targets(None, features.shape[0], y, sample_weight)
        raw = _distribute(
            features, targets.distributions, weights, row_weights(targets, sample_weight)
        )
        classes = targets.classes
    else:
        raw = _distribute(features, y, sample_weight)
        classes = _classes(raw, _label_names(y))
        require_usable_classes(classes)
    return raw.map(_check_part, classes), columns, classes


def _distribute(X: da.Array, y: Any, *weights: Any) -> Shards[_RawPart]:
    if y is None:
        raise ValueError("DaskLDL4C requires y to be passed, but the target y is None.")
    X = _arrays.merge_small_chunks(X, 1)
    if hasattr(y, "to_dask_array") and y.ndim == 1 and not isinstance(y.dtype, np.dtype):
        y = y.astype(object)  # Int64, categories and the like have no numpy type
    return distribute(
        X, _arrays.aligned(y, "y", X), *(_arrays.aligned_weights(w, X) for w in weights)
    )


def _label_names(y: Any) -> list[Any] | None:
    if isinstance(y, Votes | VoteDistributions):
        return read_targets(y).classes.tolist()
    return (
        list(y.columns) if hasattr(y, "to_dask_array") and y.ndim == 2 else frames.column_names(y)
    )


def _classes(raw: Shards[_RawPart], names: list[Any] | None) -> Array:
    found = raw.gather(_classes_of_part)
    if found[0][0]:
        return read_targets(np.concatenate([classes for _, classes in found])).classes
    return found[0][1] if names is None else column_labels(names)


def _classes_of_part(part: _RawPart) -> tuple[bool, Array]:
    """Whether y holds plain labels, and the labels that this part has."""
    targets = read_targets(part[2], first_row=part[0])
    return targets.is_plain, targets.classes


def _check_part(part: _RawPart, classes: Array) -> Inputs:
    first_row, X, y, *both = part
    targets = read_targets(y, first_row=first_row)
    D = targets.over(classes) if targets.is_plain else targets.distributions
    weights = [row_weights(targets, values, first_row) for values in both]
    return Inputs(check_features(X), D, weights[0], weights[-1], first_row)


def _proba(local: LDL4C, X: Any, first_row: int) -> Array:
    return local._model.predictor.proba(X, local._get_backend(), first_row)


def _labels(local: LDL4C, X: Any, first_row: int) -> Array:
    logits = local._model.predictor.logits(X, local._get_backend(), first_row)
    return local.classes_[logits.argmax(axis=1)]


def _weighted_hits(part: _RawPart, model: LDL4C, names: list[Any] | None) -> tuple[float, float]:
    first_row, X, y, weights = part
    weights = check_weight_values(weights, len(y), first_row)
    if not weights.any():
        return 0.0, 0.0
    if names is not None:
        y = frames.from_columns(dict(zip(names, y.T, strict=True)))
    return model.score(X, y, weights) * weights.sum(), weights.sum()
