"""What it says of an item's true label that a certain voter was given it.

Items are often handed out in batches, so a voter may see mostly one label. Without this term, such
a voter would seem to lean to that label, and their right votes would be discounted.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from steadfit._backend.types.crowd import VotedRows
from steadfit._typing import Array

# Each voter's caseload starts as this many items of the usual mix, which hides chance differences.
_PRIOR_ITEMS = 20


def caseload_evidence(votes: VotedRows, n_labels: int, n_slots: int) -> Array:
    """(true, slot) ln of a label's share of a voter's items, over its share of all items.

    The shares are those of the *other* votes on the items, so a voter's own leaning plays no part.
    """
    seen = _other_votes(votes, n_labels, n_slots)
    usual = (seen.sum(axis=1, keepdims=True) + 1) / (seen.sum() + n_labels)
    shares = (seen + _PRIOR_ITEMS * usual) / (seen.sum(axis=0) + _PRIOR_ITEMS)
    # The voters on an item tend to share a batch, so together they count once.
    votes_per_item = np.average(np.diff(votes.starts), weights=votes.weights)
    return np.log(shares / usual) / max(votes_per_item, 1)


def _other_votes(votes: VotedRows, n_labels: int, n_slots: int) -> Array:
    """(label, slot) the shares of the other votes on an item, summed over a voter's items."""
    n_votes, n_rows = np.diff(votes.starts), len(votes.weights)
    weights = np.repeat(votes.weights * (n_votes > 1) / np.maximum(n_votes - 1, 1), n_votes)
    by_label = sp.csr_array((weights, votes.labels, votes.starts), (n_rows, n_labels))
    is_cast = np.ones(len(weights), np.int8)
    by_voter = sp.csr_array((is_cast, votes.voters, votes.starts), (n_rows, n_slots))
    pairs = votes.labels * np.int64(n_slots) + votes.voters
    own = np.bincount(pairs, weights, n_labels * n_slots).reshape(n_labels, n_slots)
    return np.maximum((by_label.T @ by_voter).toarray() - own, 0)
