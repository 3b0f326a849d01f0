"""What the routines of the model of voters take and give, for n items, m labels and v voters."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._typing import Array


class VotesByItem(NamedTuple):
    """The votes on item i are at ``starts[i]:starts[i + 1]`` of the int32 `voters` and `labels`."""

    starts: Array
    voters: Array
    labels: Array


class VotesByVoter(NamedTuple):
    """With p = a * m + l, voter a gave the label l to ``items[starts[p]:starts[p + 1]]``."""

    starts: Array
    items: Array


class VoteCounts(NamedTuple):
    counts: Array  # (n, m)
    totals: Array  # (n,)
    top: Array  # (n,) int32: the first label with the most votes; -1 where there are none


class VoterSums(NamedTuple):
    """Sums over each voter's votes, times the items' weights."""

    by_label: Array  # (v, m) of 1, for each label that they gave
    seen: Array  # (v, m) of the item's row of values
    agreed: Array  # (v,) of that row's entry for the label that they gave


class ConfusionArrays(NamedTuple):
    """Voter a answers l, when the truth is z, with the probability ``own[own_of[a], l, z]``.

    Where `own_of` is -1, it is ``attention[a] * shared[l, z] + (1 - attention[a]) * guess[a, l]``.
    """

    shared: Array  # (m, m)
    attention: Array  # (v,)
    guess: Array  # (v, m)
    own_of: Array  # (v,) int32; apart from the -1s, it counts up from 0
    own: Array  # (k, m, m)


class VoterPriors(NamedTuple):
    """What the M-step adds to a voter's votes, and how it weighs them."""

    attention: Array  # (v,) before their votes are seen
    attention_votes: float  # what that is worth
    guesses: Array  # (m,) pseudo-counts of the labels
    own_weight: Array  # (v,) of a vote in the voter's own matrix, where its prior counts as 1
    shared_weight: Array  # (v,) of the voter's votes in the shared matrix


class Doubts(NamedTuple):
    """How a posterior allows for shared mistakes, and for a wrong model.

    An item's votes, each times its voter's weight, add up to n, of which c are for its commonest
    label. With the trust t = 1 / (1 + correlation (c + dissent (n - c) - 1)), a label's probability
    is in proportion to::

        min(softmax(t (ln prior + evidence)),
            max(softmax(ln prior + evidence), softmax(ln prior + t evidence)))

    The first term keeps the order of the labels. The second keeps it from lifting a rare label
    above what either independent or correlated votes would give it. The result is then blended
    with the shares of the n votes, and of one more that is split as the prior is.
    """

    voter_weights: Array  # (v,)
    correlation: float
    dissent: float
    blend: float


class Beliefs(NamedTuple):
    """All that turns an item's votes into the probability of its true label.

    Without `doubts` that is softmax(trust (ln prior + evidence)). The evidence for z is the sum,
    over the votes, of ln P(vote | z) + ln caseload[voter, z].
    """

    confusions: ConfusionArrays
    caseload: Array  # (v, m)
    prior: Array  # (m,)
    doubts: Doubts | None = None
    trust: float = 1.0  # only without `doubts`


class PosteriorSums(NamedTuple):
    log_likelihood: float  # weighted, and without the doubts
    change: float  # the sum of the absolute changes to the posterior
    totals: Array  # (m,) of the posterior's columns
