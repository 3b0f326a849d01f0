"""The score for clean training rows: the distance from the nearest of them. Nothing is trimmed."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.detector import SAME_ROW, NoveltyPlan, Units, stretched, without_itself
from steadfit._detector.constants import (
    CANDIDATES,
    FILLING_ROUNDS,
    FOLDS,
    LEAST_RIDGE,
    MOST_REFERENCE_CELLS,
    MOST_UNITS,
    NOVELTY_NEIGHBORS,
    NOVELTY_REFERENCES,
    WHITENED_WEIGHT,
)
from steadfit._detector.gaussian import Gaussian
from steadfit._detector.score import Score, unit_free, units_of
from steadfit._estimator import Axes
from steadfit._robust import shuffled_rows
from steadfit._runtime import Progress, row_blocks
from steadfit._typing import Array

_LARGEST = 1e12  # standardised values are cut off here, so that their squares fit in float32


@dataclass(frozen=True, eq=False)
class NoveltyScore(Score, kind="novelty score"):
    """The mean squared distance from the nearest references, after `metric`'s whitening."""

    metric_axes: Annotated[Array, Axes("metric axes", "features")]
    metric_variances: Annotated[Array, Axes("metric axes")]
    metric_residual: float
    references: Annotated[Array, Axes("references", "features")]  # whitened, in float32
    n_neighbors: int  # that shaped the metric

    @functools.cached_property
    def metric(self) -> Gaussian:
        origin = np.zeros(len(self.centre))
        return Gaussian(origin, self.metric_axes, self.metric_variances, self.metric_residual)

    @property
    def plan(self) -> NoveltyPlan:
        k = min(NOVELTY_NEIGHBORS, len(self.references) - 1)
        return NoveltyPlan(self.units, self.metric.whitening, self.references, k)

    def filled(self, X: Array, backend: Backend) -> Array:
        ids, gaps = self._neighbors(X, backend)
        Z = (self._standardised_references[ids] + gaps).mean(axis=1)
        return np.where(np.isnan(X), self.centre + self.scale * Z, X)

    def _parts(self, X: Array, backend: Backend) -> Array:
        parts = np.empty(X.shape)
        for rows in row_blocks(len(X), CANDIDATES * X.shape[1], entries=1 << 18):
            parts[rows] = self._squared(self._neighbors(X[rows], backend)[1]).mean(axis=1)
        # Whitening smears a little of a row's distance into its holes.
        totals = parts.sum(axis=1, keepdims=True)
        parts *= ~np.isnan(X)
        parts *= totals / (parts.sum(axis=1, keepdims=True) + 1e-300)
        return parts

    def _neighbors(self, X: Array, backend: Backend) -> tuple[Array, Array]:
        """Each row's nearest references, and its gaps from them.

        Towards each reference, a hole takes the value that brings the row nearest.
        """
        Z, holes = unit_free(X, self.units), np.isnan(X)
        points = stretched(self.gaussian.filled(Z), self.metric.whitening)
        count = min(CANDIDATES, len(self.references))
        ids, _ = backend.nearest_references(self.references, points, count)
        gaps = self.metric.shortest(Z[:, None] - self._standardised_references[ids], holes)
        squared, each = self._squared(gaps).sum(axis=2), np.arange(len(X))[:, None]
        nearest = np.argsort(squared, axis=1, kind="stable")[:, : self.plan.k + 1]
        # The references have been whitened in float32 and back, which blurs an exact match.
        blur = 1e-13 * np.einsum("ij,ij->i", points, points, dtype=np.float64)[:, None]
        nearest = without_itself(nearest, squared[each, nearest] - blur, SAME_ROW * X.shape[1])
        return ids[each, nearest], gaps[each, nearest]

    def _squared(self, gaps: Array) -> Array:
        whitened = self.metric.whitening.times(gaps.reshape(-1, gaps.shape[-1]))
        return np.square(whitened, out=whitened).reshape(gaps.shape)

    @functools.cached_property
    def _standardised_references(self) -> Array:
        return self.metric.power(0.5).times(self.references.astype(np.float64))


