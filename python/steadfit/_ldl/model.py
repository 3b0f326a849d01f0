"""The fitted models of LDL4C and LDL4CCV."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import Annotated, Any

from steadfit._estimator import Axes, Columns, Convergence, Record
from steadfit._softmax import Blend, KernelExpansion, Linear, Predictor, blend
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class SingleModel(Record, kind="ldl4c"):
    """The minimiser of one objective, with its logits divided by `temperature`."""

    columns: Columns
    classes: Annotated[Array, Axes("labels", holds="anything")]
    predictor: Predictor
    convergence: Convergence
    alpha: float
    margin: float
    margin_weight: float
    temperature: float


@dataclass(frozen=True, eq=False)
class Member(Record, kind="ldl4c member"):
    """One model of an ensemble, and the arguments of the `LDL4C` that it belongs to."""

    parameters: dict[str, Any]
    model: SingleModel


@dataclass(frozen=True, eq=False)
class EnsembleModel(Record, kind="ldl4c ensemble"):
    """The members' logits, times `weights` and added up. The best member is the first.

    All members hold one `Landmarks` object, so memory, files and pickles have its arrays once.
    """

    columns: Columns
    classes: Annotated[Array, Axes("labels", holds="anything")]
    members: list[Member]
    weights: Annotated[Array, Axes("members")]
    temperature: float  # which `weights` are already divided by
    best_params: dict[str, Any]
    best_score: float
    cv_results: dict[str, Any]

    def __post_init__(self) -> None:
        if not 0 < len(self.members) == len(self.weights):
            raise ValueError("its estimators_ do not match its estimator_weights_")
        object.__setattr__(self, "members", _with_shared_landmarks(self.members))

    @functools.cached_property
    def predictor(self) -> Linear | Blend:
        return blend([member.model.predictor for member in self.members], self.weights)

    @property
    def convergence(self) -> Convergence:
        """The best member's, but converged only if all are."""
        endings = [member.model.convergence for member in self.members]
        return replace(endings[0], converged=all(ending.converged for ending in endings))


def _with_shared_landmarks(members: list[Member]) -> list[Member]:
    shared, result = None, []
    for member in members:
        predictor = member.model.predictor
        if isinstance(predictor, KernelExpansion):
            shared = predictor.landmarks if shared is None else shared
            if not shared.is_same_as(predictor.landmarks):
                raise ValueError("its estimators_ do not match: their landmarks differ")
            model = replace(member.model, predictor=replace(predictor, landmarks=shared))
            member = replace(member, model=model)
        result.append(member)
    return result
