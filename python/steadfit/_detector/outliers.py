"""The score for training rows that may hold outliers: five squared distances from normal rows."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from steadfit._backend import Backend, as_adjacency
from steadfit._backend.types.detector import (
    SAME_POINT,
    OutlierPlan,
    Units,
    gaussian_terms,
    soften,
    without_itself,
)
from steadfit._cells import CellModel, PendingCells, describe_cells, draw_sample, learn_cells
from steadfit._detector.constants import (
    CANDIDATE_ROWS,
    CANDIDATE_ROWS_PER_COLUMN,
    CELL_FLAG_RATE,
    CONSTANT_LIMIT,
    DENSITY_SHARE,
    DISTRUST_DEVIATIONS,
    DRAWN_ROWS,
    FOLDS,
    GAP_FACTOR,
    GRAPH_NEIGHBORS,
    LARGEST_OUTLYING_GROUP,
    MOST_FRINGE,
    MOST_START_COMPONENTS,
    MOST_STEP_SPREADS,
    RIDGE,
    START_ROWS,
    SURVEY_ROWS,
    TERM_WEIGHTS,
    TRUSTED_REFERENCES,
)
from steadfit._detector.cutoff import (
    above_a_gap,
    beyond_the_bulk,
    fence,
    gaussian_floor,
    standing_apart,
    tied_floor,
)
from steadfit._detector.gaussian import Gaussian
from steadfit._detector.score import Score, unit_free, units_of
from steadfit._estimator import Axes, TrainingRows
from steadfit._robust import (
    TRUSTED_SHARE,
    count_above_noise,
    find_copies,
    locate,
    median,
    quantiles,
    robust_start,
    summarise_columns,
)
from steadfit._typing import Array

_LARGEST = 1e100  # standardised values are cut off here, so that their squares are finite


@dataclass(frozen=True, eq=False)
class OutlierScore(Score, kind="outlier score"):
    """The fields after `cells` are those of an `OutlierPlan`."""

    cells: CellModel  # fills the holes
    references: Annotated[Array, Axes("references", "features")]
    n_trusted: int
    first_regular: int
    n_neighbors: int
    n_regular_neighbors: int
    weights: Annotated[Array, Axes("terms")]

    def __post_init__(self) -> None:
        super().__post_init__()
        n = len(self.references)
        if not (
            0 < self.n_neighbors < self.n_trusted <= n
            and self.first_regular in (0, self.n_trusted)
            and 0 < self.n_regular_neighbors < n - self.first_regular
            and np.shape(self.weights) == (len(TERM_WEIGHTS),)
        ):
            raise ValueError("the detector's neighbours or weights do not suit its references")

    @property
    def plan(self) -> OutlierPlan:
        return OutlierPlan(
            self.units,
            self.gaussian.mean,
            self.gaussian.precision,
            self.references,
            self.n_trusted,
            self.first_regular,
            self.n_neighbors,
            self.n_regular_neighbors,
            self.weights,
        )

    def filled(self, X: Array, backend: Backend) -> Array:
        return self.cells.fill(X, backend)

    def _parts(self, X: Array, backend: Backend) -> Array:
        Z = self.units.standardise(self.filled(X, backend))
        points, centred = soften(Z), Z - self.gaussian.mean
        trusted, regular = self.references[: self.n_trusted], self.references[self.first_regular :]
        sizes = np.abs(points, dtype=np.float64)
        terms = (
            _neighbor_parts(trusted, points, self.n_neighbors, backend),
            np.square(self.gaussian.whitening.times(centred)),
            self._worst_cell_parts(centred),
            sizes * sizes.sum(axis=1, keepdims=True),
            _neighbor_parts(regular, points, self.n_regular_neighbors, backend),
        )
        parts = np.zeros(X.shape)
        for weight, term in zip(self.weights, terms, strict=True):
            term *= weight
            parts += term
        return parts

    def _worst_cell_parts(self, centred: Array) -> Array:
        precision = self.gaussian.precision
        squared = np.square(precision.times(centred))
        squared /= precision.whole_diagonal()
        worst = squared.max(axis=1, keepdims=True)
        # Cells that are nearly as bad share the blame, so that it does not flicker between them.
        squared /= worst + 1e-300
        shares = np.square(squared, out=squared)
        shares *= worst / (shares.sum(axis=1, keepdims=True) + 1e-300)
        return shares


def _neighbor_parts(references: Array, points: Array, k: int, backend: Backend) -> Array:
    ids, squared = backend.nearest_references(references, points, k + 1)
    return backend.mean_squared_gaps(references, points, without_itself(ids, squared, SAME_POINT))


class OutlierFit(NamedTuple):
    score: OutlierScore
    sample: Array  # of the training rows
    scores: Array  # of the sample
    null_scores: Array  # the same, each by a Gaussian that was fitted without its row
    automatic_cutoff: float


class _Sample(NamedTuple):
    """The rows that a fit learns from, in random order."""

    rows: Array  # as they were given
    complete: Array  # with their holes filled
    Z: Array  # standardised too
    points: Array  # softened too
    blurred: Array  # Z, with each discrete cell moved half a step
    is_trusted: Array


def fit_outlier_score(
    table: TrainingRows, n_components: int | None, n_neighbors: int, backend: Backend
) -> OutlierFit:
    """None chooses the number of components."""
    rng, rows = table.rng(), draw_sample(table)
    centre, spreads, steps = summary = summarise_columns(rows, backend)
    units = units_of(centre, np.clip(steps, spreads, MOST_STEP_SPREADS * spreads), _LARGEST)
    learnt = learn_cells(rows, summary, CELL_FLAG_RATE, False, backend) if table.has_holes else None
    complete = rows if learnt is None else learnt.model.fill(rows, backend)
    Z = unit_free(complete, units)
    points = soften(Z)
    m = max(CANDIDATE_ROWS, CANDIDATE_ROWS_PER_COLUMN * len(centre))
    is_trusted = np.zeros(len(Z), bool)
    is_trusted[:m] = _is_trusted(Z[:m], points[:m], rng, backend)
    # The trusted rows may all share one level of a discrete column. Its others are not far off.
    half_steps = (steps / units.scale / 2).astype(np.float32)
    blurred = Z + half_steps * rng.choice([-1.0, 1.0], Z.shape) if steps.any() else Z
    sample = _Sample(rows, complete, Z, points, blurred, is_trusted)

    gaussian = Gaussian.of(blurred[is_trusted], n_components)
    plan = _with_references(sample, units, gaussian, n_neighbors, backend)
    scorer = backend.prepare_scorer(plan)
    terms = backend.outlier_terms(scorer, complete)
    weights, is_regular = plan.weights / _usual_sizes(terms), _is_regular(terms)
    describe = functools.partial(describe_cells, rows, summary, is_regular, CELL_FLAG_RATE)
    cells = learnt.model if learnt else PendingCells(describe)
    score = OutlierScore(
        *units,
        gaussian,
        cells,
        plan.references,
        plan.n_trusted,
        plan.first_regular,
        plan.k_trusted,
        plan.k_regular,
        weights,
    )
    scores = score.scores(rows, backend) if learnt else terms @ weights

    def terms_of(standardised: Array) -> Array:
        return backend.outlier_terms(scorer, units.centre + units.scale * standardised)

    apart, floor = standing_apart(scores), gaussian_floor(scores, blurred)
    if floor > apart and _has_gaps(
        blurred[np.flatnonzero(is_regular)[:SURVEY_ROWS]], terms_of, rng
    ):
        # A Gaussian would explain the rows in those gaps, so the rule of a box plot serves too.
        floor = min(floor, _joint_fence(terms, weights))
    if np.mean(scores > apart) > MOST_FRINGE and _falls_apart(points, backend):
        # So many rows, and separate from the rest, are a second kind of normal row.
        floor = max(floor, min(_joint_fence(terms, weights), above_a_gap(scores)))
    null = _held_out(score, sample, scores, terms, terms_of)
    return OutlierFit(score, rows, scores, null, max(apart, floor, tied_floor(scores, Z)))


def _with_references(
    sample: _Sample, units: Units, gaussian: Gaussian, n_neighbors: int, backend: Backend
) -> OutlierPlan:
    """The first trusted rows, and the regular ones among them. The weights are not yet scaled."""
    points, is_trusted = sample.points, sample.is_trusted
    chosen = np.flatnonzero(is_trusted)[: max(TRUSTED_REFERENCES, 4 * n_neighbors)]
    last = chosen[-1] if len(chosen) < is_trusted.sum() else len(points)
    k, weights = min(n_neighbors, len(chosen) - 1), np.array(TERM_WEIGHTS)
    plan = OutlierPlan(
        units, gaussian.mean, gaussian.precision, points[chosen], len(chosen), 0, k, 1, weights
    )
    # The trusted rows cover only the densest parts of a curved shape. The regular ones cover all.
    first_rows = sample.complete[: max(last, START_ROWS)]
    is_regular = _is_regular(backend.outlier_terms(backend.prepare_scorer(plan), first_rows))
    references = points[np.append(chosen, np.flatnonzero(is_regular[:last] & ~is_trusted[:last]))]
    k_regular = min(max(n_neighbors // 2, 1), len(references) - 1)
    return plan._replace(references=references, k_regular=k_regular)


def _is_trusted(Z: Array, points: Array, rng: np.random.Generator, backend: Backend) -> Array:
    """The majority that lies where rows are dense, and not far from the robust subspace.

    Density keeps the core of every large group. The subspace keeps out a small tight cluster,
    which can be the densest place of all.
    """
    survey, (n, p) = points[:SURVEY_ROWS], Z.shape
    k = min(max(int(DENSITY_SHARE * len(survey)), 3), len(survey) - 1)
    _, squared = backend.nearest_references(survey, points, k + 1, with_ids=False)
    radii = without_itself(squared, squared, SAME_POINT) @ np.ones(k)

    variances = np.linalg.svd(survey - survey.mean(axis=0), compute_uv=False) ** 2
    d = count_above_noise(variances, variances.mean(), math.inf, p)  # Kaiser's rule
    d = min(d, MOST_START_COMPONENTS, max(p - 1, 1))
    off = locate(Z, robust_start(Z[:START_ROWS], d, rng, backend).subspace, backend).squared
    bound = min(beyond_the_bulk(off, DISTRUST_DEVIATIONS), fence(off))
    is_far = off > max(bound, *quantiles(off, 1 - LARGEST_OUTLYING_GROUP), RIDGE)
    is_trusted = np.zeros(n, bool)
    is_trusted[np.lexsort((radii, is_far))[: max(math.ceil(TRUSTED_SHARE * n), 2)]] = True
    return is_trusted


def _is_regular(terms: Array) -> Array:
    """By the first four terms."""
    terms, weights = terms[:, :-1], (TERM_WEIGHTS / _usual_sizes(terms))[:-1]
    return terms @ weights <= _joint_fence(terms, weights)


def _joint_fence(terms: Array, weights: Array) -> float:
    """The fence of the scores, or the score of a row that is at the fence of every term.

    The first alone is too tight where some terms hardly vary, as with two blobs.
    """
    return float(max(fence(terms @ weights), weights @ fence(terms)))


def _has_gaps(rows: Array, terms_of: Callable[[Array], Array], rng: np.random.Generator) -> bool:
    """Whether Gaussian rows of the same covariance lie much farther from the regular neighbours."""
    mean = rows.mean(axis=0)
    drawn = mean + rng.standard_normal((DRAWN_ROWS, len(rows))) @ (rows - mean) / len(rows) ** 0.5
    own, gaussian = (median(terms_of(one)[:, -1]) for one in (rows, drawn))
    return bool(gaussian > GAP_FACTOR * own)


def _falls_apart(points: Array, backend: Backend) -> bool:
    """Whether the graph of nearest neighbours leaves many rows outside its largest piece."""
    points = points[:START_ROWS]
    points = points[find_copies(points).first]
    ids, _ = backend.nearest_references(points, points, min(GRAPH_NEIGHBORS + 1, len(points)))
    _, pieces = connected_components(
        as_adjacency(ids, np.ones(ids.shape), len(ids)), directed=False
    )
    return bool(np.bincount(pieces).max() < (1 - MOST_FRINGE) * len(points))


def _usual_sizes(terms: Array) -> Array:
    """Each term's upper quartile; its mean if ties make that zero."""
    (quartiles,), means = quantiles(terms, 0.75), terms.mean(axis=0)
    rounding = 1e-9
    return np.where(quartiles > rounding, quartiles, np.where(means > rounding, means, 1))


def _held_out(
    score: OutlierScore,
    sample: _Sample,
    scores: Array,
    terms: Array,
    terms_of: Callable[[Array], Array],
) -> Array:
    """Each row's score as if it were new. Its neighbours already pass over it."""
    unseen, trusted = terms.copy(), np.flatnonzero(sample.is_trusted)
    for fold in range(min(FOLDS, len(trusted))):
        rows, others = trusted[fold::FOLDS], np.delete(trusted, slice(fold, None, FOLDS))
        gaussian = Gaussian.of(sample.blurred[others], score.gaussian.n_components)
        unseen[rows, 1:3] = gaussian_terms(sample.Z[rows] - gaussian.mean, gaussian.precision)
    # Without a row that alone departs from a column's one value, that column would be constant.
    departs = np.abs(sample.rows - score.centre) > 0
    departs &= np.count_nonzero(departs, axis=0) == 1
    lone = np.flatnonzero(departs.any(axis=1))
    unseen[lone] = terms_of(np.where(departs[lone], CONSTANT_LIMIT, sample.Z[lone]))
    # As a factor, since the score of a row with holes is not the sum of its terms.
    return scores * ((unseen @ score.weights + 1e-300) / (terms @ score.weights + 1e-300))
