"""The Gaussian priors on the parts of `Confusions`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Precisions(NamedTuple):
    shared: float
    skill: float
    leaning: float
    own: float


# Voters differ only in skill. This model has few local minima, and cannot rename the labels.
SKILL_ONLY = Precisions(shared=1e4, skill=1.0, leaning=1e3, own=1e3)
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
    """`clarity` is the share of the true label's entropy that a fit of skills alone removes."""
    tightening = float(np.exp(np.interp(clarity, _CLARITIES, np.log(_TIGHTENINGS))))
    crowding = max(1.0, n_labels / _LABELS_OF_LOOSEST)
    return Precisions(
        _LOOSEST.shared * tightening,
        _LOOSEST.skill,
        _LOOSEST.leaning * tightening * crowding,
        _LOOSEST.own * tightening * crowding**2,
    )
