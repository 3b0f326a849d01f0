"""The storage of votes, by row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._labels.cells import EMPTY
from steadfit._typing import Array


class Ballots(NamedTuple):
    """Votes by row: those of row i are at ``starts[i]:starts[i + 1]``, by voter and then label.

    `voters` and `labels` are int32 positions. The voter of an anonymous vote is EMPTY.
    """

    starts: Array
    voters: Array
    labels: Array

    @classmethod
    def of(
        cls, n_rows: int, rows: Array, voters: Array, labels: Array, *, once: bool = False
    ) -> Ballots:
        """Sort the votes, so that nothing depends on the order of the table.

        If `once`, a named voter's identical votes on a row become one.
        """
        label_bits = int(labels.max(initial=0)).bit_length()
        voter_bits = int(voters.max(initial=0) + 1).bit_length()
        if n_rows.bit_length() + voter_bits + label_bits > 63:
            raise ValueError("There are too many items, voters and labels. Check those columns.")
        # In place, because fresh memory costs more than the arithmetic.
        keys = np.left_shift(rows, voter_bits, dtype=np.int64)
        keys += voters
        keys += 1
        keys <<= label_bits
        keys += labels
        keys.sort()
        if once and (is_repeat := keys[1:] == keys[:-1]).any():
            is_named = keys[1:] & (((1 << voter_bits) - 1) << label_bits) > 0
            keys = keys[np.append(True, ~(is_repeat & is_named))]
        labels, voters = _pop_bits(keys, label_bits), _pop_bits(keys, voter_bits)
        voters -= 1
        return cls(starts_of(np.bincount(keys, minlength=n_rows)), voters, labels)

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

    def without_idle_voters(self) -> tuple[Ballots, Array]:
        """These votes with their voters numbered anew, and those voters' old positions."""
        has_voted = np.bincount(self.voters + 1)[1:] > 0
        if has_voted.all():
            return self, np.arange(len(has_voted))
        renumbered = np.append(np.cumsum(has_voted) - 1, EMPTY).astype(np.int32)
        return self._replace(voters=renumbered[self.voters]), np.flatnonzero(has_voted)

    def counts(self, n_labels: int) -> Array:
        """(rows, labels) the number of votes."""
        size = (len(self.starts) - 1) * n_labels
        return np.bincount(self.rows * n_labels + self.labels, minlength=size).reshape(-1, n_labels)


def _pop_bits(keys: Array, n_bits: int) -> Array:
    """Take the lowest bits off the keys, in place."""
    low = keys.astype(np.int32)
    low &= (1 << n_bits) - 1
    keys >>= n_bits
    return low


def starts_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)], dtype=np.int64)


def agreeing_pairs(counts: Array) -> tuple[Array, Array]:
    """For each item with two votes or more, and each label: the chance that two of the item's
    votes are both for it, and the chance that one is."""
    n_votes = counts.sum(axis=1)
    counts, n_votes = counts[n_votes > 1], n_votes[n_votes > 1, None]
    shares = counts / n_votes
    return shares * (counts - 1) / (n_votes - 1), shares
