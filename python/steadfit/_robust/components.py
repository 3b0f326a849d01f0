"""The automatic number of components."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._robust.constants import CLEAR_GAP, IRREGULAR_RATE, SEARCHED_SHARE
from steadfit._robust.matrix import locate, squared_norms
from steadfit._robust.scatter import distance_cutoff, noise_edge
from steadfit._robust.start import (
    StartSample,
    principal_axes,
    sample_size,
    trusted_rows,
)
from steadfit._typing import Array

_ROUNDING = 1e-13


def choose_components(sample: StartSample, rng: np.random.Generator, backend: Backend) -> int:
    """The components of the regular rows of a scaled sample.

    It counts those with more variance than uncorrelated columns would give (parallel analysis),
    and goes on to the sharpest later drop in variance, if there is a clear one.
    """
    X = sample.X
    n_varying = len(np.unique(X.indices) if sp.issparse(X) else np.flatnonzero(np.ptp(X, axis=0)))
    if min(X.shape[0] - 1, n_varying) < 3:
        return 1
    points = sample.points[: sample_size(X.shape[1], 1)]
    points = points[_is_regular(squared_norms(points))]
    guess = _count(points, n_varying)
    # A cluster of outliers is a component of all rows, but not of the rows that the start trusts.
    trusted = trusted_rows(points, guess, rng, backend)
    subspace = principal_axes(points[trusted], guess)
    return _count(points[_is_regular(locate(points, subspace, backend).squared)], n_varying)


def count_above_noise(variances: Array, noise: Array | float, n_rows: float, n_columns: int) -> int:
    """The leading variances that a sample of noise would not reach; at least 1."""
    is_above = variances > noise_edge(n_rows, n_columns) * noise
    return max(int(np.append(is_above, False).argmin()), 1)


def _is_regular(squared: Array) -> Array:
    return squared <= max(distance_cutoff(squared, IRREGULAR_RATE) ** 2, np.median(squared))


def _count(points: Array, n_columns: int) -> int:
    centred = points - points.mean(axis=0)
    variances = np.linalg.eigvalsh(centred.T @ centred)[::-1]
    variances = np.maximum(variances, _ROUNDING * variances[0] + 1e-300)
    count = count_above_noise(variances, variances.sum() / n_columns, len(points), n_columns)
    last = int(SEARCHED_SHARE * min(len(points) - 1, n_columns))
    gaps = (variances[:-1] / variances[1:])[count - 1 : last]
    return count + int(gaps.argmax()) if gaps.max(initial=0) > CLEAR_GAP else count
