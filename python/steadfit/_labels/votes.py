"""Votes, with the names of those who cast them or as shares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from steadfit._input import check_option, frames
from steadfit._labels import tables
from steadfit._labels.ballots import Ballots
from steadfit._labels.cells import EMPTY, as_cells, read_cells, to_array
from steadfit._labels.ids import RowIds
from steadfit._labels.label_sets import read_label_sets
from steadfit._labels.tables import LabelOptions, VoteTable
from steadfit._runtime import require
from steadfit._typing import Array


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """Who voted for which label on each item. Make one with `from_table` or `from_wide`.

    It can be the `y` of steadfit's classifiers, scorers and metrics, and of scikit-learn's
    pipelines and searches. ``votes[rows]`` selects items by position, as numpy does, with all
    their votes. It keeps `classes` whole, and of `voters` those who voted there.
    ``numpy.asarray(votes)`` gives each label's share of each item's votes.

    Attributes
    ----------
    classes : ndarray of shape (n_labels,)
        The labels.
    voters : ndarray of shape (n_voters,)
        The ids of those who voted. Anonymous votes have none.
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
    _items_are_named: bool = True  # these two are as in `RowIds`
    _order: str = "given"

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
        merge_ids: bool | None = None,
        repeats: str = "once",
    ) -> Votes:
        """Read a table with a row for each vote.

        Missing votes (None, NaN, NA or blank text) are skipped, and stray spaces in ids are
        ignored. The order of the rows does not matter. What may not be a vote, such as a repeated
        header or a -1, is an error until `classes` or `abstain` says what it is.

        Parameters
        ----------
        items, voters, labels : array-like of shape (n_rows,)
            The columns of the table: strings or numbers. A vote with no voter is anonymous, and
            ``voters=None`` makes them all so.
        order : array-like, default=None
            The id of each row of X, such as ``X.index``. The result has exactly these rows, and
            an id that is not in `items` has no votes. None gives every item, sorted by id; beside
            an X, those ids must then be its index or its row numbers.
        classes : array-like, default=None
            The labels, in order; a vote for any other is an error. None gives those that were
            voted for, sorted.
        abstain : label or list of labels, default=None
            What stands for no vote, such as -1 or "skip".
        merge_labels : bool, default=True
            Whether labels that differ only by stray spaces, letter case, a hyphen between letters
            or a final stop are the same.
        merge_ids : bool, default=None
            By default 7, "7.0" and "0007" are one id, and ids that differ only by letter case are
            an error. True merges those too, and False keeps every spelling apart.
        repeats : {"once", "count"}, default="once"
            Whether a voter's identical votes on an item count once, as they should where a join
            has repeated the rows, or each time. Anonymous votes always count.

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
        check_option("repeats", repeats, "once", "count")
        shape = labels.shape if hasattr(labels, "shape") else as_cells(labels).shape
        if len(shape) == 2 and shape[1] > 1:
            raise ValueError(
                "labels must be one column. For a column a voter, use Votes.from_wide; for a list "
                "of the labels that one voter ticked, Votes.per_label."
            )
        options = LabelOptions(classes, abstain, merge_labels)
        table = tables.read_long_table(
            items, voters, labels, order, options, merge_ids, once=repeats == "once"
        )
        return from_long_table(table, order, labels)

    @classmethod
    def from_wide(
        cls, table: Any, classes: Any = None, abstain: Any = None, *, merge_labels: bool = True
    ) -> Votes:
        """Read a table with a row for each item and a column for each voter, or lists of votes.

        The rows keep their order. They are matched with X by id if both have an index of ids.

        Parameters
        ----------
        table : DataFrame or array-like of shape (n_items, n_voters)
            The label that each voter chose; a missing cell is no vote. The voters are the column
            names, or else numbered. A list of votes for each item is read as anonymous votes,
            unless the lists have one length and gaps that keep the voters' places. So is a table
            whose rows have been sorted.
        classes, abstain, merge_labels
            As in `from_table`.

        Returns
        -------
        Votes
        """
        options = LabelOptions(classes, abstain, merge_labels)
        return _from_rows(tables.read_wide_table(table, options), table)

    @classmethod
    def from_counts(cls, counts: Any, classes: Any = None) -> Votes:
        """Read anonymous votes from the number that each label got.

        Parameters
        ----------
        counts : DataFrame or array-like of shape (n_items, n_labels)
            Whole numbers. A missing cell counts as 0. Rows are matched as in `from_wide`.
        classes : array-like of shape (n_labels,), default=None
            The labels. Columns that are named after them are matched by name, and others take them
            in order. None takes the column names, or else numbers the columns. The result has its
            labels sorted.

        Returns
        -------
        Votes
        """
        return _from_rows(tables.read_count_table(counts, classes), counts)

    @classmethod
    def per_label(
        cls,
        items: Any,
        voters: Any,
        label_sets: Any,
        separator: str | None = None,
        order: Any = None,
        *,
        merge_ids: bool | None = None,
    ) -> dict[Any, Votes]:
        """Read a task where a voter ticks several labels, as a yes-or-no vote on each label.

        A row says that the voter saw the item, so it is a "no" for every label that it lacks. A
        named voter's rows on one item are joined, so a row for each tick works too.

        Parameters
        ----------
        items, voters : array-like of shape (n_rows,)
            As in `from_table`.
        label_sets : array-like of shape (n_rows,)
            The labels that were ticked: a list or set, or text such as "red#blue". An empty cell
            means none of them.
        separator : str, default=None
            What stands between the labels in a text.
        order, merge_ids
            As in `from_table`.

        Returns
        -------
        dict
            For each label, `Votes` whose classes are False and True. All have the same rows.

        Examples
        --------
        >>> ticks = Votes.per_label([1, 1], ["ann", "bo"], ["red#blue", "red"], separator="#")
        >>> ticks["blue"].counts, ticks["red"].counts
        (array([[1, 1]]), array([[0, 2]]))
        """
        by_label = read_label_sets(items, voters, label_sets, separator, order, merge_ids)
        return {label: from_long_table(one, order, label_sets) for label, one in by_label.items()}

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
        chosen = np.arange(len(self))[rows].ravel()
        items = None if self.items is None else self.items[chosen]
        ballots, voters = self._ballots.take(chosen).without_idle_voters()
        return replace(self, voters=self.voters[voters], items=items, _ballots=ballots)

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


def from_long_table(table: VoteTable, order: Any, column: Any) -> Votes:
    """`order` and `column`, any one of the table's, are as the user passed them."""
    items = np.asarray(table.items)
    if order is None:
        is_numbered = items.dtype.kind == "i" and np.array_equal(items, np.arange(len(items)))
        ids = RowIds(items, not is_numbered, "sorted")
    else:
        is_index = hasattr(order, "nlevels")  # of pandas, which may hold mere row numbers
        ids = RowIds(
            items, not is_index or order.name is not None or items.dtype.kind != "i", "given"
        )
    return _assemble(table, ids, column)


