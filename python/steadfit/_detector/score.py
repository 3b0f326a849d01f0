"""What the detector's two scores share. Here a higher score is more outlying."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.detector import NoveltyPlan, OutlierPlan, Units
from steadfit._detector.constants import CONSTANT_LIMIT, CONSTANT_SCALE, HOLE_POWER
from steadfit._detector.gaussian import Gaussian
from steadfit._estimator import Axes, Record
from steadfit._runtime import map_in_threads, row_blocks, single_threaded_blas
from steadfit._typing import Array

_BLOCK_CELLS = 1 << 16  # a block's few arrays stay in the cache, and it repays a thread


@dataclass(frozen=True, eq=False)
class Score(Record, ABC):
    """Its methods take dense rows with NaN for missing, and no infinity."""

    centre: Annotated[Array, Axes("features")]
    scale: Annotated[Array, Axes("features")]
    limit: Annotated[Array, Axes("features")]
    gaussian: Gaussian  # of the standardised rows that are taken to be normal

    def __post_init__(self) -> None:
        if not (np.all(np.asarray(self.scale) > 0) and np.all(np.asarray(self.limit) > 0)):
            raise ValueError("the detector's scale is not positive")

    @property
    def units(self) -> Units:
        return Units(self.centre, self.scale, self.limit)

    @property
    @abstractmethod
    def plan(self) -> OutlierPlan | NoveltyPlan: ...

    @abstractmethod
    def filled(self, X: Array, backend: Backend) -> Array:
        """With what the rest of each row leads one to expect in its holes."""

    @abstractmethod
    def _parts(self, X: Array, backend: Backend) -> Array:
        """Each cell's part in its row's score, before any allowance for holes."""

    def prepared(self, backend: Backend) -> Any:
        """For `Backend.score_rows`, which scores the rows that have no holes."""
        if backend.name not in self._prepared:
            self._prepared[backend.name] = backend.prepare_scorer(self.plan)
        return self._prepared[backend.name]

    @functools.cached_property
    def _prepared(self) -> dict[str, Any]:
        return {}

    def scores(self, X: Array, backend: Backend) -> Array:
        scores, _ = backend.score_rows(self.prepared(backend), X)
        return self.with_holed_rows(scores, X, backend)

    def with_holed_rows(self, scores: Array, X: Array, backend: Backend) -> Array:
        """Put in the scores that `Backend.score_rows` left as NaN."""
        holed = np.flatnonzero(np.isnan(scores))
        by_blocks(
            lambda *given: self._observed_parts(*given).sum(axis=1), X, holed, scores, backend
        )
        return scores

    def parts(self, X: Array, backend: Backend) -> Array:
        """A missing cell has none. Their sum is a complete row's score within float32's error."""
        return by_blocks(self._observed_parts, X, np.arange(len(X)), np.empty(X.shape), backend)

    def _observed_parts(self, X: Array, backend: Backend) -> Array:
        parts, observed = self._parts(X, backend), ~np.isnan(X)
        shares = np.maximum(np.count_nonzero(observed, axis=1), 1) / X.shape[1]
        parts *= observed
        parts *= shares[:, None] ** -HOLE_POWER
        return parts


def units_of(centre: Array, spreads: Array, limit: float) -> Units:
    """A spread of 0 marks a constant column."""
    least = np.maximum(CONSTANT_SCALE * np.abs(centre), 1e-200)
    varies = spreads > 0
    return Units(centre, np.where(varies, spreads, least), np.where(varies, limit, CONSTANT_LIMIT))


def unit_free(X: Array, units: Units) -> Array:
    """Standardised and rounded, so that no later tie is decided by the last bits of a unit."""
    return np.clip(units.standardise(X), -1e30, 1e30).astype(np.float32).astype(np.float64)


def by_blocks(
    compute: Callable[[Array, Backend], Array], X: Array, rows: Array, out: Array, backend: Backend
) -> Array:
    """Set out[rows] to compute(X[rows]), in threads."""
    # At least a few hundred rows, or preparing the neighbour search would cost more than using it.
    blocks = row_blocks(len(rows), X.shape[1], entries=max(_BLOCK_CELLS, 256 * X.shape[1]))
    serial, threads = backend.serial(), min(backend.thread_count(), len(blocks))

    def on_block(block: slice) -> Array:
        return compute(X[rows[block]].astype(np.float64, copy=False), serial)

    with single_threaded_blas:
        for block, result in zip(blocks, map_in_threads(on_block, blocks, threads), strict=True):
            out[rows[block]] = result
    return out
