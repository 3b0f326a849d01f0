"""The model of spectra and sensor tables, with too few whole rows for a mixture of their columns.

The Gaussian cell model, with its factors, predicts the numbers on each scale, and the same
mistakes are weighed against it. The categories get a mixture with the numbers that tell most.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.cleaning import (
    COPULA,
    MEAN,
    N_SCALES,
    VARIANCE,
    Evidence,
    MixedRows,
    Request,
)
from steadfit._cells import CellModel, learn_cells
from steadfit._cleaning import constants
from steadfit._cleaning.assessment import Assessment, Sample, with_numbers_out
from steadfit._cleaning.margins import Margins
from steadfit._cleaning.mistakes import Mistakes, mean_rate
from steadfit._cleaning.narrow import NarrowModel
from steadfit._estimator import Axes, Record
from steadfit._robust import summarise_columns
from steadfit._runtime import Progress
from steadfit._typing import Array

_N_ANCHORS = 8
_FLAG_RATE = 0.025  # RobustPCA's default; here it only says which cells may predict the others


@dataclass(frozen=True, eq=False)
class CategoryModel(Record, kind="categories of a wide table"):
    anchors: Annotated[Array, Axes("anchors", holds="integers")]  # the numbers that it sees
    model: NarrowModel


@dataclass(frozen=True, eq=False)
class WideModel(Record, kind="wide table"):
    """In lists, since these models have other columns than the table. `categories` has 0 or 1."""

    categories: list[CategoryModel]
    gaussians: list[CellModel]  # on each scale
    mistakes: Mistakes

    @property
    def rates(self) -> Array:
        of_levels = [one.model.level_rates for one in self.categories]
        return np.concatenate([self.mistakes.rates.sum(axis=1), *of_levels])

    def weigh(self, rows: MixedRows, request: Request, backend: Backend) -> Evidence:
        evidence = self.weigh_numbers(rows.numbers, rows.out, request, backend)
        for one in self.categories:
            p = rows.numbers.shape[1]
            out = np.hstack([rows.out[:, one.anchors], rows.out[:, p:]])
            seen = MixedRows(rows.numbers[:, one.anchors], rows.terms, out)
            found = one.model.weigh(seen, Request(), backend)
            odds = np.hstack([evidence.odds, found.odds[:, len(one.anchors) :]])
            evidence = evidence._replace(odds=odds, levels=found.levels)
        return evidence

    def assess(self, X: Array, terms: Array, request: Request, backend: Backend) -> Assessment:
        """The cell model searches each row by itself, and no one cell sways the others much."""
        evidence = self.weigh_numbers(X, np.zeros(X.shape, bool), request, backend)
        probabilities = evidence.odds / (1 + evidence.odds)
        for one in self.categories:
            found = one.model.assess(X[:, one.anchors], terms, Request(suggestions=True), backend)
            probabilities = np.hstack([probabilities, found.probabilities[:, len(one.anchors) :]])
            evidence = evidence._replace(levels=found.evidence.levels)
        return Assessment(probabilities, MixedRows(X, terms, probabilities > 0.5), evidence)

    def weigh_numbers(self, X: Array, out: Array, request: Request, backend: Backend) -> Evidence:
        margins, out = self.mistakes.margins, out[:, : X.shape[1]]
        means = backend.scale_cells(np.where(out, np.nan, X), margins.scales)[:, :, MEAN]
        centres, spreads = np.empty((2, *means.shape))
        for scale, gaussian in enumerate(self.gaussians):
            centres[..., scale], spreads[..., scale] = gaussian.predict(means[..., scale], backend)
        no_terms = np.zeros((len(X), 0), np.int32)
        rows = with_numbers_out(X, no_terms, out | margins.is_beyond(X, constants.FAR_OUT))
        return backend.weigh_predicted_cells(rows, self.mistakes.arrays, centres, spreads, request)


def learn_wide(
    sample: Sample, backend: Backend, progress: Progress
) -> Iterator[tuple[WideModel, Array]]:
    """Yields ever better models of the numbers, each with the odds of the sample's cells."""
    X, out, mistakes = sample.numbers, sample.first_suspects, None
    while True:
        margins = Margins.of(np.where(out, np.nan, X), sample.notation)
        # The cell model leaves out wrong cells by itself, and needs only the scales clean.
        scaled = backend.scale_cells(X, margins.scales)
        gaussians = [_learn_gaussian(scaled[..., scale], backend) for scale in range(N_SCALES)]
        mistakes = mistakes or Mistakes.first(margins, sample.is_fixed, scaled)
        model = WideModel([], gaussians, dataclasses.replace(mistakes, margins=margins))
        parts = model.weigh_numbers(X, np.zeros(X.shape, bool), Request(parts=True), backend).parts
        mistakes = model.mistakes.learn(parts, X)
        odds = mistakes.odds(parts)
        out = odds > 1
        progress.advance(wrong_share=mean_rate(mistakes.rates))
        yield WideModel([], gaussians, mistakes), odds


def _learn_gaussian(scaled: Array, backend: Backend) -> CellModel:
    means, variances = scaled[:, :, MEAN], np.nan_to_num(scaled[:, :, VARIANCE])
    # A column needs two values, so one without them gets its centre in two more rows.
    centres = np.where(np.count_nonzero(~np.isnan(means), axis=0) < 2, 0, np.nan)
    means = np.vstack([means, centres, centres])
    summary = summarise_columns(means, backend)
    # A deviation is never below that of the rounding.
    steps = np.minimum(2 * np.sqrt(np.median(variances, axis=0)), 2)
    spreads = np.where(summary.spreads > 0, summary.spreads, 1)
    summary = summary._replace(spreads=spreads, steps=steps)
    return learn_cells(means, summary, _FLAG_RATE, True, backend).model


def choose_anchors(sample: Sample, margins: Margins, backend: Backend) -> Array:
    """The numbers whose means differ most among the levels, taking the categories in turn."""
    scaled, ranks = backend.scale_cells(sample.numbers, margins.scales), []
    scores = np.nan_to_num(scaled[:, :, MEAN, COPULA]).clip(-3, 3)
    for own in sample.terms.T:
        dummies = own[:, None] == np.unique(own[own >= 0])
        between = (dummies.T @ scores) ** 2 / dummies.sum(axis=0)[:, None]
        ranks.append(np.argsort(-between.sum(axis=0), kind="stable"))
    in_turn = np.column_stack(ranks).ravel()
    _, firsts = np.unique(in_turn, return_index=True)
    return np.sort(in_turn[np.sort(firsts)[:_N_ANCHORS]])
