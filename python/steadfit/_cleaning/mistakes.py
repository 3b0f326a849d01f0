"""How often each column has each kind of mistake, learnt from the table itself."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.cleaning import (
    CODE,
    COPULA,
    LINEAR,
    MEAN,
    N_MISTAKES,
    N_SCALES,
    N_TAILS,
    SWAP_REACH,
    Column,
    MistakeArrays,
)
from steadfit._cleaning import constants
from steadfit._cleaning.margins import Margins
from steadfit._estimator import Axes, Record
from steadfit._typing import Array

_N_SHAPES = N_SCALES * N_TAILS
_SHAPE_PRIOR = 3  # cells for each
_TIED = 0.8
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
    is_tied: Annotated[Array, Axes("numbers", "next numbers", holds="integers")]
    doubt: float = constants.DOUBT  # as in `MistakeArrays`

    @classmethod
    def first(cls, margins: Margins, is_fixed: Array, scaled: Array) -> Mistakes:
        """`scaled` is `scale_cells`' result for the training rows."""
        blend = np.full((len(is_fixed), _N_SHAPES), 1 / _N_SHAPES)
        rates = np.full((len(is_fixed), N_MISTAKES), constants.FIRST_RATE / N_MISTAKES)
        return cls(margins, blend, rates, is_fixed, _ties(scaled[:500, :, MEAN, COPULA]))

    @functools.cached_property
    def arrays(self) -> MistakeArrays:
        margins, notation = self.margins, self.margins.notation
        least_tried, most_tried = margins.within(4).T
        linear_share = self.blend.reshape(-1, N_SCALES, N_TAILS)[:, LINEAR].sum(axis=1)
        columns = Column(
            centre=margins.means,
            wide_spread=3 * margins.deviations,
            small=(np.abs(margins.means) + margins.deviations) / 10,
            exposure=self._exposure,
            # True values are round too, so a code stands for at least 1% of the deviation.
            code_chance=np.minimum(100 * notation.steps / margins.deviations, 1) / 5,
            per_step=10.0**notation.decimals,
            is_rounded=notation.is_rounded,
            off_step_share=margins.off_step_shares,
            off_step_boost=np.maximum(constants.OFF_STEP_MISSES / margins.off_step_shares, 1),
            least_tried=np.where(self._exposure > 0, least_tried, np.inf),
            most_tried=most_tried,
            lowest=margins.limits[:, 0],
            highest=margins.limits[:, 1],
            linear_pull=np.clip(2 * linear_share - 0.8, 0, 1),
            roundness=notation.roundness,
            blend=self.blend,
            rates=self.rates,
            is_tied=self.is_tied,
        )
        return MistakeArrays(margins.scales, np.column_stack(columns), margins.atoms, self.doubt)

    def learn(self, parts: Array, X: Array) -> Mistakes:
        """EM for the blend and the rates, from the `Evidence.parts` of X."""
        blend, rates = self.blend, self.rates
        counts = np.count_nonzero(~np.isnan(X), axis=0) * (self._exposure > 0)
        for _ in range(ROUNDS):
            weights = np.hstack([blend * (1 - rates.sum(axis=1, keepdims=True)), rates])
            totals = parts @ weights.astype(np.float32)[:, :, None]
            found = weights * ((1 / (totals + 1e-20)).swapaxes(1, 2) @ parts)[:, 0]
            blend = found[:, :_N_SHAPES] + _SHAPE_PRIOR
            blend /= blend.sum(axis=1, keepdims=True)
            rates = pooled_rates(found[:, _N_SHAPES:], counts)
        doubt = min(constants.DOUBT, constants.DOUBTFUL_ODDS / max(mean_rate(rates), 1e-9))
        return dataclasses.replace(self, blend=blend, rates=rates, doubt=doubt)

    @property
    def _exposure(self) -> Array:
        """Else a column of 96% zeros would have fewer true values than mistakes."""
        return np.where(self.is_fixed, 0, self.margins.varying_shares)

    def blind_shares(self, parts: Array) -> Array:
        """n x p: the part of each cell's odds that comes from mistakes with no name."""
        odds = parts[..., _N_SHAPES:] * self.rates[:, None]
        return (odds[..., :CODE].sum(axis=2) / (odds.sum(axis=2) + 1e-30)).T

    def odds(self, parts: Array) -> Array:
        """n x p, from `Evidence.parts`."""
        wrong = parts[..., _N_SHAPES:] @ self.rates.astype(np.float32)[:, :, None]
        truth = parts[..., :_N_SHAPES] @ self.blend.astype(np.float32)[:, :, None]
        return (wrong / (truth + 1e-20))[..., 0].T


def _ties(scores: Array) -> Array:
    """Whether each column's normal scores correlate closely with each of the next columns'."""
    known, is_tied = ~np.isnan(scores), np.zeros((scores.shape[1], SWAP_REACH), bool)
    scores = np.where(known, scores, 0).clip(-3, 3)
    squares = scores**2
    for offset in range(1, min(SWAP_REACH + 1, len(is_tied))):
        left, right = np.s_[:, :-offset], np.s_[:, offset:]
        products = np.einsum("ij,ij->j", scores[left], scores[right])
        sizes = np.einsum("ij,ij->j", squares[left], known[right])
        sizes *= np.einsum("ij,ij->j", known[left], squares[right])
        is_tied[:-offset, offset - 1] = products**2 > _TIED**2 * sizes
    return is_tied


def mean_rate(rates: Array) -> float:
    """Of all mistakes in a column. `rates` has an entry or a row for each, and may have none."""
    return float(rates.sum()) / max(len(rates), 1)


def pooled_rates(found: Array, counts: Array) -> Array:
    """From columns x kinds of expected mistakes. Each leans on the table, and that on the prior."""
    prior = constants.PRIOR_CELLS * constants.PRIOR_RATE / found.shape[1]
    table = (found.sum(axis=0) + prior) / (counts.sum() + constants.PRIOR_CELLS)
    table = np.maximum(table, constants.LEAST_RATE / found.shape[1])
    return (found + constants.TABLE_CELLS * table) / (counts[:, None] + constants.TABLE_CELLS)
