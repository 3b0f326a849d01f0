"""Folds that follow from the features, so that the order of the rows does not matter."""

from __future__ import annotations

import math

import numpy as np

from steadfit._backend import Backend
from steadfit._softmax.mapped import Mapped
from steadfit._typing import Array

_FOLDS = 4
# With fewer distinct rows, held-out scores are mostly noise, and the defaults are safer.
_LEAST_DISTINCT_ROWS = 40
# This many held-out rows tell candidates apart well enough; more would only cost time.
_ENOUGH_HELD_OUT = 4000


def held_out_rows(mapped: Mapped, weights: Array, seed: int, backend: Backend) -> list[Array]:
    """The rows that each fold holds out; no folds if there are too few rows.

    Rows are dealt out in their order along a random direction. Equal rows stay together, so a
    whole weight acts as that many copies.
    """
    direction = np.zeros((2, len(mapped.features.variance) + 1))
    direction[0, :-1] = np.random.default_rng(seed).normal(size=direction.shape[1] - 1)
    used = np.flatnonzero(weights)
    along = backend.logits(mapped.rows, direction)[used, 0]
    order = np.argsort(along)
    # Equal rows can differ by the rounding of a product.
    is_new = np.diff(along[order]) > 1e-10 * along.std()
    rank = np.append(0, np.cumsum(is_new))
    n_distinct = int(rank[-1]) + 1
    if n_distinct < _LEAST_DISTINCT_ROWS:
        return []
    n_parts = max(_FOLDS, n_distinct // _ENOUGH_HELD_OUT)
    n_folds = min(_FOLDS, math.ceil(_ENOUGH_HELD_OUT * n_parts / n_distinct))
    return [np.sort(used[order[rank % n_parts == fold]]) for fold in range(n_folds)]
