"""A fitted CrowdLDL4C."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from steadfit._estimator import Axes, Columns, Convergence, Record
from steadfit._softmax import Predictor
from steadfit._typing import Array
from steadfit._voters import Voters


@dataclass(frozen=True, eq=False)
class CrowdModel(Record, kind="crowd model"):
    columns: Columns
    classes: Annotated[Array, Axes("labels", holds="anything")]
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
