"""Rows sorted as words are in a dictionary: an order that neither shuffling nor units can change.

It finds the copies of a row, and makes a sample depend on the rows alone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._typing import Array

_KEYS_AT_ONCE = 1 << 16


class Copies(NamedTuple):
    first: Array  # the position of the first copy of each distinct row, ascending
    is_repeated: Array  # for each row


def find_copies(X: Any) -> Copies:
    """Among the rows of a dense or canonical CSR matrix. NaN equals NaN."""
    order, is_new = sort_rows(lambda *asked: sort_keys(X, *asked), X.shape[0], key_count(X))
    if is_new.all():
        return Copies(np.arange(len(order)), ~is_new)
    starts = np.flatnonzero(is_new)
    is_repeated = np.empty(len(order), bool)
    is_repeated[order] = ~(is_new & np.append(is_new[1:], True))
    return Copies(np.sort(np.minimum.reduceat(order, starts)), is_repeated)


def sort_rows(
    keys_of: Callable[[Array | None, int, int], Array],
    n_rows: int,
    n_keys: int,
    wanted: Array | None = None,
) -> tuple[Array, Array]:
    """The order of the rows, and whether each in that order differs from the one before.

    `keys_of` is as `sort_keys`, and is asked only about rows that are still tied. If only some
    ranks are `wanted`, ties elsewhere are left as they are.
    """
    order, is_new = sort_roughly(keys_of(None, 0, 1)[:, 0])
    done = 0
    while done < n_keys and not is_new.all():
        groups = is_new.cumsum() - 1
        is_open = np.bincount(groups) > 1
        if wanted is not None:
            is_open &= np.bincount(groups[wanted], minlength=len(is_open)) > 0
        tied = np.flatnonzero(is_open[groups])
        if not len(tied):
            break
        stop = min(done + max(min(done, _KEYS_AT_ONCE // len(tied)), 1), n_keys)
        keys, done = keys_of(order[tied], done, stop), stop
        keys = keys[:, (keys[1:] != keys[:-1])[~is_new[tied[1:]]].any(axis=0)]
        if keys.size:
            within = np.lexsort((*keys.T[::-1], groups[tied]))
            order[tied], keys = order[tied[within]], keys[within]
            is_new[tied[1:]] |= (keys[1:] != keys[:-1]).any(axis=1)
    return order, is_new


def sort_roughly(keys: Array) -> tuple[Array, Array]:
    """The order of float64 keys by their leading bits, and where those change in it.

    The other bits carry each key's position through a sort, which is much faster than `argsort`.
    """
    low_bits = (1 << len(keys).bit_length()) - 1
    bits = (np.clip(keys, -1e308, 1e308) + 0.0).view(np.int64)  # -0.0 becomes 0.0
    bits ^= (bits >> 63) & np.iinfo(np.int64).max  # these integers are in the floats' order
    bits &= ~low_bits
    bits |= np.arange(len(keys))
    bits.sort()
    return bits & low_bits, np.append(True, (bits[1:] ^ bits[:-1]) & ~low_bits != 0)


def key_count(X: Any) -> int:
    return max(2 * int(np.diff(X.indptr).max()), 1) if sp.issparse(X) else X.shape[1]


def sort_keys(X: Any, rows: Array | None, start: int, stop: int) -> Array:
    """The keys from `start` to `stop` of these rows, or of all. NaN sorts last.

    A dense row's keys are its values. A sparse row has two for each value that is not 0: its signed
    distance from the last column, and itself. Both give the same order.
    """
    if not sp.issparse(X):
        return np.fmin(X[slice(None) if rows is None else rows, start:stop], np.inf, dtype=float)
    if not X.data.all():
        X = X.copy()
        X.eliminate_zeros()
    rows = np.arange(X.shape[0]) if rows is None else rows
    entry, is_value = np.divmod(np.arange(start, stop), 2)
    at = X.indptr[rows, None] + entry
    is_stored = at < X.indptr[rows + 1, None]
    values, columns = np.zeros(at.shape), np.zeros(at.shape)
    values[is_stored] = np.fmin(X.data[at[is_stored]], np.inf)
    columns[is_stored] = X.indices[at[is_stored]]
    return np.where(is_value, values, np.sign(values) * (X.shape[1] - columns))
