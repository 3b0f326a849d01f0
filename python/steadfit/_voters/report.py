"""The table of voters: how good each is, and how they go wrong."""

from __future__ import annotations

import numpy as np

from steadfit._runtime import row_blocks
from steadfit._typing import Array
from steadfit._voters.model import Voters

# With fewer votes, the estimates are mostly the prior's.
_VOTES_FOR_A_VERDICT = 10
# Skill runs from 0 for chance to 1 for no mistakes. Below this it is of no use.
_LEAST_USEFUL_SKILL = 0.2
# A voter with less than this share of the median useful voter's skill is weak.
_WEAK_SHARE = 0.7
# A useless voter who gives one label this often is not guessing at random.
_ONE_LABEL_SHARE = 0.85


def voter_columns(voters: Voters, classes: Array) -> dict[str, Array]:
    true, voted, rate, top_share = _commonest_answers(voters)
    return {
        "voter": voters.ids,
        "n_votes": voters.n_votes,
        "accuracy": voters.accuracy,
        "agreement": voters.agreement,
        "verdict": _verdicts(voters, top_share),
        "mistakes": classes[true],
        "mistakes_for": classes[voted],
        "mistake_rate": rate,
    }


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


def _verdicts(voters: Voters, top_share: Array) -> Array:
    """Judged by the labels' mean recall, which for any blind rule is one over their number."""
    occurs = voters.prevalence > 0.01 / len(voters.prevalence)  # a stray label must not count
    chance, n_votes = 1 / max(int(occurs.sum()), 2), voters.n_votes
    skill = (voters.recall[occurs].mean(axis=0) - chance) / (1 - chance)
    error_by_chance = np.sqrt(chance / (1 - chance) / np.maximum(n_votes, 1))
    is_useful = (skill >= _LEAST_USEFUL_SKILL) & (n_votes >= _VOTES_FOR_A_VERDICT)
    usual_skill = np.median(skill[is_useful]) if is_useful.any() else 0
    rules = {
        "too few votes": n_votes < _VOTES_FOR_A_VERDICT,
        "one label": (np.abs(skill) < _LEAST_USEFUL_SKILL) & (top_share > _ONE_LABEL_SHARE),
        "contrary": skill < -np.maximum(2 * error_by_chance, _LEAST_USEFUL_SKILL * chance),
        "guessing": skill < _LEAST_USEFUL_SKILL,
        "weak": skill < _WEAK_SHARE * usual_skill,
    }
    return np.select(list(rules.values()), list(rules), default="good")
