"""Votes, with the names of those who cast them or as shares."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._optional import require
from steadfit._typing import Array


class Votes:
    """The votes on each row of X."""

    classes: Array
    items: Array | None
    counts: Array

    @property
    def n_votes(self) -> Array:
        return self.counts.sum(axis=1)

    def __len__(self) -> int:
        return len(self.counts)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self.counts / np.maximum(self.n_votes, 1)[:, None], dtype)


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
