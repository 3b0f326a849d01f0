"""The evidence for the outlier model: where the rows lie, and how far that can be trusted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._estimator import as_dense
from steadfit._robust import (
    Located,
    Sampler,
    Start,
    StartSample,
    distance_cutoff,
    held_out_factor,
    locate,
    principal_axes,
)
from steadfit._subspace.constants import CUTOFF_ROWS, FOLDS, IRREGULAR_RATE, TIE_ROWS, TIED_SHARE
from steadfit._subspace.outliers import Evidence, noise_floor
from steadfit._subspace.projection import Projection, join
from steadfit._typing import Array


def gather_evidence(
    sampler: Sampler,
    sample: StartSample,
    projection: Projection,
    fitted: Start,
    column_variance: Callable[[], float],
    backend: Backend,
    cross_validate: bool,
) -> Evidence:
    """`sample` is scaled, and repaired if the fit was. Only a small table is cross-validated."""
    parts, order = sampler.apply(CUTOFF_ROWS, _locate, projection, backend)
    holes = np.concatenate([part[2] for part in parts])[order]
    order, holes = order[holes < len(projection.mean)], holes[holes < len(projection.mean)]
    located = repaired = join([part[0] for part in parts]).take(order)
    if projection.is_cellwise:
        repaired = join([part[1] for part in parts]).take(order)
    if not np.isfinite(located.squared).all():
        raise ValueError("X holds rows too far from the rest for float64. Rescale or drop them.")
    (d, p), n = projection.components.shape, len(located.squared)
    floor = noise_floor(fitted.spread, fitted.subspace.mean)
    if cross_validate and sample.n_drawn == n and sampler.n_rows <= CUTOFF_ROWS and d < p:
        optimism = np.zeros(n)
        is_regular = _is_regular(repaired.squared[sample.rows], floor)
        optimism[sample.rows] = _measure_optimism(sample.points, is_regular, d, backend)
    else:
        optimism = repaired.squared * (held_out_factor(sampler.n_rows, d) - 1)
    # A row with no more values than components fits any subspace.
    is_telling = holes < max(p - d, 1)
    has_enough = bool(is_telling.sum() > d + 2)
    rows = np.flatnonzero(is_telling) if has_enough else np.arange(n)
    # Without enough such rows the others must serve, and their filled cells act as ties do.
    is_tied = has_ties(sample.X) or not (has_enough or is_telling.all())
    if len(rows) < n:
        located, repaired, optimism = located.take(rows), repaired.take(rows), optimism[rows]
    return Evidence(
        located,
        # On tied data the trusted rows may be one clump. The columns' own spreads count all groups.
        max(fitted.spread, column_variance()) if is_tied else fitted.spread,
        floor,
        is_tied,
        optimism,
        repaired if projection.is_cellwise else None,
    )


def _locate(X: Any, projection: Projection, backend: Backend) -> tuple[Located, Located, Array]:
    """The rows as they are and as repaired; and how many cells each lacks."""
    if projection.cells is None or X.shape[0] == 0:
        located = projection.locate_complete(X, backend)
        return located, located, np.zeros(X.shape[0], np.intp)
    X = as_dense(X)
    holes = np.isnan(X).sum(axis=1)
    filled, repaired = projection.cells.fill_and_repair(X, backend)
    located = projection.locate_filled(X, filled, backend)
    return located, projection.locate_complete(repaired, backend), holes


def _is_regular(squared: Array, floor: float) -> Array:
    return squared <= max(distance_cutoff(squared, IRREGULAR_RATE) * (1 + 1e-9), floor) ** 2


def has_ties(X: Any) -> bool:
    """Whether many of these distinct rows share a value in a column that is not constant."""
    X = X[:TIE_ROWS]
    if sp.issparse(X):
        counts = np.bincount(X.indices[X.data != 0], minlength=X.shape[1])
        if ((counts > 0) & (counts <= (1 - TIED_SHARE) * X.shape[0])).any():
            return True
        X = X[:, np.flatnonzero(counts)].toarray()
    run = max(int(TIED_SHARE * len(X)), 2)
    ordered = np.sort(X, axis=0)
    return bool(((ordered[run:] == ordered[:-run]) & (ordered[0] != ordered[-1])).any())


def _measure_optimism(
    points: Array, is_regular: Array, n_components: int, backend: Backend
) -> Array:
    """How much larger each regular row's squared distance is from a subspace fitted without it.

    A subspace leans towards its own rows. With few of them, cutoffs from their distances would flag
    most new rows.
    """
    regular = points[is_regular]
    optimism = np.zeros(len(points))
    if len(regular) < 3:
        return optimism
    seen = locate(regular, principal_axes(regular, n_components), backend).squared
    unseen = np.empty(len(regular))
    for fold in range(min(FOLDS, len(regular))):
        held_out = slice(fold, None, FOLDS)
        others = np.delete(regular, held_out, axis=0)
        subspace = principal_axes(others, min(n_components, max(len(others) - 1, 1)))
        unseen[held_out] = locate(regular[held_out], subspace, backend).squared
    optimism[is_regular] = unseen - seen
    return optimism
