"""The routines of cleaning, in numpy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from steadfit._backend.reference.cleaning import mixture as mixtures
from steadfit._backend.reference.cleaning.mistakes import weigh_levels, weigh_numbers
from steadfit._backend.reference.cleaning.scales import Prediction, scale_table
from steadfit._backend.types.cleaning import (
    Evidence,
    Levels,
    MistakeArrays,
    MixedRows,
    MixtureArrays,
    Request,
    Scales,
    Shrinkage,
)
from steadfit._runtime import add_fieldwise, row_blocks
from steadfit._typing import Array

_LANES = 24


class CleaningRoutines:
    def scale_cells(self, X: Array, scales: Scales) -> Array:
        """n x p x 2 x scales: the mean and the variance of each cell's interval. NaN stays."""
        intervals, _ = scale_table(X, scales)
        return np.stack([intervals.mean, intervals.variance], axis=2)

    def improve_mixture(
        self, scaled: Array, terms: Array, mixture: MixtureArrays, shrinkage: Shrinkage, rounds: int
    ) -> MixtureArrays:
        """Rounds of EM on `scale_cells`' result. A level that is not known has no effect."""
        blocks = row_blocks(len(terms), _row_size(mixture))
        for _ in range(rounds):
            sums = [mixtures.sum_rows(scaled[b], terms[b], mixture) for b in blocks]
            products, counts = add_fieldwise(sums)
            mixture = mixtures.maximise(products, counts, mixture, shrinkage)
        return mixture

    def weigh_cells(
        self,
        rows: MixedRows,
        mistakes: MistakeArrays,
        mixture: MixtureArrays,
        levels: Levels,
        request: Request,
    ) -> Evidence:
        """Compare each cell, as the mixture predicts it, with the ways in which it may be wrong."""
        p = rows.numbers.shape[1]

        def weigh(block: slice, request: Request) -> Evidence:
            X, terms, out = (part[block] for part in rows)
            means = scale_table(np.where(out[:, :p], np.nan, X), mistakes.scales)[0].mean
            trusted = np.where(out[:, p:], -1, terms)
            prediction, chances = mixtures.leave_one_out(means, trusted, mixture)
            evidence = weigh_numbers(X, out[:, :p], prediction, mistakes, request)
            odds, chances = weigh_levels(terms, trusted, chances, mixture.first_terms, levels)
            return evidence._replace(odds=np.hstack([evidence.odds, odds]), levels=chances)

        return _in_blocks(weigh, len(rows.numbers), _row_size(mixture), request)

    def weigh_predicted_cells(
        self,
        rows: MixedRows,
        mistakes: MistakeArrays,
        centres: Array,
        spreads: Array,
        request: Request,
    ) -> Evidence:
        """The same for numbers whose centres and spreads (n x p x scales) another model gave."""

        def weigh(block: slice, request: Request) -> Evidence:
            at, by = centres[block, ..., None], spreads[block, ..., None]
            prediction = Prediction(np.ones_like(at), at, by)
            return weigh_numbers(
                rows.numbers[block], rows.out[block], prediction, mistakes, request
            )

        return _in_blocks(weigh, len(centres), _LANES * centres.shape[1], request)


def _row_size(mixture: MixtureArrays) -> int:
    terms, p = mixture.coefficients.shape[:2]
    return _LANES * (p + 1) * (p + terms)


def _in_blocks(
    weigh: Callable[[slice, Request], Evidence], n_rows: int, row_size: int, request: Request
) -> Evidence:
    levels = request.quantile_levels
    found = [
        weigh(block, request if levels is None else request._replace(quantile_levels=levels[block]))
        for block in row_blocks(n_rows, row_size)
    ]
    *by_row, parts = zip(*found, strict=True)
    return Evidence._make([*map(np.concatenate, by_row), np.concatenate(parts, axis=1)])