def _from_rows(table: VoteTable, source: Any) -> Votes:
    """For a table with a row an item, whose index, if any, has their ids."""
    ids = RowIds.of_index(frames.row_index(source))
    if ids is None or ids.values.dtype.kind not in "fO":
        return _assemble(table, ids, source)
    cells = read_cells(ids.values, "The index")
    is_blank = (cells.codes == EMPTY) & (np.diff(table.ballots.starts) == 0)
    rows = np.flatnonzero(~is_blank)
    values = [*cells.values, None]
    cleaned = to_array([values[code] for code in cells.codes[rows].tolist()])
    table = table._replace(ballots=table.ballots.take(rows))
    return _assemble(table, replace(ids, values=cleaned), source)


def _assemble(table: VoteTable, ids: RowIds | None, source: Any) -> Votes:
    ballots, voters = table.ballots.without_idle_voters()
    names = to_array(table.classes), to_array(table.voters)[voters]
    if ids is None:
        return Votes(*names, None, ballots, frames.kind_of(source))
    return Votes(*names, ids.values, ballots, frames.kind_of(source), ids.named, ids.order)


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


class SortedDistributions(VoteDistributions):
    """Those that were read without `order`, and whose ids are not the row numbers."""

    __slots__ = ()


def ids_of(votes: Votes | VoteDistributions) -> RowIds | None:
    if isinstance(votes, VoteDistributions):
        order = "sorted" if isinstance(votes, SortedDistributions) else "given"
        return RowIds(votes.items, named=True, order=order)
    return (
        None if votes.items is None else RowIds(votes.items, votes._items_are_named, votes._order)
    )


def is_unordered(votes: Votes) -> bool:
    """Whether they were read without `order`, and so stand sorted by their ids."""
    return votes._order == "sorted" and votes._items_are_named


def in_given_order(votes: Votes | VoteDistributions, rows: Array | None) -> Any:
    """These rows, or all. They are now known to follow X, also once X has lost its index."""
    if isinstance(votes, VoteDistributions):
        chosen = slice(None) if rows is None else rows
        return VoteDistributions(votes.distributions[chosen], votes.items[chosen], votes.labels)
    if rows is None and votes._order != "sorted":
        return votes
    return replace(votes if rows is None else votes[rows], _order="given")
