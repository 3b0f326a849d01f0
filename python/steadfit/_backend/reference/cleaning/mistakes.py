"""The kinds of mistake, and how likely each is to have written a cell."""

from __future__ import annotations

import numpy as np

from steadfit._backend.reference.cleaning.scales import Prediction, intervals_of, scale_table
from steadfit._backend.types import cleaning as types
from steadfit._backend.types.cleaning import Column, Evidence, Levels, MistakeArrays, Request
from steadfit._typing import Array

_FACTORS = (10, 100, 1000, 0.1, 0.01, 0.001, -1)
_ANYTHING_WIDTH = 2.5  # in asinh: a factor of 12
_LEAST_TRUTH = 1e-9  # of the chance under ANYTHING


def _columns_of(matrix: Array) -> Column:
    widths = [types.MOST_ZEROS + 1, types.N_SCALES * types.N_TAILS, types.N_MISTAKES]
    widths.append(types.SWAP_REACH)
    singles, roundness, blend, *rest = np.split(matrix, -np.cumsum(widths[::-1])[::-1], axis=1)
    blend = blend.reshape(-1, types.N_SCALES, types.N_TAILS)
    return Column._make([*singles.T, roundness, blend, *rest])


class _Chances:
    """Of each number's value if it is true, and under each mistake."""

    def __init__(self, X: Array, out: Array, prediction: Prediction, model: MistakeArrays) -> None:
        self.X, self.prediction, self.model = X, prediction, model
        self.column = column = _columns_of(model.columns)
        self.is_on_step, self.own_weight = self._notation(X, np.arange(X.shape[1]))
        intervals, marginal = scale_table(X, model.scales)
        self.masses = prediction.masses(intervals)

        steps, size = model.scales.steps, X / column.small
        u = 4 / (4 + ((X - column.centre) / column.wide_spread) ** 2)
        wide = 0.375 * u**2.5 * steps / column.wide_spread
        far = np.arcsinh(size) - np.arcsinh(column.centre / column.small)
        anything = _ANYTHING_WIDTH / np.pi / (_ANYTHING_WIDTH**2 + far**2)
        anything *= steps / (column.small * np.hypot(1, size))
        boost = np.where(self.is_on_step, 1, column.off_step_boost)
        code = np.isin(X, types.CODES) * column.code_chance
        self.chances = np.zeros((*X.shape, types.N_MISTAKES))
        blind = np.stack([marginal, boost * wide, boost * anything, code], axis=-1)
        self.chances[..., : types.FACTOR] = blind * column.exposure[:, None]
        self.truth = np.einsum("ijst,jst->ij", self.masses, column.blend)
        self.truth += _LEAST_TRUTH * anything + 1e-290

        self.original, self.original_weight = np.zeros((2, *X.shape))
        doubt = model.doubt * self.truth * np.minimum(self.own_weight, 1)
        is_doubtful = self.chances.max(axis=-1) > doubt
        unnamed = self.truth + (self.chances * column.rates).sum(axis=-1)
        self._try_factors(*np.nonzero(is_doubtful))
        self._try_digits(*np.nonzero(is_doubtful & self.is_on_step))
        for offset in range(1, min(types.SWAP_REACH + 1, X.shape[1])):
            is_pair = is_doubtful[:, :-offset] & is_doubtful[:, offset:]
            if offset == 1:
                is_pair |= out[:, :-1] | out[:, 1:]
            # Where each predicts the other, a swap can only be judged with both left out.
            is_tied = column.is_tied[:-offset, offset - 1] != 0
            is_pair &= ~is_tied | (out[:, :-offset] & out[:, offset:])
            rows, left = np.nonzero(is_pair)
            self._try_swaps(rows, left, offset, unnamed)

    def _notation(self, values: Array, columns: Array) -> tuple[Array, Array]:
        """Whether each lies on a step, and how much likelier its last digits make it."""
        column, per_step = self.column, self.column.per_step[columns]
        units = np.minimum(np.abs(values * per_step), 1e15)
        whole = np.floor(units + 0.5)
        is_on_step = np.abs(units - whole) <= 1e-6 * np.minimum(units, 1) + 1e-15 * units
        tens = 10.0 ** np.arange(1, types.MOST_ZEROS + 1)
        zeros = (whole[..., None] % tens == 0).sum(axis=-1) * (whole != 0)
        gaps = np.abs(self.model.atoms[columns] - values[..., None]) * per_step[..., None]
        weights = np.where((gaps < 0.5).any(axis=-1), 1, column.roundness[columns, zeros])
        weights = np.where(is_on_step, weights, column.off_step_share[columns])
        is_rounded = column.is_rounded[columns] != 0
        return is_on_step | ~is_rounded, np.where(is_rounded, weights, 1)

    def _chance_of(self, values: Array, rows: Array, columns: Array) -> Array:
        """That these cells truly hold `values`, on the footing of their own values' notation."""
        column, own = self.column, self.X[rows, columns]
        is_tried = (column.least_tried[columns] <= values) & (values <= column.most_tried[columns])
        is_tried &= (values != own) & ~np.isnan(own)
        values, cells = values[is_tried], (rows[is_tried], columns[is_tried])
        masses = self.prediction.at(cells).masses(intervals_of(values, cells[1], self.model.scales))
        chances = np.zeros(len(rows))
        chances[is_tried] = np.einsum("ist,ist->i", masses, column.blend[cells[1]])
        chances[is_tried] *= self._notation(values, cells[1])[1] / self.own_weight[cells]
        return chances

    def _add(
        self, mistake: int, rows: Array, columns: Array, values: Array, chances: Array
    ) -> None:
        self.chances[rows, columns, mistake] += chances
        weights = chances * self.column.rates[columns, mistake]
        wins = weights > self.original_weight[rows, columns]
        cells = rows[wins], columns[wins]
        self.original[cells], self.original_weight[cells] = values[wins], weights[wins]

    def _try_factors(self, rows: Array, columns: Array) -> None:
        for factor in _FACTORS:
            originals = self.X[rows, columns] / factor
            chances = self._chance_of(originals, rows, columns) / len(_FACTORS)
            chances *= self._notation(originals, columns)[0]
            # A rounded original gives one value, and any other a range that the factor stretches.
            chances /= np.where(self.column.is_rounded[columns], 1, abs(factor))
            self._add(types.FACTOR, rows, columns, originals, chances)

    def _try_digits(self, rows: Array, columns: Array) -> None:
        """Swap neighbours among the first five digits, and the first with an unwritten 0."""
        x, per_step = self.X[rows, columns], self.column.per_step[columns]
        units = np.abs(x) * per_step
        whole = np.floor(np.where(units < 1e15, units, 0) + 0.5)
        count = (whole[:, None] >= 10.0 ** np.arange(16)).sum(axis=1)
        for pair in range(5):
            place = 10.0 ** (count - 1 - pair)
            left, right = whole // (10 * place) % 10, whole // place % 10
            is_valid = (place >= 1) & ((pair != 1) | (right != 0))
            originals = x + is_valid * np.sign(x) * 9 * (right - left) * place / per_step
            chances = self._chance_of(originals, rows, columns) / np.clip(count - 1, 1, 4)
            self._add(types.DIGITS, rows, columns, originals, chances)

    def _try_swaps(self, rows: Array, left: Array, offset: int, unnamed: Array) -> None:
        """Each cell must truly hold the other's value, which then needs no other explanation."""
        X, right = self.X, left + offset
        both = self._chance_of(X[rows, right], rows, left)
        both *= self._chance_of(X[rows, left], rows, right)
        both *= 0.25 * (offset == 1) + 0.5 / (X.shape[1] - 1)
        rows, left, right, both = (part[both > 0] for part in (rows, left, right, both))
        for own, other in (left, right), (right, left):
            self._add(types.SWAP, rows, own, X[rows, other], both / unnamed[rows, other])

    def quantiles(self, levels: Array, rows: Array, columns: Array) -> Array:
        column, prediction = self.column, self.prediction.at((rows, columns))
        found = prediction.quantiles(levels, columns, self.model.scales, column.blend)
        return found.clip(column.lowest[columns], column.highest[columns])

    def fills(self, rows: Array, columns: Array) -> Array:
        """The median of the scales' means, drawn towards the linear scale's."""
        column, prediction = self.column, self.prediction.at((rows, columns))
        means = prediction.means(columns, self.model.scales, column.lowest, column.highest)
        median = np.sort(means, axis=1)[:, 1]
        return median + column.linear_pull[columns] * (means[:, types.LINEAR] - median)


