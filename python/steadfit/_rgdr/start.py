"""The first subspace. The iteration cannot recover from a start that outliers have captured."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import randomized_svd

from steadfit._rgdr.data import Subspace, orthonormalise, row_norms
from steadfit._typing import Array

_TRUSTED_SHARE = 0.55
_DIRECTIONS = 250
_DECISIVE_GAP = 3
_CONCENTRATION_STEPS = 3


def sample_size(n_features: int, n_components: int) -> int:
    """Rows that the start looks at. Wide data takes fewer: its cost is cubic in them."""
    return max(2000 if n_features <= 1000 else 1000, 4 * n_components)


class Start(NamedTuple):
    subspace: Subspace
    spread: float  # the total variance of the trusted rows; it sets every floor
    is_decisive: bool  # their variance drops sharply after the last component


class Sample:
    """Rows in dense coordinates that keep their distances, with no more columns than rows."""

    def __init__(self, X: Any) -> None:
        n, p = X.shape
        self.X = X.toarray() if sp.issparse(X) and p <= n else X
        self.centre = np.zeros(p) if sp.issparse(self.X) else np.median(self.X, axis=0)
        self.centred = self.X if sp.issparse(self.X) else self.X - self.centre
        self.points = self.centred if p <= n else _row_space(self.centred)

    def start(self, rows: Array, n_components: int) -> Start:
        """PCA of the given rows, in the space of X."""
        d, points = n_components, self.points[rows]
        mean, axes = principal_axes(points, d + 1)
        scores = (points - mean) @ axes.T
        variance = scores.var(axis=0)
        is_decisive = (
            len(axes) > d and len(rows) > 4 * d and variance[d - 1] > _DECISIVE_GAP * variance[d]
        )
        axes = axes[:d]
        chosen = self.centred[rows]
        offset = np.asarray(chosen.mean(axis=0)).ravel()
        if self.points is not self.centred:
            unit_scores = scores[:, :d] / (np.sqrt(variance[:d] + 1e-16 * variance[0]) + 1e-150)
            axes = (chosen.T @ unit_scores).T - np.outer(unit_scores.sum(axis=0), offset)
        basis = np.zeros((n_components, len(offset)))
        basis[: len(axes)] = axes
        subspace = Subspace(self.centre + offset, orthonormalise(basis))
        return Start(subspace, float(points.var(axis=0).sum()) or 1.0, bool(is_decisive))


def _row_space(X: Any) -> Array:
    gram = X @ X.T
    gram = gram.toarray() if sp.issparse(gram) else gram
    # On unit rows, so that a huge outlier does not drown the others in rounding error.
    lengths = np.sqrt(np.diag(gram))
    divisors = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(gram / divisors / divisors[:, None])
    return lengths[:, None] * vectors * np.sqrt(np.maximum(values, 0))


def principal_axes(points: Array, count: int) -> tuple[Array, Array]:
    """The mean, and at most `count` leading principal axes as rows."""
    mean = points.mean(axis=0)
    centred = points - mean
    q = points.shape[1]
    if min(centred.shape) > max(300, 8 * count):
        return mean, randomized_svd(centred, count, n_iter=7, random_state=0)[2]
    return mean, np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : min(count, q)].T


def trusted_rows(points: Array, n_components: int, rng: np.random.Generator) -> Array:
    """A majority of the rows, chosen to hold no outliers."""
    n, d = len(points), n_components
    pool = np.arange(n)
    if n <= d + 2:
        return pool
    rows = _lowest(_outlyingness(points, rng), d)
    # A tight cluster inside the cloud looks least outlying of all, and would win any robust score.
    # It says no more about the subspace than one row does, so start again without it.
    mean, axes = principal_axes(points[rows], d)
    spread_out = pool[~_in_tight_cluster((points - mean) @ axes.T, rng)]
    if d + 2 < len(spread_out) < 0.98 * n:
        pool, points = spread_out, points[spread_out]
        rows = _lowest(_outlyingness(points, rng), d)
    for _ in range(_CONCENTRATION_STEPS):
        mean, axes = principal_axes(points[rows], d)
        centred = points - mean
        rows = _lowest(row_norms(centred - (centred @ axes.T) @ axes), d)
    return pool[rows]


def _lowest(values: Array, n_components: int) -> Array:
    n = len(values)
    size = max(math.ceil(_TRUSTED_SHARE * n), (n + n_components + 2) // 2)
    return np.sort(np.argsort(values, kind="stable")[:size])


def _outlyingness(points: Array, rng: np.random.Generator) -> Array:
    """Stahel-Donoho: each row's largest distance from the tightest majority of a projection."""
    n = len(points)
    h = math.ceil(_TRUSTED_SHARE * n)
    first = rng.integers(n, size=_DIRECTIONS)
    directions = points[first] - points[(first + rng.integers(1, n, size=_DIRECTIONS)) % n]
    directions /= np.abs(directions).max(axis=1, keepdims=True) + 1e-300
    projected = directions @ points.T
    ordered = np.sort(projected, axis=1)
    middle = ordered[:, [n // 2]]
    ordered -= middle

    def window_sums(values: Array) -> Array:
        # Every window holds the middle. Summing outwards from it keeps outliers out of the rest.
        below = values[:, : n // 2][:, ::-1].cumsum(axis=1)[:, ::-1]
        above = values[:, n // 2 :].cumsum(axis=1)
        sums = above[:, h - 1 - n // 2 :]
        sums[:, : n // 2] += below[:, : n - h + 1]
        return sums

    means = window_sums(ordered) / h
    variances = window_sums(ordered**2) / h - means**2
    tightest = np.arange(len(directions)), variances.argmin(axis=1)
    deviation = np.sqrt(np.maximum(variances[tightest], 0))
    # Where a majority coincides there is no scale; that is common in discrete data.
    usable = deviation > 1e-9 * np.median(deviation)
    projected -= middle + means[tightest][:, None]
    np.abs(projected, out=projected)
    projected *= np.divide(1, deviation, out=np.zeros_like(deviation), where=usable)[:, None]
    return projected.max(axis=0) if usable.any() else row_norms(points)


def _in_tight_cluster(scores: Array, rng: np.random.Generator) -> Array:
    """Rows that have a twentieth of the sample far closer than the median row has."""
    references = scores[rng.permutation(len(scores))[:200]]
    rank = min(max(2, len(references) // 20), len(references) - 1)
    radius = np.partition(cdist(scores, references, "sqeuclidean"), rank, axis=1)[:, rank]
    return radius < 0.3 * np.median(radius)
