"""A fitted KernelRidgeLDL."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated, Any

from steadfit._backend import Backend
from steadfit._estimator import Axes
from steadfit._ldl.ridge.stack import Stack
from steadfit._softmax import Blend, KernelExpansion, Landmarks, SoftmaxModel
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class RidgeModel(SoftmaxModel, kind="kernel ridge"):
    """A sum of kernel expansions gives two outputs for each label, which `stack` makes logits."""

    landmarks: Landmarks
    similarities: list[str]
    gammas: Annotated[Array, Axes("kernels")]
    dual_coef: Annotated[Array, Axes("kernels", "outputs", "landmarks")]
    intercept: Annotated[Array, Axes("outputs")]
    stack: Stack
    backend: str

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = [len(head.scales) for head in self.stack.heads]
        if len(self.intercept) != 2 * len(self.classes) or sizes not in ([6], [6, 4]):
            raise ValueError("its heads do not match its outputs")

    @functools.cached_property
    def predictor(self) -> Blend:
        parts = zip(self.similarities, self.gammas.tolist(), self.dual_coef, strict=True)
        intercept = self.intercept / len(self.gammas)
        return Blend([KernelExpansion(self.landmarks, *part, intercept) for part in parts], None)

    def labels(self, features: Any, backend: Backend, first_row: int = 0) -> Array:
        return self.classes[self._logits(features, backend)[1].argmax(axis=1)]

    def proba(self, features: Any, backend: Backend, first_row: int = 0) -> Array:
        shares, top = self._logits(features, backend)
        return backend.softmax_in_step(shares, top, None, None).astype(features.dtype, copy=False)

    def top_proba(self, features: Any, backend: Backend) -> Array:
        _, top = self._logits(features, backend)
        return backend.softmax_in_step(top, top, None, None).astype(features.dtype, copy=False)

    def _logits(self, features: Any, backend: Backend) -> tuple[Array, Array]:
        return self.stack.logits(self.predictor.logits(features, backend), backend)
