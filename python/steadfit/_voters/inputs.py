"""CrowdLDL4C's y, gold labels and weights, checked and laid out for the kernels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._backend.types.crowd import VotedRows
from steadfit._input import require_some_weight
from steadfit._labels import (
    EMPTY,
    Targets,
    Votes,
    as_list,
    ballots_of,
    given_weights,
    label_key,
    read_cells,
    some,
    warn_if_rows_are_shuffled,
    weight_of_one_observation,
)
from steadfit._runtime import require_memory
from steadfit._typing import Array

# At its peak a fit holds about five float64 arrays with an entry for each item and label.
_BYTES_PER_SHARE = 5 * 8


class CrowdTargets(NamedTuple):
    """`votes` has no entries unless y was `Votes`; its last voter stands for the anonymous."""

    classes: Array
    voters: Array
    shares: Array  # (n, m) of the votes, or y's distributions; one-hot in a gold row
    majority: Array  # (n,) the first label with the most votes; -1 in a row with none
    votes: VotedRows

    @property
    def has_votes(self) -> bool:
        return len(self.votes.labels) > 0


def require_memory_for_consensus(y: Any) -> None:
    if isinstance(y, Votes):
        require_memory(
            _BYTES_PER_SHARE * len(y) * len(y.classes),
            f"A consensus on {len(y):,} items and {len(y.classes):,} labels",
            "Fit on fewer items, or merge rare labels.",
        )


def read_crowd_targets(
    X: Any, targets: Targets, y: Any, gold: Any, sample_weight: Any
) -> CrowdTargets:
    """`targets` were read from y. The other arguments are as the user passed them."""
    n_rows = len(targets)
    known = _read_gold(gold, targets.classes, n_rows)
    warn_if_rows_are_shuffled(X, gold, "gold")
    is_voted = np.ones(n_rows, bool) if targets.n_votes is None else targets.n_votes > 0
    weights = _as_counts(given_weights(sample_weight, n_rows) * (is_voted | (known >= 0)))

    shares, majority = targets.distributions, np.where(is_voted, targets.top, -1)
    if (known >= 0).any():
        shares = np.where(known[:, None] < 0, shares, known[:, None] == np.arange(shares.shape[1]))
    if isinstance(y, Votes):
        voters, (starts, slots, labels) = y.voters, ballots_of(y)
        if EMPTY in slots:
            slots = np.where(slots == EMPTY, np.int32(len(voters)), slots)
    else:
        voters, starts = np.empty(0), np.zeros(n_rows + 1, np.int64)
        slots = labels = np.empty(0, np.int32)
    votes = VotedRows(starts, slots, labels, known, weights)
    return CrowdTargets(targets.classes.copy(), voters.copy(), shares, majority, votes)


def _as_counts(weights: Array) -> Array:
    """The priors weigh against observations, so weights that cannot be counts get a mean of 1."""
    require_some_weight(weights.sum())
    n_positive, n_fractions = np.count_nonzero(weights), np.count_nonzero(weights % 1)
    return weights / weight_of_one_observation(weights.sum(), int(n_positive), int(n_fractions))


def _read_gold(gold: Any, classes: Array, n_rows: int) -> Array:
    """Each row's position in `classes`, or -1."""
    if gold is None:
        return np.full(n_rows, EMPTY, np.int32)
    cells = read_cells(gold, "gold")
    if len(cells.codes) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but gold has {len(cells.codes)}. Give gold an entry for every "
            "row, with None or NaN where the label is not known, as gold.reindex(X.index) does."
        )
    if len(cells.values) == 1 and EMPTY not in cells.codes and n_rows > 1:
        raise ValueError(
            f"gold is {cells.values[0]!r} in every row. Use None or NaN where the label is not "
            "known. If these are weights, pass them as sample_weight=."
        )
    labels = as_list(classes)
    columns = {label_key(label): j for j, label in enumerate(labels)}
    columns |= {label: j for j, label in enumerate(labels)}  # an exact match goes first
    found = [columns.get(value, columns.get(label_key(value))) for value in cells.values]
    if unknown := [code for code, column in enumerate(found) if column is None]:
        row = np.argmax(np.isin(cells.codes, unknown))
        raise ValueError(
            f"gold has {cells.values[cells.codes[row]]!r} in row {row}, which is not among the "
            f"labels of y ({some(labels)}). Use None or NaN where the label is not known, and list "
            "a label that nobody voted for in classes when you read the votes."
        )
    return np.array([*found, EMPTY], np.int32)[cells.codes]
