"""How each voter confuses the labels.

Voter a answers l to an item whose true label is z with a probability proportional to

    exp((usual skill + skill[a]) [l = z] + shared[l, z] + leaning[l, a] + own[l, z, a])

The voter is the last axis throughout, because numpy is fastest along a long one.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from steadfit._backend.types.crowd import FactoredTable, FullTable, VoteTable
from steadfit._estimator import Axes, Record
from steadfit._typing import Array

# Before any votes are seen, a voter is right three times for each mistake.
_USUAL_ODDS = 3


def usual_skill(n_labels: int) -> float:
    return math.log(_USUAL_ODDS * (n_labels - 1))


@dataclass(frozen=True, eq=False)
class Confusions(Record, kind="confusions"):
    """The last slot is for anonymous votes. `own` is None where it would be too large."""

    shared: Annotated[Array, Axes("labels", "labels")]
    skill: Annotated[Array, Axes("slots")]
    leaning: Annotated[Array, Axes("labels", "slots")]
    own: Annotated[Array | None, Axes("labels", "labels", "slots")] = None

    @classmethod
    def usual(cls, n_labels: int, n_slots: int, has_own: bool) -> Confusions:
        """The centre of the prior."""
        m, v = n_labels, n_slots
        own = np.zeros((m, m, v)) if has_own else None
        return cls(np.zeros((m, m)), np.zeros(v), np.zeros((m, v)), own)

    @property
    def parts(self) -> list[Array]:
        return [self.shared, self.skill, self.leaning] + ([] if self.own is None else [self.own])

    def flat(self) -> Array:
        return np.concatenate([part.ravel() for part in self.parts])

    def shaped(self, flat: Array) -> Confusions:
        """Views of a flat vector, in the shapes of this one's parts."""
        parts, first = [], 0
        for part in self.parts:
            parts.append(flat[first : first + part.size].reshape(part.shape))
            first += part.size
        return Confusions(*parts)

    def logits(self, slots: slice = slice(None)) -> Array:
        """(voted, true, slot)"""
        logits = self.shared[:, :, None] + self.leaning[:, None, slots]
        if self.own is not None:
            logits += self.own[:, :, slots]
        _diagonal(logits)[...] += usual_skill(len(logits)) + self.skill[slots]
        return logits

    def matrices(self, slots: slice) -> Array:
        """(slot, true, voted) probabilities."""
        return np.ascontiguousarray(_normalise(self.logits(slots)).T)

    def recall(self) -> Array:
        """(true, slot) the probability of a right vote."""
        if self.own is not None:
            return _diagonal(_normalise(self.logits()))
        odds = _FactoredOdds.of(self)
        return odds.right / odds.total


class Tabulated(NamedTuple):
    """The log-likelihood of the votes is the kernel's, on `table`, plus `constant`."""

    table: VoteTable
    constant: float
    gradient: Callable[[Any], Confusions]  # of minus the log-likelihood, from the kernel's tallies


def tabulate(confusions: Confusions, cast: Array, handicap: Array, caseload: Array) -> Tabulated:
    """`cast` is (voted, slot): the weight of the votes.

    Each vote's evidence loses the (voted, true) `handicap`, and gains the (true, slot) `caseload`.
    """
    if confusions.own is None:
        return _tabulate_factors(confusions, cast, handicap, caseload)
    logits = confusions.logits()
    probabilities = _normalise(logits)
    m, _, v = logits.shape
    logits += caseload
    if handicap.any():
        logits -= handicap[:, :, None]

    def gradient(tallies: FullTable) -> Confusions:
        seen = np.ascontiguousarray(tallies.by_pair.reshape(v, m * m).T).reshape(m, m, v)
        excess = probabilities * seen.sum(axis=0)
        excess -= seen
        return Confusions(
            excess.sum(axis=2), _diagonal(excess).sum(axis=0), excess.sum(axis=1), excess
        )

    return Tabulated(FullTable(logits.reshape(m * m, v).T.reshape(v * m, m)), 0.0, gradient)


def _tabulate_factors(
    confusions: Confusions, cast: Array, handicap: Array, caseload: Array
) -> Tabulated:
    """Never forms a voter's matrix. A leaning says the same of every true label: a constant."""
    odds = _FactoredOdds.of(confusions)
    agreement = usual_skill(len(cast)) + confusions.skill
    by_voter = np.ascontiguousarray((caseload - np.log(odds.total)).T)
    table = FactoredTable(confusions.shared - handicap, by_voter, agreement)

    def gradient(tallies: FactoredTable) -> Confusions:
        per_odds = tallies.by_voter.T / odds.total
        right = per_odds * odds.right
        shared = (odds.leaning @ per_odds.T) * odds.shared + np.diag(right.sum(axis=1))
        leaning = (odds.shared @ per_odds) * odds.leaning + right
        return Confusions(
            shared - tallies.by_label, right.sum(axis=0) - tallies.agreement, leaning - cast
        )

    return Tabulated(table, float(np.vdot(cast, confusions.leaning)), gradient)


class _FactoredOdds(NamedTuple):
    """Without `own`, the odds of a wrong vote are ``shared[l, z] * leaning[l, a]``."""

    shared: Array  # 0 on the diagonal
    leaning: Array
    right: Array  # (true, slot) the odds of the right vote
    total: Array  # (true, slot) of all votes

    @classmethod
    def of(cls, confusions: Confusions) -> _FactoredOdds:
        shared, leaning = np.exp(confusions.shared), np.exp(confusions.leaning)
        right = shared.diagonal()[:, None] * leaning
        right *= np.exp(usual_skill(len(shared)) + confusions.skill)
        np.fill_diagonal(shared, 0)
        return cls(shared, leaning, right, shared.T @ leaning + right)


def curvature(confusions: Confusions, cast: Array) -> Confusions:
    """A guess at the log-likelihood's second derivatives, as if every voter were the crowd."""
    crowd = _normalise(confusions.shared + usual_skill(len(cast)) * np.eye(len(cast)))
    spread = crowd * (1 - crowd)
    # A voter's items are taken to have the true labels that all the votes have.
    items = np.outer(cast.sum(axis=1) / (cast.sum() or 1), cast.sum(axis=0))
    own = None if confusions.own is None else spread[:, :, None] * items
    return Confusions(spread * items.sum(axis=1), spread.diagonal() @ items, spread @ items, own)


def _diagonal(array: Array) -> Array:
    """A writable view of ``array[z, z]``."""
    return np.einsum("zza->za", array)


def _normalise(logits: Array) -> Array:
    """The softmax over the voted label. Its logarithm is left in `logits`."""
    logits -= logits.max(axis=0)
    probabilities = np.exp(logits)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    logits -= np.log(totals)
    return probabilities
