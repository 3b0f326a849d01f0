"""DaskRGDR."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from steadfit._rgdr import data, patch
from steadfit._rgdr.estimator import RGDR, model_attributes
from steadfit._rgdr.outliers import OutlierMap
from steadfit._rgdr.patch import Block
from steadfit._runtime.blas import single_threaded_blas
from steadfit._typing import Array
from steadfit._validation.features import check_features
from steadfit.dask import _arrays
from steadfit.dask._shards import OnCluster, distribute

# A smaller chunk joins the one before it: its rows would have no near neighbours.
_LEAST_ROWS = 200
_ON_CLUSTER = ("embedding_", "sample_weights_")


class DaskRGDR(RGDR):
    """`RGDR` on a Dask cluster, with the same parameters.

    The basis, the centre, the scales and the cutoffs are global; the graph joins rows only within
    a chunk. `embedding_` and `sample_weights_` are Dask arrays that stay on the cluster, and there
    is no `graph_`, `edge_weights_` or `embed`. `fit` uses the current ``distributed.Client``.
    """

    def fit(self, X: Any, y: Any = None) -> DaskRGDR:
        """Fit on a Dask array or DataFrame."""
        self._check_parameters()
        rows = _arrays.as_features(X)
        if rows.shape[0] < 2:
            raise ValueError("X has 1 sample, and a graph needs at least 2.")
        described = self._describe_features(_arrays.header(X, rows))
        rows = _arrays.merge_small_chunks(rows, max(_LEAST_ROWS, 2 * self.n_neighbors))
        chunks = list(rows.chunks[0])
        settings = self._settings(rows.shape, chunks)
        with single_threaded_blas:
            fit = self._fit_blocks(distribute(rows).map(_check_part), rows.shape[1], settings)
        patches, rotation = fit.patches, fit.outliers.rotation
        assert isinstance(patches, OnCluster)
        per_row = {
            "embedding_": patches.map(patch.embedding, rotation).as_array(chunks, (len(rotation),)),
            "sample_weights_": patches.map(patch.sample_weights).as_array(chunks, ()),
        }
        self._finish_fit(described | model_attributes(fit, settings.plan) | per_row)
        return self

    def transform(self, X: Any) -> da.Array:
        """Return the projection as a lazy Dask array."""
        check_is_fitted(self)
        return _arrays.map_rows(self, X, RGDR._project, (self.n_components_,))

    def inverse_transform(self, X: Any) -> da.Array:
        """Return the rows in feature space as a lazy Dask array."""
        check_is_fitted(self)
        return _arrays.as_features(X, sized=False) @ self.components_ + self.mean_

    def score_samples(self, X: Any) -> da.Array:
        """Return the scores of `RGDR.score_samples` as a lazy Dask array."""
        return _arrays.map_rows(self, X, RGDR._scores, (), np.float64)

    def outlier_map(self, X: Any) -> OutlierMap:
        """Return an `OutlierMap` of lazy Dask arrays."""
        distances = _arrays.map_rows(self, X, RGDR._distances, (2,), np.float64)
        return self._outlier_map(distances[:, 0], distances[:, 1])

    def embed(self, X: Any) -> Array:
        """Not available: no graph spans the chunks."""
        return self.to_local().embed(X)

    def to_local(self) -> RGDR:
        """Return an ordinary `RGDR`, without the attributes that have an entry a training row."""
        return _arrays.to_local(self, RGDR, leave_out=_ON_CLUSTER)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().__getstate__().items() if name not in _ON_CLUSTER
        }


def _check_part(part: tuple[Any, ...]) -> Block:
    first_row, X = part
    return Block(data.as_training_rows(check_features(X), first_row), first_row)
