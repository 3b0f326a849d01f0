"""Samples of the training rows that are the same however the rows are split."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._ldl.rows import Rows
from steadfit._runtime.shards import Shards, draw_rows, stack_rows
from steadfit._typing import Array


def sample_rows(shards: Shards[Rows], count: int, rng: np.random.Generator) -> tuple[Any, Array]:
    """A copy of at most `count` rows of X with positive weight, and their weights."""
    drawn = draw_rows(dict(shards.gather(_count_weighted)), count, rng)
    blocks, weights = zip(*shards.gather(_take_weighted, drawn), strict=True)
    return stack_rows(list(blocks)), np.concatenate(weights)


def sample_covariance(shards: Shards[Rows], shift: Array, variance: Array) -> Array:
    """The second moments of X - shift, with its columns scaled to give the diagonal `variance`.

    Correlations come from a sample, and are shrunk so that an unlucky one does bounded harm.
    """
    X, weights = sample_rows(shards, max(600, 3 * len(shift)), np.random.default_rng(0))
    X = X.toarray() if sp.issparse(X) else X
    X -= shift
    X *= np.sqrt(weights / weights.max())[:, None]
    moments = X.T @ X
    found = np.sqrt(moments.diagonal())
    scale = np.divide(np.sqrt(0.99 * variance), found, out=np.zeros_like(found), where=found > 0)
    moments *= scale
    moments *= scale[:, None]
    np.fill_diagonal(moments, variance)
    return moments


def _count_weighted(rows: Rows) -> tuple[int, int]:
    return rows.first_row, int(np.count_nonzero(rows.weights))


def _take_weighted(rows: Rows, drawn: dict[int, Array]) -> tuple[Any, Array]:
    positions = np.flatnonzero(rows.weights)[drawn[rows.first_row]]
    return rows.X[positions], rows.weights[positions]
