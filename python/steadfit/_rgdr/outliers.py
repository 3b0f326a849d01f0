"""The outlier model: robust variances within the subspace, and a cutoff for each distance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri, fdtri, ndtri

from steadfit._rgdr.data import row_norms
from steadfit._runtime.shards import distinct_rows
from steadfit._typing import Array

_REWEIGHT_LEVEL = 0.99


class OutlierMap(NamedTuple):
    """Where rows lie relative to a fitted RGDR subspace.

    Attributes
    ----------
    orthogonal_distance : ndarray of shape (n_samples,)
        The distance from the subspace, in the units of X.
    score_distance : ndarray of shape (n_samples,)
        The robust Mahalanobis distance within the subspace.
    orthogonal_cutoff, score_cutoff : float
        Fixed at fit time.
    flags : ndarray of bool of shape (n_samples,)
        True where either distance exceeds its cutoff.
    """

    orthogonal_distance: Array
    score_distance: Array
    orthogonal_cutoff: float
    score_cutoff: float
    flags: Array


class OutlierModel(NamedTuple):
    rotation: Array  # rows are the principal axes of the robust scatter, largest first
    location: Array  # after the rotation
    variance: Array
    residual_variance: float
    orthogonal_cutoff: float
    score_cutoff: float


def fit_outlier_model(
    scores: Array, squared: Array, flag_rate: float, noise_floor: float
) -> OutlierModel:
    """From rows' coordinates in the subspace and squared distances from it.

    A distance below `noise_floor` is rounding error.
    """
    # A majority of duplicates would leave no spread to estimate.
    distinct = distinct_rows(np.column_stack([scores, squared]))
    scores, squared = scores[distinct], squared[distinct]

    cutoff = distance_cutoff(squared, flag_rate / 2)
    # The two tests share the rate, unless the subspace holds all the data.
    score_rate = flag_rate / 2 if cutoff > noise_floor else flag_rate
    cutoff = max(cutoff * (1 + 1e-9), noise_floor)

    near = squared <= cutoff**2
    location, variance, axes = robust_scatter(scores[near])
    score_cutoff = float(np.sqrt(chdtri(scores.shape[1], score_rate)))
    residual_variance = float(squared[near].mean())
    return OutlierModel(
        axes,
        axes @ location,
        np.maximum(variance, noise_floor**2),
        residual_variance,
        cutoff,
        score_cutoff,
    )


def distance_cutoff(squared: Array, rate: float) -> float:
    """The distance that a share `rate` of the regular rows exceed."""
    # The cube root of a sum of squares is close to normal (Wilson and Hilferty).
    centre, variance, _ = robust_scatter(np.cbrt(squared)[:, None])
    return float(centre[0] - ndtri(rate) * np.sqrt(variance[0])) ** 1.5


def robust_scatter(points: Array) -> tuple[Array, Array, Array]:
    """The mean, principal variances and axes of the bulk; consistent on Gaussian data.

    It starts from all rows not grossly far from the median, then keeps those that fit, until that
    settles. Seeking the tightest majority (MCD) instead picks one cluster of clustered data.
    """
    n, d = points.shape
    if n <= 2 * d + 2:
        return _scatter(points)
    offsets = np.abs(points - np.median(points, axis=0))
    typical = np.median(offsets, axis=0)
    squared = row_norms(offsets / np.where(typical > 0, typical, offsets.mean(axis=0) + 1e-150))
    majority = max(int(0.55 * n), (n + d + 1) // 2)
    kept = _within(squared, 2 * np.median(squared) * chdtri(d, 0.01) / chdtri(d, 0.5), majority)
    squared = _mahalanobis(points, *_scatter(points[kept]))

    shrinkage = chdtr(d + 2, chdtri(d, 1 - _REWEIGHT_LEVEL)) / _REWEIGHT_LEVEL
    for _ in range(10):
        # Hotelling's bound for a row outside the estimate: chi-square would never admit it.
        m = int(kept.sum())
        bound = fdtri(d, m - d, _REWEIGHT_LEVEL) * d * (m * m - 1) / (m * (m - d))
        previous, kept = kept, _within(squared, bound, majority)
        location, variance, axes = _scatter(points[kept])
        variance /= shrinkage
        if (kept == previous).all():
            break
        squared = _mahalanobis(points, location, variance, axes)
    return location, variance, axes


def _within(squared: Array, bound: float, at_least: int) -> Array:
    return squared <= max(bound, np.partition(squared, at_least - 1)[at_least - 1])


def _scatter(points: Array) -> tuple[Array, Array, Array]:
    location = points.mean(axis=0)
    centred = points - location
    variance, axes = np.linalg.eigh(centred.T @ centred / max(len(points) - 1, 1))
    return location, np.maximum(variance[::-1], 0), axes.T[::-1]


def _mahalanobis(points: Array, location: Array, variance: Array, axes: Array) -> Array:
    deviation = np.sqrt(variance + 1e-14 * variance[0]) + 1e-150
    return row_norms(np.clip((points - location) @ axes.T / deviation, -1e100, 1e100))
