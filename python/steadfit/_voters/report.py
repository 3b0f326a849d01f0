"""The tables of voters and of items."""

from __future__ import annotations

import numpy as np
from scipy.special import betaincinv

from steadfit._runtime import row_blocks
from steadfit._typing import Array
from steadfit._voters.model import Items, Voters

_COVERAGE = 0.9
# With fewer votes, the estimates are mostly the prior's.
_VOTES_FOR_A_VERDICT = 10
# Skill runs from 0 for chance to 1 for no mistakes. Below this it is of no use.
_LEAST_USEFUL_SKILL = 0.2
# A voter with less than this share of the median useful voter's skill is weak.
_WEAK_SHARE = 0.7
# A useless voter who gives one label this often is not guessing at random.
_ONE_LABEL_SHARE = 0.85


def item_columns(items: Items, classes: Array) -> dict[str, Array]:
    consensus, rows = items.consensus, np.arange(len(items.majority))
    labels, majority = consensus.argmax(axis=1), classes[items.majority]
    n_votes = np.full(len(rows), np.nan) if items.counts is None else items.counts.sum(axis=1)
    has_votes = n_votes > 0
    return {
        "item": rows if items.ids is None else items.ids,
        "label": classes[labels],
        "probability": consensus[rows, labels],
        "n_votes": n_votes,
        "majority": majority if has_votes.all() else np.where(has_votes, majority, np.array(None)),
        "review_priority": items.review_priority,
    }


def voter_columns(voters: Voters, items: Items, classes: Array) -> dict[str, Array]:
    true, voted, rate, top_share = _commonest_answers(voters)
    low, high = _accuracy_interval(voters, items.probabilities)
    return {
        "voter": voters.ids,
        "n_votes": voters.n_votes,
        "accuracy": voters.accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "agreement": voters.agreement,
        "verdict": _verdicts(voters, low, high, top_share),
        "mistakes": classes[true],
        "mistakes_for": classes[voted],
        "mistake_rate": rate,
    }


def _accuracy_interval(voters: Voters, probabilities: Array) -> tuple[Array, Array]:
    """Jeffreys' interval, around two estimates at once.

    `accuracy` is right if voters err independently. `agreement` allows for shared mistakes. The
    truth is hidden, so a vote counts only as the share of its variance that the consensus explains.
    """
    explained = probabilities.var(axis=0).sum()
    hidden = np.vdot(probabilities, 1 - probabilities) / len(probabilities)
    n_votes, accuracy = voters.n_votes * explained / (explained + hidden or 1), voters.accuracy
    if voters.rules is not None:
        n_votes[voters.rules.voters] = voters.rules.n_items

    def bound(estimate: Array, level: float) -> Array:
        return betaincinv(n_votes * estimate + 0.5, n_votes * (1 - estimate) + 0.5, level)

    low = bound(np.fmin(accuracy, voters.agreement), (1 - _COVERAGE) / 2)
    high = bound(np.fmax(accuracy, voters.agreement), (1 + _COVERAGE) / 2)
    return np.minimum(low, accuracy), np.maximum(high, accuracy)


def _commonest_answers(voters: Voters) -> tuple[Array, Array, Array, Array]:
    """Each voter's commonest mistake (true, voted, rate), and their commonest vote's share."""
    v, m = len(voters.ids), len(voters.prevalence)
    commonest, rate, top_share = np.empty(v, np.intp), np.empty(v), np.empty(v)
    for block in row_blocks(v, m * m):
        matrices = voters.confusions.matrices(block)
        joint = matrices * voters.prevalence[:, None]
        top_share[block] = joint.sum(axis=1).max(axis=1)
        commonest[block] = (joint - np.eye(m)).reshape(-1, m * m).argmax(axis=1)
        rate[block] = matrices.reshape(-1, m * m)[np.arange(len(joint)), commonest[block]]
    return commonest // m, commonest % m, rate, top_share


def _verdicts(voters: Voters, low: Array, high: Array, top_share: Array) -> Array:
    """Skill is from the labels' mean recall, which for any blind rule is one over their number."""
    occurs = voters.prevalence > 0.05 / len(voters.prevalence)  # a stray label must not count
    chance = 1 / max(int(occurs.sum()), 2)
    skill = (voters.recall[:, occurs].mean(axis=1) - chance) / (1 - chance)
    # The most that the skill may be, and the least, which also allows for shared mistakes.
    most = skill + (high - voters.accuracy) / (1 - chance)
    least = skill - (voters.accuracy - low) / (1 - chance)
    has_enough = voters.n_votes >= _VOTES_FOR_A_VERDICT
    is_useful = has_enough & (skill >= _LEAST_USEFUL_SKILL)
    is_rule = np.zeros(len(skill), bool)
    if voters.rules is not None:
        is_rule[voters.rules.voters] = voters.rules.is_useful
    weak_below = _WEAK_SHARE * np.median(skill[is_useful]) if is_useful.any() else 0
    verdicts = {
        "too few votes": ~has_enough,
        "rule": is_rule,
        "one label": (np.abs(skill) < _LEAST_USEFUL_SKILL) & (top_share > _ONE_LABEL_SHARE),
        "contrary": most < 0,
        "guessing": most < _LEAST_USEFUL_SKILL,
        "weak": most < weak_below,
        "good": (skill >= weak_below) & (least >= _LEAST_USEFUL_SKILL) & (low > chance),
    }
    return np.select(list(verdicts.values()), list(verdicts), default="unclear")
