"""How often each column has each kind of mistake, learnt from the table itself."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.cleaning import (
    LINEAR,
    N_MISTAKES,
    N_SCALES,
    N_TAILS,
    Column,
    MistakeArrays,
)
from steadfit._cleaning import constants
from steadfit._cleaning.margins import Margins
from steadfit._estimator import Axes, Record
from steadfit._typing import Array

_N_SHAPES = N_SCALES * N_TAILS
_SHAPE_PRIOR = 3  # cells for each
ROUNDS = 10  # of EM


@dataclass(frozen=True, eq=False)
class Mistakes(Record, kind="mistakes"):
    """A number's odds of being wrong are sum_e rate_e W_e(x) / R(x).

    W_e is the chance that mistake e writes x. R is the chance that x is true, given its row: a
    blend of the scales and the tails.
    """

    margins: Margins
    blend: Annotated[Array, Axes("numbers", "scales and tails")]
    rates: Annotated[Array, Axes("numbers", "mistakes")]
    is_fixed: Annotated[Array, Axes("numbers", holds="integers")]  # never wrong: a running number

    @classmethod
    def first(cls, margins: Margins, is_fixed: Array) -> Mistakes:
        blend = np.full((len(is_fixed), _N_SHAPES), 1 / _N_SHAPES)
        rates = np.full((len(is_fixed), N_MISTAKES), constants.FIRST_RATE / N_MISTAKES)
        return cls(margins, blend, rates, is_fixed)

    @functools.cached_property
    def arrays(self) -> MistakeArrays:
        margins, notation = self.margins, self.margins.notation
        exposure = np.where(self.is_fixed, 0, margins.varying_shares)
        least_tried, most_tried = margins.within(4).T
        linear_share = self.blend.reshape(-1, N_SCALES, N_TAILS)[:, LINEAR].sum(axis=1)
        columns = Column(
            centre=margins.means,
            wide_spread=3 * margins.deviations,
            small=(np.abs(margins.means) + margins.deviations) / 10,
            exposure=exposure,
            # True values are round too, so a code stands for at least 1% of the deviation.
            code_chance=np.minimum(100 * notation.steps / margins.deviations, 1) / 5,
            per_step=10.0**notation.decimals,
            is_rounded=notation.is_rounded,
            off_step_share=margins.off_step_shares,
            off_step_boost=np.maximum(constants.OFF_STEP_MISSES / margins.off_step_shares, 1),
            least_tried=np.where(exposure > 0, least_tried, np.inf),
            most_tried=most_tried,
            lowest=margins.limits[:, 0],
            highest=margins.limits[:, 1],
            linear_pull=np.clip(2 * linear_share - 0.8, 0, 1),
            roundness=notation.roundness,
            blend=self.blend,
            rates=self.rates,
        )
        return MistakeArrays(
            margins.scales, np.column_stack(columns), margins.atoms, constants.DOUBT
        )

    def learn(self, parts: Array, counts: Array) -> Mistakes:
        """EM for the blend and the rates, from `Evidence.parts` and each column's cells."""
        blend, rates = self.blend, self.rates
        counts = counts * (self.arrays.columns[:, Column._fields.index("exposure")] > 0)
        for _ in range(ROUNDS):
            weights = np.hstack([blend * (1 - rates.sum(axis=1, keepdims=True)), rates])
            totals = parts @ weights.astype(np.float32)[:, :, None]
            found = weights * ((1 / (totals + 1e-20)).swapaxes(1, 2) @ parts)[:, 0]
            blend = found[:, :_N_SHAPES] + _SHAPE_PRIOR
            blend /= blend.sum(axis=1, keepdims=True)
            rates = pooled_rates(found[:, _N_SHAPES:], counts)
        return dataclasses.replace(self, blend=blend, rates=rates)

    def odds(self, parts: Array) -> Array:
        """n x p, from `Evidence.parts`."""
        wrong = parts[..., _N_SHAPES:] @ self.rates.astype(np.float32)[:, :, None]
        truth = parts[..., :_N_SHAPES] @ self.blend.astype(np.float32)[:, :, None]
        return (wrong / (truth + 1e-20))[..., 0].T


def pooled_rates(found: Array, counts: Array) -> Array:
    """From columns x kinds of expected mistakes. Each leans on the table, and that on the prior."""
    prior = constants.PRIOR_CELLS * constants.PRIOR_RATE / found.shape[1]
    table = (found.sum(axis=0) + prior) / (counts.sum() + constants.PRIOR_CELLS)
    return (found + constants.TABLE_CELLS * table) / (counts[:, None] + constants.TABLE_CELLS)
