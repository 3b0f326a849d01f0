"""Each column by itself: three scales on which to model it, and the values that it can hold."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.cleaning import COPULA, LINEAR, LOGARITHM, Scales
from steadfit._cleaning import constants
from steadfit._cleaning.copula import fit_copula, quantiles, split_atoms
from steadfit._cleaning.notation import Notation, sorted_columns
from steadfit._estimator import Axes, Record
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Margins(Record, kind="column margins"):
    """The scales are the copula, the logarithm, and the column's own, which keeps sums."""

    notation: Notation
    knots: Annotated[Array, Axes("numbers", "knots")]
    heights: Annotated[Array, Axes("numbers", "knots", "scales")]
    bounds: Annotated[Array, Axes("numbers", "sides", holds="floats")]  # extremes that are atoms
    limits: Annotated[Array, Axes("numbers", "sides")]  # of a fill
    atoms: Annotated[Array, Axes("numbers", "atoms", holds="floats")]
    neighbors: Annotated[Array, Axes("numbers", "atoms", "sides", holds="floats")]
    means: Annotated[Array, Axes("numbers")]
    deviations: Annotated[Array, Axes("numbers")]
    off_step_shares: Annotated[Array, Axes("numbers")]
    # The share of cells that differ from the commonest atom, or 0 if they are too few to judge.
    varying_shares: Annotated[Array, Axes("numbers")]

    @functools.cached_property
    def scales(self) -> Scales:
        return Scales(self.knots, self.heights, self.notation.steps, self.bounds)

    @classmethod
    def of(cls, X: Array, notation: Notation) -> Margins:
        """From rows with NaN for holes and wrong cells."""
        (columns, counts), steps = sorted_columns(X), notation.steps
        atoms, rest = split_atoms(columns, counts, steps)
        knots, copula = fit_copula(atoms, rest, counts, steps)
        ends = quantiles(columns, counts, np.array([0.0, 1.0]))
        span = np.maximum(np.diff(ends, axis=1), steps[:, None])
        # In units of the span, so that squares neither overflow nor vanish.
        means, deviations = _moments((columns - ends[:, :1]) / span, counts)
        means, deviations = (
            ends[:, :1] + means * span,
            np.maximum(deviations * span, steps[:, None] / 4),
        )
        linear = (knots - means) / deviations
        logarithm = np.where(ends[:, :1] >= 0, _logarithm(columns, counts, knots, steps), linear)

        is_bound = (atoms.values[:, :, None] == ends[:, None]).any(axis=1)
        # A fill keeps its column's sign, and goes at most two spans beyond what was seen.
        limits = ends + span * [-2, 2]
        limits = np.where((ends * [1, -1] >= 0) & (limits * [1, -1] < 0), 0, limits)
        varying = counts - atoms.counts.max(axis=1)
        is_judged = varying >= np.minimum(constants.LEAST_VARYING, np.maximum(counts / 2, 2))
        return cls(
            notation,
            knots,
            np.stack([copula, logarithm, linear], axis=-1),
            np.where(is_bound, ends, [-np.inf, np.inf]),
            np.where(is_bound, ends, limits),
            atoms.values,
            atoms.neighbors,
            means[:, 0],
            deviations[:, 0],
            (np.count_nonzero(notation.is_off_step(X), axis=0) + 1) / (counts + 1),
            is_judged * varying / counts,
        )

    def within(self, reach: float) -> Array:
        """p x 2: the values whose normal scores are -reach and reach."""
        return _interpolate(np.array([[-reach, reach]]), self.heights[..., COPULA], self.knots)

    def is_beyond(self, X: Array, reach: float) -> Array:
        """The cells whose whole interval has normal scores beyond `reach`."""
        return self._is_outside(X, self.within(reach))

    def is_outlying(self, X: Array) -> Array:
        """The cells that the quartiles put beyond 2.5 deviations, logarithmic and linear."""
        quartiles, outlying = self.within(0.6745), np.ones(X.shape, bool)
        for scale in LOGARITHM, LINEAR:
            heights = self.heights[..., scale]
            low, high = _interpolate(quartiles, self.knots, heights).T[:, :, None]
            fences = (low + high) / 2 + (high - low) / 1.349 * np.array([-2.5, 2.5])
            outlying &= self._is_outside(X, _interpolate(fences, heights, self.knots))
        # Where an atom holds much of a column, its quartiles say nothing of its spread.
        return outlying & (self.varying_shares > 0.8)

    def tamed(self, X: Array) -> Array:
        """A copy in which no value is so wild that its chances are lost in rounding."""
        low, high = self.knots[:, 0], self.knots[:, -1]
        return X.clip(low - 1e3 * (high - low), high + 1e3 * (high - low))

    def _is_outside(self, X: Array, fences: Array) -> Array:
        half = self.notation.steps / 2
        return (fences[:, 0] - half > X) | (fences[:, 1] + half < X)

    def as_written(self, values: Array, columns: Array) -> Array:
        """The nearest values that these columns could hold: on a step, and not beside an atom."""
        values = self.notation.round(values, columns)
        neighbors = self.neighbors[columns]
        cells, atoms = np.nonzero(
            (neighbors[..., 0] < values[:, None]) & (values[:, None] < neighbors[..., 1])
        )
        choices = np.column_stack([self.atoms[columns[cells], atoms], neighbors[cells, atoms]])
        nearest = np.abs(choices - values[cells, None]).argmin(axis=1)
        values[cells] = choices[np.arange(len(cells)), nearest]
        return values


def _interpolate(values: Array, knots: Array, heights: Array) -> Array:
    """`np.interp` for each row."""
    each, at = np.arange(len(knots))[:, None], (knots[:, 1:-1, None] <= values[:, None]).sum(axis=1)
    run = np.maximum(knots[each, at + 1] - knots[each, at], 1e-290)
    shares = (values - knots[each, at]).clip(0, run) / run
    return heights[each, at] + shares * (heights[each, at + 1] - heights[each, at])


def _moments(columns: Array, counts: Array) -> tuple[Array, Array]:
    """The means and standard deviations, as columns."""
    values = np.where(np.isnan(columns), 0, columns)
    means = values.sum(axis=1) / counts
    variances = np.einsum("ji,ji->j", values, values) / counts - means**2
    return means[:, None], np.sqrt(np.maximum(variances, 0))[:, None]


def _logarithm(columns: Array, counts: Array, knots: Array, steps: Array) -> Array:
    """Standardised asinh(x / c) at the knots, where c is among a column's small positive values."""
    zeros = np.count_nonzero(columns <= 0, axis=1) / counts
    small = quantiles(columns, counts, (0.05 + 0.95 * zeros)[:, None])
    small = np.maximum(small, steps[:, None])
    logged = np.arcsinh(columns / small)
    means, deviations = _moments(logged - logged[:, :1], counts)
    least = steps[:, None] / np.hypot(small, columns[:, :1]) / 4
    return (np.arcsinh(knots / small) - logged[:, :1] - means) / np.maximum(deviations, least)
