"""What the kernels of the model of voters take and give, for n rows, m labels and v voters."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._typing import Array


class VotedRows(NamedTuple):
    """The votes of row i are at ``starts[i]:starts[i + 1]`` of the int32 `voters` and `labels`."""

    starts: Array
    voters: Array
    labels: Array
    gold: Array  # (n,) int32: the true label, or -1 where it is hidden
    weights: Array  # (n,)

    def part(self, rows: slice) -> VotedRows:
        starts = self.starts[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        return VotedRows(
            starts - starts[0],
            self.voters[entries],
            self.labels[entries],
            self.gold[rows],
            self.weights[rows],
        )


class FullTable(NamedTuple):
    """ln P(vote | true label), with a column a true label."""

    by_pair: Array  # (v * m, m); voter a's vote for l is row a * m + l


class FactoredTable(NamedTuple):
    """The same for many labels: ``by_label[l] + by_voter[a]``, plus ``agreement[a]`` at l."""

    by_label: Array  # (m, m)
    by_voter: Array  # (v, m)
    agreement: Array  # (v,)


VoteTable = FullTable | FactoredTable


class VoteEvaluation(NamedTuple):
    value: float  # the negative log-likelihood
    gradient: Array  # on theta
    tallies: VoteTable  # the expected votes that used each entry: minus the gradient on the table
