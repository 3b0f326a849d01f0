from typing import Protocol

from steadfit._backend.types.crowd import (
    Beliefs,
    ConfusionArrays,
    VoterPriors,
    VotesByItem,
    VotesByVoter,
)
from steadfit._typing import Array

class CrowdCore(Protocol):
    def sort_by_voter(
        self, votes: VotesByItem, n_voters: int, n_labels: int, threads: int, /
    ) -> tuple[Array, Array]: ...
    def count_votes(
        self, votes: VotesByItem, voter_weights: Array, n_labels: int, threads: int, /
    ) -> tuple[Array, Array, Array]: ...
    def sum_by_voter(
        self, votes: VotesByVoter, values: Array, weights: Array, threads: int, /
    ) -> tuple[Array, Array, Array]: ...
    def update_confusions(
        self,
        votes: VotesByVoter,
        posterior: Array,
        last: ConfusionArrays,
        priors: VoterPriors,
        threads: int,
        /,
    ) -> tuple[Array, Array, Array, Array, Array]: ...
    def update_posterior(
        self,
        posterior: Array,
        votes: VotesByItem,
        beliefs: Beliefs,
        offsets: Array | None,
        gold: Array | None,
        weights: Array | None,
        has_earlier: bool,
        threads: int,
        /,
    ) -> tuple[float, float, Array]: ...
