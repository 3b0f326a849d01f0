"""The kernels of the model of voters, in C++."""

from __future__ import annotations

from typing import Any

from steadfit._backend.native.base import NativeBase
from steadfit._backend.types.crowd import FullTable, VotedRows, VoteEvaluation, VoteTable
from steadfit._typing import Array


class NativeCrowdRoutines(NativeBase):
    def add_vote_evidence(self, logits: Array, votes: VotedRows, table: VoteTable) -> Array:
        is_full = isinstance(table, FullTable)
        kernel: Any = self.core.add_full_evidence if is_full else self.core.add_factored_evidence
        return kernel(logits, votes, *table, self.threads)

    def evaluate_votes(
        self, rows: Any, votes: VotedRows, theta: Array, table: VoteTable
    ) -> VoteEvaluation:
        is_full = isinstance(table, FullTable)
        kernel: Any = (
            self.core.evaluate_full_votes if is_full else self.core.evaluate_factored_votes
        )
        value, gradient, tallies = kernel(rows, votes, theta, *table, self.threads)
        return VoteEvaluation(value, gradient, type(table)(*tallies))
