"""Odd cells that come together are no slips.

Slips fall independently. Odd cells that gather in a row, in the rows of one level, or in a column
have a common cause, which is as likely to be a fact: a year of war, the pay of chief executives, a
loan paid off. Such cells are reported and left alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import betaln, expit, softmax

from steadfit._cleaning import constants
from steadfit._estimator import Axes, Record
from steadfit._typing import Array

_ODD_SHARES = 0.5 ** np.arange(1, 6)  # of an unusual row's cells: a grid for a uniform prior
_ODD = np.inf
_LEAST_CHANCE = 0.05  # of a group that is worth keeping


@dataclass(frozen=True, eq=False)
class Groups(Record, kind="unusual groups"):
    """The rows that hold a key's level are truly odd in a target number, with some chance."""

    keys: Annotated[Array, Axes("groups", holds="integers")]  # a number, or after them a category
    levels: Annotated[Array, Axes("groups", holds="floats")]
    targets: Annotated[Array, Axes("groups", holds="integers")]
    chances: Annotated[Array, Axes("groups")]

    @classmethod
    def of(cls, table: Array, rates: Array) -> Groups:
        """From `as_levels`' table. Each odd number gets the level that explains it best."""
        p = len(rates)
        rows, targets = np.nonzero(table[:, :p] == _ODD)
        keys, chances = np.zeros(len(rows), np.intp), np.zeros(len(rows))
        for key, column in enumerate(table.T if len(rows) else ()):
            _, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
            n_common = np.sort(sizes)[-constants.FEW_VALUES :].sum()
            is_measured = key < p and n_common < 0.95 * len(table)
            is_level = column == _ODD if is_measured else ~np.isnan(column)
            at = np.flatnonzero(is_level[rows] & (targets != key))
            own, is_pair = codes[rows[at]], column[rows[at]] == _ODD
            pairs = own * p + targets[at]
            n_odd = np.bincount(pairs)[pairs]
            # Any of p columns may be odd beside this one. Two that meet once are left to their row.
            priors = constants.UNUSUAL_LEVELS * np.where(is_pair, (n_odd > 1) / p, 1)
            found = chance_of_group(n_odd, sizes[own], rates[targets[at]], priors)
            is_better = found > chances[at]
            keys[at[is_better]], chances[at[is_better]] = key, found[is_better]
        groups = np.column_stack([keys, table[rows, keys], targets, chances])
        keys, levels, targets, chances = np.unique(groups[chances > _LEAST_CHANCE], axis=0).T
        return cls(keys.astype(np.intp), levels, targets.astype(np.intp), chances)

    def explain(self, rows: Array, targets: Array) -> Array:
        """The chance that number `targets[i]` of `rows[i]`, from `as_levels`, is odd by a level."""
        is_member = (self.targets == targets[:, None]) & (rows[:, self.keys] == self.levels)
        return (is_member * self.chances).max(axis=1, initial=0)


def as_levels(numbers: Array, codes: Array, is_odd: Array) -> Array:
    """The numbers and level codes side by side. Being odd is a level of its own."""
    return np.hstack([np.where(is_odd, _ODD, numbers), np.where(codes < 0, np.nan, codes)])


def chance_of_group(
    n_odd: Array | int, size: Array | int, rates: Array, priors: Array | float
) -> Array:
    """That a level sets its rows apart. Then any number of them is odd, and else a binomial one."""
    log_slips = n_odd * np.log(rates) + (size - n_odd) * np.log1p(-rates)
    with np.errstate(divide="ignore"):
        return expit(np.log(priors) + betaln(n_odd + 1, size - n_odd + 1) - log_slips)


def chance_of_unusual_row(is_odd: Array, blind_shares: Array, blind_rate: float) -> Array:
    """For each odd cell, that it is so because its whole row is of another kind.

    In such a row a share of the cells is odd, with values like those of the blind mistakes. So it
    explains a cell only as far as they do: `blind_shares` has their part of the cell's odds.
    """
    shares = _ODD_SHARES[:, None, None]
    explained = is_odd * blind_shares * shares / blind_rate
    factors = 1 - shares + explained
    logs = np.log(constants.UNUSUAL_ROWS * shares[:, 0]) + np.log(factors).sum(axis=2)
    posterior = softmax(np.vstack([logs, np.zeros(len(is_odd))]), axis=0)[:-1]  # the last: slips
    return np.einsum("gi,gij->ij", posterior, explained / factors)


def patterned_columns(is_odd: Array, counts: Array, rates: Array, n_numbers: int) -> Array:
    """The columns with far more odd cells than the others of their kind have mistakes.

    A balance of 0 (a loan paid off) and a blood pressure of 0 (not known) look alike.
    """
    n_odd = np.count_nonzero(is_odd, axis=0)
    usual = np.concatenate([_median_of_others(part) for part in np.split(rates, [n_numbers])])
    found = np.maximum(usual - constants.LEAST_RATE, 0)
    allowed = (constants.PRIOR_RATE + constants.PATTERN_RATIO * found) * counts
    return (n_odd >= constants.PATTERN_CELLS) & (n_odd > allowed)


def _median_of_others(values: Array) -> Array:
    """For each value, the lower median of the others, or 0."""
    if len(values) < 2:
        return np.zeros(len(values))
    ordered = np.sort(values)[(len(values) - 2) // 2 :]
    return np.where(values <= ordered[0], ordered[1], ordered[0])
