"""From a crowd to the records of its voters and items."""

from __future__ import annotations

import numpy as np

from steadfit._backend.types.crowd import Beliefs
from steadfit._labels import EMPTY, Votes, table_kind_of
from steadfit._optim import Stopping
from steadfit._typing import Array
from steadfit._voters.camps import side_with_gold
from steadfit._voters.em import Learned, VoterLearner
from steadfit._voters.model import Items, Voters


def learn_voters(learner: VoterLearner, stopping: Stopping) -> Learned:
    """From the votes and the gold alone."""
    return side_with_gold(learner, learner.run(learner.start(), stopping), stopping)


def record_findings(
    votes: Votes, learner: VoterLearner, beliefs: Beliefs, probabilities: Array
) -> tuple[Voters, Items]:
    """`probabilities` are those of the items' true labels, before gold overrules them."""
    crowd = learner.crowd
    items = Items(
        probabilities,
        crowd.counts.top,
        crowd.counts.counts.astype(np.int32),
        None if votes.items is None else votes.items.copy(),
        crowd.gold if crowd.gold.max() > EMPTY else None,
    )
    return Voters.of(votes.voters, learner, beliefs, items.consensus, table_kind_of(votes)), items
