"""How much voters agree, as one number."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._input import check_option
from steadfit._labels import (
    EMPTY,
    Votes,
    agreeing_pairs,
    as_list,
    find_labels,
)
from steadfit._runtime import row_blocks
from steadfit._typing import Array


def counts_to_compare(votes: Any) -> Array:
    """The counts of the items that have two votes or more."""
    if not isinstance(votes, Votes):
        raise TypeError(
            f"votes must be Votes, not a {type(votes).__name__}. Read them with Votes.from_table, "
            "Votes.from_wide or Votes.from_counts."
        )
    counts = votes.counts[votes.n_votes > 1]
    if not len(counts):
        raise ValueError("votes has no item with two votes, so there is no agreement to measure.")
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        raise ValueError("Agreement beyond chance is undefined: all the votes are for one label.")
    return counts


def fleiss_kappa(votes: Votes) -> float:
    """Fleiss's kappa: how often two votes on an item agree, beyond what chance gives.

    Items may have different numbers of votes, and count equally. Those with fewer than two are
    left out, and voters need not be named.

    Parameters
    ----------
    votes : Votes
        The votes.

    Returns
    -------
    float
        1 is perfect agreement, 0 is chance, and below 0 is systematic disagreement.

    Examples
    --------
    >>> fleiss_kappa(Votes.from_counts([[2, 0], [0, 2], [1, 1], [1, 1]]))
    0.0
    """
    both, one = agreeing_pairs(counts_to_compare(votes))
    by_chance = np.sum(one.mean(axis=0) ** 2)
    return float((both.sum(axis=1).mean() - by_chance) / (1 - by_chance))


def krippendorff_alpha(votes: Votes, *, level: str = "nominal", order: Any = None) -> float:
    """Agreement among the votes on an item, beyond what chance gives.

    One minus the mean disagreement of two votes on the same item, over that of any two votes.
    Items with fewer than two votes are left out, and voters need not be named.

    Parameters
    ----------
    votes : Votes
        The votes.
    level : {"nominal", "ordinal", "interval", "ratio"}, default="nominal"
        How far apart two labels are: all equally, by their ranks, by their difference, or by their
        difference over their sum.
    order : list, default=None
        For "ordinal", the labels from the lowest to the highest. Numbers need none.

    Returns
    -------
    float
        1 is perfect agreement, 0 is chance, and below 0 is systematic disagreement.
    """
    counts = counts_to_compare(votes)
    check_option("level", level, "nominal", "ordinal", "interval", "ratio")
    totals, shares = counts.sum(axis=0), sp.diags(1 / (counts.sum(axis=1) - 1))
    counts = sp.csr_array(counts)
    coincidences = sp.csr_array(counts.T @ shares @ counts)  # of two labels on one item
    values = _scale(votes.classes, totals, level, order)
    within_items = by_chance = 0.0
    for labels in row_blocks(len(values), len(values)):
        distances = _squared_distances(values[labels, None], values, level)
        within_items += coincidences[labels].multiply(distances).sum()
        by_chance += totals[labels] @ distances @ totals / (totals.sum() - 1)
    return float(1 - within_items / by_chance)


def _scale(classes: Array, totals: Array, level: str, order: Any) -> Array:
    """Where each label stands."""
    if level == "nominal":
        return np.arange(len(classes))
    if level == "ordinal":
        rising = np.argsort(_ranks(classes, order))
        mid_ranks = np.cumsum(totals[rising]) - totals[rising] / 2
        return mid_ranks[np.argsort(rising)]
    if classes.dtype.kind in "iuf" and (level == "interval" or classes.min() >= 0):
        return classes.astype(np.float64)
    raise ValueError(
        "level='interval' needs labels that are numbers, and 'ratio' numbers of at least 0; got "
        f"{classes[:10].tolist()}. Use level='ordinal', and list them from low to high in order."
    )


def _squared_distances(first: Array, second: Array, level: str) -> Array:
    gaps = first - second
    if level == "nominal":
        return (gaps != 0).astype(np.float64)
    if level == "ratio":
        gaps = np.divide(gaps, first + second, out=np.zeros_like(gaps), where=gaps != 0)
    return gaps**2


def _ranks(classes: Array, order: Any) -> Array:
    if order is None and classes.dtype.kind in "iufb":
        return classes
    ranks = find_labels(classes, [] if order is None else order)
    if EMPTY in ranks:
        raise ValueError(
            f"level='ordinal' needs order to list the labels {as_list(classes)[:10]} from the "
            f"lowest to the highest; got {order!r}."
        )
    return ranks
