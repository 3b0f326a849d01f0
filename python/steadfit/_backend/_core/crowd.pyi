from typing import Any, Protocol

from steadfit._backend.types.crowd import VotedRows
from steadfit._typing import Array

class CrowdCore(Protocol):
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
