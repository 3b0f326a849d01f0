"""From a table of votes to one label distribution an item."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from steadfit._labels.cells import some
from steadfit._labels.tables import LabelOptions, read_long_table
from steadfit._labels.votes import SortedDistributions, VoteDistributions, from_long_table


def votes_to_distribution(
    items: Any,
    labels: Any,
    *,
    order: Any = None,
    classes: Any = None,
    abstain: Any = None,
    merge_labels: bool = True,
    merge_ids: bool | None = None,
) -> VoteDistributions:
    """Turn votes into the share that each label won of each item's votes.

    It reads them as `steadfit.Votes.from_table` does, which also keeps who voted and how many did.

    Parameters
    ----------
    items : array-like of shape (n_rows,)
        The id of the item that each row of the table is about: a string or a number.
    labels : array-like of shape (n_rows,) or (n_rows, n_voters)
        The label that was chosen in each row, or one column of labels for each voter.
    order : array-like, default=None
        The id of each row of X. The result has exactly these rows, and an id with no votes is an
        error. None gives the items that have votes, sorted, and warns of any that have none.
    classes, abstain, merge_labels, merge_ids
        As in `steadfit.Votes.from_table`.

    Returns
    -------
    VoteDistributions
        The named tuple ``(distributions, items, labels)``.

    Examples
    --------
    >>> votes_to_distribution(["a", "a", "b"], ["cat", "dog", "dog"], order=["b", "a"]).to_frame()
       cat  dog
    b  0.0  1.0
    a  0.5  0.5
    """
    if items is None:
        raise ValueError("items must be a column of values, such as table['items'], not None.")
    options = LabelOptions(classes, abstain, merge_labels)
    table = read_long_table(items, None, labels, order, options, merge_ids, once=False)
    votes = from_long_table(table, order, labels)
    ids, is_voted = np.asarray(votes.items), votes.n_votes > 0
    if not is_voted.all():
        unvoted = some(ids[~is_voted].tolist())
        if order is not None:
            raise ValueError(
                f"order has ids with no votes: {unvoted}. Drop those rows from X and order, or "
                "read the table with Votes.from_table, which keeps them."
            )
        warnings.warn(f"Left out items with no votes: {unvoted}.", stacklevel=2)
    ids = ids[is_voted]
    follows_X = order is not None or ids.tolist() == list(range(len(ids)))
    result = VoteDistributions if follows_X else SortedDistributions
    return result(np.asarray(votes)[is_voted], ids, votes.classes)
