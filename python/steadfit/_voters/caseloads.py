"""What it says of an item's true label that a certain voter voted on it at all.

Items are often handed out in batches, so a voter may see mostly one label. Without this term, such
a voter would seem to lean to that label, and their right votes would be discounted. A labelling
rule is the extreme case: it names one label or abstains, so all that it says is when it fires.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.crowd import VoteCounts
from steadfit._estimator import Axes, Record
from steadfit._typing import Array
from steadfit._voters.constants import CASELOAD_ITEMS, RULE_ITEMS, RULE_KNOWLEDGE
from steadfit._voters.crowd import Crowd

# A run of one label that is less likely than this for an ordinary voter is no chance.
_UNLIKELY = 1e-3
# Noisy voters blur a good rule, so a small gain over chance counts too if it is this many standard
# errors. The lower number is enough among rules of which most show a gain.
_STANDARD_ERRORS = (2.5, 4.0)


@dataclass(frozen=True, eq=False)
class Rules(Record, kind="labelling rules"):
    """The voters who name one label or abstain."""

    voters: Annotated[Array, Axes("rules", holds="integers")]
    labels: Annotated[Array, Axes("rules", holds="integers")]
    accuracy: Annotated[Array, Axes("rules")]  # on the items where they fire
    n_items: Annotated[Array, Axes("rules")]  # that the accuracy rests on, the prior's included
    is_useful: Annotated[Array, Axes("rules", holds="integers")]  # or fires as if at random


def find_rules(given: Array) -> Array:
    """Which voters name one label on purpose, from the (voters, labels) votes that they gave.

    A short run of one label is taken for a rule only where most voters are clearly rules. Without
    that, narrow rules pass for people, and the log loss on `trec_rules` rises from 1.46 to 1.69.
    """
    n_votes, n_used = given.sum(axis=1), np.count_nonzero(given, axis=1)
    shares = (given.sum(axis=0) + 1) / (n_votes.sum() + given.shape[1])
    by_chance = shares[given.argmax(axis=1)] ** np.maximum(n_votes - 1, 0)
    has_one_label = n_used == 1
    has_one_label[-1] = False  # the anonymous are many
    n_clear = np.count_nonzero(has_one_label & (by_chance < _UNLIKELY))
    odds_of_a_rule = n_clear / (np.count_nonzero(n_used > 1) + 0.5)
    return has_one_label & (by_chance < (odds_of_a_rule if odds_of_a_rule > 1 else _UNLIKELY))


def judge_rules(
    crowd: Crowd, is_rule: Array, ordinary: VoteCounts, usual: Array
) -> tuple[Rules, Array]:
    """The rules, and their (rules, labels) caseloads. `usual` has the labels' shares.

    A rule is taken at its word, unless the ordinary votes on its items show that it fires at
    random. Rules do not judge each other: real ones overlap because they look at the same words,
    so a group of broad, wrong rules would outvote a narrow, right one.
    """
    voters = np.flatnonzero(is_rule)
    labels = crowd.given[voters].argmax(axis=1)
    is_named, chance = labels[:, None] == np.arange(crowd.n_labels), usual[labels]

    def tally(counts: Array, weights: Array) -> tuple[Array, Array]:
        sums = crowd.backend.sum_by_voter(crowd.by_voter, counts, weights)
        return sums.seen[voters].sum(axis=1), sums.agreed[voters]

    n_checked, n_agreed = tally(ordinary.counts, crowd.weights / np.maximum(ordinary.totals, 1))
    scores = (n_agreed - n_checked * chance) / np.sqrt((n_checked + 1) * chance * (1 - chance))
    is_beyond_chance = scores > np.clip(_STANDARD_ERRORS[1] - np.median(scores), *_STANDARD_ERRORS)
    n_checked += RULE_ITEMS
    n_agreed += RULE_ITEMS * (chance + RULE_KNOWLEDGE * (1 - chance))
    gain = (n_agreed / n_checked - chance) / (1 - chance)
    is_useful = is_beyond_chance | (gain > RULE_KNOWLEDGE / 2)

    # Gold may be a list of mistakes. So it counts only if the rules as a whole do well on it, and
    # even then it can weaken a rule but never reverse it.
    is_gold = crowd.gold[:, None] == np.arange(crowd.n_labels)
    n_gold, n_right = tally(is_gold.astype(float), crowd.weights)
    n_known = (n_right - n_gold * chance) / (1 - chance)
    counts = n_known.sum() > (1 - RULE_KNOWLEDGE) * n_gold.sum()
    knowledge = (RULE_ITEMS * RULE_KNOWLEDGE + counts * n_known) / (RULE_ITEMS + counts * n_gold)
    knowledge = is_useful * np.maximum(knowledge, 1 - RULE_KNOWLEDGE)
    caseloads = 1 + knowledge[:, None] * (is_named / usual - 1)

    n_items = n_checked + n_gold
    return Rules(voters, labels, (n_agreed + n_right) / n_items, n_items, is_useful), caseloads


def ordinary_caseloads(crowd: Crowd, ordinary: VoteCounts) -> Array:
    """(voters, labels) a label's share of a voter's items, over its share of all items.

    The shares are those of the *other* ordinary votes, so a voter's own leaning plays no part.
    """
    n_others = ordinary.totals - 1
    per_other = crowd.weights * (n_others > 0) / np.maximum(n_others, 1)
    sums = crowd.backend.sum_by_voter(crowd.by_voter, ordinary.counts, per_other)
    seen = np.maximum(sums.seen - sums.by_label, 0)
    usual = (seen.sum(axis=0) + 1) / (seen.sum() + crowd.n_labels)
    shares = (seen + CASELOAD_ITEMS * usual) / (seen.sum(axis=1, keepdims=True) + CASELOAD_ITEMS)
    # The voters on an item tend to share a batch, so together they count once.
    votes_per_item = crowd.given.sum() / (crowd.total(crowd.counts.totals > 0) or 1)
    return (shares / usual) ** (1 / max(votes_per_item, 1))
