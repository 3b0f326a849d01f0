"""From a table to a `CleaningModel`."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from steadfit._backend import Backend
from steadfit._cells import rows_to_sample
from steadfit._cleaning import constants
from steadfit._cleaning.assessment import Sample
from steadfit._cleaning.codes import is_code, lone_codes, shared_codes
from steadfit._cleaning.copula import quantiles
from steadfit._cleaning.mistakes import mean_rate
from steadfit._cleaning.model import Cells, CleaningModel, as_terms, term_tables
from steadfit._cleaning.narrow import NarrowModel, learn_narrow
from steadfit._cleaning.notation import sorted_columns
from steadfit._cleaning.patterns import Groups, as_levels, patterned_columns
from steadfit._cleaning.wide import CategoryModel, WideModel, choose_anchors, learn_wide
from steadfit._columns import Schema
from steadfit._robust import shuffled_rows
from steadfit._runtime import SILENT, Progress, require_memory, single_threaded_blas
from steadfit._typing import Array

Model = TypeVar("Model", NarrowModel, WideModel)

_LEAST_VALUES = 200  # of each column in the sample, if the table has them
_BYTES_PER_CELL = 250  # of the sample, measured at the peak of a fit
_LARGEST = 1e150


def refuse_too_large(schema: Schema, n_rows: int) -> None:
    p, q = len(schema.number_positions), len(schema.category_positions)
    if q > constants.MOST_CATEGORIES:
        raise ValueError(
            f"X has {q:,} categorical and boolean columns, and TableCleaner models at most "
            f"{constants.MOST_CATEGORIES}. Clean it in parts, or give some the kind 'number' or "
            "'text' in kinds."
        )
    require_memory(
        _BYTES_PER_CELL * (min(n_rows, _sample_size(p)) + 50) * (p + q),
        f"A model of the cells of {p + q:,} columns",
        "Clean them in parts.",
    )


def learn(
    schema: Schema,
    cells: Cells,
    is_kept: Array,
    seed: int,
    backend: Backend,
    progress: Progress = SILENT,
) -> CleaningModel:
    """`is_kept` has an entry for each number, and then for each category."""
    rng = np.random.default_rng(seed)
    numbers, codes = cells.take(_draw_rows(cells, rng))
    numbers[np.abs(numbers) > _LARGEST] = np.nan
    hole_codes = shared_codes(numbers)
    numbers[is_code(numbers, hole_codes)] = np.nan
    lone = lone_codes(numbers)
    numbers[numbers == lone] = np.nan
    level_codes, first_terms = _choose_levels(codes, schema.n_levels)
    terms = as_terms(codes, term_tables(level_codes, first_terms, schema.n_levels))
    shares = _level_shares(codes, terms, first_terms)
    is_fixed = schema.is_fixed | _steps_evenly(numbers)
    with single_threaded_blas:
        sample = Sample.of(numbers, terms, first_terms, shares, is_fixed)
        rows, odds = _learn_rows(sample, rng, backend, progress)
    counts = np.count_nonzero(np.hstack([~np.isnan(numbers), terms >= 0]), axis=0)
    p, is_odd = numbers.shape[1], odds / (1 + odds) > constants.NEAR_CERTAIN
    has_pattern = patterned_columns(is_odd, counts, rows.rates, p)
    groups = Groups.of(as_levels(numbers, codes, odds[:, :p] > 1), rows.rates[:p])
    return CleaningModel(
        schema, rows, level_codes, first_terms, hole_codes, lone, has_pattern, groups, is_kept
    )


def _learn_rows(
    sample: Sample, rng: np.random.Generator, backend: Backend, progress: Progress
) -> tuple[NarrowModel | WideModel, Array]:
    """A mixture if the table has enough whole rows for one, and otherwise the factor model."""
    X, p = sample.numbers, sample.numbers.shape[1]
    n = np.count_nonzero(~np.isnan(X).all(axis=1))
    most = min(n / constants.LEAST_ROWS_PER_NUMBER, constants.MOST_MIXED_NUMBERS)
    crowded = max(constants.CROWDED_RATE, 1 / (3 * p)) if p > constants.FEW_NUMBERS else 1
    if p <= max(most, constants.FEW_NUMBERS):
        narrow = _settled(learn_narrow(sample, rng, backend, progress), most_rate=crowded)
        if _rate(narrow[0]) < crowded:
            return narrow
    wide, odds = _settled(learn_wide(sample, backend, progress))
    if not sample.terms.shape[1]:
        return wide, odds
    at = choose_anchors(sample, wide.mistakes.margins, backend)
    parts = sample.is_fixed[at], sample.notation.of_columns(at), odds[:, at] > 1
    anchored = Sample(X[:, at], sample.terms, sample.first_terms, sample.level_shares, *parts)
    model, its_odds = _settled(learn_narrow(anchored, rng, backend, progress))
    wide = dataclasses.replace(wide, categories=[CategoryModel(at, model)])
    return wide, np.hstack([odds, its_odds[:, len(at) :]])


def _settled(fits: Iterator[tuple[Model, Array]], most_rate: float = 1) -> tuple[Model, Array]:
    """The first fit whose rate of mistakes has stopped moving, or has passed `most_rate`."""
    last_rate = constants.PRIOR_RATE
    for fit in itertools.islice(fits, constants.MOST_FITS):
        rate = mean_rate(fit[0].rates)
        if abs(rate - last_rate) < constants.SETTLED_RATE or _rate(fit[0]) > most_rate:
            break
        last_rate = rate
    return fit


def _rate(model: NarrowModel | WideModel) -> float:
    """Of wrong numbers."""
    return mean_rate(model.mistakes.rates)


def _steps_evenly(X: Array) -> Array:
    """The columns that are an axis, such as times or wavelengths, in whatever order."""
    columns, counts = sorted_columns(X)
    gaps = np.diff(columns[:, : constants.LEAST_VARYING], axis=1)
    is_even = (np.abs(gaps - gaps[:, :1]) < 1e-6 * gaps[:, :1]).all(axis=1)
    span = quantiles(columns, counts, np.ones(1)) - columns[:, :1]
    ends_evenly = np.isclose(span, gaps[:, :1] * (counts[:, None] - 1), rtol=1e-6, atol=0)
    return is_even & ends_evenly.any(axis=1) & (counts >= constants.LEAST_VARYING)


def _sample_size(n_numbers: int) -> int:
    """The factor model needs fewer rows than a mixture, and takes five times as long on as many."""
    is_mixed = n_numbers <= constants.MOST_MIXED_NUMBERS
    return constants.SAMPLE_ROWS if is_mixed else rows_to_sample(n_numbers)


def _draw_rows(cells: Cells, rng: np.random.Generator) -> Array:
    """Rows in an order of their own, with enough values of the columns that are mostly holes."""
    p = cells.numbers.shape[1]
    if not (p or cells.codes.shape[1]):
        return np.arange(1)
    drawn = shuffled_rows(np.hstack(cells), _sample_size(p), rng)
    has_value, found = ~cells.holes(), [np.zeros(0, np.intp)]
    is_scarce = has_value[drawn].sum(axis=0) < _LEAST_VALUES
    has_value[drawn] = False
    for j in np.flatnonzero(is_scarce):
        found.append(rng.permutation(np.flatnonzero(has_value[:, j]))[:_LEAST_VALUES])
    more = rng.permutation(np.unique(np.concatenate(found)))
    return np.append(drawn, more[: len(drawn)])


def _choose_levels(codes: Array, n_levels: Array) -> tuple[Array, Array]:
    """The code of each term, and each category's first term.

    They are the commonest levels of the whole table, and at least one of each category.
    """
    counts = [
        np.bincount(own[own >= 0], minlength=size)
        for own, size in zip(codes.T, n_levels, strict=True)
    ]
    for own in counts:
        own[own.argmax()] = len(codes) + 1
    ordered = np.sort(np.concatenate([np.zeros(constants.MOST_TERMS + 1), *counts]))
    chosen = [np.flatnonzero(own > ordered[-constants.MOST_TERMS - 1]) for own in counts]
    return np.concatenate([[0], *chosen]), np.cumsum([1, *map(len, chosen)], dtype=np.int32)


def _level_shares(codes: Array, terms: Array, first_terms: Array) -> Array:
    """0 for a level with too few cells to judge, and in a category that lacks some of its terms."""
    counts, widths = np.bincount(terms[terms >= 0], minlength=first_terms[-1]), np.diff(first_terms)
    totals = np.append(1, np.count_nonzero(terms >= 0, axis=0).repeat(widths))
    is_whole = np.append(True, ((codes >= 0) == (terms >= 0)).all(axis=0).repeat(widths))
    return (is_whole & (counts >= constants.LEAST_CELLS)) * counts / np.maximum(totals, 1)
