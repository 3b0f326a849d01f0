"""The centre and scatter of the bulk of some points, and cutoffs for distances."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri, fdtri, stdtrit

from steadfit._backend import Backend
from steadfit._robust.constants import (
    KEPT_LEVEL,
    MEDIAN_ROWS,
    REWEIGHTING_STEPS,
    ROWS_PER_STEADY_AXIS,
    SETTLED_SHARE,
    TRUSTED_SHARE,
)
from steadfit._robust.quantiles import median
from steadfit._typing import Array


class Scatter(NamedTuple):
    location: Array
    variance: Array  # along the axes, largest first
    axes: Array  # as rows
    n_rows: int  # that it was estimated from

    def squared_mahalanobis(self, points: Array, backend: Backend) -> Array:
        deviation = np.sqrt(self.variance + 1e-14 * self.variance[0]) + 1e-150
        return backend.squared_mahalanobis(points.T, self.location, self.axes / deviation[:, None])


def distance_cutoff(squared: Array, rate: float) -> float:
    """The distance that a share `rate` of further regular rows would exceed."""
    # The cube root of a sum of squares is close to normal (Wilson and Hilferty).
    centre, variance, m = _robust_moments(np.cbrt(squared))
    deviations = -stdtrit(max(m - 1, 1), rate) * np.sqrt(1 + 1 / m)
    return float(centre + deviations * np.sqrt(variance)) ** 1.5


def hotelling_bound(dimensions: int, n_rows: int, rate: float) -> float:
    """The squared Mahalanobis distance that a share `rate` of new Gaussian rows exceed.

    Unlike chi-square's, it allows for the error of a scatter estimated from `n_rows`.
    """
    d, m = dimensions, max(n_rows, dimensions + 1)
    return float(fdtri(d, m - d, 1 - rate)) * d * (m * m - 1) / (m * (m - d))


def robust_scatter(points: Array, backend: Backend, bulk_share: float = TRUSTED_SHARE) -> Scatter:
    """That of the bulk, which holds at least `bulk_share` of the points; consistent if Gaussian.

    The points are in random order.
    It starts from all rows not grossly far from the median, then keeps those that fit, until that
    settles. Seeking the tightest majority (MCD) instead picks one cluster of clustered data.
    """
    n, d = points.shape
    points = np.asfortranarray(points)
    if n <= d + 2:
        return _scatter(points, np.ones(n, bool), backend)
    at_least = max(int(bulk_share * n), (n + d + 1) // 2)
    kept = _not_gross(points, at_least, backend)
    bulk = _scatter(points, kept, backend)
    if n <= 2 * d + 2:  # the scatter of fewer rows would be too wild to judge the others by
        return bulk
    for _ in range(REWEIGHTING_STEPS):
        bound = hotelling_bound(d, bulk.n_rows, 1 - KEPT_LEVEL)
        previous, kept = kept, _within(bulk.squared_mahalanobis(points, backend), bound, at_least)
        bulk = _scatter(points, kept, backend)
        bulk = bulk._replace(variance=bulk.variance / _shrinkage(d))
        if np.count_nonzero(kept != previous) <= SETTLED_SHARE * n:
            break
    return bulk


def _robust_moments(values: Array) -> tuple[float, float, int]:
    """`robust_scatter` in one dimension, where the kept values are a run of the sorted ones."""
    ordered, n = np.sort(values), len(values)
    at_least = max(int(TRUSTED_SHARE * n), (n + 2) // 2)

    def moments(centre: float, reach: float) -> tuple[float, float, int]:
        run = ordered[slice(*ordered.searchsorted([centre - reach, centre + reach]))]
        if len(run) < at_least:
            run = ordered[np.abs(ordered - centre) <= _reach(ordered, centre, at_least)]
        mean = run.sum() / len(run)
        return mean, (centred := run - mean) @ centred / max(len(run) - 1, 1), len(run)

    middle = ordered[(n - 1) // 2] / 2 + ordered[n // 2] / 2
    if n <= 3:
        return moments(middle, np.inf)
    typical = (_reach(ordered, middle, (n + 1) // 2) + _reach(ordered, middle, n // 2 + 1)) / 2
    mean, variance, m = moments(middle, typical * np.sqrt(2 * _gross_factor(1)))
    for _ in range(REWEIGHTING_STEPS if n > 4 else 0):
        reach, last = np.sqrt(hotelling_bound(1, m, 1 - KEPT_LEVEL) * variance), m
        mean, variance, m = moments(mean, reach)
        variance /= _shrinkage(1)
        if abs(m - last) <= SETTLED_SHARE * n:
            break
    return mean, variance, m


def _reach(ordered: Array, centre: float, count: int) -> float:
    """The least distance from `centre` within which so many of the sorted values lie."""
    firsts, lasts = ordered[: len(ordered) - count + 1], ordered[count - 1 :]
    return float(np.maximum(centre - firsts, lasts - centre).min())


@functools.cache
def _shrinkage(dimensions: int) -> float:
    """The share of a Gaussian's variance that its bulk holds."""
    return float(chdtr(dimensions + 2, chdtri(dimensions, 1 - KEPT_LEVEL))) / KEPT_LEVEL


@functools.cache
def _gross_factor(dimensions: int) -> float:
    """The usual bound on a squared distance, over its median."""
    return float(chdtri(dimensions, 1 - KEPT_LEVEL) / chdtri(dimensions, 0.5))


def _not_gross(points: Array, at_least: int, backend: Backend) -> Array:
    """The rows within twice the usual bound, in median distances along each axis."""
    n, d = points.shape
    centre = median(points[:MEDIAN_ROWS])
    typical = median(np.abs(points[:MEDIAN_ROWS] - centre))
    if n < ROWS_PER_STEADY_AXIS * d:
        typical = np.maximum(typical, median(typical))
    is_tied = typical == 0
    typical[is_tied] = np.abs(points[:, is_tied] - centre[is_tied]).mean(axis=0) + 1e-150
    squared = backend.squared_mahalanobis(points.T, centre, np.diag(1 / typical))
    return _within(squared, 2 * median(squared) * _gross_factor(d), at_least)


def _within(squared: Array, bound: float, at_least: int) -> Array:
    kept = squared <= bound
    if np.count_nonzero(kept) >= at_least:
        return kept
    return squared <= np.partition(squared, at_least - 1)[at_least - 1]


def _scatter(points: Array, is_kept: Array, backend: Backend) -> Scatter:
    kept = np.flatnonzero(is_kept)
    n = len(kept)
    location, products = backend.kept_moments(points.T, kept)
    variance, axes = np.linalg.eigh(products / max(n - 1, 1))
    return Scatter(location, np.maximum(variance[::-1], 0), axes.T[::-1], n)


def noise_edge(n_rows: float, n_columns: int) -> float:
    """The largest eigenvalue that a sample of unit noise has (Marchenko and Pastur)."""
    return float((1 + np.sqrt(n_columns / n_rows)) ** 2)
