"""The functions from rows of X to logits that a fitted model is made of.

Their methods take checked rows, dense or CSR, and count from `first_row` in an error.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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

    coef: Annotated[Array, Axes("labels", "encoded")]
    intercept: Annotated[Array, Axes("labels")]

    @property
    def n_features(self) -> int:
        return int(self.coef.shape[-1])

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

    @property
    def n_features(self) -> int:
        return len(self.landmarks.factors)

    def logits(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        return self._alone.logits(X, backend, first_row)

    @functools.cached_property
    def _alone(self) -> Blend:
        return Blend([replace(self)], None)  # a copy, since a cycle would delay freeing both


Predictor = Linear | KernelExpansion


@dataclass(frozen=True, eq=False)
class Blend(_GivesLogits):
    """The sum of some expansions, which share their landmarks, and perhaps a linear part."""

    expansions: list[KernelExpansion]
    linear: Linear | None
    _packed: dict[str, Any] = field(default_factory=dict)  # by the name of the backend

    @property
    def n_features(self) -> int:
        return self.expansions[0].n_features

    def logits(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        if X.shape[0] == 1 and self._takes_one_pass(X):
            logits = backend.expand_row(X, self._pack(backend)) + self._intercept
        else:
            logits = _add_expansions(self.expansions, X, backend, first_row)
        if self.linear is not None:
            logits += self.linear.logits(X, backend, first_row)
        return logits

    def _takes_one_pass(self, row: Any) -> bool:
        is_dense = type(row) is np.ndarray
        return self._kernels is not None and is_dense and bool(np.isfinite(row).all())

    @functools.cached_property
    def _kernels(self) -> Array | None:
        """Each one's power and gamma, if the backend's `expand_row` can compute them all."""
        kernels = [(SIMILARITIES[part.similarity].power, part.gamma) for part in self.expansions]
        is_dense = isinstance(self.expansions[0].landmarks.points, np.ndarray)
        return np.array(kernels, float) if is_dense and all(power for power, _ in kernels) else None

    @functools.cached_property
    def _intercept(self) -> Array:
        return np.sum([part.intercept for part in self.expansions], axis=0)

    def _pack(self, backend: Backend) -> Any:
        if backend.name not in self._packed:
            assert self._kernels is not None
            landmarks = self.expansions[0].landmarks
            coef = np.array([part.dual_coef for part in self.expansions], np.float64)
            self._packed[backend.name] = backend.pack_expansion(
                landmarks.points, landmarks.factors, self._kernels, coef
            )
        return self._packed[backend.name]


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
