"""The votes of one fit, laid out for the backend."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.crowd import VoteCounts, VotesByItem, VotesByVoter
from steadfit._labels import EMPTY, Votes, ballots_of
from steadfit._runtime import require_memory
from steadfit._typing import Array

# A fit holds up to five float64 arrays with an entry for each item and label, and eight with one
# for each voter and label.
_BYTES_PER_ITEM_LABEL, _BYTES_PER_VOTER_LABEL = 5 * 8, 8 * 8


class Crowd(NamedTuple):
    """Its last voter stands for all the anonymous ones."""

    by_item: VotesByItem
    by_voter: VotesByVoter
    counts: VoteCounts
    given: Array  # (voters, labels) the votes that each voter gave, times their items' weights
    gold: Array  # (items,) the true label, or EMPTY
    weights: Array  # (items,) the number of copies that each counts as
    backend: Backend

    @classmethod
    def of(cls, votes: Votes, gold: Array, weights: Array, backend: Backend) -> Crowd:
        n_voters, n_labels = len(votes.voters) + 1, len(votes.classes)
        by_item = votes_by_item(votes, np.arange(n_voters))
        by_voter = backend.sort_by_voter(by_item, n_voters, n_labels)
        counts = backend.count_votes(by_item, np.ones(n_voters), n_labels)
        if (weights == 1).all():
            given = np.diff(by_voter.starts).reshape(n_voters, n_labels).astype(float)
        else:
            given = backend.sum_by_voter(by_voter, counts.counts, weights).by_label
        return cls(by_item, by_voter, counts, given, gold, weights, backend)

    @property
    def n_labels(self) -> int:
        return self.given.shape[1]

    def total(self, values: Array) -> float:
        """The weighted sum over the items. Not by BLAS, whose threads would spin against ours."""
        return float(np.einsum("i,i->", self.weights, values))


def votes_by_item(votes: Votes, voters: Array) -> VotesByItem:
    """`voters` has the position to give each of `votes.voters`, and then that of the anonymous."""
    ballots = ballots_of(votes)
    keeps_places = np.array_equal(voters, np.arange(len(voters)))
    if keeps_places and ballots.voters.min(initial=0) > EMPTY:
        return VotesByItem(ballots.starts, ballots.voters, ballots.labels)
    return VotesByItem(ballots.starts, voters.astype(np.int32)[ballots.voters], ballots.labels)


def require_memory_for_consensus(votes: Votes) -> None:
    n_items, n_voters, n_labels = len(votes), len(votes.voters), len(votes.classes)
    require_memory(
        n_labels * (_BYTES_PER_ITEM_LABEL * n_items + _BYTES_PER_VOTER_LABEL * n_voters),
        f"A consensus of {n_voters:,} voters on {n_items:,} items and {n_labels:,} labels",
        "Fit on fewer items, or merge rare labels. If the voters' ids are those of votes, and not "
        "of people, pass voters=None.",
    )
