"""Fitting the detector's score: its units, its trusted rows, and what they look like."""

from __future__ import annotations

import math

import numpy as np

from steadfit._backend import Kernels
from steadfit._detector.cutoff import fence
from steadfit._detector.distances import Distances, nearest_others, soften
from steadfit._detector.model import Scorer
from steadfit._rgdr import cells, start
from steadfit._rgdr.cells.model import standardise
from steadfit._rgdr.cells.scaling import summarise_columns
from steadfit._rgdr.matrix import Subspace
from steadfit._rgdr.table import Table
from steadfit._typing import Array

# The shares, counts and weights here were chosen on public outlier sets, on which halving or
# doubling any of them moves the mean AUC by less than 0.01.
_TRUSTED_SHARE = 0.55
_GROUP_SHARE = 0.15  # a group with fewer of the rows cannot vouch for itself
_SURVEY_ROWS = 300  # that the density is measured against
_START_ROWS = 1000
_MOST_START_COMPONENTS = 10
_REFERENCES = 500
_REFERENCES_PER_NEIGHBOR = 4
_MOST_COMPONENTS = 64
_ROWS_PER_COMPONENT = 5
_RIDGE = 1e-3  # on every variance, of standardised columns
_WEIGHTS = np.array([0.5, 0.25, 0.25])  # of the neighbours, the subspace and the medians
# One step of a discrete column is one unit, unless under a tenth of the rows take that step.
_MOST_STEP_SPREADS = 3.3
_FLAG_RATE = 0.025  # RobustPCA's default; here it only says which cells may fill a row's holes


def fit_scorer(
    table: Table, n_components: int | None, n_neighbors: int, kernels: Kernels
) -> Scorer:
    """None chooses the number of components."""
    rng = table.rng()
    sample = rng.permutation(cells.draw_sample(table))
    centre, spreads, steps = summarise_columns(sample)
    spreads = np.where(spreads > 0, spreads, 1)
    scale = np.clip(steps, spreads, _MOST_STEP_SPREADS * spreads)
    learnt = cells.learn_cells(sample, _FLAG_RATE, False, kernels) if table.has_holes else None
    Y = standardise(sample if learnt is None else learnt.completed, centre, scale)

    trusted = Y[_trusted_rows(Y, rng, kernels)]
    references = soften(trusted[: max(_REFERENCES, _REFERENCES_PER_NEIGHBOR * n_neighbors)])
    # The trusted rows may all share one level of a discrete column. Its others are not far off.
    blur = steps / scale / 2 * rng.choice([-1, 1], trusted.shape)
    distances = Distances(
        references,
        min(n_neighbors, len(references) - 1),
        *_describe(trusted + (blur - blur.mean(axis=0)), n_components),
    )
    totals = distances.totals(Y, kernels)
    weights = _WEIGHTS / _usual_sizes(totals)
    if learnt is not None:
        return Scorer(centre, scale, learnt.model, distances, weights)
    scores = totals @ weights
    cell_model = cells.describe_cells(sample, scores <= fence(scores), _FLAG_RATE)
    return Scorer(centre, scale, cell_model, distances, weights)


def _trusted_rows(Y: Array, rng: np.random.Generator, kernels: Kernels) -> Array:
    """The majority that lies where rows are dense, and not far from the robust subspace.

    Density keeps the core of every large group. The subspace keeps out a small tight cluster,
    which can be the densest place of all.
    """
    softened = soften(Y)
    survey = softened[:_SURVEY_ROWS]
    k = min(max(int(_GROUP_SHARE * len(survey)), 3), len(survey) - 1)
    radii = nearest_others(survey, softened, k, kernels)[1].mean(axis=1)

    d = min(_count_strong_axes(survey), _MOST_START_COMPONENTS, max(Y.shape[1] - 1, 1))
    squared = start.squared_distances(Y, start.robust_start(Y[:_START_ROWS], d, rng).subspace)
    is_far = squared > max(fence(squared), _RIDGE)
    count = max(math.ceil(_TRUSTED_SHARE * len(Y)), 2)
    return np.sort(np.lexsort((radii, is_far))[:count])


def _count_strong_axes(rows: Array) -> int:
    """Those with more than the mean variance (Kaiser's rule)."""
    variances = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2
    return max(int((variances > variances.mean()).sum()), 1)


def _describe(rows: Array, n_components: int | None) -> tuple[Array, Array, Array, float]:
    """The rows' mean and components, the variance along each, and that in any other direction."""
    n, p = rows.shape
    d = n_components or max(min(n // _ROWS_PER_COMPONENT, _MOST_COMPONENTS), 1)
    d = min(d, n - 1, p)
    mean, components = start.Sample(rows).start(np.arange(n), d).subspace
    variances = ((rows - mean) @ components.T).var(axis=0, ddof=1)
    squared = start.squared_distances(rows, Subspace(mean, components))
    residual_variance = float(squared.sum()) / max((n - 1 - d) * (p - d), 1)
    return mean, components, variances + _RIDGE, residual_variance + _RIDGE


def _usual_sizes(totals: Array) -> Array:
    """Each distance's upper quartile; its mean if ties make that zero."""
    quartiles, means = np.quantile(totals, 0.75, axis=0), totals.mean(axis=0)
    rounding = 1e-12
    return np.where(quartiles > rounding, quartiles, np.where(means > rounding, means, 1))
