"""The model of a table with many rows for each column: a mixture, and the mistakes."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cleaning import Evidence, Levels, MixedRows, Request
from steadfit._cleaning import blame, constants
from steadfit._cleaning.assessment import Assessment, Sample, with_numbers_out
from steadfit._cleaning.margins import Margins
from steadfit._cleaning.mistakes import ROUNDS, Mistakes, mean_rate, pooled_rates
from steadfit._cleaning.mixture import Mixture, draw_terms
from steadfit._estimator import Axes, Record
from steadfit._runtime import Progress
from steadfit._typing import Array

_FIRST_ROUNDS, _LATER_ROUNDS = 5, 4  # of EM; three times as many gain under 1%
_SCARCE_ROUNDS, _SCARCE_ROWS = 15, 400


@dataclass(frozen=True, eq=False)
class NarrowModel(Record, kind="narrow table"):
    """`Levels` describes the last four fields."""

    mistakes: Mistakes
    mixture: Mixture
    level_shares: Annotated[Array, Axes("terms")]
    level_rates: Annotated[Array, Axes("categories")]
    lifts: Annotated[Array, Axes("terms", "terms")]
    least_chance: float

    @property
    def rates(self) -> Array:
        """Of all mistakes, in each number and then each category."""
        return np.append(self.mistakes.rates.sum(axis=1), self.level_rates)

    def weigh(self, rows: MixedRows, request: Request, backend: Backend) -> Evidence:
        levels = Levels(self.level_shares, self.level_rates, self.lifts, self.least_chance)
        return backend.weigh_cells(rows, self.mistakes.arrays, self.mixture.arrays, levels, request)

    def assess(self, X: Array, terms: Array, request: Request, backend: Backend) -> Assessment:
        weigh = functools.partial(self.weigh, backend=backend)
        rows = with_numbers_out(X, terms, self.mistakes.margins.is_beyond(X, constants.FAR_OUT))
        is_far, evidence = rows.out.copy(), blame.search(weigh, rows, request)
        probabilities = blame.probabilities(weigh, rows, evidence.odds, is_far)
        changed = np.flatnonzero((rows.out != (probabilities > 0.5)).any(axis=1))
        rows = rows._replace(out=probabilities > 0.5)
        if len(changed):
            blame.weigh_again(weigh, rows, request, changed, evidence)
        _allow_for_misleading_numbers(weigh, rows, probabilities[:, X.shape[1] :])
        return Assessment(probabilities, rows, evidence)


def _allow_for_misleading_numbers(weigh: blame.Weigh, rows: MixedRows, of_levels: Array) -> None:
    """Lower, in place, the probabilities of odd levels that only the numbers speak against.

    Some true rows have the numbers of another level, and look just like rows with a wrong one.
    """
    p = rows.numbers.shape[1]
    if len(at := np.flatnonzero(rows.out[:, p:].any(axis=1))):
        holes = np.full((len(at), p), np.nan)
        odds = weigh(MixedRows(holes, rows.terms[at], rows.out[at]), Request()).odds[:, p:]
        most = odds / (odds + constants.MISLEADING_ROWS)
        of_levels[at] = np.where(rows.out[at, p:], np.minimum(of_levels[at], most), of_levels[at])


def learn_narrow(
    sample: Sample, rng: np.random.Generator, backend: Backend, progress: Progress
) -> Iterator[tuple[NarrowModel, Array]]:
    """Learn true rows and mistakes in turn, each from what the other leaves.

    Yields ever better models, each with the odds of the sample's cells.
    """
    X, terms, first_terms, level_shares, is_fixed, notation, suspects = sample
    rows, p = with_numbers_out(X, terms, suspects), X.shape[1]

    def scale_trusted() -> tuple[Margins, Array]:
        trusted = np.where(rows.out[:, :p], np.nan, X)
        margins = Margins.of(trusted, notation)
        return margins, backend.scale_cells(trusted, margins.scales)

    margins, scaled = scale_trusted()
    is_outlying = margins.is_outlying(X)
    if p and np.median(is_outlying.mean(axis=0)) > constants.CROWDED_RATE:
        # These may be long tails, so the scales keep them. If they are mistakes, they are so many
        # that the first mixture must not see them.
        rows.out[:, :p] |= is_outlying
        scaled[is_outlying] = np.nan
    mixture = Mixture.seeded(scaled, terms, first_terms, rng)
    if len(scarce := _rows_of_scarce_columns(X)):
        # EM learns a column at the pace of its share of values, which is greater in these rows.
        mixture = mixture.improved(scaled[scarce], terms[scarce], _SCARCE_ROUNDS, backend)
    mixture = mixture.improved(scaled, terms, _FIRST_ROUNDS, backend)
    model = NarrowModel(
        Mistakes.first(margins, is_fixed, scaled),
        mixture,
        level_shares,
        np.full(terms.shape[1], constants.FIRST_RATE),
        mixture.lifts(terms),
        0.25 / len(X),  # a level that n rows never had beside such cells may yet be true
    )
    while True:
        weigh = functools.partial(model.weigh, backend=backend)
        evidence = blame.search(weigh, rows, Request(parts=True))
        mistakes = model.mistakes.learn(evidence.parts, X)
        ratios = evidence.odds[:, p:] / model.level_rates
        rates = _learn_level_rates(ratios, model.level_rates, np.count_nonzero(terms >= 0, axis=0))

        margins, scaled = scale_trusted()
        known = np.where(rows.out[:, p:], -1, terms)
        completed = np.where(known < 0, draw_terms(evidence.levels, first_terms, rng), known)
        mixture = mixture.improved(scaled, completed, _LATER_ROUNDS, backend)
        model = dataclasses.replace(
            model,
            mistakes=dataclasses.replace(mistakes, margins=margins),
            mixture=mixture,
            level_rates=rates,
            lifts=mixture.lifts(known),
        )
        progress.advance(wrong_share=mean_rate(model.rates))
        yield model, np.hstack([mistakes.odds(evidence.parts), ratios * rates])


def _rows_of_scarce_columns(X: Array) -> Array:
    """Some rows with a value in each column that is mostly holes, and half as many others."""
    has_value = ~np.isnan(X)
    has_value = has_value[:, has_value.sum(axis=0) < len(X) / 2]
    is_chosen = (has_value & (has_value.cumsum(axis=0) <= _SCARCE_ROWS)).any(axis=1)
    return np.flatnonzero(is_chosen | (np.cumsum(~is_chosen) <= is_chosen.sum() / 2))


def _learn_level_rates(ratios: Array, rates: Array, counts: Array) -> Array:
    """EM, from each cell's odds over its rate."""
    by_category = np.ascontiguousarray(ratios.T)
    for _ in range(ROUNDS * (len(rates) > 0)):
        wrong = by_category * rates[:, None]
        found = (wrong / (1 - rates[:, None] + wrong)).sum(axis=1, keepdims=True)
        rates = pooled_rates(found, counts)[:, 0]
    return rates
