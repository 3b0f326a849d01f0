"""The storage of votes, by row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._typing import Array


class Ballots(NamedTuple):
    """Votes by row: those of row i are at ``starts[i]:starts[i + 1]``, by voter and then label.

    `voters` and `labels` are int32 positions. The voter of an anonymous vote is -1.
    """

    starts: Array
    voters: Array
    labels: Array

    @classmethod
    def of(cls, n_rows: int, rows: Array, voters: Array, labels: Array) -> Ballots:
        """Sort the votes, so that nothing depends on the order of the table."""
        shape = (n_rows, int(voters.max(initial=0)) + 2, int(labels.max(initial=0)) + 1)
        keys = np.sort(np.ravel_multi_index((rows, voters + 1, labels), shape))
        rows, voters, labels = np.unravel_index(keys, shape)
        starts = starts_of(np.bincount(rows, minlength=n_rows))
        return cls(starts, (voters - 1).astype(np.int32), labels.astype(np.int32))

    @property
    def rows(self) -> Array:
        """The row of each vote."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def take(self, rows: Array) -> Ballots:
        """The votes of these rows. The row -1 has none."""
        lengths = np.append(np.diff(self.starts), 0)[rows]
        starts = starts_of(lengths)
        entries = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return Ballots(starts, self.voters[entries], self.labels[entries])

    def counts(self, n_labels: int) -> Array:
        """(rows, labels) the number of votes."""
        size = (len(self.starts) - 1) * n_labels
        return np.bincount(self.rows * n_labels + self.labels, minlength=size).reshape(-1, n_labels)


def starts_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)], dtype=np.int64)
