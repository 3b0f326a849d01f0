"""Which cells of a row are wrong: a search among sets of cells, and each cell's probability.

Adding a cell to the set that is out multiplies the set's weight by that cell's odds.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from steadfit._backend.types.cleaning import Evidence, MixedRows, Request
from steadfit._cleaning.assessment import take_rows
from steadfit._typing import Array

Weigh = Callable[[MixedRows, Request], Evidence]

_MOST_MOVES = 4
_COLUMNS_PER_CELL = 12  # a move drops one cell for so many columns
_WILD_ODDS = 1e4
_MOST_RETRIALS = 3  # in a row: of its least certain cells


def search(weigh: Weigh, rows: MixedRows, request: Request) -> Evidence:
    """Move `rows.out`, in place, to each row's likeliest set, and return the evidence given it.

    In a move a row restores the cells whose odds are under 1, or else drops its worst.
    """
    evidence, moving = weigh(rows, request), np.arange(len(rows.out))
    for _ in range(_MOST_MOVES):
        moving = moving[((evidence.odds[moving] > 1) != rows.out[moving]).any(axis=1)]
        if not len(moving):
            break
        rows.out[moving] ^= _move(evidence.odds[moving], rows.out[moving])
        weigh_again(weigh, rows, request, moving, evidence)
    return evidence


def weigh_again(
    weigh: Weigh, rows: MixedRows, request: Request, changed: Array, evidence: Evidence
) -> None:
    """Replace the evidence of the `changed` rows."""
    if request.quantile_levels is not None:
        request = request._replace(quantile_levels=request.quantile_levels[changed])
    new = weigh(take_rows(rows, changed), request)
    for whole, part in zip(evidence[:-1], new[:-1], strict=True):
        whole[changed] = part
    if request.parts:
        evidence.parts[:, changed] = new.parts


def _move(odds: Array, out: Array) -> Array:
    restored = out & (odds <= 1)
    candidates = np.where(out | restored.any(axis=1, keepdims=True), 0, odds)
    count = math.ceil(odds.shape[1] / _COLUMNS_PER_CELL)
    least = np.sort(candidates, axis=1)[:, -count, None]
    # A cell far less suspect than the worst may only suffer from it, and waits for the next move.
    least = np.maximum(least, candidates.max(axis=1, keepdims=True) ** 0.5)
    return restored | ((candidates >= least) & (candidates > 1))


def probabilities(weigh: Weigh, rows: MixedRows, odds: Array, is_far: Array) -> Array:
    """Each cell's probability of being wrong, once other explanations of its row are weighed in.

    A cell that is out is put back, to see whether others could take its blame. So two columns that
    only follow each other share it. None can answer for a wild cell that `is_far` in its column.
    """
    result = odds / (1 + odds)
    at, columns = np.nonzero(rows.out & ~(is_far & (odds > _WILD_ODDS)))
    n_less_certain = (rows.out[at] & (odds[at] < odds[at, columns, None])).sum(axis=1)
    at, columns = at[n_less_certain < _MOST_RETRIALS], columns[n_less_certain < _MOST_RETRIALS]
    if not len(at):
        return result
    retrial, own = take_rows(rows, at), (np.arange(len(at)), columns)
    retrial.out[own] = False
    if_wrong, if_true = odds[at], weigh(retrial, Request()).odds
    if_wrong[own] = if_true[own] = 0
    wrong = odds[at, columns] * _weight_nearby(if_wrong, retrial.out)
    true = _weight_nearby(if_true, retrial.out)
    true /= wrong + true
    rivals = np.where(retrial.out, 0, if_true)
    np.maximum.at(result, at, true[:, None] * rivals / (1 + rivals.sum(axis=1, keepdims=True)))
    result[at, columns] = 1 - true
    return result


def _weight_nearby(odds: Array, out: Array) -> Array:
    """Of the sets that restore any cells and drop at most one more, over that of the set `out`."""
    restoring = np.log1p(1 / np.maximum(odds, 1e-9)).sum(axis=1, where=out)
    return (1 + odds.sum(axis=1, where=~out)) * np.exp(np.minimum(restoring, 200))
