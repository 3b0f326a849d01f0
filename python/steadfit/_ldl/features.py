"""Feature maps: what the linear model sees of X, and how its weights go back to X's units."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._ldl.rows import Rows, Summary
from steadfit._ldl.sampling import sample_covariance, sample_rows
from steadfit._ldl.similarity import Landmarks, Similarity
from steadfit._runtime.memory import require_memory
from steadfit._runtime.shards import Shards, distinct_rows
from steadfit._typing import Array

# Added to the kernel's diagonal, which is singular when landmarks nearly coincide.
_JITTER = 1e-7
_LEADING = 256
# Beyond this, a covariance costs more than the iterations that it saves.
_MOST_CORRELATED_FEATURES = 512


def feature_factors(variance: Array, standardize: bool) -> Array:
    """What each feature is multiplied by. It is 0 for a constant one."""
    varies = variance > 0
    return varies / np.sqrt(np.where(varies, variance, 1)) if standardize else varies * 1.0


class FeatureMap:
    """x -> (lift(x) - shift) * factor."""

    shift: Array
    factor: Array
    variance: Array  # of the result
    covariance: Array | None = None  # a guess at it, if its diagonal is not enough for the solver

    def lift(self, X: Any, dtype: Any, kernels: Kernels) -> Any:
        """All of lift(X) at once, in `dtype` unless that would copy X."""
        raise NotImplementedError

    def pack(self, X: Any, dtype: Any, kernels: Kernels) -> Any:
        raise NotImplementedError

    def model(self, theta: Array) -> dict[str, Any]:
        """The fitted attributes that predict what `theta` does."""
        raise NotImplementedError

    def theta(self, model: dict[str, Any], kernels: Kernels) -> Array | None:
        """The nearest thing to an earlier `model`, or None if it is of another kind."""
        raise NotImplementedError

    def pack_lifted(self, lifted: Any, dtype: Any, kernels: Kernels) -> Any:
        if sp.issparse(lifted):
            return kernels.pack_sparse(lifted, self.shift, self.factor)
        return kernels.pack_dense([lifted], len(lifted), self.shift, self.factor, dtype)

    def on_lifted(self, theta: Array) -> tuple[Array, Array]:
        """The weights and intercept that apply to lift(x)."""
        weights = theta[:, :-1] * self.factor
        return weights, theta[:, -1] - weights @ self.shift


class LinearMap(FeatureMap):
    """lift(x) = x."""

    def __init__(
        self, shards: Shards[Rows], summary: Summary, standardize: bool, fit_intercept: bool
    ) -> None:
        # Without an intercept nothing can absorb a shift, and a constant feature is useful.
        self.shift = summary.mean if fit_intercept else np.zeros_like(summary.mean)
        spread = summary.variance + (summary.mean - self.shift) ** 2
        self.factor = feature_factors(spread, standardize)
        self.variance = spread * self.factor**2
        if len(spread) <= _MOST_CORRELATED_FEATURES:
            self.covariance = sample_covariance(shards, self.shift, self.variance)

    def lift(self, X: Any, dtype: Any, kernels: Kernels) -> Any:
        return X

    def pack(self, X: Any, dtype: Any, kernels: Kernels) -> Any:
        return self.pack_lifted(X, dtype, kernels)

    def model(self, theta: Array) -> dict[str, Any]:
        return dict(zip(("coef_", "intercept_"), self.on_lifted(theta), strict=True))

    def theta(self, model: dict[str, Any], kernels: Kernels) -> Array | None:
        coef = model.get("coef_")
        if coef is None:
            return None
        weights = np.divide(coef, self.factor, out=np.zeros_like(coef), where=self.factor > 0)
        return np.column_stack([weights, model["intercept_"] + coef @ self.shift])


class NystroemMap(FeatureMap):
    """lift(x) = K(x, landmarks) P, where P P' is the inverse of K on the landmarks.

    The penalty on the weights is then the kernel's own norm. P comes from a Cholesky factor, at a
    twentieth of the cost of eigenvectors. Its leading columns, which hold most of the variance,
    are rotated to be uncorrelated, so that the solver's diagonal preconditioner is nearly exact.
    """

    def __init__(self, similarity: Similarity, fit_intercept: bool, kernels: Kernels) -> None:
        self.similarity = similarity
        gram = np.vstack(list(similarity.blocks(similarity.landmarks.points, kernels)))
        np.fill_diagonal(gram, 1 + _JITTER)
        on_landmarks = scipy.linalg.cholesky(
            gram.T, lower=True, overwrite_a=True, check_finite=False
        )
        self.projection = scipy.linalg.lapack.dtrtri(on_landmarks, lower=1)[0].T
        self.shift = on_landmarks.mean(axis=0) * fit_intercept
        on_landmarks -= self.shift
        leading = on_landmarks[:, :_LEADING]
        rotation = np.linalg.eigh(leading.T @ leading)[1]
        for columns in (leading, self.projection[:, :_LEADING], self.shift[:_LEADING]):
            columns[...] = columns @ rotation
        self.factor = np.ones_like(self.shift)
        self.variance = np.einsum("ij,ij->j", on_landmarks, on_landmarks) / len(
            gram
        ) + _JITTER / len(gram)

    def _project(self, K: Array) -> Array:
        """K P, skipping the blocks of P below its diagonal, which are 0."""
        lifted = np.empty_like(K)
        for first in range(0, K.shape[1], _LEADING):
            last = first + _LEADING
            np.matmul(K[:, :last], self.projection[:last, first:last], out=lifted[:, first:last])
        return lifted

    def _blocks(self, X: Any, dtype: Any, kernels: Kernels) -> Iterator[Array]:
        n, width = X.shape[0], len(self.shift)
        require_memory(
            n * width * np.dtype(dtype).itemsize,
            f"The kernel map of {n:,} rows on {width:,} landmarks",
            "Lower n_landmarks, pass float32, or use steadfit.dask.",
        )
        return self.similarity.blocks(X, kernels, self._project)

    def lift(self, X: Any, dtype: Any, kernels: Kernels) -> Array:
        return np.concatenate([block.astype(dtype) for block in self._blocks(X, dtype, kernels)])

    def pack(self, X: Any, dtype: Any, kernels: Kernels) -> Any:
        blocks = self._blocks(X, dtype, kernels)
        return kernels.pack_dense(blocks, X.shape[0], self.shift, self.factor, dtype)

    def model(self, theta: Array) -> dict[str, Any]:
        weights, intercept = self.on_lifted(theta)
        return {
            "dual_coef_": weights @ self.projection.T,
            "intercept_": intercept,
            **self.similarity.attributes(),
        }

    def theta(self, model: dict[str, Any], kernels: Kernels) -> Array | None:
        if "dual_coef_" not in model:
            return None
        earlier = Similarity.of_model(model)
        logits = earlier.blocks(
            self.similarity.landmarks.points, kernels, lambda K: K @ model["dual_coef_"].T
        )
        weights = np.vstack(list(logits)).T @ self.projection
        return np.column_stack([weights, model["intercept_"] + weights @ self.shift])


def choose_landmarks(
    shards: Shards[Rows], summary: Summary, count: int, standardize: bool, seed: int
) -> Landmarks:
    """The distinct rows among `count` drawn from those with positive weight."""
    count = min(count, summary.n_rows)
    require_memory(40 * count**2, f"A kernel map with n_landmarks={count:,}", "Lower it.")
    rng = np.random.default_rng(seed)
    points, _ = sample_rows(shards, count, rng)
    # Shuffled, so that the leading ones represent sorted data too.
    return Landmarks(
        points[rng.permutation(distinct_rows(points))],
        feature_factors(summary.variance, standardize),
    )


def default_gamma(kernel: str, landmarks: Landmarks, summary: Summary, kernels: Kernels) -> float:
    """For "rbf", one over the total variance; for "laplacian", one over the mean distance."""
    if kernel == "rbf":
        spread = summary.variance @ landmarks.factors**2
    else:
        spread = landmarks.manhattan(landmarks.points, kernels).mean()
    return 1 / (float(spread) or 1.0)
