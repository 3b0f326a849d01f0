"""Keeps a few wild cells, such as a slip or a code of 99999, from setting a column's scale.

Such a column is clipped, in training and in every prediction. Other columns are left exactly alone.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from steadfit._estimator import Axes, Record
from steadfit._runtime import Shards
from steadfit._softmax import constants
from steadfit._softmax.features.scaling import non_zero_sizes, vocabulary
from steadfit._softmax.rows import Rows
from steadfit._softmax.sampling import sample_rows
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

# A few rows clear nearly every column at no cost, and more decide on the rest.
_FIRST_ROWS, _ROWS = 48, 1000
# The non-zero values that judge a column of mostly zeros.
_NON_ZERO_VALUES = 100
_STEADY_VALUES = 20  # fewer have no top twentieth to leave out
# One wild value among two makes their root mean square this many times their mean, and more among
# more. Most columns of words have less.
_UNEVEN = 1.4


@dataclass(frozen=True, eq=False)
class Limits(Record, kind="feature limits"):
    features: Annotated[Array, Axes("clipped features", holds="integers")]
    low: Annotated[Array, Axes("clipped features")]
    high: Annotated[Array, Axes("clipped features")]

    def clip(self, X: Any) -> Any:
        """X is dense or CSR, and is copied only if a cell changes.

        What is not finite stays, for the caller's checks.
        """
        if sp.issparse(X):
            return self._clip_sparse(X)
        values = X[:, self.features]
        if not np.count_nonzero((values < self.low) | (values > self.high)):
            return X
        clipped = X.copy()
        clipped[:, self.features] = _clip(values, self.low, self.high)
        return clipped

    def _clip_sparse(self, X: Any) -> Any:
        low, high = self._of_every_feature.take(X.indices, axis=1, mode="clip")
        if self._zero is None and not np.count_nonzero((X.data < low) | (X.data > high)):
            return X
        clipped = X.copy()
        clipped.data[:] = _clip(X.data, low, high) - np.clip(0, low, high)
        if self._zero is None:
            return clipped
        zeros = sp.csr_matrix((self._zero, self.features, [0, len(self.low)]), (1, X.shape[1]))
        zeros.eliminate_zeros()
        return clipped + zeros[np.zeros(X.shape[0], int)]

    @functools.cached_property
    def _of_every_feature(self) -> Array:
        """Rows of low and high limits. The last column stands for all later features."""
        limits = np.full((2, self.features.max() + 2), [[-np.inf], [np.inf]])
        limits[:, self.features] = self.low, self.high
        return limits

    @functools.cached_property
    def _zero(self) -> Array | None:
        """What a 0 becomes, if any does not stay. It can be the wild value, as among years."""
        zero = np.clip(0, self.low, self.high)
        return zero if zero.any() else None


def _clip(values: Array, low: Array, high: Array) -> Array:
    return np.where(np.isfinite(values), np.clip(values, low, high), values)


def find_limits(shards: Shards[Rows], summary: Summary, standardize: bool | str) -> Limits | None:
    """None if no column needs them."""
    varies, is_mostly_zero = summary.variance > 0, summary.density < 0.5
    found = (
        _inflated_dense(shards, summary, np.flatnonzero(varies & ~is_mostly_zero)),
        _inflated_mostly_zero(shards, summary, np.flatnonzero(varies & is_mostly_zero)),
    )
    columns, centres, spreads = map(np.concatenate, zip(*found, strict=True))
    if not len(columns):
        return None
    words = vocabulary(summary, standardize)
    if words.any():  # a word's few values can all be small by chance, so its spread is the others'
        is_rare = words[columns] & (summary.density[columns] * summary.n_rows < _STEADY_VALUES)
        spreads = np.maximum(spreads, is_rare * np.median(non_zero_sizes(summary, words)))
    reach = constants.WILD_BEYOND * spreads
    (n_wild,) = shards.total(_count_beyond, columns, centres - reach, centres + reach)
    kept = np.flatnonzero(n_wild)[np.argsort(columns[n_wild > 0])]
    reach = constants.CLIPPED_AT * spreads
    limits = Limits(columns[kept], (centres - reach)[kept], (centres + reach)[kept])
    return limits if len(kept) else None


def _inflated_dense(shards: Shards[Rows], summary: Summary, columns: Array) -> tuple[Array, ...]:
    """The columns whose deviation is too large for their spread, with centre and spread."""
    centres = spreads = np.empty(0)
    for count, caution in ((_FIRST_ROWS, 0.6), (_ROWS, 1)):
        if not len(columns):
            break
        sample = sample_rows(shards, count, np.random.default_rng(0), columns).X
        values = np.sort((sample.toarray() if sp.issparse(sample) else sample).T)
        centres = values[:, values.shape[1] // 2]
        spreads = _spread(values - centres[:, None])
        deviations = np.sqrt(summary.variance[columns])
        kept = deviations > caution * constants.INFLATED_DEVIATION * spreads
        if caution == 1:
            kept &= spreads > 0
        columns, centres, spreads = columns[kept], centres[kept], spreads[kept]
    return columns, centres, spreads


def _inflated_mostly_zero(
    shards: Shards[Rows], summary: Summary, columns: Array
) -> tuple[Array, ...]:
    """Likewise, for the values that are not 0."""
    density, mean = summary.density[columns], summary.mean[columns]
    sizes = non_zero_sizes(summary, columns)
    is_uneven = sizes > _UNEVEN * np.abs(mean) / density
    if not is_uneven.any():
        return columns[:0], sizes[:0], sizes[:0]
    columns, sizes = columns[is_uneven], sizes[is_uneven]
    count = int(min(_NON_ZERO_VALUES / density[is_uneven].min(), summary.n_rows))
    sample = sp.csc_matrix(sample_rows(shards, count, np.random.default_rng(0), columns).X)
    # Evenly spaced among each column's values. A short column repeats some, which changes nothing.
    lengths = np.diff(sample.indptr)[:, None]
    picks = sample.indptr[:-1, None] + np.arange(_NON_ZERO_VALUES) * lengths // _NON_ZERO_VALUES
    spreads = _spread(np.append(sample.data, 0)[picks] * (lengths > 0))
    kept = (sizes > constants.INFLATED_DEVIATION * spreads) & (spreads > 0)
    return columns[kept], np.zeros(kept.sum()), spreads[kept]


def _spread(deviations: Array) -> Array:
    """In each row, the largest size without the top twentieth of the distinct ones, or the top one.

    Counting distinct sizes keeps zeros, ties and a common code from deciding.
    """
    sizes = np.sort(np.abs(deviations))
    ranks = np.cumsum(np.diff(sizes, prepend=0) > 0, axis=1)
    count = ranks[:, -1:]
    wanted = np.maximum(count - np.maximum(count // 20, 1), 1)
    return sizes[np.arange(len(sizes)), np.argmax(ranks >= wanted, axis=1)]


def _count_beyond(rows: Rows, columns: Array, low: Array, high: Array) -> tuple[Array]:
    X = rows.X[:, columns][rows.weights > 0]
    if not X.shape[0]:
        return (np.zeros(len(columns), int),)
    least, most = X.min(axis=0), X.max(axis=0)
    if sp.issparse(X):
        least, most = least.toarray().ravel(), most.toarray().ravel()
    return ((least < low) * 1 + (most > high),)
