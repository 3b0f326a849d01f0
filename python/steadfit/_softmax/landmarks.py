"""The training rows that a kernel model compares new rows with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._estimator import Axes, Record
from steadfit._runtime import map_in_threads, row_blocks
from steadfit._typing import Array

# The distances of a block of rows take 4 MiB, which stays in the cache.
_BLOCK_ENTRIES = 1 << 19


@dataclass(frozen=True, eq=False)
class Landmarks(Record, kind="landmarks"):
    """Dense or CSR points in the units of X, and what each feature is multiplied by."""

    points: Annotated[Any, Axes("landmarks", "encoded")]
    factors: Annotated[Array, Axes("encoded")]

    def __len__(self) -> int:
        return int(self.points.shape[0])

    def distances(self, X: Any, power: int, backend: Backend) -> Array:
        """The sum of |(x - point) * factors|^power for each pair; power is 1 or 2.

        X is dense or CSR, and finite. An overflow gives infinity or NaN.
        """
        if isinstance(self.points, np.ndarray):
            if backend.name not in self._packed:
                packed = backend.pack_landmarks(self.points, self._centre, self.factors)
                self._packed[backend.name] = packed
            if X is self.points:
                return backend.distances_among(X, self._packed[backend.name], power)
            dense = X if isinstance(X, np.ndarray) else X.toarray()
            return backend.distances(dense, self._packed[backend.name], power)
        by_feature, own_distances = self._sparse_form
        return backend.sparse_distances(
            self._centre_sparse(X), self.factors, by_feature, own_distances[power], power
        )

    def map_blocks(
        self,
        function: Callable[[slice, Backend], Array],
        n_rows: int,
        backend: Backend,
        least_rows: int = 1,
    ) -> Iterator[Array]:
        """function(rows, kernels) for successive blocks, each small enough for its distances."""
        width = len(self) + (len(self.factors) if isinstance(self.points, np.ndarray) else 0)
        blocks = row_blocks(n_rows, width, max(_BLOCK_ENTRIES, least_rows * len(self)))
        if len(blocks) == 1:
            return iter([function(blocks[0], backend)])
        serial = backend.serial()
        return map_in_threads(lambda rows: function(rows, serial), blocks, backend.thread_count())

    def is_same_as(self, other: Landmarks) -> bool:
        a, b = self.points, other.points
        if type(a) is not type(b) or a.shape != b.shape:
            return False
        same_points = a is b or not ((a != b).nnz if sp.issparse(a) else (a != b).any())
        return same_points and np.array_equal(self.factors, other.factors)

    @functools.cached_property
    def _packed(self) -> dict[str, Any]:
        """By the name of the kernels that packed them."""
        return {}

    @functools.cached_property
    def _centre(self) -> Array:
        """Distances come from expanded sums, which are precise only near the origin.

        Sparse points can be far from it only in columns without zeros, and centring those costs
        no memory.
        """
        centre = np.asarray(self.points.mean(axis=0, dtype=np.float64)).ravel()
        if sp.issparse(self.points):
            centre *= self.points.getnnz(axis=0) == len(self)
        return centre

    @functools.cached_property
    def _sparse_centre(self) -> Any:
        return sp.csr_matrix(self._centre) if self._centre.any() else None

    def _centre_sparse(self, X: Any) -> Any:
        X = X if sp.issparse(X) else sp.csr_matrix(X, dtype=np.float64)
        if self._sparse_centre is None:
            return X
        return X - self._sparse_centre[np.zeros(X.shape[0], int)]

    @functools.cached_property
    def _sparse_form(self) -> tuple[Any, dict[int, Array]]:
        """The scaled points as columns, and their distances from the origin by power."""
        scaled = self._centre_sparse(self.points).copy()
        scaled.data *= self.factors[scaled.indices]
        own = {power: np.asarray(abs(scaled).power(power).sum(axis=1)).ravel() for power in (1, 2)}
        by_feature = scaled.T.tocsr()
        by_feature.indptr = by_feature.indptr.astype(np.int64)  # or each call would convert it
        return by_feature, own
