"""Which rows lie outside the bulk, judged before any subspace is known."""

from __future__ import annotations

import math

import numpy as np

from steadfit._backend import Backend
from steadfit._robust.constants import (
    CLUSTER_REFERENCES,
    DIRECTIONS,
    TIGHT_SHARE,
    TRUSTED_SHARE,
    WINDOWS,
)
from steadfit._robust.matrix import squared_norms
from steadfit._robust.quantiles import median
from steadfit._typing import Array


def outlyingness(points: Array, rng: np.random.Generator, backend: Backend) -> Array:
    """Stahel-Donoho: each row's largest distance from the tightest majority of a projection.

    The points are about their centre.
    """
    n, points = len(points), _as_singles(points)
    lengths = squared_norms(points)
    first = rng.integers(n, size=DIRECTIONS)
    # Random pairs would miss a handful of distant rows, which can still take a component.
    farthest = np.argsort(lengths, kind="stable")[-(DIRECTIONS // 10) :]
    first[: len(farthest)] = farthest
    directions = points[first] - points[(first + rng.integers(1, n, size=DIRECTIONS)) % n]
    directions /= np.abs(directions).max(axis=1, keepdims=True) + np.float32(1e-30)
    projected = directions @ points.T
    size = math.ceil(TRUSTED_SHARE * n)
    starts = np.linspace(0, n - size, WINDOWS).round().astype(np.int32)
    centre, deviation = backend.tightest_majorities(projected, starts, size)
    # Where a majority coincides there is no scale; that is common in discrete data.
    usable = deviation > max(1e-4 * median(deviation), 1e-6)
    projected -= centre[:, None]
    projected *= np.divide(1, deviation, out=np.zeros_like(deviation), where=usable)[:, None]
    return np.abs(projected, out=projected).max(axis=0) if usable.any() else lengths


def _as_singles(points: Array) -> Array:
    """In float32 and of a usual length of 1. That is ample for choosing rows, and twice as fast."""
    lengths = np.sqrt(squared_norms(points))
    unit = median(lengths[lengths > 0]) if lengths.any() else 1
    return (points / np.maximum(unit, 1e-12 * lengths)[:, None]).astype(np.float32)


def in_tight_cluster(scores: Array, backend: Backend) -> Array:
    """Rows that have a twentieth of the sample far closer than the median row has."""
    points = _as_singles(scores)
    references = points[:CLUSTER_REFERENCES]
    rank = min(max(2, len(references) // 20), len(references) - 1)
    radius = backend.nearest_references(references, points, rank + 1, with_ids=False)[1][:, rank]
    return radius < TIGHT_SHARE * median(radius)
