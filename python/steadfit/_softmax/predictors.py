"""The functions from rows of X to logits that a fitted model is made of.

Their methods take checked rows, dense or CSR, and count from `first_row` in an error.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from scipy.special import softmax

from steadfit._backend import Backend
from steadfit._estimator import Axes, Record
from steadfit._input import finite_result, require_finite
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.similarities import SIMILARITIES
from steadfit._typing import Array


class _GivesLogits:
    def logits(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        raise NotImplementedError

    def proba(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        return softmax(self.logits(X, backend, first_row), axis=1).astype(X.dtype, copy=False)


@dataclass(frozen=True, eq=False)
class Linear(_GivesLogits, Record, kind="linear"):
    """X @ coef.T + intercept."""

    coef: Annotated[Array, Axes("labels", "features")]
    intercept: Annotated[Array, Axes("labels")]

    def logits(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        return finite_result(
            backend.affine(X, self.coef, None, self.intercept, False), X, first_row
        )

    def proba(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        return finite_result(backend.affine(X, self.coef, None, self.intercept, True), X, first_row)


@dataclass(frozen=True, eq=False)
class KernelExpansion(_GivesLogits, Record, kind="kernel expansion"):
    """similarity(X, landmarks) @ dual_coef.T + intercept."""

    landmarks: Landmarks
    similarity: str
    gamma: float
    dual_coef: Annotated[Array, Axes("labels", "landmarks")]
    intercept: Annotated[Array, Axes("labels")]

    def __post_init__(self) -> None:
        if self.similarity not in SIMILARITIES:
            raise ValueError(
                f"its kernel, {self.similarity!r}, is not one of {', '.join(SIMILARITIES)}"
            )

    def logits(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        return _add_expansions([self], X, backend, first_row)


Predictor = Linear | KernelExpansion


@dataclass(frozen=True, eq=False)
class Blend(_GivesLogits):
    """The sum of some expansions, which share their landmarks, and perhaps a linear part."""

    expansions: list[KernelExpansion]
    linear: Linear | None

    def logits(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        logits = _add_expansions(self.expansions, X, backend, first_row)
        if self.linear is not None:
            logits += self.linear.logits(X, backend, first_row)
        return logits


def blend(predictors: Sequence[Predictor], weights: Array) -> Linear | Blend:
    """The weighted sum, in which those of one similarity and gamma have become one."""

    def kind(pair: tuple[Any, Any]) -> tuple[str, float]:
        return ("", 0.0) if isinstance(pair[0], Linear) else (pair[0].similarity, pair[0].gamma)

    linear, expansions = None, []
    for _, group in itertools.groupby(
        sorted(zip(predictors, weights, strict=True), key=kind), kind
    ):
        parts, shares = zip(*group, strict=True)
        intercept = np.dot(shares, [part.intercept for part in parts])
        if isinstance(parts[0], Linear):
            linear = Linear(np.tensordot(shares, [part.coef for part in parts], 1), intercept)
        else:
            dual_coef = np.tensordot(shares, [part.dual_coef for part in parts], 1)
            expansions.append(replace(parts[0], dual_coef=dual_coef, intercept=intercept))
    return linear if linear is not None and not expansions else Blend(expansions, linear)


def _add_expansions(
    expansions: list[KernelExpansion], X: Any, backend: Backend, first_row: int
) -> Array:
    """They share their landmarks, and neighbours of one similarity share their distances."""
    require_finite(X, "X", first_row)
    landmarks, n_rows = expansions[0].landmarks, X.shape[0]

    def of_block(rows: slice, backend: Backend) -> Array:
        block = X if rows.stop - rows.start == n_rows else X[rows]
        terms = []
        for name, group in itertools.groupby(expansions, lambda part: part.similarity):
            similarity = SIMILARITIES[name]
            distances = similarity.distances(block, landmarks, backend)
            for part in group:
                K = similarity.decay(distances, part.gamma, backend)
                terms.append(
                    finite_result(
                        backend.affine(K, part.dual_coef, None, part.intercept, False), block
                    )
                )
        return sum(terms[1:], terms[0])

    return np.concatenate(list(landmarks.map_blocks(of_block, n_rows, backend)))
