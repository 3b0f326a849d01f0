"""Numbers as intervals on three scales, and the distributions that predict them there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from steadfit._backend.types.cleaning import COPULA, N_SCALES, Scales
from steadfit._typing import Array

_OPEN_END = 1e9
_NARROW, _LEAST_MASS = 0.1, 1e-9  # such intervals keep the moments of a uniform distribution
_HALVINGS = 16
_LEAST_WEIGHT = 0.01  # of a component that counts towards a mean


class Intervals(NamedTuple):
    """The last axis is the scales."""

    low: Array
    high: Array
    mean: Array
    variance: Array


def _find_segments(knots: Array, columns: Array, values: Array) -> Array:
    """In each value's row of `knots`. The first and last segments go on for ever."""
    first, size = np.zeros(values.shape, np.intp), knots.shape[1] - 1
    while size > 1:
        first += size // 2 * (knots[columns, first + size // 2] <= values)
        size -= size // 2
    return first


def _heights_at(scales: Scales, columns: Array, segments: Array, shares: Array) -> Array:
    start = scales.heights[columns, segments]
    return start + shares[..., None] * (scales.heights[columns, segments + 1] - start)


def intervals_of(values: Array, columns: Array, scales: Scales) -> Intervals:
    """With the moments of a uniform distribution."""
    half = np.maximum(scales.steps[columns] / 2, 1e-12 * np.abs(values))

    def edge(x: Array) -> Array:
        at = _find_segments(scales.knots, columns, x)
        start, end = scales.knots[columns, at], scales.knots[columns, at + 1]
        heights = _heights_at(scales, columns, at, (x - start) / (end - start))
        return heights.clip(-_OPEN_END, _OPEN_END)

    low, high = edge(values - half), edge(values + half)
    is_bound = np.abs(values[..., None] - scales.bounds[columns]) < half[..., None]
    return Intervals(
        np.where(is_bound[..., :1], -_OPEN_END, low),
        np.where(is_bound[..., 1:], _OPEN_END, high),
        (low + high) / 2,
        (high - low) ** 2 / 12,
    )


def scale_table(X: Array, scales: Scales) -> tuple[Intervals, Array]:
    """With the moments of a cut normal on the copula, and each cell's chance in its own column."""
    intervals = intervals_of(X, np.arange(X.shape[1]), scales)
    a, b, mean, variance = (part[..., COPULA] for part in intervals)

    def density(z: Array) -> Array:
        return np.exp(-0.5 * np.minimum(z * z, 1000)) / np.sqrt(2 * np.pi)

    is_narrow = b - a < _NARROW
    mass = ndtr(np.minimum(b, -a)) - ndtr(np.minimum(a, -b))
    mass = np.where(is_narrow, density(mean) * (b - a), mass)
    at_a, at_b = (density(z) / np.maximum(mass, _LEAST_MASS) for z in (a, b))
    is_cut = ~is_narrow & (mass >= _LEAST_MASS)
    np.copyto(mean, at_a - at_b, where=is_cut)
    np.copyto(variance, 1 + a * at_a - b * at_b - mean**2, where=is_cut)
    return intervals, mass


def tail_cdfs(t: Array) -> Array:
    """Student's distribution with 8 degrees of freedom at t / 1.2, and with 16 at t / 0.8."""
    y = 0.5 + 0.5 * t / np.sqrt(t * t + 8 * 1.2**2)
    heavy = (y * y) ** 2 * np.polyval([20, 10, 4, 1], 1 - y)
    y = 0.5 + 0.5 * t / np.sqrt(t * t + 16 * 0.8**2)
    light = ((y * y) ** 2) ** 2 * np.polyval([3432, 1716, 792, 330, 120, 36, 8, 1], 1 - y)
    return np.stack([heavy, light], axis=-1)


class Prediction(NamedTuple):
    """The last axes are the scales and the components, over which the weights sum to 1."""

    weights: Array
    centres: Array
    spreads: Array

    def at(self, cells: tuple[Array, ...]) -> Prediction:
        return Prediction(*(part[cells] for part in self))

    def masses(self, intervals: Intervals) -> Array:
        """The probability of the intervals, on each scale and with each tail."""
        a, b = ((edge[..., None] - self.centres) / self.spreads for edge in intervals[:2])
        # Mirrored into the lower tail, where small probabilities keep their digits.
        masses = tail_cdfs(np.minimum(b, -a)) - tail_cdfs(np.minimum(a, -b))
        return np.maximum(np.einsum("...k,...kt->...t", self.weights, masses), 0)

    def quantiles(self, levels: Array, columns: Array, scales: Scales, blend: Array) -> Array:
        """For a list of cells: bisects among the knots, and then between two of them."""

        def is_below(segments: Array, shares: Array) -> Array:
            z = _heights_at(scales, columns, segments, shares)
            cdfs = tail_cdfs((z[..., None] - self.centres) / self.spreads)
            return np.einsum("isk,iskt,ist->i", self.weights, cdfs, blend[columns]) <= levels

        first, shares = np.zeros(len(levels), np.intp), np.zeros(len(levels))
        size = scales.knots.shape[1] - 1
        while size > 1:
            first += size // 2 * is_below(first + size // 2, shares)
            size -= size // 2
        for step in 0.5 ** np.arange(1, _HALVINGS + 1):
            shares += step * is_below(first, shares + step)
        start, end = scales.knots[columns, first], scales.knots[columns, first + 1]
        return start + (shares + step / 2) * (end - start)

    def means(self, columns: Array, scales: Scales, lowest: Array, highest: Array) -> Array:
        """For a list of cells: each scale's mean in the column's units, with normal tails."""
        places, shares = np.polynomial.hermite_e.hermegauss(4)
        z = self.centres[..., None] + self.spreads[..., None] * places
        weights = np.where(self.weights >= _LEAST_WEIGHT, self.weights, 0)[..., None] * shares
        columns, values = columns[:, None, None], np.empty_like(z)
        for scale in range(N_SCALES):
            heights, knots = scales.heights[..., scale], scales.knots
            at = _find_segments(heights, columns, z[:, scale])
            rise = np.maximum(heights[columns, at + 1] - heights[columns, at], 1e-12)
            run = knots[columns, at + 1] - knots[columns, at]
            found = knots[columns, at] + (z[:, scale] - heights[columns, at]) / rise * run
            values[:, scale] = found.clip(lowest[columns], highest[columns])
        return (weights * values).sum(axis=(2, 3)) / weights.sum(axis=(2, 3))
