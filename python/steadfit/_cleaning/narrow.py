"""The model of a table with many rows for each column: a mixture, and the mistakes."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cleaning import Evidence, Levels, MixedRows, Request
from steadfit._cleaning import blame, constants
from steadfit._cleaning.margins import Margins
from steadfit._cleaning.mistakes import ROUNDS, Mistakes, pooled_rates
from steadfit._cleaning.mixture import Mixture, draw_terms
from steadfit._cleaning.notation import Notation
from steadfit._estimator import Axes, Record
from steadfit._runtime import Progress
from steadfit._typing import Array

NEAR_CERTAIN = 0.9
FAR_OUT = 5  # a cell with such a normal score begins the search out
_FIRST_ROUNDS, _LATER_ROUNDS, _MOST_FITS = 5, 4, 6  # three times the rounds gain under 1%


class Assessment(NamedTuple):
    probabilities: Array  # n x (p + q), that each cell is wrong
    rows: MixedRows  # with the near-certain cells out
    evidence: Evidence  # given the others


class Sample(NamedTuple):
    numbers: Array
    terms: Array
    first_terms: Array
    is_fixed: Array  # of the numbers


@dataclass(frozen=True, eq=False)
class NarrowModel(Record, kind="narrow table"):
    """`Levels` describes the last three fields."""

    mistakes: Mistakes
    mixture: Mixture
    level_shares: Annotated[Array, Axes("terms")]
    level_rates: Annotated[Array, Axes("categories")]
    lifts: Annotated[Array, Axes("terms", "terms")]

    @property
    def rates(self) -> Array:
        """Of all mistakes, in each number and then each category."""
        return np.append(self.mistakes.rates.sum(axis=1), self.level_rates)

    def weigh(self, rows: MixedRows, request: Request, backend: Backend) -> Evidence:
        levels = Levels(self.level_shares, self.level_rates, self.lifts)
        return backend.weigh_cells(rows, self.mistakes.arrays, self.mixture.arrays, levels, request)

    def assess(self, X: Array, terms: Array, request: Request, backend: Backend) -> Assessment:
        weigh = functools.partial(self.weigh, backend=backend)
        rows = with_numbers_out(X, terms, self.mistakes.margins.is_beyond(X, FAR_OUT))
        evidence = blame.search(weigh, rows, request)
        probabilities = blame.probabilities(weigh, rows, evidence.odds)
        # A cell that is only doubtful stays in the table, so its row's fills should agree with it.
        is_certain = probabilities > NEAR_CERTAIN
        changed = np.flatnonzero((rows.out != is_certain).any(axis=1))
        rows = rows._replace(out=is_certain)
        if len(changed) and (request.suggestions or request.quantile_levels is not None):
            blame.weigh_again(weigh, rows, request, changed, evidence)
        return Assessment(probabilities, rows, evidence)


def with_numbers_out(X: Array, terms: Array, out: Array) -> MixedRows:
    return MixedRows(X, terms, np.hstack([out, np.zeros(terms.shape, bool)]))


def first_suspects(X: Array, notation: Notation, is_fixed: Array) -> Array:
    """The cells that are far out in their column, or among its few that lie between two steps."""
    margins, is_off_step = Margins.of(X, notation), notation.is_off_step(X)
    is_off_step &= margins.off_step_shares < constants.FIRST_RATE
    is_judged = ~is_fixed & (margins.varying_shares > 0)
    return is_judged & (margins.is_beyond(X, constants.FIRST_REACH) | is_off_step)


def learn_narrow(
    sample: Sample, rng: np.random.Generator, backend: Backend, progress: Progress
) -> tuple[NarrowModel, Array]:
    """Learn true rows and mistakes in turn, each from what the other leaves.

    Returns the model, and the odds of the sample's cells.
    """
    X, terms, first_terms, is_fixed = sample
    notation, p = Notation.of(X), X.shape[1]
    rows = with_numbers_out(X, terms, first_suspects(X, notation, is_fixed))

    def fit_rows(mixture: Mixture | None, drawn: Array) -> tuple[Margins, Mixture, Array]:
        trusted, known = np.where(rows.out[:, :p], np.nan, X), np.where(rows.out[:, p:], -1, terms)
        margins = Margins.of(trusted, notation)
        scaled = backend.scale_cells(trusted, margins.scales)
        rounds = _LATER_ROUNDS if mixture else _FIRST_ROUNDS
        mixture = mixture or Mixture.seeded(scaled, terms, first_terms, rng)
        mixture = mixture.improved(scaled, np.where(known < 0, drawn, known), rounds, backend)
        return margins, mixture, mixture.lifts(known)

    margins, mixture, lifts = fit_rows(None, terms)
    shares, rates = _level_shares(terms, first_terms), np.full(terms.shape[1], constants.PRIOR_RATE)
    model = NarrowModel(Mistakes.first(margins, is_fixed), mixture, shares, rates, lifts)
    last_rate = 0.0
    for _ in range(_MOST_FITS):
        weigh = functools.partial(model.weigh, backend=backend)
        evidence = blame.search(weigh, rows, Request(parts=True))
        mistakes = model.mistakes.learn(evidence.parts, np.count_nonzero(~np.isnan(X), axis=0))
        ratios = evidence.odds[:, p:] / model.level_rates
        rates = _learn_level_rates(ratios, model.level_rates, np.count_nonzero(terms >= 0, axis=0))
        margins, mixture, lifts = fit_rows(mixture, draw_terms(evidence.levels, first_terms, rng))
        mistakes = dataclasses.replace(mistakes, margins=margins)
        model = NarrowModel(mistakes, mixture, shares, rates, lifts)
        rate = float(model.rates.mean())
        progress.advance(wrong_share=rate)
        if abs(rate - last_rate) < constants.SETTLED_RATE:
            break
        last_rate = rate
    return model, np.hstack([mistakes.odds(evidence.parts), ratios * rates])


def _level_shares(terms: Array, first_terms: Array) -> Array:
    """0 for a level with too few cells to judge them."""
    counts = np.bincount(terms[terms >= 0], minlength=first_terms[-1])
    totals = np.append(1, np.count_nonzero(terms >= 0, axis=0)).repeat(
        np.diff(first_terms, prepend=0)
    )
    return np.where(counts >= constants.LEAST_CELLS, counts / np.maximum(totals, 1), 0)


def _learn_level_rates(ratios: Array, rates: Array, counts: Array) -> Array:
    """EM, from each cell's odds over its rate."""
    by_category = np.ascontiguousarray(ratios.T)
    for _ in range(ROUNDS * (len(rates) > 0)):
        wrong = by_category * rates[:, None]
        found = (wrong / (1 - rates[:, None] + wrong)).sum(axis=1, keepdims=True)
        rates = pooled_rates(found, counts)[:, 0]
    return rates
