"""The folds of every search and calibration, and the repeated rows that would fool them.

Both follow from what the rows hold, so neither their order nor their chunks on a cluster matter.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._robust import find_copies
from steadfit._runtime import Shards, row_blocks
from steadfit._softmax import constants
from steadfit._softmax.rows import Rows
from steadfit._softmax.sampling import sample_rows
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# Equal rows can differ by the rounding of a product, relative to its usual size.
_ROUNDING = 1e-12
# Enough rows to tell a category from a measurement.
_ROWS_FOR_TIES = 64
# Leaving out one of this many parts of equal rows is nearly as leaving out one row.
_PARTS_OF_DRAWS = 8


class Fold(NamedTuple):
    """The weight of every row on each side."""

    train: Array
    test: Array

    @property
    def held_out(self) -> Array:
        return np.flatnonzero(self.test)


class Repeats(NamedTuple):
    """Which of the rows with weight have equal features.

    Such rows are copies, as after a join, and a model that has seen one knows the others. But where
    X is so coarse that rows are equal by chance, as with a few categories, they `are_draws`: new
    rows will repeat them too. A whole weight counts as that many rows in both cases.
    """

    weights: Array  # of all the rows
    positions: Array  # of those with weight, in their order along a random direction
    groups: Array  # which number the distinct ones among those, from 0 up
    top: Array
    counts: Array  # the observations that each stands for
    are_draws: bool

    def held_out_weights(self, n_parts: int, n_wanted: int, seed: int) -> list[Array]:
        """Deal the rows into `n_parts`, and give the weights of the first few of those."""
        if self.are_draws:
            # Dealt evenly, the labels of a held-out part would mirror those of the rest.
            chances = [1 / n_parts] * n_wanted + [1 - n_wanted / n_parts]
            dealt = np.random.default_rng(seed).multinomial(self.counts, chances)
            shares = dealt.T[:n_wanted] / self.counts
        else:
            labels = self.top[np.flatnonzero(np.diff(self.groups, prepend=-1))]
            # Labels go by their first row, so that their names do not matter.
            _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
            parts = np.empty(len(labels), np.intp)
            parts[np.argsort(first[codes], kind="stable")] = np.arange(len(labels)) % n_parts
            shares = parts[self.groups] == np.arange(n_wanted)[:, None]
        weights = np.zeros((n_wanted, len(self.weights)))
        weights[:, self.positions] = shares * self.weights[self.positions]
        return list(weights)

    def merge(self, summary: Summary, seed: int) -> tuple[Array, Any, Array]:
        """Rows that can each be left out alone: copies become one, and draws become a few.

        Gives the position of each one's features, a sparse matrix that averages the targets for
        each, and their weights. Those of copies have the mean 1, since a copy is no new evidence.
        """
        parts = [self.weights]
        if self.are_draws:
            parts = self.held_out_weights(_PARTS_OF_DRAWS, _PARTS_OF_DRAWS, seed)
        shape = (int(self.groups[-1]) + 1, len(self.weights))
        cells = self.groups, self.positions
        sums = sp.vstack(
            [sp.csr_matrix((part[self.positions], cells), shape) for part in parts], "csr"
        )
        sums.eliminate_zeros()
        sums = sums[sums.getnnz(axis=1) > 0]
        totals = np.asarray(sums.sum(axis=1)).ravel()
        unit = summary.weight_of_a_row if self.are_draws else totals.mean()
        return sums.indices[sums.indptr[:-1]], sp.diags(1 / totals) @ sums, totals / unit


def make_folds(
    shards: Shards[Rows], summary: Summary, n_folds: int, seed: int, enough: int | None = None
) -> list[Fold]:
    """Up to `n_folds` folds, stratified on the top label, with copies of a row on one side.

    With `enough`, there are only as many as hold out about that many rows.
    """
    repeats = find_repeats(shards, summary, seed)
    count = len(repeats.groups) if repeats.are_draws else int(repeats.groups[-1]) + 1
    n_parts = n_folds if enough is None else max(n_folds, count // enough)
    n_wanted = n_folds if enough is None else min(n_folds, math.ceil(enough * n_parts / count))
    tests = repeats.held_out_weights(n_parts, n_wanted, seed)
    folds = [Fold(repeats.weights - test, test) for test in tests]
    return [fold for fold in folds if fold.train.any() and fold.test.any()]


def find_repeats(shards: Shards[Rows], summary: Summary, seed: int) -> Repeats:
    varies = summary.variance > 0
    direction = np.zeros(len(varies))
    steps = np.random.default_rng(seed).normal(size=np.count_nonzero(varies))
    direction[varies] = steps / np.sqrt(summary.variance[varies])
    parts = shards.gather(_project, direction, summary.mean)
    along, top, weights = map(np.concatenate, zip(*parts, strict=True))

    used = np.flatnonzero(weights)
    positions = used[np.argsort(along[used])]
    is_new = np.diff(along[positions]) > _ROUNDING * np.linalg.norm(steps)
    groups = np.append(0, np.cumsum(is_new))
    if not is_new.all():
        positions = positions[np.lexsort((top[positions], groups))]
    counts = np.clip(weights[positions] / summary.weight_of_a_row, 1, 2**53).astype(np.int64)
    if np.any(np.mod(weights, 1)):  # weights that say only how rows compare
        counts[:] = 1
    has_repeats = not is_new.all() or counts.max() > 1
    are_draws = bool(has_repeats and _are_equal_by_chance(shards, int(groups[-1]) + 1))
    return Repeats(weights, positions, groups, top[positions], counts, are_draws)


def _project(rows: Rows, direction: Array, mean: Array) -> tuple[Array, Array, Array]:
    X = rows.X
    if sp.issparse(X):
        along = X @ direction
    else:
        blocks = row_blocks(len(X), X.shape[1], entries=1 << 16)
        along = np.concatenate([(X[block] - mean) @ direction for block in blocks])
    return along, rows.top, rows.weights


def _are_equal_by_chance(shards: Shards[Rows], n_distinct: int) -> bool:
    """Whether a new row would often equal one of the distinct ones, if columns were independent."""
    X = sample_rows(shards, _ROWS_FOR_TIES, np.random.default_rng(0)).X
    X = X[find_copies(X).first]
    X = X[:, np.unique(X.indices)].toarray() if sp.issparse(X) else X
    n_ties = sum((X[i] == X[:i]).sum(axis=0) for i in range(len(X)))
    among_others = n_ties / max(math.comb(len(X), 2), 1)
    chance = np.prod(among_others + (1 - among_others) / n_distinct)
    return bool(n_distinct * chance >= constants.CHANCE_OF_A_TWIN)
