"""CrowdLDL4C's y, gold labels and weights, checked and put together."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._input import require_some_weight
from steadfit._labels import (
    EMPTY,
    Votes,
    given_weights,
    match_targets,
    read_gold,
    read_training_targets,
    weight_of_one_observation,
)
from steadfit._typing import Array
from steadfit._voters import require_memory_for_consensus


class CrowdTargets(NamedTuple):
    """Each field has its rows in the order of X's."""

    classes: Array
    votes: Votes | None  # None if y was labels or distributions
    shares: Array  # (n, m) of the votes, or y's distributions; one-hot in a gold row
    gold: Array  # (n,) the true label, or EMPTY
    weights: Array  # (n,) 0 for a row with neither votes nor gold


def read_crowd_targets(X: Any, n_rows: int, y: Any, gold: Any, sample_weight: Any) -> CrowdTargets:
    """The arguments are as the user passed them, and X has `n_rows` rows."""
    y, sample_weight = match_targets(X, y, sample_weight)
    votes = y if isinstance(y, Votes) else None
    if votes is not None:
        require_memory_for_consensus(votes)
    targets, _ = read_training_targets(X, n_rows, y, sample_weight)
    known = read_gold(gold, targets.classes, n_rows, X=X, y=y)
    is_known, is_true = known != EMPTY, known[:, None] == np.arange(len(targets.classes))
    shares = np.where(is_known[:, None], is_true, targets.distributions)
    is_voted = np.ones(n_rows, bool) if targets.n_votes is None else targets.n_votes > 0
    weights = _as_counts(given_weights(sample_weight, n_rows) * (is_voted | is_known))
    return CrowdTargets(targets.classes.copy(), votes, shares, known, weights)


def _as_counts(weights: Array) -> Array:
    """The priors weigh against observations, so weights that cannot be counts get a mean of 1."""
    require_some_weight(weights.sum())
    n_positive, n_fractions = np.count_nonzero(weights), np.count_nonzero(weights % 1)
    return weights / weight_of_one_observation(weights.sum(), int(n_positive), int(n_fractions))
