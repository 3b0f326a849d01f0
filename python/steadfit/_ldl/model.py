"""The fitted models of LDL4C and LDL4CCV."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from steadfit._backend import Backend
from steadfit._estimator import Axes, Convergence, Record
from steadfit._softmax import (
    Blend,
    Head,
    Heads,
    KernelExpansion,
    Linear,
    Predictor,
    SoftmaxModel,
    blend,
)
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class ModelWithHeads(SoftmaxModel):
    """Without `heads`, its probabilities are the softmax of its logits."""

    heads: Heads | None = field(default=None, kw_only=True)

    def proba(self, features: Any, backend: Backend, first_row: int = 0) -> Array:
        if self.heads is None:
            return super().proba(features, backend, first_row)
        return self._through(self.heads.shares, features, backend, first_row)

    def top_proba(self, features: Any, backend: Backend, first_row: int = 0) -> Array:
        if self.heads is None:
            raise ValueError(
                "predict_top_proba needs the head that calibration fits, which this model lacks. "
                "Fit it again with calibrate=True."
            )
        return self._through(self.heads.top, features, backend, first_row)

    def _through(self, head: Head, features: Any, backend: Backend, first_row: int) -> Array:
        logits = self.predictor.logits(features, backend, first_row)
        return head.proba(logits, backend).astype(features.dtype, copy=False)


@dataclass(frozen=True, eq=False)
class SingleModel(ModelWithHeads, kind="ldl4c"):
    """The minimiser of one objective."""

    predictor: Predictor
    convergence: Convergence
    alpha: float
    margin: float
    margin_weight: float
    temperature: float  # at which the minimiser's logits fit the shares best


@dataclass(frozen=True, eq=False)
class Member(Record, kind="ldl4c member"):
    """One model of an ensemble, and the arguments of the `LDL4C` that it belongs to."""

    parameters: dict[str, Any]
    model: SingleModel


@dataclass(frozen=True, eq=False)
class EnsembleModel(ModelWithHeads, kind="ldl4c ensemble"):
    """The members' logits, times `weights` and added up. The best member is the first.

    All members hold one `Landmarks` object, so memory, files and pickles have its arrays once.
    """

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
        if any(one.model.columns.count != self.columns.count for one in self.members):
            raise ValueError("its estimators_ do not match its columns")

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
