"""How each voter confuses the labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend.types.crowd import ConfusionArrays
from steadfit._estimator import Axes, Record
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Confusions(Record):
    """A matrix for each voter, and a last one for anonymous or unknown voters."""

    def __len__(self) -> int:
        raise NotImplementedError

    def matrices(self, voters: slice) -> Array:
        """(voter, true, voted) probabilities."""
        raise NotImplementedError

    def recall(self) -> Array:
        """(voter, true) the probability of a right vote."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class AttentionConfusions(Confusions, kind="attention confusions"):
    """A voter attends and answers through the shared matrix, or else guesses.

    One with enough votes has a matrix of their own. `ConfusionArrays` gives the layout.
    """

    shared: Annotated[Array, Axes("labels", "labels")]
    attention: Annotated[Array, Axes("voters and one")]
    guess: Annotated[Array, Axes("voters and one", "labels")]
    own_of: Annotated[Array, Axes("voters and one", holds="integers")]
    own: Annotated[Array, Axes("own matrices", "labels", "labels")]

    def __post_init__(self) -> None:
        if not np.array_equal(self.own_of[self.own_of >= 0], np.arange(len(self.own))):
            raise ValueError("its own matrices do not match its voters")

    def __len__(self) -> int:
        return len(self.attention)

    @property
    def arrays(self) -> ConfusionArrays:
        return ConfusionArrays(self.shared, self.attention, self.guess, self.own_of, self.own)

    def matrices(self, voters: slice) -> Array:
        attention, own_of = self.attention[voters, None, None], self.own_of[voters]
        matrices = attention * self.shared.T + (1 - attention) * self.guess[voters, None, :]
        matrices[own_of >= 0] = self.own[own_of[own_of >= 0]].transpose(0, 2, 1)
        return matrices

    def recall(self) -> Array:
        attention = self.attention[:, None]
        recall = attention * self.shared.diagonal() + (1 - attention) * self.guess
        recall[self.own_of >= 0] = self.own.diagonal(axis1=1, axis2=2)
        return recall
