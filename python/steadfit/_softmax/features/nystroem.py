"""Features whose inner products are a similarity's, as far as some landmarks can tell."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._robust import find_copies
from steadfit._runtime import Shards, require_memory
from steadfit._softmax.features.base import FeatureMap, FeatureOptions
from steadfit._softmax.features.cholesky import CholeskyFactor
from steadfit._softmax.features.scaling import feature_factors
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.predictors import KernelExpansion, Predictor
from steadfit._softmax.rows import Rows
from steadfit._softmax.sampling import count_weighted, sample_rows
from steadfit._softmax.similarities import Similarity
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# Added to the diagonal, which is singular when landmarks nearly coincide. It is far below any
# useful penalty, and large enough for rows to be transformed, or for K to be factored, in float32.
_JITTER = {np.float64: 1e-5, np.float32: 1e-4}
# The bytes for each pair of landmarks: distances, the factor, and its copy in float32.
_BYTES_PER_PAIR = 20
# These columns hold most of a kernel's variance, and their eigenvectors cost little.
_LEADING = 256
# A block of rows reads the whole factor, which this many repay.
_LEAST_BLOCK_ROWS = 768


class LandmarkRows(NamedTuple):
    landmarks: Landmarks
    positions: Array  # of each among the training rows


def draw_landmarks(shards: Shards[Rows], summary: Summary, options: FeatureOptions) -> LandmarkRows:
    """The distinct rows among `n_landmarks` drawn from those with positive weight."""
    part_rows = [count for _, count in shards.gather(count_weighted)]
    count = min(options.n_landmarks, sum(part_rows))
    dense_bytes = 0 if summary.is_sparse else 3 * 8 * len(summary.mean)  # drawn, shuffled, packed
    require_memory(
        count * (_BYTES_PER_PAIR * count + 4.0 * max(part_rows) + dense_bytes),
        f"A kernel map of {max(part_rows):,} rows with n_landmarks={count:,}",
        "Lower n_landmarks, or spread the rows with steadfit.dask.",
    )
    rng = np.random.default_rng(options.seed)
    X, _, positions, _ = sample_rows(shards, count, rng)
    # Shuffled, so that the leading ones represent sorted data too.
    order = rng.permutation(find_copies(X).first)
    points = X[order].astype(np.float32) if summary.is_float32 else X[order]
    factors = feature_factors(summary, summary.variance, options.standardize)
    return LandmarkRows(Landmarks(points, factors), positions[order])


class NystroemMap(FeatureMap):
    """transform(x) = K(x, landmarks) inv(R'), where R R' is K among the landmarks.

    The penalty on the weights is then the kernel's own norm. R is a Cholesky factor, at a twentieth
    of the cost of eigenvectors. Its leading columns are rotated to be uncorrelated, so that the
    solver's diagonal preconditioner is nearly exact.
    """

    def __init__(
        self,
        drawn: LandmarkRows,
        similarity: Similarity,
        gamma: float,
        distances: Array,
        fit_intercept: bool,
        backend: Backend,
        fast: bool = False,
    ) -> None:
        """`distances` are those among the landmarks, which several gammas can share.

        A `fast` map with many landmarks is factored in float32, for rows that will be too.
        """
        self.landmarks, self._positions = drawn
        self.similarity, self.gamma, self.fit_intercept = similarity, gamma, fit_intercept
        count = len(distances)
        root = self._cholesky(
            distances, np.float32 if fast and count > _LEADING else np.float64, backend
        )
        self.shortcut_variance = _JITTER[root.dtype.type]

        # The rows of R are the transformed landmarks, which stand for the training rows.
        self.shift, self.factor = root.mean(axis=0).astype(float) * fit_intercept, np.ones(count)
        variance = np.einsum("ij,ij->j", root, root) / count - self.shift**2
        leading = root[:, :_LEADING] - self.shift[:_LEADING].astype(root.dtype)
        variance[:_LEADING], rotation = np.linalg.eigh(leading.T @ leading / count)
        self.shift[:_LEADING] = self.shift[:_LEADING] @ rotation
        self._root = CholeskyFactor(root, rotation)
        self.variance = np.maximum(variance, _JITTER[np.float64] / count)

    def _cholesky(self, distances: Array, dtype: Any, backend: Backend) -> Array:
        gram = self.similarity.decay(distances, self.gamma, backend, dtype)
        gram[np.diag_indices_from(gram)] += _JITTER[dtype]
        try:
            return backend.cholesky(gram)
        except ValueError as error:
            if dtype == np.float32:
                return self._cholesky(distances, np.float64, backend)
            raise ValueError(
                f"The {self.similarity.name} kernel with gamma={self.gamma:g} is not positive "
                "definite on these rows. Lower gamma, or rescale X."
            ) from error

    def transform(
        self, X: Any, dtype: Any, backend: Backend, first_row: int | None = None
    ) -> Array:
        blocks = self._transform_blocks(X, dtype, backend, first_row)
        transformed, filled = np.empty((X.shape[0], len(self.shift)), dtype), 0
        for block in blocks:
            transformed[filled : filled + len(block)] = block
            filled += len(block)
        return transformed

    def pack(self, X: Any, dtype: Any, backend: Backend, first_row: int | None = None) -> Any:
        blocks = self._transform_blocks(X, dtype, backend, first_row)
        return backend.pack_dense(blocks, X.shape[0], self.shift, self.factor, dtype)

    def _transform_blocks(
        self, X: Any, dtype: Any, backend: Backend, first_row: int | None
    ) -> Iterator[Array]:
        n, width = X.shape[0], len(self.shift)
        require_memory(
            n * width * np.dtype(dtype).itemsize,
            f"The kernel map of {n:,} rows on {width:,} landmarks",
            "Lower n_landmarks, or spread the rows with steadfit.dask.",
        )
        root = self._root.astype(dtype)
        # A landmark's transform is its row of R, but for the jitter, which only float32 may ignore.
        as_landmark = np.full(n, -1)
        if first_row is not None and dtype == np.float32:
            here = np.flatnonzero(
                (first_row <= self._positions) & (self._positions < first_row + n)
            )
            as_landmark[self._positions[here] - first_row] = here
        transform_block = functools.partial(self._transform_block, X, root, as_landmark)
        return self.landmarks.map_blocks(transform_block, n, backend, _LEAST_BLOCK_ROWS)

    def _transform_block(
        self, X: Any, root: CholeskyFactor, as_landmark: Array, rows: slice, backend: Backend
    ) -> Array:
        def solve(block: Any) -> Array:
            distances = self.similarity.distances(block, self.landmarks, backend)
            K = self.similarity.decay(distances, self.gamma, backend, root.lower.dtype)
            return root.divide_by_transpose(K, backend)

        others = np.flatnonzero(as_landmark[rows] < 0)
        if 2 * len(others) > rows.stop - rows.start:
            return solve(X[rows])
        transformed = root.rows(as_landmark[rows])
        if len(others):
            transformed[others] = solve(X[rows.start + others])
        return transformed

    def predictor(self, theta: Array) -> KernelExpansion:
        weights, intercept = self.on_transformed(theta)
        dual_coef = self._root.divide(weights).astype(np.float64, copy=False)
        return KernelExpansion(
            self.landmarks, self.similarity.name, self.gamma, dual_coef, intercept
        )

    def theta(self, predictor: Predictor, backend: Backend) -> Array | None:
        is_of_this_kind = isinstance(predictor, KernelExpansion)
        return self.theta_of_expansion(predictor, backend) if is_of_this_kind else None

    def theta_of_expansion(self, predictor: Predictor, backend: Backend) -> Array:
        """The theta that has the predictor's logits at the landmarks."""
        at_landmarks = predictor.logits(self.landmarks.points, backend) - predictor.intercept
        weights = self._root.divide_by_transpose(at_landmarks.T, backend)
        return np.column_stack([weights, predictor.intercept + weights @ self.shift])
