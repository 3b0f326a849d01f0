"""The routines of the model of voters, in C++."""

from __future__ import annotations

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.crowd import (
    Beliefs,
    ConfusionArrays,
    PosteriorSums,
    VoteCounts,
    VoterPriors,
    VoterSums,
    VotesByItem,
    VotesByVoter,
)
from steadfit._typing import Array


class NativeCrowdRoutines(NativeBase):
    def sort_by_voter(self, votes: VotesByItem, n_voters: int, n_labels: int) -> VotesByVoter:
        return VotesByVoter(*self.core.sort_by_voter(votes, n_voters, n_labels, self.threads))

    def count_votes(self, votes: VotesByItem, voter_weights: Array, n_labels: int) -> VoteCounts:
        return VoteCounts(*self.core.count_votes(votes, voter_weights, n_labels, self.threads))

    def sum_by_voter(self, votes: VotesByVoter, values: Array, weights: Array) -> VoterSums:
        return VoterSums(*self.core.sum_by_voter(votes, values, weights, self.threads))

    def update_confusions(
        self, votes: VotesByVoter, posterior: Array, last: ConfusionArrays, priors: VoterPriors
    ) -> ConfusionArrays:
        return ConfusionArrays(
            *self.core.update_confusions(votes, posterior, last, priors, self.threads)
        )

    def update_posterior(
        self,
        posterior: Array,
        votes: VotesByItem,
        beliefs: Beliefs,
        offsets: Array | None = None,
        gold: Array | None = None,
        weights: Array | None = None,
        has_earlier: bool = False,
    ) -> PosteriorSums:
        return PosteriorSums(
            *self.core.update_posterior(
                posterior, votes, beliefs, offsets, gold, weights, has_earlier, self.threads
            )
        )
