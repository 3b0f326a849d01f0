"""Samples of the training rows that are the same however the rows are split."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._runtime import Shards, draw_rows, stack_rows
from steadfit._softmax.rows import Rows
from steadfit._typing import Array


class Sample(NamedTuple):
    X: Any  # a float64 copy
    weights: Array
    positions: Array  # among all the rows
    D: Array


def sample_rows(
    shards: Shards[Rows], count: int, rng: np.random.Generator, columns: Array | None = None
) -> Sample:
    """At most `count` of the rows with positive weight, with all their features or `columns`."""
    drawn = draw_rows(dict(shards.gather(count_weighted)), count, rng)
    blocks, *rest = zip(*shards.gather(_take_weighted, drawn, columns), strict=True)
    return Sample(stack_rows(list(blocks)), *map(np.concatenate, rest))


def count_weighted(rows: Rows) -> tuple[int, int]:
    """A part's first row, and how many of its rows have weight."""
    return rows.first_row, int(np.count_nonzero(rows.weights > 0))


def _take_weighted(rows: Rows, drawn: dict[int, Array], columns: Array | None) -> Sample:
    positions = drawn[rows.first_row]
    if not rows.weights.all():
        positions = np.flatnonzero(rows.weights)[positions]
    X = rows.X[positions] if columns is None else rows.X[positions][:, columns]
    return Sample(X, rows.weights[positions], rows.first_row + positions, rows.D[positions])
