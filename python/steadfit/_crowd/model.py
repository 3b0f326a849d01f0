"""A fitted CrowdLDL4C."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from steadfit._estimator import Axes, Convergence
from steadfit._softmax import Predictor, SoftmaxModel
from steadfit._typing import Array
from steadfit._voters import Voters


@dataclass(frozen=True, eq=False)
class CrowdModel(SoftmaxModel, kind="crowd model"):
    predictor: Predictor
    convergence: Convergence
    alpha: float
    temperature: float
    voters: Voters
    consensus: Annotated[Array, Axes("items", "labels")]
    review_priority: Annotated[Array, Axes("items")]

    @property
    def kernel(self) -> str:
        return getattr(self.predictor, "similarity", "linear")
