"""How much voters agree."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._input import check_option
from steadfit._labels import Votes, as_list, positions
from steadfit._typing import Array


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
    if not isinstance(votes, Votes):
        raise TypeError(
            f"votes must be Votes, not a {type(votes).__name__}. Read them with Votes.from_table, "
            "Votes.from_wide or Votes.from_counts."
        )
    check_option("level", level, "nominal", "ordinal", "interval", "ratio")
    counts = votes.counts[votes.n_votes > 1].astype(np.float64)
    if not len(counts):
        raise ValueError("votes has no item with two votes, so there is no agreement to measure.")
    totals = counts.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        raise ValueError("Agreement beyond chance is undefined: all the votes are for one label.")
    distance = _squared_distances(votes.classes, totals, level, order)
    within_items = np.einsum("ij,ij->i", counts @ distance, counts) / (counts.sum(axis=1) - 1)
    by_chance = totals @ distance @ totals / (totals.sum() - 1)
    return float(1 - within_items.sum() / by_chance)


def _squared_distances(classes: Array, totals: Array, level: str, order: Any) -> Array:
    if level == "nominal":
        return 1 - np.eye(len(classes))
    if level == "ordinal":
        ranks = _ranks(classes, order)
        values = (ranks[:, None] > ranks) @ totals + totals / 2  # the mid-rank among the votes
    elif classes.dtype.kind in "iuf" and (level == "interval" or classes.min() >= 0):
        values = classes.astype(np.float64)
    else:
        wanted = "numbers" if level == "interval" else "numbers of at least 0"
        raise ValueError(
            f"level={level!r} needs labels that are {wanted}; got {classes[:10].tolist()}. Use "
            "level='ordinal', and list them from low to high in order."
        )
    gaps = values[:, None] - values
    if level == "ratio":
        gaps = np.divide(gaps, values[:, None] + values, out=np.zeros_like(gaps), where=gaps != 0)
    return gaps**2


def _ranks(classes: Array, order: Any) -> Array:
    if order is None and classes.dtype.kind in "iufb":
        return classes
    labels = as_list(classes)
    if order is None or not set(labels) <= set(order):
        raise ValueError(
            f"level='ordinal' needs order to list the labels {labels[:10]} from the lowest to the "
            f"highest; got {order!r}."
        )
    return positions(labels, as_list(order))
