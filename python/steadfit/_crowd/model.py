"""A fitted CrowdLDL4C."""

from __future__ import annotations

from dataclasses import dataclass

from steadfit._estimator import Convergence
from steadfit._softmax import Predictor, SoftmaxModel
from steadfit._voters import Items, Voters


@dataclass(frozen=True, eq=False)
class CrowdModel(SoftmaxModel, kind="crowd model"):
    predictor: Predictor
    convergence: Convergence
    alpha: float
    temperature: float
    voters: Voters
    items: Items

    @property
    def kernel(self) -> str:
        return getattr(self.predictor, "similarity", "linear")
