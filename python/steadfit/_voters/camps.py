"""When most voters are wrong on purpose, the votes fit as well with the labels renamed.

Only gold can say which camp is right, and a few gold items weigh too little in EM to move it.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment

from steadfit._labels import EMPTY
from steadfit._optim import Stopping
from steadfit._typing import Array
from steadfit._voters.em import Learned, VoterLearner

# Renaming must put this many more gold items right than twice as many as it puts wrong.
_GOLD_MARGIN = 3
# Gold may be a list of the consensus's mistakes, which also speaks for renaming. So there must be
# a camp, with this share of the votes, that the new names make better than chance by this skill.
_CAMP_SHARE, _CAMP_SKILL = 0.15, 0.4


def learn_voters(learner: VoterLearner, stopping: Stopping) -> Learned:
    """Run EM, and again under other names if gold and a camp of voters both speak for them."""
    learned = learner.run(learner.start(), stopping)
    crowd, m = learner.crowd, learner.crowd.n_labels
    known = np.flatnonzero((crowd.gold != EMPTY) & (learner.weights > 0))
    if len(known) < _GOLD_MARGIN:
        return learned
    posterior = learner.posterior(learned.beliefs, with_gold=False)
    gold, found = crowd.gold[known], posterior[known].argmax(axis=1)
    tallies = np.bincount(gold * m + found, crowd.weights[known], m * m).reshape(m, m)
    _, old_names = linear_sum_assignment(tallies + np.eye(m) / m, maximize=True)
    renamed = posterior[:, old_names]
    is_better = tallies[:, old_names].trace() >= 2 * tallies.trace() + _GOLD_MARGIN
    if not (is_better and _has_a_camp(learner, posterior, renamed)):
        return learned
    renamed *= learner.weights[:, None]
    return learner.run(learner.step(learner.start(), renamed, renamed.sum(axis=0)), stopping)


def _has_a_camp(learner: VoterLearner, posterior: Array, renamed: Array) -> bool:
    crowd, weights = learner.crowd, learner.weights
    before = crowd.backend.sum_by_voter(crowd.by_voter, posterior, weights)
    after = crowd.backend.sum_by_voter(crowd.by_voter, renamed, weights)
    n_votes = after.by_label.sum(axis=1)
    by_chance = np.einsum("al,al->a", after.by_label, after.seen) / np.maximum(n_votes, 1)
    gain = after.agreed - np.maximum(by_chance, before.agreed)
    # The square root is two standard errors: among many voters, a few agree by luck.
    is_in_camp = gain > np.maximum(_CAMP_SKILL * (n_votes - by_chance), np.sqrt(n_votes))
    return bool(n_votes @ is_in_camp > _CAMP_SHARE * n_votes.sum())
