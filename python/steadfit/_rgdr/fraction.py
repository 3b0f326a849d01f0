"""The number of components that explain a given share of the robust variance."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from steadfit._rgdr import start
from steadfit._rgdr.matrix import Located, squared_norms
from steadfit._rgdr.outliers import Evidence, fit_outlier_model, noise_floor
from steadfit._typing import Array

Fitted = TypeVar("Fitted")

# The trusted majority is too tight, so regular rows are readmitted; twice brings back most.
_READMISSIONS = 2
_READMISSION_FLAG_RATE = 0.01


def robust_spectrum(points: Array, fraction: float, rng: np.random.Generator) -> Array:
    """The cumulative shares of variance of a sample's regular rows: a first guess."""
    rows = start.trusted_rows(points, 1, rng)
    for step in range(_READMISSIONS + 1):
        mean, axes = start.principal_axes(points[rows], points.shape[1])
        scores = (points - mean) @ axes.T
        variance = scores[rows].var(axis=0) + 1e-300
        spectrum = variance.cumsum() / variance.sum()
        if step == _READMISSIONS:
            break
        d = _count_for(fraction, spectrum)
        located = Located(scores[:, :d], squared_norms(scores[:, d:]))
        evidence = Evidence(located, variance.sum(), noise_floor(variance.sum(), mean), False)
        model, rotation, _ = fit_outlier_model(evidence, _READMISSION_FLAG_RATE)
        distances = model.distances(located._replace(scores=located.scores @ rotation.T))
        rows = np.union1d(rows, np.flatnonzero(~model.flags(distances)))
    return spectrum


def fewest_components(
    fraction: float, spectrum: Array, most: int, fit: Callable[[int], tuple[Array, Fitted]]
) -> Fitted:
    """`fit(d)` gives the d components' shares of variance, and what to return if d is chosen."""
    d, too_few, best, best_count = min(_count_for(fraction, spectrum), most), 0, None, most + 1
    while best is None or d < best_count:
        ratios, fitted = fit(d)
        if ratios.sum() >= fraction or d == most:
            best, best_count = fitted, d
            d = max(_count_for(fraction, ratios.cumsum()), too_few + 1)
        else:
            too_few, d = d, min(next_count(fraction, spectrum, ratios), most)
    return best


def next_count(fraction: float, spectrum: Array, ratios: Array) -> int:
    """The count to try after components with these `ratios` fell short."""
    d = len(ratios)
    goal = spectrum[min(d, len(spectrum)) - 1] + fraction - ratios.sum()
    return max(d + 1, _count_for(goal, spectrum))


def _count_for(fraction: float, cumulative: Array) -> int:
    return int(np.searchsorted(cumulative[:-1], fraction)) + 1
