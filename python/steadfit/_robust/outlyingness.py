"""Which rows lie outside the bulk, judged before any subspace is known."""

from __future__ import annotations

import math

import numpy as np

from steadfit._backend import Backend
from steadfit._robust.constants import TRUSTED_SHARE
from steadfit._robust.matrix import squared_norms
from steadfit._typing import Array

# ROBPCA's number (Hubert, Rousseeuw and Vanden Branden, 2005).
_DIRECTIONS = 250
# Majorities to try along each direction. They start 1.5% of the rows apart.
_WINDOWS = 31
# A twentieth of these is 10 rows: enough for a steady radius.
_REFERENCE_ROWS = 200
# In squared radii. On a Gaussian cloud, next to no row is below this share of the median's.
_TIGHT_SHARE = 0.3
_ROUNDING = 1e-13  # of a squared norm; below it, two rows coincide


def outlyingness(points: Array, rng: np.random.Generator, backend: Backend) -> Array:
    """Stahel-Donoho: each row's largest distance from the tightest majority of a projection.

    The points are about their centre.
    """
    n = len(points)
    first = rng.integers(n, size=_DIRECTIONS)
    # Random pairs would miss a handful of distant rows, which can still take a component.
    farthest = np.argsort(squared_norms(points), kind="stable")[-(_DIRECTIONS // 10) :]
    first[: len(farthest)] = farthest
    directions = points[first] - points[(first + rng.integers(1, n, size=_DIRECTIONS)) % n]
    directions /= np.abs(directions).max(axis=1, keepdims=True) + 1e-300
    projected = directions @ points.T
    size = math.ceil(TRUSTED_SHARE * n)
    starts = np.unique(np.linspace(0, n - size, _WINDOWS).round().astype(np.int64))
    centre, deviation = backend.tightest_majorities(projected, starts, size)
    # Where a majority coincides there is no scale; that is common in discrete data.
    usable = deviation > 1e-9 * np.median(deviation)
    projected -= centre[:, None]
    projected *= np.divide(1, deviation, out=np.zeros_like(deviation), where=usable)[:, None]
    return np.abs(projected, out=projected).max(axis=0) if usable.any() else squared_norms(points)


def in_tight_cluster(scores: Array) -> Array:
    """Rows that have a twentieth of the sample far closer than the median row has."""
    references = scores[:_REFERENCE_ROWS]
    rank = min(max(2, len(references) // 20), len(references) - 1)
    # Not SciPy's cdist, which aborts the process if it exits while a daemon thread is in there.
    less_own_norm = scores @ (-2 * references.T)
    less_own_norm += squared_norms(references)
    less_own_norm.partition(rank, axis=1)
    own_norm = squared_norms(scores)
    radius = less_own_norm[:, rank] + own_norm
    radius[radius < _ROUNDING * own_norm] = 0
    return radius < _TIGHT_SHARE * np.median(radius)
