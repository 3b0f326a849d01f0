"""Votes, with the names of those who cast them or as shares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from steadfit._input import frames
from steadfit._labels import tables
from steadfit._labels.ballots import Ballots, starts_of
from steadfit._labels.cells import EMPTY, Cells, pad_rows, to_array
from steadfit._runtime import require
from steadfit._typing import Array


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """Who voted for which label on each row of X. Make one with `from_table` or `from_wide`.

    It can be the `y` of steadfit's classifiers, scorers and metrics, and of scikit-learn's
    pipelines and searches. ``votes[rows]`` selects items by position, as numpy does, with all
    their votes, and keeps `classes` and `voters` whole. ``numpy.asarray(votes)`` gives each
    label's share of each item's votes.

    Attributes
    ----------
    classes : ndarray of shape (n_labels,)
        The labels.
    voters : ndarray of shape (n_voters,)
        The ids of the voters. Anonymous votes have none.
    items : ndarray of shape (n_items,) or None
        The id of each row, if the table had ids.
    counts : ndarray of shape (n_items, n_labels)
        The number of votes for each label.
    n_votes : ndarray of shape (n_items,)
        The number of votes on each item, which may be 0.
    """

    classes: Array
    voters: Array
    items: Array | None
    _ballots: Ballots
    _kind: str | None = None  # the library of the user's table, for tables that we give back

    def __post_init__(self) -> None:
        if not isinstance(self._ballots, Ballots):
            raise TypeError("Make Votes with Votes.from_table, from_wide or from_counts.")

    @classmethod
    def from_table(
        cls,
        items: Any,
        voters: Any,
        labels: Any,
        order: Any = None,
        classes: Any = None,
        abstain: Any = None,
        *,
        merge_labels: bool = True,
    ) -> Votes:
        """Read a table with a row for each vote.

        Missing votes (None, NaN, NA or blank text) are skipped, and stray spaces in ids are
        ignored. The order of the rows does not matter. A voter's second vote on an item counts.

        Parameters
        ----------
        items, voters, labels : array-like of shape (n_rows,)
            The columns of the table: strings or numbers. A vote with no voter is anonymous, and
            ``voters=None`` makes them all so.
        order : array-like, default=None
            The id of each row of X, such as ``X.index``. The result has exactly these rows, and
            an id that is not in `items` has no votes. None gives every item, sorted.
        classes : array-like, default=None
            The labels, in order; a vote for any other is an error. None gives those that were
            voted for, sorted.
        abstain : label or list of labels, default=None
            What stands for no vote, such as -1 or "skip".
        merge_labels : bool, default=True
            Whether labels that differ only by stray spaces or letter case are the same.

        Returns
        -------
        Votes

        Examples
        --------
        >>> Votes.from_table(["a", "a", "b"], ["ann", "bo", "bo"], ["cat", "dog", "dog"]).counts
        array([[1, 1],
               [0, 1]])
        """
        if items is None:
            raise ValueError("items is None. For a table with a row an item, use Votes.from_wide.")
        table = tables.read_long_table(items, labels, classes, abstain, merge_labels)
        if table.table_columns.any():
            raise ValueError(
                "labels must be one column. For a column a voter, use Votes.from_wide."
            )
        named = tables.read_voters(voters, table, len(labels))
        ids, sources = tables.choose_rows(table.items, order, keep_unvoted=True)
        ballots = Ballots.of(
            len(table.items.values), table.items.codes, named.codes, table.labels.codes
        )
        return cls(
            to_array(table.labels.values),
            to_array(named.values),
            to_array(ids),
            ballots.take(sources),
            frames.kind_of(labels),
        )

    @classmethod
    def from_wide(
        cls, table: Any, classes: Any = None, abstain: Any = None, *, merge_labels: bool = True
    ) -> Votes:
        """Read a table with a row for each row of X and a column for each voter.

        Parameters
        ----------
        table : DataFrame or array-like of shape (n_items, n_voters)
            The label that each voter chose; a missing cell is no vote. The voters are the column
            names, or else numbered. Lists of different lengths are read as anonymous votes.
        classes, abstain, merge_labels
            As in `from_table`.

        Returns
        -------
        Votes
        """
        padded = pad_rows(table)
        grid = table if padded is None else padded
        shape = grid.shape if hasattr(grid, "shape") else np.asarray(grid, dtype=object).shape
        if len(shape) != 2:
            raise ValueError(
                "table must be a DataFrame or array with a row an item and a column a voter, not a "
                f"{type(table).__name__} of shape {shape}. For a row a vote, use Votes.from_table."
            )
        long = tables.read_long_table(None, grid, classes, abstain, merge_labels)
        if padded is None:
            voters = Cells(tables.voter_names(table, shape[1]), long.table_columns)
        else:
            voters = Cells([], np.full(len(long.table_rows), EMPTY))
        return cls(
            to_array(long.labels.values),
            to_array(voters.values),
            _index_of(table),
            Ballots.of(shape[0], long.table_rows, voters.codes, long.labels.codes),
            frames.kind_of(table),
        )

    @classmethod
    def from_counts(cls, counts: Any, classes: Any = None) -> Votes:
        """Read anonymous votes from the number that each label got.

        Parameters
        ----------
        counts : DataFrame or array-like of shape (n_items, n_labels)
            Whole numbers, with a row for each row of X. A missing cell counts as 0.
        classes : array-like of shape (n_labels,), default=None
            The label of each column. None takes the column names, or else numbers them. The
            result has its labels sorted.

        Returns
        -------
        Votes
        """
        tallies = tables.read_counts(counts)
        n_items, n_labels = tallies.shape
        if classes is None:
            classes = frames.column_names(counts) or range(n_labels)
        labels = to_array(np.asarray(classes, dtype=object).tolist())
        if labels.shape != (n_labels,) or len(set(labels)) < n_labels:
            raise ValueError(
                f"classes must name each of the {n_labels} columns of counts once; got {labels}."
            )
        order = np.argsort(labels)
        chosen = np.tile(np.arange(n_labels, dtype=np.int32), n_items)
        chosen = np.repeat(chosen, tallies[:, order].ravel())
        ballots = Ballots(starts_of(tallies.sum(axis=1)), np.full_like(chosen, EMPTY), chosen)
        return cls(labels[order], to_array([]), _index_of(counts), ballots, frames.kind_of(counts))

    @property
    def counts(self) -> Array:
        return self._ballots.counts(len(self.classes))

    @property
    def n_votes(self) -> Array:
        return np.diff(self._ballots.starts)

    @property
    def shape(self) -> tuple[int, int]:
        """(n_items, n_labels)"""
        return len(self), len(self.classes)

    def __len__(self) -> int:
        return len(self._ballots.starts) - 1

    def __getitem__(self, rows: Any) -> Votes:
        if isinstance(rows, tuple):  # scikit-learn asks for votes[rows, ...]
            rows, *others = rows
            if not all(other is ... or other == slice(None) for other in others):
                raise IndexError("Votes selects only rows. For labels, index votes.counts.")
        if not isinstance(rows, slice):
            rows = np.asarray(rows) if np.size(rows) else []
        chosen = np.arange(len(self))[rows].ravel()
        items = None if self.items is None else self.items[chosen]
        return replace(self, items=items, _ballots=self._ballots.take(chosen))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.counts / np.maximum(self.n_votes, 1)[:, None], dtype)

    def __repr__(self) -> str:
        return (
            f"<Votes: {self._ballots.starts[-1]:,} votes on {len(self):,} items, by "
            f"{len(self.voters):,} named voters, for {len(self.classes):,} labels>"
        )


def ballots_of(votes: Votes) -> Ballots:
    return votes._ballots


def table_kind_of(votes: Votes) -> str | None:
    return votes._kind


def _index_of(table: Any) -> Array | None:
    index = frames.row_index(table)
    return None if index is None else np.asarray(index)


class VoteDistributions(NamedTuple):
    """The result of `votes_to_distribution`.

    Attributes
    ----------
    distributions : ndarray of shape (n_items, n_labels)
        Each label's share of each item's votes.
    items : ndarray of shape (n_items,)
        The id of each row.
    labels : ndarray of shape (n_labels,)
        The label of each column.
    """

    distributions: Array
    items: Array
    labels: Array

    def to_frame(self) -> Any:
        """Return a pandas DataFrame. An estimator fitted on it predicts the labels by name.

        Returns
        -------
        DataFrame
            The distributions, indexed by item, with the labels as column names.
        """
        pandas = require("pandas", "to_frame")
        return pandas.DataFrame(self.distributions, self.items, self.labels, copy=True)
