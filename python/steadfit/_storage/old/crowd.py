"""CrowdLDL4C and its voters, from format 2 to today's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from scipy.special import softmax

from steadfit._estimator import KIND_KEY, Axes
from steadfit._runtime import row_blocks
from steadfit._typing import Array
from steadfit._voters import Confusions, Items


@dataclass(frozen=True, eq=False)
class LogitConfusions(Confusions, kind="confusions"):
    """Voter a answers l, when the truth is z, with a probability proportional to::

        exp((ln(3 m - 3) + skill[a]) [l = z] + shared[l, z] + leaning[l, a] + own[l, z, a])

    Written out, the matrices of many voters and labels would not fit in memory.
    """

    shared: Annotated[Array, Axes("labels", "labels")]
    skill: Annotated[Array, Axes("voters and one")]
    leaning: Annotated[Array, Axes("labels", "voters and one")]
    own: Annotated[Array | None, Axes("labels", "labels", "voters and one")] = None

    def __len__(self) -> int:
        return len(self.skill)

    def matrices(self, voters: slice) -> Array:
        m = len(self.shared)
        logits = self.shared[:, :, None] + self.leaning[:, None, voters]
        logits += np.eye(m)[:, :, None] * (np.log(3 * m - 3) + self.skill[voters])
        if self.own is not None:
            logits += self.own[:, :, voters]
        return softmax(logits, axis=0).T

    def recall(self) -> Array:
        blocks = row_blocks(len(self), self.shared.size)
        return np.vstack([self.matrices(one).diagonal(axis1=1, axis2=2).copy() for one in blocks])


def _crowd_model(fields: dict[str, Any]) -> dict[str, Any]:
    """The majority was not stored, but it is the label whose doubt was the review priority."""
    consensus, priority = fields.pop("consensus"), fields.pop("review_priority")
    majority = np.abs(1 - consensus - priority[:, None]).argmin(axis=1)
    items = {KIND_KEY: Items.kind, "probabilities": consensus, "majority": majority}
    return fields | {"items": items}


UPGRADES: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {"crowd model": _crowd_model}
DROPPED_PARAMETERS: dict[str, tuple[str, ...]] = {}
