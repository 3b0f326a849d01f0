"""What the models of narrow and of wide tables share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend.types.cleaning import Evidence, MixedRows
from steadfit._cleaning import constants
from steadfit._cleaning.margins import Margins
from steadfit._cleaning.notation import Notation
from steadfit._typing import Array


class Sample(NamedTuple):
    """The rows that a model learns from, with NaN and -1 for holes."""

    numbers: Array
    terms: Array
    first_terms: Array
    level_shares: Array  # of each term within its category, or 0 if its cells are not judged
    is_fixed: Array  # of the numbers
    notation: Notation
    first_suspects: Array  # the numbers that the first fit leaves out

    @classmethod
    def of(
        cls, X: Array, terms: Array, first_terms: Array, level_shares: Array, is_fixed: Array
    ) -> Sample:
        """It suspects what is far out in its column, or among its few values between two steps."""
        notation = Notation.of(X)
        margins, is_off_step = Margins.of(X, notation), notation.is_off_step(X)
        is_off_step &= margins.off_step_shares < constants.FIRST_RATE
        suspects = margins.is_beyond(X, constants.FIRST_REACH) | is_off_step
        suspects &= ~is_fixed & (margins.varying_shares > 0)
        return cls(margins.tamed(X), terms, first_terms, level_shares, is_fixed, notation, suspects)


class Assessment(NamedTuple):
    probabilities: Array  # n x (p + q), that each cell is wrong
    rows: MixedRows  # with the cells out that are more likely wrong than not
    evidence: Evidence  # given the others


def take_rows(rows: MixedRows, at: Array) -> MixedRows:
    return MixedRows(*(part[at] for part in rows))


def with_numbers_out(X: Array, terms: Array, out: Array) -> MixedRows:
    return MixedRows(X, terms, np.hstack([out, np.zeros(terms.shape, bool)]))