def fit_novelty_score(
    X: Array,
    groups: Array | None,
    n_components: int | None,
    n_neighbors: int,
    rng: np.random.Generator,
    backend: Backend,
    progress: Progress,
) -> tuple[NoveltyScore, Array, Array]:
    """The score, its sample of X, and each row's score by a fit without its fold."""
    order = shuffled_rows(X, len(X), rng)
    size = min(max(MOST_REFERENCE_CELLS // X.shape[1], 1000), NOVELTY_REFERENCES)
    # With few rows for each column, some directions are thin by chance. The folds get the same
    # ridge, or they would stretch those less, and their scores would be too low.
    n = min(size, len(X))
    ridge = float(np.clip((X.shape[1] / n) ** 2, LEAST_RIDGE, 1)) / n

    def fit_on(rows: Array) -> NoveltyScore:
        sample = X[rows[:size]].astype(np.float64)
        units = _units(sample, X, rows)
        Z, gaussian = _completed(unit_free(sample, units), n_components)
        k = min(n_neighbors, len(Z) - 1)
        metric = _local_metric(Z, k, ridge, backend)
        shape = metric.components, metric.variances, metric.residual_variance
        return NoveltyScore(*units, gaussian, *shape, stretched(Z, metric.whitening), k)

    folds = np.arange(len(X)) % FOLDS
    if groups is not None:  # neighbouring groups share a fold, so those of a series are blocks
        folds = groups[order] * FOLDS // (groups.max() + 1)
    null = np.empty(len(X))
    for fold in np.unique(folds):
        held_out, others = order[folds == fold], order[folds != fold]
        if len(others) < 2:
            raise ValueError(
                "novelty=True holds out a fifth of the rows, or of the groups, to set its cutoff, "
                f"and needs two rows beside them. X has {len(X)} samples with values."
            )
        # With units of its own too: a rare value surprises only the fit that has not seen it.
        without = fit_on(others)
        null[held_out] = without.scores(X[held_out], backend)
        progress.advance(len(held_out))
    return fit_on(order), X[order[:size]].astype(np.float64), null


def _units(sample: Array, X: Array, rows: Array) -> Units:
    """The mean distance from the median, which counts a rare mode but not one wild cell."""
    centre, spreads = np.zeros((2, X.shape[1]))
    for j, column in enumerate(sample.T):
        values = np.sort(column[~np.isnan(column)])
        if not len(values) or values[0] == values[-1]:  # the sample may have missed a rare value
            values = np.sort(X[rows, j][~np.isnan(X[rows, j])]).astype(np.float64)
        if not len(values):
            continue
        centre[j] = values[(len(values) - 1) // 2]
        distances = np.abs(values - centre[j])
        moved = distances[distances > 1e-14 * abs(centre[j])]
        unit = np.median(moved) if len(moved) else 0
        spreads[j] = max(np.minimum(distances, MOST_UNITS * unit).mean(), unit / 2)
    return units_of(centre, spreads, _LARGEST)


def _completed(Z: Array, n_components: int | None) -> tuple[Array, Gaussian]:
    """The rows with their holes filled, and the Gaussian that fills them."""
    completed = np.nan_to_num(Z)
    gaussian = Gaussian.of(completed, n_components)
    for _ in range(FILLING_ROUNDS if np.isnan(Z).any() else 0):
        completed = gaussian.filled(Z)
        gaussian = Gaussian.of(completed, n_components)
    return completed, gaussian


def _local_metric(Z: Array, k: int, ridge: float, backend: Backend) -> Gaussian:
    """The Euclidean distance, plus that whitened by the gaps between neighbouring rows.

    A direction in which neighbours hardly differ then counts for more: it is a relation among the
    columns, which holds within every mode.
    """
    p = Z.shape[1]
    points = Z.astype(np.float32)
    ids, _ = backend.nearest_references(points, points, k + 1)
    basis = np.linalg.qr(Z[:p].T)[0].T  # spans the gaps, in at most as many directions as rows
    within = Z @ basis.T
    scatter = np.zeros((len(basis), len(basis)))
    for neighbors in ids.T[1:]:
        gaps = within - within[neighbors]
        scatter += gaps.T @ gaps
    variances, axes = np.linalg.eigh(scatter)
    variances = np.append(np.maximum(variances, 0), 0)  # the last stands for all other directions
    if not variances.any():  # every row has k copies
        variances += 1
    variances *= p / variances.sum()
    gains = 1 / (variances + ridge)
    gains *= WHITENED_WEIGHT * p / (gains @ variances)
    shrunk = 1 / (1 + gains)
    return Gaussian(np.zeros(p), axes.T @ basis, shrunk[:-1], float(shrunk[-1]))
