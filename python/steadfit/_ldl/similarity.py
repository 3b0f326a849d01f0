"""The RBF and Laplacian kernels between rows and a fixed set of landmarks, in blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._runtime.memory import row_blocks
from steadfit._runtime.threads import map_in_threads
from steadfit._typing import Array


class Landmarks:
    """Distances to `points`, with each feature multiplied by its factor. Sparse stays sparse."""

    def __init__(self, points: Any, factors: Array) -> None:
        self.points = points
        self.factors = factors
        self.sparse = sp.issparse(points)
        # The expanded distance formula needs points near the origin. Sparse data can be far from
        # it only in columns without zeros, and centring those costs no memory.
        self._centre = np.asarray(points.mean(axis=0)).ravel()
        if self.sparse:
            self._centre *= points.getnnz(axis=0) == points.shape[0]
        self._scaled = self._scale(points)
        self._by_feature = self._scaled.T.tocsr() if self.sparse else self._scaled.T
        self._squared_norms = _squared_norms(self._scaled)

    def _scale(self, X: Any) -> Any:
        if not self.sparse:
            return ((X.toarray() if sp.issparse(X) else X) - self._centre) * self.factors
        scaled = sp.csr_matrix(X, dtype=np.float64, copy=True)
        if self._centre.any():
            scaled -= sp.csr_matrix(np.ones((X.shape[0], 1))) @ sp.csr_matrix(self._centre)
        scaled.data *= self.factors[scaled.indices]
        return scaled

    def squared_euclidean(self, X: Any) -> Array:
        scaled = self._scale(X)
        distances = (-2 * scaled) @ self._by_feature
        distances = distances.toarray() if self.sparse else distances
        distances += _squared_norms(scaled)[:, None]
        distances += self._squared_norms
        return distances

    def manhattan(self, X: Any, kernels: Kernels) -> Array:
        scaled = self._scale(X)
        if not self.sparse:
            return kernels.manhattan(scaled, self._scaled)
        lengths = np.asarray(abs(scaled).sum(axis=1) + abs(self._scaled).sum(axis=1).T)
        return lengths - kernels.manhattan_overlap(scaled, self._by_feature)


def _squared_norms(A: Any) -> Array:
    return (
        np.asarray(A.multiply(A).sum(axis=1)).ravel()
        if sp.issparse(A)
        else np.einsum("ij,ij->i", A, A)
    )


class Similarity(NamedTuple):
    """exp(-gamma distance), with the squared L2 distance for "rbf" and L1 for "laplacian"."""

    kernel: str
    gamma: float
    landmarks: Landmarks

    @classmethod
    def of_model(cls, model: dict[str, Any]) -> Similarity:
        return cls(
            model["kernel_"],
            model["gamma_"],
            Landmarks(model["landmarks_"], model["feature_factors_"]),
        )

    def attributes(self) -> dict[str, Any]:
        return {
            "kernel_": self.kernel,
            "gamma_": self.gamma,
            "landmarks_": self.landmarks.points,
            "feature_factors_": self.landmarks.factors,
        }

    def blocks(
        self, X: Any, kernels: Kernels, then: Callable[[Array], Array] | None = None
    ) -> Iterator[Array]:
        """The kernel of successive blocks of the finite rows X, passed through `then` if given."""
        landmarks, serial = self.landmarks, kernels.serial()

        def block(rows: slice) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                if self.kernel == "rbf":
                    K = landmarks.squared_euclidean(X[rows])
                else:
                    K = landmarks.manhattan(X[rows], serial)
                K *= -self.gamma
            # fmax turns the NaN of an overflow into "far away", and the floor avoids denormals.
            np.exp(np.minimum(np.fmax(K, -300, out=K), 0, out=K), out=K)
            return K if then is None else then(K)

        count, p = landmarks.points.shape
        blocks = row_blocks(X.shape[0], count + (0 if landmarks.sparse else p), entries=1 << 19)
        return map_in_threads(block, blocks, min(kernels.thread_count(), len(blocks)))
