"""The map that makes a column standard normal, though it is skewed, or piled up at some values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from steadfit._cleaning import constants
from steadfit._typing import Array

# In normal scores: the first two as shares of the outermost quantile's, the next beyond it.
_QUANTILES = np.linspace(-1, 1, 7)
_INNER_KNOTS = np.linspace(-1, 1, 19)
_OUTER_KNOTS = np.array([0.25, 0.5, 0.8, 1.1, 1.5, 2, 2.5, 3.2, 4, 5, 6.5, 9, 13])
_FAR_KNOTS = np.array([3, 30, 1000])  # times the span of all the others
# How far each of the eight segments can be passed. The first and the last go on for ever.
_PASSED = np.array([-np.inf, *[0] * 7]), np.array([*[1] * 7, np.inf])


class Atoms(NamedTuple):
    """The values that many cells of each column repeat. The rows are padded with NaN and 0."""

    values: Array  # p x atoms
    counts: Array
    neighbors: Array  # p x atoms x 2: the next value below and above, or else the atom itself


def quantiles(columns: Array, counts: Array, levels: Array) -> Array:
    """Of sorted columns with their NaN last."""
    places = levels * (counts[:, None] - 1)
    below, each = np.floor(places).astype(np.intp), np.arange(len(columns))[:, None]
    low, high = columns[each, below], columns[each, np.ceil(places).astype(np.intp)]
    return low + (places - below) * (high - low)


def split_atoms(columns: Array, counts: Array, steps: Array) -> tuple[Atoms, Array]:
    """The atoms of sorted columns, and the sorted rest, which keeps one cell of each atom.

    Ties among the rest are spread evenly over their step.
    """
    p, n = columns.shape
    is_first = np.ones((p, n), bool)
    is_first[:, 1:] = columns[:, 1:] != columns[:, :-1]
    starts = np.flatnonzero(is_first)
    sizes = np.diff(starts, append=p * n)
    off_mode = counts - np.maximum.reduceat(sizes, np.searchsorted(starts, np.arange(p) * n))
    least = np.maximum(constants.ATOM_SHARE * off_mode, constants.LEAST_CELLS)
    is_atom = sizes >= least[starts // n]

    owners, first = np.divmod(starts[is_atom], n)
    at = owners, np.arange(len(owners)) - np.searchsorted(owners, owners)
    shape = p, at[1].max(initial=0) + 1
    atoms = Atoms(np.full(shape, np.nan), np.zeros(shape), np.full((*shape, 2), np.nan))
    atoms.values[at], atoms.counts[at] = columns[owners, first], sizes[is_atom]
    beside = np.column_stack([first - 1, first + sizes[is_atom]]).clip(0, counts[owners, None] - 1)
    atoms.neighbors[at] = columns[owners[:, None], beside]

    shares = np.where(is_atom, np.nan, 1 / sizes).repeat(sizes)
    offsets = (np.arange(p * n) - (starts + (sizes - 1) / 2).repeat(sizes)) * shares
    rest = columns + offsets.reshape(p, n) * steps[:, None]
    if len(owners):
        rest[owners, first] = atoms.values[at]
        rest.sort(axis=1)
    return atoms, rest


def fit_copula(atoms: Atoms, rest: Array, counts: Array, steps: Array) -> tuple[Array, Array]:
    """Knots, and the normal scores of each column's distribution function at them."""
    masses = np.maximum(atoms.counts - 1, 0)
    curve = _Curve(rest, counts - masses.sum(axis=1).astype(np.intp), steps)
    starts = np.where(masses > 0, atoms.values, curve.centre) - steps[:, None] / 2
    inner = np.hstack([curve.knots(), starts, starts + steps[:, None]])
    low, high = inner.min(axis=1, keepdims=True), inner.max(axis=1, keepdims=True)
    far = _FAR_KNOTS * (high - low)
    knots = np.sort(np.hstack([low - far, inner, high + far]), axis=1)

    passed = np.clip((knots[:, :, None] - starts[:, None]) / steps[:, None, None], 0, 1)
    passed = passed.round(3)  # an atom's edges are sums, and so are a little off
    shares, scores = (masses / counts[:, None])[:, :, None], curve.scores(knots)
    log_rest = np.log1p(-shares.sum(axis=1))
    with np.errstate(divide="ignore"):
        below = np.logaddexp(np.log(passed @ shares)[..., 0], log_rest + log_ndtr(scores))
        above = np.logaddexp(np.log((1 - passed) @ shares)[..., 0], log_rest + log_ndtr(-scores))
    heights = np.sign(above - below) * ndtri_exp(np.minimum(below, above))
    # Student tails of a logarithm would never end, and no table has rows to show them out there.
    heights += np.sign(heights) * np.maximum(np.abs(heights) - constants.FAR_OUT, 0) ** 2
    return knots, np.maximum.accumulate(heights, axis=1)


class _Curve:
    """Normal scores as a piecewise linear function of asinh, through seven quantiles.

    Its ends go on straight, so a value 1,000 times too large stays far out, as no rank would.
    """

    def __init__(self, columns: Array, counts: Array, steps: Array) -> None:
        tail = np.clip(constants.LEAST_CELLS / counts, constants.TAIL_SHARE, 0.1)
        self.reach = -ndtri(tail[:, None])
        values = quantiles(columns, counts, ndtr(self.reach * _QUANTILES))
        self.centre = values[:, 3:4]
        self.unit = np.maximum(values[:, 5:6] - values[:, 1:2], steps[:, None]) / 2
        widths = np.diff(np.arcsinh((values - self.centre) / self.unit), axis=1)
        # Few values cannot show a shape, so each side is drawn towards a straight line.
        straight = widths.reshape(-1, 2, 3).mean(axis=2).repeat(3, axis=1)
        widths += (straight - widths) * (30 / (30 + counts[:, None]))
        # Beyond them it keeps its slope, or is steeper if the extremes show that the column ends.
        ends = np.arcsinh((quantiles(columns, counts, np.array([0, 1])) - self.centre) / self.unit)
        gaps = np.abs(ends - np.arcsinh((values[:, ::6] - self.centre) / self.unit))
        rise = np.maximum(-ndtri(1 / (counts[:, None] + 1)) - self.reach, 1e-9)
        gaps += steps[:, None] / self.unit
        outer = np.minimum(widths[:, ::5], gaps / rise * self.reach / 3)
        widths = np.column_stack([outer[:, 0], widths, outer[:, 1]])
        self.widths = np.maximum(widths, np.maximum(widths.mean(axis=1, keepdims=True), 0.2) / 10)
        self.starts = np.cumsum(self.widths, axis=1) - self.widths
        self.starts -= self.starts[:, 4:5]

    def scores(self, x: Array) -> Array:
        u = np.arcsinh((x - self.centre) / self.unit)
        passed = (u[:, :, None] - self.starts[:, None]) / self.widths[:, None]
        return self.reach * (passed.clip(*_PASSED).sum(axis=2) - 4) / 3

    def knots(self) -> Array:
        outer = 1 + _OUTER_KNOTS / self.reach
        shares = np.hstack([-outer, np.tile(_INNER_KNOTS, (len(outer), 1)), outer])
        passed = (3 * shares[:, :, None] + 4 - np.arange(8)).clip(*_PASSED)
        u = self.starts[:, :1] + (passed @ self.widths[:, :, None])[..., 0]
        return self.centre + self.unit * np.sinh(u.clip(-15, 15))
