"""From a table of votes to one label distribution an item."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._labels import VoteDistributions, choose_rows, read_long_table, to_array


def votes_to_distribution(
    items: Any,
    labels: Any,
    *,
    order: Any = None,
    classes: Any = None,
    abstain: Any = None,
    merge_labels: bool = True,
) -> VoteDistributions:
    """Turn votes into the share that each label won of each item's votes.

    Missing votes (None, NaN, NA or blank text) are skipped, ties are kept, and stray spaces in
    ids are ignored. The order of the votes does not matter. `steadfit.Votes` also keeps who
    voted, and how many did.

    Parameters
    ----------
    items : array-like of shape (n_rows,)
        The id of the item that each row of the table is about: a string or a number.
    labels : array-like of shape (n_rows,) or (n_rows, n_voters)
        The label that was chosen in each row, or one column of labels for each voter.
    order : array-like, default=None
        The id of each row of X. The result has exactly these rows, and an id with no votes is an
        error. None gives the items that have votes, sorted, and warns of any that have none.
    classes : array-like, default=None
        The columns of the result, in order; a vote for any other label is an error. None gives
        every label in `labels`, sorted.
    abstain : label or list of labels, default=None
        What stands for no vote, such as -1 or "skip".
    merge_labels : bool, default=True
        Whether labels that differ only by stray spaces or letter case are the same. Their column
        takes its name from `classes`, or else from the most common spelling. Labels that differ
        only by punctuation stay apart, with a warning.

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
    table = read_long_table(items, labels, classes, abstain, merge_labels)
    ids, sources = choose_rows(table.items, order, keep_unvoted=False)
    counts = np.zeros((len(table.items.values), len(table.labels.values)))
    np.add.at(counts, (table.items.codes, table.labels.codes), 1)
    shares = counts[sources]
    shares /= shares.sum(axis=1, keepdims=True)
    return VoteDistributions(shares, to_array(ids), to_array(table.labels.values))
