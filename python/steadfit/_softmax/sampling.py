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


def sample_rows(shards: Shards[Rows], count: int, rng: np.random.Generator) -> Sample:
    """At most `count` of the rows with positive weight."""
    drawn = draw_rows(dict(shards.gather(count_weighted)), count, rng)
    blocks, weights, positions = zip(*shards.gather(_take_weighted, drawn), strict=True)
    return Sample(stack_rows(list(blocks)), np.concatenate(weights), np.concatenate(positions))


def count_weighted(rows: Rows) -> tuple[int, int]:
    """A part's first row, and how many of its rows have weight."""
    return rows.first_row, int(np.count_nonzero(rows.weights > 0))


def _take_weighted(rows: Rows, drawn: dict[int, Array]) -> Sample:
    positions = np.flatnonzero(rows.weights > 0)[drawn[rows.first_row]]
    return Sample(rows.X[positions], rows.weights[positions], rows.first_row + positions)
