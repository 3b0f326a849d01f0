"""What a fit has found of the voters, and of the items."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from steadfit._backend.types.crowd import Beliefs
from steadfit._estimator import Axes, Record
from steadfit._labels import EMPTY, Votes, is_unordered, table_kind_of
from steadfit._runtime import require_memory, row_blocks
from steadfit._typing import Array
from steadfit._voters.calibration import Calibration
from steadfit._voters.caseloads import Rules
from steadfit._voters.confusions import AttentionConfusions, Confusions
from steadfit._voters.crowd import Crowd
from steadfit._voters.em import VoterLearner


@dataclass(frozen=True, eq=False)
class Voters(Record, kind="voters"):
    """What is known of the named voters."""

    ids: Annotated[Array, Axes("voters", holds="anything")]
    confusions: Confusions
    prevalence: Annotated[Array, Axes("labels")]  # of the true labels among the training items
    n_votes: Annotated[Array, Axes("voters", holds="integers")]
    agreement: Annotated[Array, Axes("voters", holds="floats")]  # NaN with no votes
    table_kind: str | None = None  # the library of the user's table of votes
    rules: Rules | None = None

    def __post_init__(self) -> None:
        if len(self.confusions) != len(self.ids) + 1:
            raise ValueError("its confusions do not match its voters")

    @classmethod
    def of(cls, votes: Votes, learner: VoterLearner, beliefs: Beliefs, items: Items) -> Voters:
        crowd, ids, kind = learner.crowd, votes.voters.copy(), table_kind_of(votes)
        n_votes = np.diff(crowd.by_voter.starts[:: crowd.n_labels])[:-1]
        sums = crowd.backend.sum_by_voter(crowd.by_voter, items.consensus, np.ones(len(votes)))
        agreement = np.where(n_votes > 0, sums.agreed[:-1] / np.maximum(n_votes, 1), np.nan)
        confusions = AttentionConfusions(*beliefs.confusions)
        return cls(ids, confusions, beliefs.prior, n_votes, agreement, kind, learner.rules)

    @classmethod
    def none(cls, prevalence: Array) -> Voters:
        """For labels that nobody voted on."""
        m = len(prevalence)
        perfect = np.eye(m), np.ones(1), prevalence[None], np.full(1, -1), np.empty((0, m, m))
        nobody = np.empty(0)
        return cls(nobody, AttentionConfusions(*perfect), prevalence, nobody.astype(int), nobody)

    @functools.cached_property
    def recall(self) -> Array:
        """(voter, true) the probability of a right vote."""
        return self.confusions.recall()[:-1]

    @functools.cached_property
    def accuracy(self) -> Array:
        accuracy = self.recall @ self.prevalence
        if self.rules is not None:
            accuracy[self.rules.voters] = self.rules.accuracy
        return accuracy

    @functools.cached_property
    def matrices(self) -> Array:
        """(voter, true, voted)"""
        v, m = len(self.ids), len(self.prevalence)
        require_memory(
            8 * v * m * m,
            f"voter_confusion_, for {v:,} voters and {m:,} labels,",
            "Use voter_confusion(voter) for one voter at a time.",
        )
        matrices = np.empty((v, m, m))
        for block in row_blocks(v, m * m):
            matrices[block] = self.confusions.matrices(block)
        return matrices


@dataclass(frozen=True, eq=False)
class Items(Record, kind="voted items"):
    """What is known of the training items. A label that is not known is EMPTY."""

    probabilities: Annotated[Array, Axes("items", "labels")]  # before any gold overrules them
    majority: Annotated[Array, Axes("items", holds="integers")]  # of tied labels, the first
    counts: Annotated[Array | None, Axes("items", "labels", holds="integers")] = None
    ids: Annotated[Array | None, Axes("items", holds="anything")] = None
    gold: Annotated[Array | None, Axes("items", holds="integers")] = None  # passed to `fit`
    audit: Annotated[Array | None, Axes("items", holds="integers")] = None  # and to `calibrate`
    calibration: Calibration | None = None
    is_unordered: bool = False  # whether the items stand sorted by id, and not in the user's order

    @classmethod
    def of(cls, votes: Votes, crowd: Crowd, probabilities: Array) -> Items:
        counts, _, majority = crowd.counts
        ids = None if votes.items is None else votes.items.copy()
        gold = crowd.gold if crowd.gold.max() > EMPTY else None
        fields = probabilities, majority, counts.astype(np.int32), ids, gold
        return cls(*fields, is_unordered=is_unordered(votes))

    @property
    def is_calibrated(self) -> bool:
        return self.calibration is not None

    def calibrated(self, audit: Array) -> Items:
        """An earlier audit is forgotten."""
        rows = np.flatnonzero(audit != EMPTY)
        calibration = Calibration.of(self.probabilities[rows], audit[rows])
        return replace(self, audit=audit, calibration=calibration)

    @functools.cached_property
    def consensus(self) -> Array:
        consensus = self.probabilities
        if self.calibration is not None:
            consensus = self.calibration.apply(consensus)
        for truth in (self.gold, self.audit):
            if truth is not None and (is_known := truth != EMPTY).any():
                is_true = np.arange(consensus.shape[1]) == truth[:, None]
                consensus = np.where(is_known[:, None], is_true, consensus)
        return consensus

    @functools.cached_property
    def review_priority(self) -> Array:
        """The probability that the majority is wrong; with no votes, that the consensus is."""
        labels = np.where(self.majority == EMPTY, self.consensus.argmax(axis=1), self.majority)
        return np.maximum(1 - self.consensus[np.arange(len(labels)), labels], 0)
