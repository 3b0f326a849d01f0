"""The evidence for the outlier model: where the rows lie, and how far that can be trusted."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Kernels
from steadfit._rgdr.matrix import Located
from steadfit._rgdr.outliers import Evidence, noise_floor
from steadfit._rgdr.projection import Projection
from steadfit._rgdr.scatter import distance_cutoff
from steadfit._rgdr.start import Sample, Start, principal_axes, squared_distances
from steadfit._rgdr.table import Table, as_dense
from steadfit._typing import Array

# Variances from this many rows are within 1.5%, and the flag rate within a tenth of itself.
_CUTOFF_ROWS = 10_000
# The share of regular rows that may be mistaken for outliers, where only the bulk matters.
_IRREGULAR_RATE = 0.005
# A fit on four fifths of the rows overstates the optimism by a quarter: a small error, and on the
# side of fewer false alarms.
_FOLDS = 5
# Enough rows to see that half of a column's values repeat.
_TIE_ROWS = 500


def gather_evidence(
    table: Table, sample: Sample, projection: Projection, fitted: Start, kernels: Kernels
) -> Evidence:
    """`sample` is scaled, and repaired if the fit was."""
    parts = table.on_sample(_CUTOFF_ROWS, _locate, projection, kernels)
    scores, squared, repaired_squared, holes = map(np.concatenate, zip(*parts, strict=True))
    d, p = projection.components.shape
    floor = noise_floor(fitted.spread, fitted.subspace.mean)
    if sample.n_drawn == len(squared) and table.n_rows <= _CUTOFF_ROWS and d < p:
        optimism = np.zeros(len(squared))
        is_regular = _is_regular(repaired_squared[sample.rows], floor)
        optimism[sample.rows] = _measure_optimism(sample.points, is_regular, d)
    else:
        optimism = _expected_optimism(repaired_squared, table.n_rows, d)
    unexplained = None
    if projection.is_cellwise:  # wrong cells count in a distance, but are no part of the variance
        unexplained = float(repaired_squared[_is_regular(repaired_squared, floor)].mean())
    # A row with no more values than components fits any subspace.
    is_telling = holes < max(p - d, 1)
    rows = is_telling if d + 2 < is_telling.sum() < len(holes) else slice(None)
    located = Located(scores[rows], squared[rows])
    return Evidence(located, fitted.spread, floor, _has_ties(sample.X), optimism[rows], unexplained)


def _locate(X: Any, projection: Projection, kernels: Kernels) -> tuple[Array, Array, Array, Array]:
    """For each row with values: its repaired coordinates, its squared distance as it is and as
    repaired, and its number of missing cells."""
    holes = np.zeros(X.shape[0], np.intp)
    if projection.cells is not None:
        X = as_dense(X)
        holes = np.isnan(X).sum(axis=1)
        X, holes = X[holes < X.shape[1]], holes[holes < X.shape[1]]
    if not len(holes):
        return np.empty((0, projection.n_components)), np.empty(0), np.empty(0), holes
    located = repaired = projection.locate(X, kernels)
    if projection.is_cellwise:
        repaired = projection.locate(X, kernels, repaired=True)
    if located is None or repaired is None:
        raise ValueError("X holds rows too far from the rest for float64. Rescale or drop them.")
    return repaired.scores, located.squared, repaired.squared, holes


def _is_regular(squared: Array, floor: float) -> Array:
    return squared <= max(distance_cutoff(squared, _IRREGULAR_RATE) * (1 + 1e-9), floor) ** 2


def _has_ties(X: Any) -> bool:
    """Whether, in some column that is not constant, half of the values repeat another."""
    if sp.issparse(X):
        return True
    ordered = np.sort(X[:: 1 + len(X) // _TIE_ROWS], axis=0)
    repeats = (ordered[1:] == ordered[:-1]).mean(axis=0) if len(ordered) > 1 else np.zeros(1)
    return bool(((repeats >= 0.5) & (repeats < 1)).any())


def _measure_optimism(points: Array, is_regular: Array, n_components: int) -> Array:
    """How much larger each regular row's squared distance is from a subspace fitted without it.

    A subspace leans towards its own rows. With few of them, cutoffs from their distances would flag
    most new rows.
    """
    regular = points[is_regular]
    optimism = np.zeros(len(points))
    if len(regular) < 3:
        return optimism
    seen = squared_distances(regular, principal_axes(regular, n_components))
    # By distance from the centre, so that the folds do not depend on the order of the rows.
    by_distance = np.argsort(np.linalg.norm(regular - regular.mean(axis=0), axis=1), kind="stable")
    unseen = np.empty(len(regular))
    for fold in range(min(_FOLDS, len(regular))):
        held_out = by_distance[fold::_FOLDS]
        others = np.delete(regular, held_out, axis=0)
        subspace = principal_axes(others, min(n_components, max(len(others) - 1, 1)))
        unseen[held_out] = squared_distances(regular[held_out], subspace)
    optimism[is_regular] = unseen - seen
    return optimism


def _expected_optimism(squared: Array, n_rows: int, n_components: int) -> Array:
    """The same for many rows, from the mean leverage of a regression on the components."""
    leverage = min((n_components + 1) / n_rows, 0.5)
    return squared * (1 / (1 - leverage) ** 2 - 1)
