from typing import Any, Protocol

from steadfit._backend.types.crowd import VotedRows
from steadfit._typing import Array

class CrowdCore(Protocol):
    def add_full_evidence(
        self, logits: Array, votes: VotedRows, by_pair: Array, threads: int, /
    ) -> Array: ...
    def add_factored_evidence(
        self,
        logits: Array,
        votes: VotedRows,
        by_label: Array,
        by_voter: Array,
        agreement: Array,
        threads: int,
        /,
    ) -> Array: ...
    def evaluate_full_votes(
        self, rows: Any, votes: VotedRows, theta: Array, by_pair: Array, threads: int, /
    ) -> tuple[float, Array, tuple[Array]]: ...
    def evaluate_factored_votes(
        self,
        rows: Any,
        votes: VotedRows,
        theta: Array,
        by_label: Array,
        by_voter: Array,
        agreement: Array,
        threads: int,
        /,
    ) -> tuple[float, Array, tuple[Array, Array, Array]]: ...
