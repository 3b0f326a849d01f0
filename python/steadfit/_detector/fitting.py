"""Fitting the detector's score: its units, its trusted rows, and what they look like."""

from __future__ import annotations

import math

import numpy as np

from steadfit._backend import Backend
from steadfit._cells import describe_cells, draw_sample, learn_cells, standardise
from steadfit._detector.cutoff import fence
from steadfit._detector.model import Scorer
from steadfit._detector.terms import (
    MedianTerm,
    NeighborTerm,
    ScaledRows,
    SubspaceTerm,
    Term,
    WorstCellTerm,
)
from steadfit._estimator import Table
from steadfit._robust import (
    StartSample,
    noise_edge,
    robust_start,
    squared_distances,
    summarise_columns,
)
from steadfit._typing import Array

# These shares, counts and weights were chosen by the comparisons in bench/tables.
_TRUSTED_SHARE = 0.55
_GROUP_SHARE = 0.15  # a group with fewer of the rows cannot vouch for itself
_SURVEY_ROWS = 300  # that the density is measured against
_START_ROWS = 1000
_MOST_START_COMPONENTS = 10
_TRUSTED_REFERENCES = 300
_REGULAR_REFERENCES = 500
_REFERENCES_PER_NEIGHBOR = 4
_MOST_COMPONENTS = 64
_ROWS_PER_COMPONENT = 5
_RIDGE = 1e-3  # on every variance, of standardised columns
# Of the trusted neighbours, the subspace, the worst cell, the medians and the regular neighbours.
_WEIGHTS = np.array([4, 2, 1, 2, 4]) / 13
# One step of a discrete column is one unit, unless under a tenth of the rows take that step.
_MOST_STEP_SPREADS = 3.3
_CONSTANT_SPREAD = 1e-3  # of its size, so that a change counts alike in any units
_FLAG_RATE = 0.025  # RobustPCA's default; here it only says which cells may fill a row's holes


def fit_scorer(
    table: Table, n_components: int | None, n_neighbors: int, backend: Backend
) -> Scorer:
    """None chooses the number of components."""
    rng = table.rng()
    sample = rng.permutation(draw_sample(table))
    summary = summarise_columns(sample, backend.thread_count())
    centre, spreads, steps = summary
    spreads = np.where(spreads > 0, spreads, np.where(centre, _CONSTANT_SPREAD * np.abs(centre), 1))
    scale = np.clip(steps, spreads, _MOST_STEP_SPREADS * spreads)
    learnt = None
    if table.has_holes:
        learnt = learn_cells(sample, summary, _FLAG_RATE, False, backend)
    rows = ScaledRows.of(standardise(sample if learnt is None else learnt.completed, centre, scale))

    trusted = _trusted_rows(rows, rng, backend)
    # The trusted rows may all share one level of a discrete column. Its others are not far off.
    blur = steps / scale / 2 * rng.choice([-1, 1], (len(trusted), len(scale)))
    subspace = _subspace_term(rows.values[trusted] + (blur - blur.mean(axis=0)), n_components)
    terms: list[Term] = [
        _neighbor_term(rows.softened[trusted], _TRUSTED_REFERENCES, n_neighbors),
        subspace,
        WorstCellTerm(subspace),
        MedianTerm(),
    ]
    totals = np.column_stack([term.totals(rows, backend) for term in terms])
    weights = _WEIGHTS[:-1] / _usual_sizes(totals)

    # The trusted rows cover only the densest parts of a curved shape. The regular ones cover all.
    scores = totals @ weights
    is_regular = scores <= max(_joint_fence(totals, weights), fence(scores))
    k = max(n_neighbors // 2, 1)
    terms.append(_neighbor_term(rows.softened[is_regular], _REGULAR_REFERENCES, k))
    totals = np.column_stack([totals, terms[-1].totals(rows, backend)])
    cell_model = learnt.model if learnt else describe_cells(sample, summary, is_regular, _FLAG_RATE)
    weights = _WEIGHTS / _usual_sizes(totals)
    return Scorer(centre, scale, cell_model, tuple(terms), weights, _joint_fence(totals, weights))


def _joint_fence(totals: Array, weights: Array) -> float:
    """The score of a row that is at the fence of every term.

    The fence of the scores themselves is too tight where some terms hardly vary, as with two blobs.
    """
    return float(weights @ [fence(term) for term in totals.T])


def _neighbor_term(softened: Array, n_references: int, n_neighbors: int) -> NeighborTerm:
    """The rows are in random order, so the first of them are a fair sample."""
    references = softened[: max(n_references, _REFERENCES_PER_NEIGHBOR * n_neighbors)].copy()
    return NeighborTerm(references, min(n_neighbors, len(references) - 1))


def _trusted_rows(rows: ScaledRows, rng: np.random.Generator, backend: Backend) -> Array:
    """The majority that lies where rows are dense, and not far from the robust subspace.

    Density keeps the core of every large group. The subspace keeps out a small tight cluster,
    which can be the densest place of all.
    """
    Y, survey = rows.values, rows.softened[:_SURVEY_ROWS]
    k = min(max(int(_GROUP_SHARE * len(survey)), 3), len(survey) - 1)
    radii = NeighborTerm(survey, k).totals(rows, backend)

    d = min(_count_strong_axes(survey), _MOST_START_COMPONENTS, max(Y.shape[1] - 1, 1))
    subspace = robust_start(Y[:_START_ROWS], d, rng, backend).subspace
    squared = squared_distances(Y, subspace)
    is_far = squared > max(fence(squared), _RIDGE)
    count = max(math.ceil(_TRUSTED_SHARE * len(Y)), 2)
    return np.sort(np.lexsort((radii, is_far))[:count])


def _count_strong_axes(rows: Array) -> int:
    """Those with more than the mean variance (Kaiser's rule)."""
    variances = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2
    return max(int((variances > variances.mean()).sum()), 1)


def _subspace_term(rows: Array, n_components: int | None) -> SubspaceTerm:
    n, p = rows.shape
    most = n_components or max(min(n // _ROWS_PER_COMPONENT, _MOST_COMPONENTS), 1)
    d = min(most, n - 1, p)
    mean, components = StartSample(rows).start(np.arange(n), d).subspace
    variances = ((rows - mean) @ components.T).var(axis=0, ddof=1)
    # In each direction off the first 1, 2, ... components, of which the rows lose one each.
    counts = np.arange(1, d + 1)
    left = np.maximum(rows.var(axis=0, ddof=1).sum() - variances.cumsum(), 0) * (n - 1)
    left /= np.maximum((n - 1 - counts) * (p - counts), 1)
    if n_components is None and d < p:
        # Components of noise would fit the trusted rows, and no others.
        is_signal = np.append(variances > noise_edge(n, p) * left, False)
        d = max(int(is_signal.argmin()), 1)
    return SubspaceTerm(mean, components[:d], variances[:d] + _RIDGE, float(left[d - 1]) + _RIDGE)


def _usual_sizes(totals: Array) -> Array:
    """Each distance's upper quartile; its mean if ties make that zero."""
    quartiles, means = np.quantile(totals, 0.75, axis=0), totals.mean(axis=0)
    rounding = 1e-12
    return np.where(quartiles > rounding, quartiles, np.where(means > rounding, means, 1))
