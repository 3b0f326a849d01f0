"""Tables of agreement: by pair of voters, by voter and by label."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._input import check_option, frames
from steadfit._labels import EMPTY, Votes, agreeing_pairs, ballots_of, table_kind_of
from steadfit._runtime import require_memory
from steadfit._typing import Array
from steadfit.metrics._agreement import counts_to_compare

_Z = 1.959964  # the normal quantile of a 95% interval


class _Comparison(NamedTuple):
    """Arrays with an entry for each row of the table of agreement."""

    names: dict[str, Array]
    n_items: Array
    observed: Array  # the share of comparisons that agree
    by_chance: Array
    n_trials: Array  # how many independent comparisons would measure `observed` as well


def agreement(votes: Votes, by: str = "pair") -> Any:
    """Say who agrees with whom, or on which labels, with counts and 95% intervals.

    Parameters
    ----------
    votes : Votes
        The votes.
    by : {"pair", "voter", "label"}, default="pair"
        What a row of the table is:

        - "pair": two named voters who share an item, `voter_a` and `voter_b`. `agreement` is the
          share of those items on which they agree, and `kappa` is Cohen's.
        - "voter": a named `voter`. `agreement` is the mean share of the other votes on an item
          that agree with theirs, and `kappa` is Cohen's between them and the others.
        - "label": a `label`. `agreement` is the chance that a vote for it is seconded by another
          vote on the item, and `kappa` is Fleiss's for this label against the rest.

    Returns
    -------
    DataFrame
        In the library that the votes came from, else pandas. After the names it has `n_items`,
        `agreement`, `kappa`, `kappa_low` and `kappa_high`. The interval is Wilson's for
        `agreement`, on kappa's scale; it errs on the wide side where one label is very common.
        Kappa is NaN where there is nothing to compare, or where chance alone gives full agreement.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"ann": list("aabb"), "bo": list("aaba")})
    >>> agreement(Votes.from_wide(table)).round(2)
      voter_a voter_b  n_items  agreement  kappa  kappa_low  kappa_high
    0     ann      bo        4       0.75    0.5       -0.4        0.91
    """
    counts = counts_to_compare(votes)
    check_option("by", by, "pair", "voter", "label")
    if by != "label" and not len(votes.voters):
        raise ValueError(
            f"by={by!r} needs named voters, and these votes are anonymous. Use by='label'."
        )
    with np.errstate(invalid="ignore", divide="ignore"):
        if by == "label":
            found = _by_label(votes.classes, counts)
        else:
            found = _by_pair(votes) if by == "pair" else _by_voter(votes)
        room = np.where(found.by_chance < 1 - 1e-12, 1 - found.by_chance, np.nan)
        kappa, low, high = (
            (share - found.by_chance) / room
            for share in (found.observed, *_wilson_interval(found.observed, found.n_trials))
        )
    columns = found.names | {
        "n_items": found.n_items,
        "agreement": found.observed,
        "kappa": kappa,
        "kappa_low": np.maximum(low, -1),
        "kappa_high": high,
    }
    return frames.from_columns(columns, table_kind_of(votes))


def _by_label(classes: Array, counts: Array) -> _Comparison:
    both, one = agreeing_pairs(counts)
    items, labels = np.nonzero(one)
    shares = one[items, labels]
    n_items, observed, n_trials = _means(labels, both[items, labels] / shares, shares, len(classes))
    return _Comparison({"label": classes}, n_items, observed, one.mean(axis=0), n_trials)


class _Answers(NamedTuple):
    """The named votes. Those of one voter on one item are an answer, and share a weight of 1."""

    items: Array
    voters: Array
    labels: Array
    answers: Array  # the number of each vote's answer
    weights: Array

    @classmethod
    def of(cls, votes: Votes) -> _Answers:
        ballots = ballots_of(votes)
        is_named = ballots.voters != EMPTY
        items, labels = ballots.rows[is_named], ballots.labels[is_named]
        voters = ballots.voters[is_named].astype(np.intp)
        answers = np.cumsum(np.diff(items * len(votes.voters) + voters, prepend=-1) > 0) - 1
        return cls(items, voters, labels, answers, 1 / np.bincount(answers)[answers])


def _by_voter(votes: Votes) -> _Comparison:
    items, voters, labels, answers, weights = _Answers.of(votes)
    counts, n_voters = votes.counts, len(votes.voters)
    n_others = votes.n_votes[items] - np.bincount(answers)[answers]
    items, voters, labels, answers, weights, n_others = (
        column[n_others > 0] for column in (items, voters, labels, answers, weights, n_others)
    )
    _, same_vote, n_own = np.unique(
        answers * counts.shape[1] + labels, return_inverse=True, return_counts=True
    )
    agreeing = (counts[items, labels] - n_own[same_vote]) / n_others
    _, first, answers = np.unique(answers, return_index=True, return_inverse=True)
    by_answer = np.bincount(answers, weights * agreeing)
    n_items, observed, n_trials = _means(voters[first], by_answer, np.ones(len(first)), n_voters)

    shape = n_voters, counts.shape[1]
    own = sp.csr_array((weights, (voters, labels)), shape)
    theirs = sp.csr_array((weights / n_others, (voters, items)), (n_voters, len(counts))) @ counts
    theirs -= sp.csr_array((1 / n_others, (voters, labels)), shape).toarray()
    by_chance = own.multiply(theirs).sum(axis=1) / n_items**2
    return _Comparison({"voter": votes.voters}, n_items, observed, by_chance, n_trials)


def _by_pair(votes: Votes) -> _Comparison:
    items, voters, labels, _, weights = _Answers.of(votes)
    shape = len(votes), len(votes.voters)
    n_pairs = min(np.sum(np.bincount(items) ** 2.0), float(shape[1]) ** 2)
    require_memory(100 * n_pairs, f"A table of up to {n_pairs / 2:,.0f} pairs", "Use by='voter'.")
    answered = sp.csr_array((weights, (items, voters)), shape)
    shared = sp.triu(answered.T @ answered, 1, format="csr").sorted_indices().tocoo()
    if not shared.nnz:
        raise ValueError("No two named voters share an item. Use by='voter' or by='label'.")
    a, b, n_items = shared.row, shared.col, np.round(shared.data)
    agreeing, by_chance = np.zeros((2, len(a)))
    for label in np.unique(labels):
        is_it = labels == label
        chose = sp.csr_array((weights[is_it], (items[is_it], voters[is_it])), shape)
        agreeing += np.ravel(sp.csr_array(chose.T @ chose)[a, b])
        on_shared_items = sp.csr_array(chose.T @ answered)
        by_chance += np.ravel(on_shared_items[a, b]) * np.ravel(on_shared_items[b, a])
    names = {"voter_a": votes.voters[a], "voter_b": votes.voters[b]}
    return _Comparison(
        names, n_items.astype(np.int64), agreeing / n_items, by_chance / n_items**2, n_items
    )


def _means(groups: Array, shares: Array, weights: Array, n_groups: int) -> tuple[Array, ...]:
    """Each group's size, its weighted mean share, and the yes-or-no trials that would give a mean
    with the same variance.

    The variance is found with one more 0 and one more 1, so that a small group in which all agree
    is not certain. Shares that are all 0 or 1, with equal weights, are then as many trials.
    """

    def total(values: Array) -> Array:
        return np.bincount(groups, values, n_groups)

    sizes, mass = np.bincount(groups, minlength=n_groups), total(weights)
    hits, unit = total(weights * shares), mass / sizes
    mean = (hits + unit) / (mass + 2 * unit)
    squares = total((weights * (shares - mean[groups])) ** 2) + unit**2 * (
        mean**2 + (1 - mean) ** 2
    )
    return (
        sizes,
        hits / mass,
        np.maximum(mean * (1 - mean) * (mass + 2 * unit) ** 2 / squares - 2, 1),
    )


def _wilson_interval(share: Array, n_trials: Array) -> tuple[Array, Array]:
    prior = _Z**2 / n_trials
    centre = (share + prior / 2) / (1 + prior)
    half_width = np.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return centre - half_width, centre + half_width
