"""Distances between every pair of rows, from their differences, so that ties stay ties."""

from __future__ import annotations

import numpy as np
from sklearn import config_context
from sklearn.metrics import DistanceMetric

from steadfit._typing import Array


def manhattan_distances(A: Array, B: Array) -> Array:
    return _pairwise("manhattan", A, B)


def squared_distances(A: Array, B: Array) -> Array:
    distances = _pairwise("euclidean", A, B)
    return np.square(distances, out=distances)


def _pairwise(metric: str, A: Array, B: Array) -> Array:
    # SciPy's cdist is faster, but aborts the process if it exits while a daemon thread is in there.
    with config_context(assume_finite=True):
        return DistanceMetric.get_metric(metric).pairwise(A, B)
