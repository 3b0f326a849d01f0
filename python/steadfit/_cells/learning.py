"""Fitting the cell model to a sample of rows, by EM in which wrong cells count as missing."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._cells.covariance import (
    Estimate,
    first_estimate,
    next_estimate,
    only_estimate,
)
from steadfit._cells.domains import Domains
from steadfit._cells.model import (
    SUSPECT_BOUND,
    CellModel,
    cell_cutoff,
    standardise,
    trust_rule,
)
from steadfit._robust import ColumnSummary
from steadfit._runtime import SILENT
from steadfit._typing import Array

# The first covariance is blurred by the wrong cells that it still holds, so the first rounds are
# strict. The last are lenient, because trimming honest tails makes every deviation too small.
_CUTOFFS = (2.5, 2.5, 3.0, 3.4, 3.4)
_FIRST_BOUND = 3.0  # in every round, it would cost up to .004 of the flags' precision
_MOST_ROUNDS = 25
_LEFT_ERROR = 0.05  # EM shrinks a column's error by its missing share in each round
_MOST_ROW_VARIANCE = 3.0  # a row noisier than this, against the usual, is weighed down to it
_FLOOR_STEPS = 0.5  # with this deviation, a discrete cell one step off is never flagged
_CONSTANT_SPREAD = 1e-5  # of a constant's size: above float32's rounding, below any real change


class Learnt(NamedTuple):
    model: CellModel
    completed: Array  # the sample's rows that have values, repaired as the model would


class _Units(NamedTuple):
    centre: Array
    spread: Array
    floors: Array

    @classmethod
    def of(cls, summary: ColumnSummary) -> _Units:
        centres, spreads, steps = summary
        sizes = np.where(centres == 0, 1, np.abs(centres))
        spreads = np.where(spreads > 0, spreads, _CONSTANT_SPREAD * sizes)
        return cls(centres, spreads, _FLOOR_STEPS * steps / spreads)

    def model(
        self, mean: Array, estimate: Estimate, trusted: Array, flag_rate: float, cellwise: bool
    ) -> CellModel:
        """`trusted` holds the values that can be believed, and NaN for the others."""
        centre, cutoff = self.centre + self.spread * mean, cell_cutoff(flag_rate)
        domains = Domains.of(trusted, self.spread)
        return CellModel(
            centre, self.spread, self.floors, estimate.gaussian, domains, cutoff, cellwise
        )


def learn_cells(
    sample: Array, summary: ColumnSummary, flag_rate: float, cellwise: bool, backend: Backend
) -> Learnt:
    """Fit the cell model to float64 rows with NaN for missing."""
    sample = sample[~np.isnan(sample).all(axis=1)]
    if len(sample) < 2:
        raise ValueError("X has values in only one row, and a fit needs at least two.")
    units = _Units.of(summary)
    Y = standardise(sample, units.centre, units.spread)
    missing = np.isnan(Y)
    mean, estimate = _start(Y, units.floors)
    weights = np.ones(len(Y))
    for index, cutoff in enumerate(_cutoffs(float(missing.mean(axis=0).max()))):
        rule = trust_rule(cutoff, units.floors, SUSPECT_BOUND if index else _FIRST_BOUND)
        centred = Y - mean
        judged = estimate.gaussian.judge(centred, rule, backend, weights)
        np.copyto(centred, judged.expected, where=~judged.trusted)
        # The uncertainty came with the last weights. A row that has just lost weight is no less
        # uncertain for it, but its values must not get in even once.
        spreads = (rule.row_dof + judged.distances) / (rule.row_dof + judged.trusted.sum(axis=1))
        last_total, weights = weights.sum(), _row_weights(spreads)
        shift = weights @ centred / weights.sum()
        mean = mean + shift
        centred -= shift
        uncertainty = judged.uncertainty * (weights.sum() / last_total)
        estimate = next_estimate(centred, weights, uncertainty, estimate.noise)
        SILENT.advance()
    trusted_values = np.where(judged.trusted, sample, np.nan)
    model = units.model(mean, estimate, trusted_values, flag_rate, cellwise)
    kept = judged.trusted if cellwise else ~missing
    expected = model.centre + model.spread * centred
    np.clip(expected, model.domains.lowest, model.domains.highest, out=expected)
    return Learnt(model, np.where(kept, sample, expected))


def describe_cells(
    rows: Array, summary: ColumnSummary, regular: Array, flag_rate: float
) -> CellModel:
    """The cell model of complete rows, in one step, when the `regular` ones are known."""
    units = _Units.of(summary)
    trusted = rows[regular]
    Y = standardise(trusted, units.centre, units.spread)
    mean = Y.mean(axis=0)
    Y -= mean
    return units.model(mean, only_estimate(Y), trusted, flag_rate, cellwise=False)


def _start(Y: Array, floors: Array) -> tuple[Array, Estimate]:
    """The mean and covariance of the cells that are not extreme in their own column."""
    known = np.abs(Y) <= trust_rule(_FIRST_BOUND, floors, _FIRST_BOUND).bounds
    values = np.where(known, Y, 0)
    mean = values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return mean, first_estimate((values - mean) * known, known)


def _cutoffs(worst_missing_share: float) -> list[float]:
    """One for each round. A column that is mostly missing needs more rounds."""
    share = min(max(worst_missing_share, 0.01), 0.99)
    rounds = min(math.ceil(math.log(_LEFT_ERROR) / math.log(share)), _MOST_ROUNDS)
    return [*_CUTOFFS, *[_CUTOFFS[-1]] * (rounds - len(_CUTOFFS))]


def _row_weights(variances: Array) -> Array:
    """Falling fast enough that a wild row adds less to the covariance than a noisy one."""
    return np.minimum(_MOST_ROW_VARIANCE / variances, 1) ** 2
