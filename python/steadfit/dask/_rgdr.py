"""DaskRobustPCA and DaskRGDR."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, ClassVar

import dask.array as da
import numpy as np

from steadfit._cells import CellMap
from steadfit._estimator import as_dense, to_plain
from steadfit._graph import RGDR
from steadfit._input import check_features
from steadfit._runtime import RowBlock, single_threaded_blas
from steadfit._subspace import (
    OutlierMap,
    RobustPCA,
    SubspaceEstimator,
    make_outlier_map,
)
from steadfit._typing import Array
from steadfit.dask import _arrays, _partitions
from steadfit.dask._shards import OnCluster, distribute

if TYPE_CHECKING:
    from typing_extensions import Self

# A smaller chunk joins the one before it: its rows would have no near neighbours.
_LEAST_GRAPH_ROWS = 200


class _OnDask(_partitions.LazyOutput, SubspaceEstimator):
    """Fits through the same solver as in memory, and answers with lazy Dask arrays.

    A method works on a copy of the estimator, whose model no refit can replace.
    """

    _local_class: ClassVar[type]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on a Dask array or DataFrame, with the current ``distributed.Client``."""
        self._check_parameters()
        rows = _arrays.as_features(X)
        if rows.shape[0] < 2:
            raise ValueError(f"X has 1 sample, and {type(self).__name__} needs at least 2.")
        header = _arrays.header(X, rows)
        rows = _arrays.merge_small_chunks(rows, self._least_chunk_rows())
        chunks = list(rows.chunks[0])
        with single_threaded_blas:
            fit = self._fit_blocks(distribute(rows).map(_check_part), header, chunks)
        self._finish_fit(self._with_rows(fit, lambda parts, row: _as_array(parts, chunks, row)))
        return self

    def inverse_transform(self, X: Any) -> da.Array:
        """Return the rows in feature space as a lazy Dask array."""
        return self._model.projection.inverse_transform(_arrays.as_features(X, sized=False))

    def score_samples(self, X: Any) -> da.Array:
        """Return the scores as a lazy Dask array. The rows below -1 are the flagged ones."""
        frozen = copy.copy(self)
        return frozen._model.outliers.scores(
            _arrays.map_rows(frozen, X, _distances, (2,), np.float64)
        )

    def outlier_map(self, X: Any) -> OutlierMap:
        """Return an `OutlierMap` of lazy Dask arrays."""
        frozen = copy.copy(self)
        distances = _arrays.map_rows(frozen, X, _distances, (2,), np.float64)
        return make_outlier_map(frozen._model.outliers, distances)

    def cell_map(self, X: Any) -> CellMap:
        """Return the residuals, expected values and flags of the cells as lazy Dask arrays."""
        frozen = copy.copy(self)
        frozen._model.require_cells()
        p = frozen.n_features_in_
        parts = _arrays.map_rows(frozen, X, _cell_map_side_by_side, (3 * p,))
        return CellMap(parts[:, :p], parts[:, p : 2 * p], parts[:, 2 * p :] > 0)

    def clean(self, X: Any) -> Any:
        """Return what the local `clean` does, as a lazy collection of X's kind and types."""
        local, X = self.to_local(), _partitions.as_lazy(X)
        if _partitions.is_lazy_frame(X):
            local.clean(_partitions.row_of_holes(X))  # so that a wrong X fails now, not in a task
            return _partitions.map_tables(local.clean, X, X._meta)
        return _partitions.map_tables(
            local.clean, X, local.clean(np.ones((1, X.shape[1]), X.dtype))
        )

    def to_local(self) -> Any:
        """Return the ordinary estimator, without the attributes that have an entry a row."""
        local = _arrays.to_local(self, self._local_class)
        local._model = local._model.without_rows()
        return local

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_model" in state:
            state["_model"] = to_plain(self._model.without_rows())
        return state

    def _transform(self, X: Any, wants_frame: bool) -> Any:
        frozen = copy.copy(self)
        if not (wants_frame and (_partitions.is_lazy_frame(X) or hasattr(X, "iloc"))):
            return _arrays.map_rows(frozen, X, _transform, (frozen.n_components_,))
        local, X = frozen.to_local().set_output(transform="pandas"), _partitions.as_lazy(X)
        frozen._compare_columns(X._meta, frozen._model)
        dtype = np.float32 if set(X.dtypes) == {np.dtype(np.float32)} else np.float64
        like = type(X._meta)(columns=local.get_feature_names_out(), dtype=dtype)
        return _partitions.map_tables(local.transform, X, like)

    def _least_chunk_rows(self) -> int:
        return 1


class DaskRobustPCA(_OnDask, RobustPCA):
    """`RobustPCA` on a Dask cluster, with the same parameters.

    It reaches the model that `RobustPCA` finds, however the rows are cut into chunks.
    `sample_weights_` is a Dask array that stays on the cluster. `fit` uses the current
    ``distributed.Client``.
    """

    _local_class = RobustPCA


class DaskRGDR(_OnDask, RGDR):
    """`RGDR` on a Dask cluster, with the same parameters.

    The basis, the centre, the scales and the cutoffs are global; the graph joins rows only within
    a chunk. `embedding_` and `sample_weights_` are Dask arrays that stay on the cluster, and there
    is no `graph_`, `edge_weights_`, `affinity_matrix` or `embed`. `fit` uses the current
    ``distributed.Client``.
    """

    _local_class = RGDR

    def embed(self, X: Any) -> Array:
        """Not available: no graph spans the chunks."""
        return self.to_local().embed(X)

    def _least_chunk_rows(self) -> int:
        return max(_LEAST_GRAPH_ROWS, 2 * self.n_neighbors)


def _check_part(part: tuple[Any, ...]) -> RowBlock:
    first_row, X = part
    return RowBlock(check_features(X), first_row)


def _as_array(parts: Any, chunks: list[int], trailing: tuple[int, ...]) -> da.Array:
    assert isinstance(parts, OnCluster)
    return parts.as_array(chunks, trailing)


def _transform(local: SubspaceEstimator, X: Any, first_row: int) -> Array:
    return local._model.transform(X, local._get_backend(), first_row)


def _distances(local: SubspaceEstimator, X: Any, first_row: int) -> Array:
    return local._model.distances(X, local._get_backend(), first_row)


def _cell_map_side_by_side(local: SubspaceEstimator, X: Any, first_row: int) -> Array:
    return np.hstack(
        local._model.cell_model(X, first_row).cell_map(as_dense(X), local._get_backend())
    )
