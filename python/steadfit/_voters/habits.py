"""What each voter's tally of votes says of them, before any true label is known.

Voters who always give the same label agree perfectly with each other. Where they are many, a fit
that starts from equal voters takes them for the experts.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from steadfit._typing import Array
from steadfit._voters.confusions import Confusions, usual_skill


def first_guess(layout: Confusions, cast: Array) -> Confusions:
    """Lean each voter to the labels that they use, and give no skill to one who uses just one.

    `cast` is (label, slot): the weight of the votes.
    """
    crowd, shares = _shares(cast)
    leaning = np.log(shares / crowd)
    lack_of_variety = 1 - np.minimum(_variety(shares) / _variety(crowd), 1)
    skill = -usual_skill(len(cast)) * lack_of_variety
    return replace(layout, skill=skill, leaning=leaning - leaning.mean(axis=0))


def discerning_votes(cast: Array) -> Array:
    """Each label's votes, if voters counted by the variety of theirs. The total stays."""
    counted = cast @ _variety(_shares(cast)[1])
    return counted * (cast.sum() / (counted.sum() or 1))


def _shares(cast: Array) -> tuple[Array, Array]:
    """The crowd's (label, 1) shares, and each voter's, which start from a crowd's vote a label."""
    m = len(cast)
    crowd = (cast.sum(axis=1, keepdims=True) + 1) / (cast.sum() + m)
    return crowd, (cast + m * crowd) / (cast.sum(axis=0) + m)


def _variety(shares: Array) -> Array:
    """The chance that two votes differ."""
    return np.einsum("la,la->a", shares, 1 - shares)
