"""The first subspace. The iteration cannot recover from a start that outliers have captured."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import dpstrf
from sklearn.utils.extmath import randomized_svd

from steadfit._backend import Backend
from steadfit._robust.constants import (
    CHANCE_TIGHT_RATE,
    CLEAR_GAP,
    CONCENTRATION_STEPS,
    SURVEYED_ROWS,
    TRUSTED_SHARE,
)
from steadfit._robust.matrix import Subspace, locate, orthonormalise
from steadfit._robust.order import find_copies
from steadfit._robust.outlyingness import in_tight_cluster, outlyingness
from steadfit._robust.quantiles import median
from steadfit._typing import Array


def sample_size(n_features: int, n_components: int) -> int:
    """Rows that the start looks at. Wide data takes fewer: its cost is cubic in them."""
    return max(2000 if n_features <= 1000 else 1000, 4 * n_components)


class Start(NamedTuple):
    subspace: Subspace
    spread: float  # the total variance of the trusted rows; it sets every floor
    drop: float  # the factor by which their variance falls after the last component, or 1

    @property
    def is_decisive(self) -> bool:
        return self.drop > CLEAR_GAP


class StartSample:
    """Complete rows in random order, dense or CSR.

    `points` keep their distances in no more columns than rows.
    """

    def __init__(self, X: Any, drop_copies: bool = False) -> None:
        self.n_drawn = X.shape[0]
        self.rows = find_copies(X).first if drop_copies else np.arange(self.n_drawn)
        X = X if len(self.rows) == self.n_drawn else X[self.rows]
        n, p = X.shape
        self.X = X.toarray() if sp.issparse(X) and p <= n else X
        self._centre = np.zeros(p) if sp.issparse(self.X) else _middle(self.X)
        self._centred = self.X if sp.issparse(self.X) else self.X - self._centre
        self.points = self._centred if p <= n else _row_space(self._centred)

    def start(self, rows: Array, n_components: int) -> Start:
        """PCA of the given rows, in the space of X."""
        d, points = n_components, self.points[rows]
        points -= np.ones(len(rows)) @ points / len(rows)
        squares, axes = leading_axes(points, d + 1)
        variance = squares / len(rows)
        is_measured = len(axes) > d and len(rows) > 4 * d
        drop = float(variance[d - 1]) / (float(variance[d]) + 1e-300) if is_measured else 1.0
        axes = axes[:d]
        chosen = self._centred[rows]
        offset = np.asarray(chosen.mean(axis=0)).ravel()
        if self.points is not self._centred:
            unit_scores = points @ axes.T / (np.sqrt(variance[:d] + 1e-16 * variance[0]) + 1e-150)
            axes = (chosen.T @ unit_scores).T - np.outer(unit_scores.sum(axis=0), offset)
        basis = np.zeros((n_components, len(offset)))
        basis[: len(axes)] = axes
        subspace = Subspace(self._centre + offset, orthonormalise(basis))
        return Start(subspace, float(np.vdot(points, points)) / len(rows) or 1.0, drop)


def robust_start(X: Any, n_components: int, rng: np.random.Generator, backend: Backend) -> Start:
    """PCA of the least outlying majority of the distinct rows of a complete sample."""
    sample = StartSample(X, drop_copies=True)
    return sample.start(trusted_rows(sample.points, n_components, rng, backend), n_components)


def trusted_rows(
    points: Array, n_components: int, rng: np.random.Generator, backend: Backend
) -> Array:
    """A majority of the rows, chosen to hold no outliers."""
    n, d = len(points), n_components
    pool = np.arange(n)
    if n <= d + 2:
        return pool
    count = max(SURVEYED_ROWS, 4 * d)
    rows = _lowest(outlyingness(points[:count], rng, backend), d)
    if d >= points.shape[1]:  # every row lies in the subspace, so there is nothing to refine
        return rows
    # A tight cluster inside the cloud looks least outlying of all, and would win any robust score.
    # It says no more about the subspace than one row does, so start again without it.
    located = locate(points, principal_axes(points[rows], d), backend)
    spread_out = pool[~in_tight_cluster(located.scores, backend)]
    if d + 2 < len(spread_out) < (1 - CHANCE_TIGHT_RATE) * n:
        pool, points = spread_out, points[spread_out]
        rows = _lowest(outlyingness(points[:count], rng, backend), d)
        located = locate(points, principal_axes(points[rows], d), backend)
    rows = _lowest(located.squared, d)
    for _ in range(CONCENTRATION_STEPS - 1):
        rows = _lowest(locate(points, principal_axes(points[rows], d), backend).squared, d)
    return pool[rows]


def held_out_factor(n_rows: int, n_components: int) -> float:
    """About how much larger new rows' squared distances are than those of the rows in a fit.

    It is that of a regression on the components, at the mean leverage.
    """
    return (n_rows / max(n_rows - n_components - 1, 1)) ** 2


def principal_axes(points: Array, count: int) -> Subspace:
    """The mean, and at most `count` leading principal axes."""
    mean = np.ones(len(points)) @ points / len(points)  # numpy sums columns far more slowly
    return Subspace(mean, leading_axes(points - mean, count)[1])


def leading_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """The sums of squares along at most `count` leading principal axes, and those axes."""
    if min(centred.shape) > max(300, 8 * count):  # from about here it beats a full decomposition
        _, roots, axes = randomized_svd(centred, count, n_iter=7, random_state=0)
        return roots**2, axes
    is_wide = count < len(centred) < 0.8 * centred.shape[1]  # the rows' own products are fewer
    squares, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    squares, vectors = np.maximum(squares[::-1][:count], 0), vectors[:, ::-1][:, :count]
    return squares, (np.linalg.qr(centred.T @ vectors)[0] if is_wide else vectors).T


def _middle(X: Array) -> Array:
    """Any point among the rows keeps their differences accurate, so a few rows' median will do."""
    return median(X[:: 1 + len(X) // 100])


def _row_space(X: Any) -> Array:
    """A square matrix whose rows have the same inner products as those of X."""
    gram = X @ X.T
    gram = gram.toarray() if sp.issparse(gram) else gram
    # On unit rows, so that a huge outlier does not drown the others in rounding error.
    lengths = np.sqrt(np.diag(gram))
    divisors = np.where(lengths > 0, lengths, 1)
    # Cholesky's factor, with pivots so that the rank may fall short, at a tenth of eigh's cost.
    factor, pivots, rank, _ = dpstrf(gram / divisors / divisors[:, None], lower=True)
    points = np.zeros(gram.shape)
    points[pivots - 1, :rank] = np.tril(factor)[:, :rank]
    return lengths[:, None] * points


def _lowest(values: Array, n_components: int) -> Array:
    n = len(values)
    size = max(math.ceil(TRUSTED_SHARE * n), (n + n_components + 2) // 2)
    size = min(size, n)
    bound = np.partition(values, size - 1)[size - 1]
    is_kept = values < bound
    is_kept[np.flatnonzero(values == bound)[: size - np.count_nonzero(is_kept)]] = True
    return np.flatnonzero(is_kept)
