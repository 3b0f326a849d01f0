"""The centre and scatter of the bulk of some points, and cutoffs for distances."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri, fdtri, stdtrit

from steadfit._robust.constants import TRUSTED_SHARE
from steadfit._robust.matrix import squared_norms
from steadfit._typing import Array

# The share of Gaussian rows that count as the bulk. Their variance is corrected for the rest.
_KEPT_LEVEL = 0.99
# The kept rows usually settle in three or four steps.
_REWEIGHTING_STEPS = 10
# With fewer rows for each axis, the last axes are thin by chance, and say nothing of outliers.
_ROWS_PER_STEADY_AXIS = 4


class Scatter(NamedTuple):
    location: Array
    variance: Array  # along the axes, largest first
    axes: Array  # as rows
    n_rows: int  # that it was estimated from

    def squared_mahalanobis(self, points: Array) -> Array:
        deviation = np.sqrt(self.variance + 1e-14 * self.variance[0]) + 1e-150
        with np.errstate(over="ignore"):
            return squared_norms((points - self.location) @ (self.axes.T / deviation))


def distance_cutoff(squared: Array, rate: float) -> float:
    """The distance that a share `rate` of further regular rows would exceed."""
    # The cube root of a sum of squares is close to normal (Wilson and Hilferty).
    (centre,), (variance,), _, m = robust_scatter(np.cbrt(squared)[:, None])
    deviations = -stdtrit(max(m - 1, 1), rate) * np.sqrt(1 + 1 / m)
    return float(centre + deviations * np.sqrt(variance)) ** 1.5


def hotelling_bound(dimensions: int, n_rows: int, rate: float) -> float:
    """The squared Mahalanobis distance that a share `rate` of new Gaussian rows exceed.

    Unlike chi-square's, it allows for the error of a scatter estimated from `n_rows`.
    """
    d, m = dimensions, max(n_rows, dimensions + 1)
    return float(fdtri(d, m - d, 1 - rate)) * d * (m * m - 1) / (m * (m - d))


def robust_scatter(points: Array, bulk_share: float = TRUSTED_SHARE) -> Scatter:
    """That of the bulk, which holds at least `bulk_share` of the points; consistent if Gaussian.

    It starts from all rows not grossly far from the median, then keeps those that fit, until that
    settles. Seeking the tightest majority (MCD) instead picks one cluster of clustered data.
    """
    n, d = points.shape
    if n <= d + 2:
        return _scatter(points)
    at_least = max(int(bulk_share * n), (n + d + 1) // 2)
    kept = _not_gross(points, at_least)
    bulk = _scatter(points[kept])
    if n <= 2 * d + 2:  # the scatter of fewer rows would be too wild to judge the others by
        return bulk
    shrinkage = chdtr(d + 2, chdtri(d, 1 - _KEPT_LEVEL)) / _KEPT_LEVEL
    for _ in range(_REWEIGHTING_STEPS):
        bound = hotelling_bound(d, bulk.n_rows, 1 - _KEPT_LEVEL)
        previous, kept = kept, _within(bulk.squared_mahalanobis(points), bound, at_least)
        bulk = _scatter(points[kept])
        bulk = bulk._replace(variance=bulk.variance / shrinkage)
        if np.count_nonzero(kept != previous) <= n // 2000:  # far below the sampling error
            break
    return bulk


def _not_gross(points: Array, at_least: int) -> Array:
    """The rows within twice the usual bound, in median distances along each axis."""
    n, d = points.shape
    columns = np.ascontiguousarray(points.T)
    offsets = np.abs(columns - _medians(columns))
    typical = _medians(offsets)
    if n < _ROWS_PER_STEADY_AXIS * d:
        typical = np.maximum(typical, np.median(typical))
    offsets /= np.where(typical > 0, typical, offsets.mean(axis=1, keepdims=True) + 1e-150)
    squared = np.einsum("ji,ji->i", offsets, offsets)
    bound = 2 * np.median(squared) * chdtri(d, 1 - _KEPT_LEVEL) / chdtri(d, 0.5)
    return _within(squared, bound, at_least)


def _medians(rows: Array) -> Array:
    """As a column. numpy sorts with SIMD, which beats its own `median`."""
    ordered, n = np.sort(rows, axis=1), rows.shape[1]
    return (ordered[:, [(n - 1) // 2]] + ordered[:, [n // 2]]) / 2


def _within(squared: Array, bound: float, at_least: int) -> Array:
    kept = squared <= bound
    if np.count_nonzero(kept) >= at_least:
        return kept
    return squared <= np.partition(squared, at_least - 1)[at_least - 1]


def _scatter(points: Array) -> Scatter:
    n = len(points)
    location = np.ones(n) @ points / n
    centred = points - location
    variance, axes = np.linalg.eigh(centred.T @ centred / max(n - 1, 1))
    return Scatter(location, np.maximum(variance[::-1], 0), axes.T[::-1], n)


def noise_edge(n_rows: float, n_columns: int) -> float:
    """The largest eigenvalue that a sample of unit noise has (Marchenko and Pastur)."""
    return float((1 + np.sqrt(n_columns / n_rows)) ** 2)