def weigh_numbers(
    X: Array, out: Array, prediction: Prediction, model: MistakeArrays, request: Request
) -> Evidence:
    (n, p), holes, found = X.shape, np.isnan(X), _Chances(X, out, prediction, model)
    weights = np.where(holes[..., None], 0, found.chances * found.column.rates)
    wrong = weights.sum(axis=-1)
    odds = np.where(holes, 0, wrong / found.truth)
    reasons = (2 * weights > wrong[..., None]).argmax(axis=-1).astype(np.int8)

    suggestions = X.copy() if request.suggestions else np.empty((n, 0))
    if request.suggestions:
        suggestions[holes] = found.fills(*np.nonzero(holes))
        at = (out | (odds > 1)) & ~holes
        medians = found.quantiles(np.full(at.sum(), 0.5), *np.nonzero(at))
        is_exact = 2 * found.original_weight[at] > wrong[at]
        suggestions[at] = np.where(is_exact, found.original[at], medians)

    levels = request.quantile_levels
    quantiles = np.empty((n, p, 0)) if levels is None else levels.copy()
    wanted = ~np.isnan(quantiles)
    if wanted.any():
        quantiles[wanted] = found.quantiles(quantiles[wanted], *np.nonzero(wanted)[:2])

    masses = found.masses.reshape(n, p, types.N_SCALES * types.N_TAILS)
    parts = np.concatenate([masses, found.chances], axis=-1)
    parts = np.nan_to_num(parts / (parts.sum(axis=-1, keepdims=True) + 1e-290) + 1e-20)
    parts = parts[: n * request.parts].swapaxes(0, 1).astype(np.float32)
    return Evidence(odds, np.ones((n, 1)), reasons, suggestions, quantiles, parts)


def weigh_levels(
    written: Array, trusted: Array, chances: Array, first_terms: Array, model: Levels
) -> tuple[Array, Array]:
    """Each category's odds, and the levels' probabilities once the trusted ones have lifted them.

    A wrong level is any other than the true one, by its frequency. One without a share is never
    the true.
    """
    odds = np.zeros(written.shape)
    for terms in trusted.T:
        chances[terms >= 0, 1:] *= model.lifts[terms[terms >= 0], 1:]
    for c, own in enumerate(written.T):
        span = np.arange(first_terms[c], first_terms[c + 1])
        chances[:, span] /= chances[:, span].sum(axis=1, keepdims=True)
        leaving = chances[:, span] / np.maximum(1 - model.shares[span], 1e-9)
        others = leaving.sum(axis=1, where=(span != own[:, None]) & (model.shares[span] > 0))
        shares = np.where(own >= 0, model.shares[own], 0)
        truth = chances[np.arange(len(own)), own] + model.least_chance * shares + 1e-290
        odds[:, c] = model.rates[c] * shares * others / truth
    return odds, chances
