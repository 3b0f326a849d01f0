"""The Gaussian priors on the parts of `Confusions`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from steadfit._typing import Array
from steadfit._voters.confusions import Confusions

# A voter's few votes would each explain themselves through that voter's parameters, whatever the
# true label, and so say nothing. Below these numbers of votes the priors tighten as the square,
# until such a voter is as the crowd. Chosen on the training items of real and simulated crowds.
_VOTES_FOR_A_LEANING = 20
_VOTES_PER_LABEL_FOR_OWN = 10


class Precisions(NamedTuple):
    """Of a voter with many votes."""

    shared: float
    skill: float
    leaning: float
    own: float

    def of_each(self, layout: Confusions, n_votes: Array) -> Array:
        """The precision of each entry of ``layout.flat()``. `n_votes` has an entry a slot."""
        n_votes = np.maximum(n_votes, 1)
        votes_for_own = _VOTES_PER_LABEL_FOR_OWN * len(layout.shared)
        leaning = self.leaning * (1 + (_VOTES_FOR_A_LEANING / n_votes) ** 2)
        own = self.own * (1 + (votes_for_own / n_votes) ** 2)
        precisions: list[Any] = [self.shared, self.skill, leaning, own]
        by_part = zip(precisions, layout.parts, strict=False)
        return np.concatenate([np.broadcast_to(one, part.shape).ravel() for one, part in by_part])


# Voters differ only in skill and leaning. This has few local minima, and cannot rename the labels.
NO_CONFUSIONS = Precisions(shared=1e4, skill=1.0, leaning=1.0, own=1e3)
# Chosen by cross-validation against the gold labels of two real crowds' training items. The
# likelihood of held-out votes prefers tighter ones, which miss a voter's systematic mistakes.
_LOOSEST = Precisions(shared=0.3, skill=1.0, leaning=0.25, own=0.25)
# Those crowds had up to this many labels. With more, most cells of a voter's matrix get one vote or
# none, and a loose prior lets that vote explain itself.
_LABELS_OF_LOOSEST = 10
# Where the true labels stay unclear, free confusions fit the noise and can end up worse than the
# majority. So the priors tighten by these factors as the clarity falls. Real crowds had over 0.95.
_CLARITIES, _TIGHTENINGS = (0.5, 0.92), (200.0, 1.0)


def precisions_for(clarity: float, n_labels: int) -> Precisions:
    """`clarity` is the share of the true label's entropy that a NO_CONFUSIONS fit removes."""
    tightening = float(np.exp(np.interp(clarity, _CLARITIES, np.log(_TIGHTENINGS))))
    crowding = max(1.0, n_labels / _LABELS_OF_LOOSEST)
    return Precisions(
        _LOOSEST.shared * tightening,
        _LOOSEST.skill,
        # Voters who give one label lower the clarity too, and only their leanings expose them.
        min(_LOOSEST.leaning * tightening, NO_CONFUSIONS.leaning) * crowding,
        _LOOSEST.own * tightening * crowding**2,
    )
