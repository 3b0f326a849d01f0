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


def outlyingness(points: Array, rng: np.random.Generator) -> Array:
    """Stahel-Donoho: each row's largest distance from the tightest majority of a projection.

    The points are about their centre.
    """
    n, points = len(points), _as_singles(points)
    lengths = squared_norms(points)
    first = rng.integers(n, size=_DIRECTIONS)
    # Random pairs would miss a handful of distant rows, which can still take a component.
    farthest = np.argsort(lengths, kind="stable")[-(_DIRECTIONS // 10) :]
    first[: len(farthest)] = farthest
    directions = points[first] - points[(first + rng.integers(1, n, size=_DIRECTIONS)) % n]
    directions /= np.abs(directions).max(axis=1, keepdims=True) + np.float32(1e-30)
    projected = directions @ points.T
    centre, deviation = tightest_majorities(projected, math.ceil(TRUSTED_SHARE * n))
    # Where a majority coincides there is no scale; that is common in discrete data.
    usable = deviation > max(1e-4 * np.median(deviation), 1e-6)
    projected -= centre[:, None]
    projected *= np.divide(1, deviation, out=np.zeros_like(deviation), where=usable)[:, None]
    return np.abs(projected, out=projected).max(axis=0) if usable.any() else lengths


def tightest_majorities(values: Array, size: int) -> tuple[Array, Array]:
    """For each row, the mean and the deviation of its tightest run of `size` once sorted."""
    ordered, n = np.sort(values, axis=1), values.shape[1]
    starts = np.unique(np.linspace(0, n - size, _WINDOWS).round().astype(np.intp))
    middle = ordered[:, n // 2].copy()
    ordered -= middle[:, None]
    means = _run_sums(ordered, starts, size) / size
    variances = _run_sums(np.square(ordered, out=ordered), starts, size) / size - means**2
    tightest = np.arange(len(values)), variances.argmin(axis=1)
    return middle + means[tightest], np.sqrt(np.maximum(variances[tightest], 0))


def _run_sums(values: Array, starts: Array, size: int) -> Array:
    """Of values[:, start : start + size], where all these runs overlap and the last ends the row.

    The sums grow outwards from the overlap, so a far outlier spoils only the runs that hold it.
    """
    pieces = np.add.reduceat(values, np.concatenate([starts, starts[:-1] + size]), axis=1)
    overlap = len(starts) - 1
    sums = pieces[:, overlap:].cumsum(axis=1)
    sums[:, :-1] += pieces[:, :overlap][:, ::-1].cumsum(axis=1)[:, ::-1]
    return sums


def _as_singles(points: Array) -> Array:
    """In float32 and of a usual length of 1. That is ample for choosing rows, and twice as fast."""
    lengths = np.sqrt(squared_norms(points))
    unit = np.median(lengths[lengths > 0]) if lengths.any() else 1
    return (points / np.maximum(unit, 1e-12 * lengths)[:, None]).astype(np.float32)


def in_tight_cluster(scores: Array, backend: Backend) -> Array:
    """Rows that have a twentieth of the sample far closer than the median row has."""
    points = _as_singles(scores)
    references = points[:_REFERENCE_ROWS]
    rank = min(max(2, len(references) // 20), len(references) - 1)
    radius = backend.nearest_references(references, points, rank + 1, with_ids=False)[1][:, rank]
    return radius < _TIGHT_SHARE * np.median(radius)
