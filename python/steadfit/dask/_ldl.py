"""DaskLDL4C."""

from __future__ import annotations

import functools
from typing import Any

import dask
import dask.array as da
import numpy as np

from steadfit._columns import MOST_LEVELS, Encoder
from steadfit._estimator import Columns
from steadfit._input import (
    check_features,
    check_weight_values,
    frames,
    require_finite,
    require_some_weight,
    take_rows,
)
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
from steadfit._softmax import DataSchema, Encoding, Inputs, prepare
from steadfit._typing import Array
from steadfit.dask import _arrays
from steadfit.dask._ids import match_ids
from steadfit.dask._partitions import is_lazy_frame, map_tables, partitions, stack
from steadfit.dask._shards import distribute

# A run of rows: its first row, and its blocks of X, y and one or more kinds of weight.
_RawPart = tuple[Any, ...]
# The encoder takes its medians from so many cells, which come to this process.
_CELLS_FOR_ENCODER = 1 << 20


class DaskLDL4C(LDL4C):
    """`LDL4C` on a Dask cluster, with the same parameters and the same fitted model.

    Row chunks are packed once and stay on the workers. An iteration sends out the parameters and
    sums the values and gradients. `fit` uses the current ``distributed.Client``. The model and
    its source are those of `LDL4C`.

    Examples
    --------
    >>> import dask.array as da
    >>> from distributed import Client
    >>> X = da.linspace(-1, 1, 40, chunks=10)[:, None]
    >>> with Client(host="127.0.0.1", protocol="tcp", processes=False, dashboard_address=None):
    ...     model = DaskLDL4C().fit(X, X[:, 0] > 0)
    >>> model.to_local().predict([[-0.5], [0.5]])
    array([False,  True])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> DaskLDL4C:
        """Fit on Dask arrays or DataFrames, whose chunks need not agree. y may also be `Votes`."""
        self._check_parameters()
        with single_threaded_blas:
            # No name holds the rows, so the workers can free them once they are packed.
            model = self._fit_model(
                prepare(
                    *_load(X, y, sample_weight),
                    self.class_weight,
                    self.standardize,
                    self._get_backend(),
                )
            )
        self._finish_fit(model)
        return self

    def predict_proba(self, X: Any) -> da.Array:
        """Return the distributions as a lazy Dask array."""
        return self._lazily("proba", X, (len(self.classes_),))

    def predict_top_proba(self, X: Any) -> da.Array:
        """Return each label's chance of being the top one, as a lazy Dask array."""
        return self._lazily("top_proba", X, (len(self.classes_),))

    def predict(self, X: Any) -> da.Array:
        """Return the labels as a lazy Dask array."""
        return self._lazily("labels", X, (), self.classes_.dtype)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy against the top label of y, on the cluster."""
        y = match_ids(y, "y", X=X)
        sample_weight = match_ids(sample_weight, "sample_weight", X=X, y=y)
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

    def _lazily(
        self, method: str, X: Any, trailing: tuple[int, ...], dtype: Any = None
    ) -> da.Array:
        """A method of the model, on each chunk or partition."""
        if not _is_mixed_frame(X):
            return _arrays.map_rows(self, X, functools.partial(_answer, method), trailing, dtype)
        local = self.to_local()
        local._compare_columns(X._meta, local._model)
        like = np.empty((0, *trailing), dtype or np.float64)
        return map_tables(functools.partial(_answer, method, local), X, like)


def _load(X: Any, y: Any, sample_weight: Any) -> tuple[Shards[Inputs], DataSchema]:
    y = match_ids(y, "y", X=X)
    sample_weight = match_ids(sample_weight, "sample_weight", X=X, y=y)
    encoder = None
    if _is_mixed_frame(X):  # whose types an array would lose
        parts = [dask.delayed(_witnesses)(part, X.npartitions) for part in partitions(X)]
        encoder = Encoder.of(stack(dask.compute(*parts)))
        features = _arrays.as_features(
            map_tables(encoder.transform, X, np.empty((0, encoder.n_features)))
        )
    else:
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
    inputs = raw.map(_check_part, classes)
    if encoder is None:
        inputs, encoder = _fill_holes(inputs, features.npartitions, columns)
    return inputs, DataSchema(columns, Encoding(encoder), classes)


def _is_mixed_frame(X: Any) -> bool:
    return is_lazy_frame(X) and not all(
        isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in X._meta.dtypes
    )


def _witnesses(table: Any, n_parts: int) -> Any:
    """Evenly spaced rows of a part, with the first for each hole and each level that it has."""
    n, width = table.shape
    wanted = [np.arange(0, n, 1 + n * width * n_parts // _CELLS_FOR_ENCODER)]
    if n and isinstance(table, np.ndarray):
        wanted.append(np.isnan(table).argmax(axis=0))
    elif n:
        wanted.append(table.isna().to_numpy().argmax(axis=0))
        for _, column in table.select_dtypes(exclude="number").items():
            wanted.append(np.flatnonzero(~column.duplicated())[: 2 * MOST_LEVELS])
    return take_rows(table, np.unique(np.concatenate(wanted)))


def _fill_holes(
    inputs: Shards[Inputs], n_parts: int, columns: Columns
) -> tuple[Shards[Inputs], Encoder | None]:
    """For an X of numbers. A sparse one has no holes."""
    blocks: list[Any] = inputs.gather(_dense_witnesses, n_parts)
    if any(block is None for block in blocks):
        return inputs, None
    sample: Any = np.concatenate(blocks)
    if columns.name_list is not None:
        sample = frames.from_columns(dict(zip(columns.name_list, sample.T, strict=True)))
    encoder = Encoder.of(sample)
    return inputs if encoder.is_plain else inputs.map(_encode, encoder), encoder


def _dense_witnesses(inputs: Inputs, n_parts: int) -> Array | None:
    _refuse_infinity(inputs.X, inputs.first_row)
    return _witnesses(inputs.X, n_parts) if isinstance(inputs.X, np.ndarray) else None


def _encode(inputs: Inputs, encoder: Encoder) -> Inputs:
    return inputs._replace(X=encoder.transform(inputs.X))


def _refuse_infinity(X: Any, first_row: int) -> None:
    """The encoder would too, but it counts rows from the start of the part."""
    if isinstance(X, np.ndarray) and np.isinf(X).any():
        require_finite(np.where(np.isnan(X), 0, X), "X", first_row)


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


def _answer(method: str, local: LDL4C, X: Any, first_row: int = 0) -> Array:
    model = local._model
    try:
        return local._answer(
            functools.partial(getattr(model, method), first_row=first_row), X, model
        )
    except ValueError:
        _refuse_infinity(X, first_row)
        raise


def _weighted_hits(part: _RawPart, model: LDL4C, names: list[Any] | None) -> tuple[float, float]:
    first_row, X, y, weights = part
    weights = check_weight_values(weights, len(y), first_row)
    if not weights.any():
        return 0.0, 0.0
    if names is not None:
        y = frames.from_columns(dict(zip(names, y.T, strict=True)))
    return model.score(X, y, weights) * weights.sum(), weights.sum()
