"""The number of components that explain a given share of the robust variance."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from steadfit._backend import Backend
from steadfit._robust import StartSample, locate, principal_axes, trusted_rows
from steadfit._subspace.calibration import has_ties
from steadfit._subspace.constants import (
    GUESS_FLAG_RATE,
    LONGEST_STEP,
    NEGLIGIBLE_EXCESS,
    ROWS_PER_COMPONENT,
)
from steadfit._subspace.outliers import Evidence, fit_outlier_model, noise_floor
from steadfit._typing import Array

Fitted = TypeVar("Fitted")


def robust_spectrum(
    sample: StartSample, fraction: float, rng: np.random.Generator, backend: Backend
) -> Array:
    """The cumulative shares of variance of a sample's regular rows: a first guess."""
    points = sample.points
    trusted = trusted_rows(points, 1, rng, backend)
    variances = _variances(points[trusted])
    d = min(_count_for(fraction, _cumulative(variances)), 1 + len(trusted) // ROWS_PER_COMPONENT)
    # The trusted majority is too tight, so admit every row that is regular by its standard.
    subspace = principal_axes(points[trusted], d)
    located, spread = locate(points, subspace, backend), variances.sum()
    evidence = Evidence(located, spread, noise_floor(spread, subspace.mean), has_ties(sample.X))
    model, rotation, _ = fit_outlier_model(evidence, GUESS_FLAG_RATE, backend)
    rotated = located._replace(scores=located.scores @ rotation.T)
    is_regular = ~model.flags(model.distances(rotated))
    is_regular[trusted] = True
    return _cumulative(_variances(points[is_regular]))


def fewest_components(
    fraction: float, spectrum: Array, most: int, fit: Callable[[int], tuple[Array, Fitted]]
) -> Fitted:
    """`fit(d)` gives the d components' shares of variance, and what to return if d is chosen."""
    d, too_few, best, best_count = min(_count_for(fraction, spectrum), most), 0, None, most + 1
    while best is None or d < (1 - NEGLIGIBLE_EXCESS) * best_count:
        ratios, fitted = fit(d)
        if ratios.sum() >= fraction or d == most:
            best, best_count = fitted, d
            d = max(_count_for(fraction, ratios.cumsum()), too_few + 1)
        elif best is None:
            too_few, d = d, min(next_count(fraction, spectrum, ratios), most)
        else:
            too_few, d = d, (d + best_count + 1) // 2
    return best


def next_count(fraction: float, spectrum: Array, ratios: Array) -> int:
    """The count to try after components with these `ratios` fell short."""
    d = len(ratios)
    goal = spectrum[min(d, len(spectrum)) - 1] + fraction - ratios.sum()
    count = min(_count_for(goal, spectrum) * (1 + NEGLIGIBLE_EXCESS / 2), LONGEST_STEP * d)
    return max(d + 1, int(count))


def _variances(points: Array) -> Array:
    centred = points - points.mean(axis=0)
    gram = centred @ centred.T if len(points) < points.shape[1] else centred.T @ centred
    return np.maximum(np.linalg.eigvalsh(gram)[::-1] / len(points), 1e-300)


def _cumulative(variances: Array) -> Array:
    return variances.cumsum() / variances.sum()


def _count_for(fraction: float, cumulative: Array) -> int:
    return int(np.searchsorted(cumulative[:-1], fraction)) + 1
