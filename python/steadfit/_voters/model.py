"""What is known of the voters, and of the items that they voted on."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.crowd import VotedRows
from steadfit._estimator import Axes, Record
from steadfit._runtime import require_memory, row_blocks
from steadfit._typing import Array
from steadfit._voters.confusions import Confusions


@dataclass(frozen=True, eq=False)
class Voters(Record, kind="voters"):
    """What is known of the named voters."""

    ids: Annotated[Array, Axes("voters", holds="anything")]
    confusions: Confusions
    prevalence: Annotated[Array, Axes("labels")]  # of the true labels among the training items
    n_votes: Annotated[Array, Axes("voters", holds="integers")]
    agreement: Annotated[Array, Axes("voters", holds="floats")]  # NaN with no votes
    table_kind: str | None = None  # the library of the user's table of votes

    def __post_init__(self) -> None:
        if len(self.confusions.skill) != len(self.ids) + 1:
            raise ValueError("its confusions do not match its voters")

    @classmethod
    def of(
        cls,
        ids: Array,
        confusions: Confusions,
        votes: VotedRows,
        consensus: Array,
        table_kind: str | None,
    ) -> Voters:
        rows = np.repeat(np.arange(len(consensus)), np.diff(votes.starts))
        n_votes = np.bincount(votes.voters, minlength=len(ids) + 1)[:-1]
        agreed = np.bincount(votes.voters, consensus[rows, votes.labels], len(ids) + 1)[:-1]
        agreement = np.divide(agreed, n_votes, out=np.full(len(ids), np.nan), where=n_votes > 0)
        prevalence = votes.weights @ consensus / votes.weights.sum()
        return cls(ids, confusions, prevalence, n_votes, agreement, table_kind)

    @functools.cached_property
    def recall(self) -> Array:
        """(true, voter) the probability of a right vote."""
        return self.confusions.recall()[:, :-1]

    @property
    def accuracy(self) -> Array:
        return self.prevalence @ self.recall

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


def review_priority(consensus: Array, majority: Array) -> Array:
    """The probability that the majority is wrong; with no votes, that the consensus is."""
    labels = np.where(majority >= 0, majority, consensus.argmax(axis=1))
    return np.maximum(1 - consensus[np.arange(len(labels)), labels], 0)
