"""What the models of narrow and of wide tables share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln

from steadfit._backend.types.cleaning import CODE, Evidence, MixedRows
from steadfit._cleaning import constants
from steadfit._cleaning.margins import Margins
from steadfit._cleaning.mistakes import Mistakes
from steadfit._cleaning.notation import Notation
from steadfit._typing import Array


class Sample(NamedTuple):
    """The rows that a model learns from, with NaN and -1 for holes."""

    numbers: Array
    terms: Array
    first_terms: Array
    is_fixed: Array  # of the numbers
    notation: Notation
    first_suspects: Array  # the numbers that the first fit leaves out

    @classmethod
    def of(cls, X: Array, terms: Array, first_terms: Array, is_fixed: Array) -> Sample:
        """It suspects what is far out in its column, or among its few values between two steps."""
        notation = Notation.of(X)
        margins, is_off_step = Margins.of(X, notation), notation.is_off_step(X)
        is_off_step &= margins.off_step_shares < constants.FIRST_RATE
        suspects = margins.is_beyond(X, constants.FIRST_REACH) | is_off_step
        suspects &= ~is_fixed & (margins.varying_shares > 0)
        return cls(margins.tamed(X), terms, first_terms, is_fixed, notation, suspects)


class Assessment(NamedTuple):
    probabilities: Array  # n x (p + q), that each cell is wrong
    rows: MixedRows  # with the cells out that are more likely wrong than not
    evidence: Evidence  # given the others


def with_numbers_out(X: Array, terms: Array, out: Array) -> MixedRows:
    return MixedRows(X, terms, np.hstack([out, np.zeros(terms.shape, bool)]))


def spare_unusual_rows(found: Assessment, mistakes: Mistakes) -> None:
    """Lower, in place, the probabilities in rows that have more odd cells than slips would make.

    A year of war, or a spectrum of another substance, is true and fits nothing. Such a row has any
    number of odd cells alike, and slips have a binomial number. Cells that a named mistake
    explains, and wild ones, are wrong either way.
    """
    X, p = found.rows.numbers, found.rows.numbers.shape[1]
    is_odd = found.rows.out[:, :p] & (found.evidence.reasons < CODE)
    at = np.flatnonzero(np.count_nonzero(is_odd, axis=1) > 1)
    if not len(at):
        return
    is_odd = is_odd[at] & ~mistakes.margins.is_beyond(X[at], 3 * constants.FAR_OUT)
    k, rate = is_odd.sum(axis=1), mistakes.rates[:, :CODE].sum(axis=1).mean()
    log_slips = gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1)
    log_slips += k * np.log(rate) + (p - k) * np.log1p(-rate)
    unusual = (k > 1) * expit(np.log(constants.UNUSUAL_ROWS / p) - log_slips)
    # They stay suspects, since a row may also be unusual because it is garbage.
    found.probabilities[at, :p] *= 1 - 0.4 * unusual[:, None] * is_odd
