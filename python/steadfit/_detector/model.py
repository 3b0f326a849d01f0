"""The fitted model of RGDRDetector. Here a higher score is more outlying."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend import Backend
from steadfit._cells import CellModel, standardise
from steadfit._detector.cutoff import Cutoff
from steadfit._detector.terms import ScaledRows, Term
from steadfit._estimator import Axes, Columns, Record
from steadfit._runtime import SILENT, Progress, map_in_threads, row_blocks, single_threaded_blas
from steadfit._typing import Array

# A sum over fewer cells is smaller but also less steady. Scaling it up by this power of the share
# that is left, and not by the first, keeps the rate of alarms about level as cells go missing.
_HOLE_POWER = 0.7
_BLOCK_CELLS = 1 << 18  # a block's few arrays stay in the cache, and it repays a thread


@dataclass(frozen=True, eq=False)
class Scorer(Record, kind="detector scorer"):
    """Its methods take dense rows with NaN for missing, and no infinity."""

    centre: Annotated[Array, Axes("features")]
    scale: Annotated[Array, Axes("features")]
    cells: CellModel  # fills the holes
    terms: tuple[Term, ...]  # of (X - centre) / scale: the trusted neighbours, the subspace, others
    weights: Annotated[Array, Axes("terms")]
    least_fence: float  # the automatic cutoff is never below it

    def __post_init__(self) -> None:
        if np.shape(self.weights) != (len(self.terms),) or not np.all(np.asarray(self.scale) > 0):
            raise ValueError("the detector's weights or scale are not valid")

    @property
    def trusted_neighbors(self) -> Term:
        return self.terms[0]

    @property
    def subspace(self) -> Term:
        return self.terms[1]

    def scores(self, X: Array, backend: Backend, progress: Progress = SILENT) -> Array:
        return _by_blocks(self._scores, X, np.empty(len(X)), backend, progress)

    def parts(self, X: Array, backend: Backend) -> Array:
        """Each feature's part in each row's score. A missing cell has none."""
        return _by_blocks(self._parts, X, np.empty(X.shape), backend, SILENT)

    def _scores(self, X: Array, backend: Backend) -> Array:
        has_holes = np.isnan(X).any(axis=1)
        scores = np.empty(len(X))
        if not has_holes.all():
            rows = ScaledRows.of(standardise(X[~has_holes], self.centre, self.scale))
            totals = [term.totals(rows, backend) for term in self.terms]
            scores[~has_holes] = np.einsum("t,ti->i", self.weights, totals)
        if has_holes.any():
            scores[has_holes] = self._parts(X[has_holes], backend).sum(axis=1)
        return scores

    def _parts(self, X: Array, backend: Backend) -> Array:
        filled = self.cells.fill(X.astype(np.float64, copy=False), backend)
        rows = ScaledRows.of(standardise(filled, self.centre, self.scale))
        parts = np.zeros(X.shape)
        for weight, term in zip(self.weights, self.terms, strict=True):
            part = term.parts(rows, backend)
            part *= weight
            parts += part
        observed = ~np.isnan(X)
        parts *= observed
        shares = np.maximum(np.count_nonzero(observed, axis=1), 1) / X.shape[1]
        parts *= shares[:, None] ** -_HOLE_POWER
        return parts


def _by_blocks(
    compute: Callable[[Array, Backend], Array],
    X: Array,
    out: Array,
    backend: Backend,
    progress: Progress,
) -> Array:
    # At least a few hundred rows, or preparing the neighbour search would cost more than using it.
    blocks = row_blocks(len(X), X.shape[1], entries=max(_BLOCK_CELLS, 256 * X.shape[1]))
    serial, threads = backend.serial(), min(backend.thread_count(), len(blocks))
    with single_threaded_blas:
        results = map_in_threads(lambda rows: compute(X[rows], serial), blocks, threads)
        for rows, result in zip(blocks, results, strict=True):
            out[rows] = result
            progress.advance(len(result))
    return out


@dataclass(frozen=True, eq=False)
class DetectorModel(Record, kind="detector"):
    columns: Columns
    scorer: Scorer
    cutoff: Cutoff
