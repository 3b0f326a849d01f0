"""LDL4C's kernels, in C++."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from steadfit._backend.native.base import NativeBase, contiguous_blocks
from steadfit._backend.reference.ldl import evaluate_unfused
from steadfit._backend.types.ldl import Evaluation, Likelihood, NewtonSums, RowObjective, RowTargets
from steadfit._typing import Array

_GROUP = 16  # kGroup of ldl/expansion.hpp
_LINE_BYTES = 64


class NativeLDLRoutines(NativeBase):
    def label_statistics(self, D: Array) -> tuple[Array, Array, Array]:
        return self.core.label_statistics(D, self.threads)

    def column_moments(self, X: Any, weights: Array, origin: Array) -> Array:
        if not isinstance(X, np.ndarray):
            return self.core.sparse_column_moments(
                X.indptr, X.indices, X.data, weights, origin, self.threads
            )
        first, *rest = (
            self.core.column_moments(X[rows], weights[rows], origin, self.threads)
            for rows in contiguous_blocks(X)
        )
        with np.errstate(invalid="ignore", over="ignore"):
            return sum(rest, first)

    def pack_landmarks(self, points: Array, shift: Array, factor: Array) -> Any:
        return self.core.pack_landmarks(points, shift, factor), len(points), shift, factor

    def distances(self, X: Array, landmarks: Any, power: int) -> Array:
        packed, count, shift, factor = landmarks
        return self.core.distances(X, packed, count, shift, factor, power, self.threads)

    def distances_among(self, points: Array, landmarks: Any, power: int) -> Array:
        packed, _, shift, factor = landmarks
        return self.core.distances_among(points, packed, shift, factor, power, self.threads)

    def sparse_distances(self, X: Any, factor: Array, B: Any, own: Array, power: int) -> Array:
        return self.core.sparse_distances(
            X.indptr,
            X.indices,
            X.data,
            B.indptr,
            B.indices,
            B.data,
            own,
            factor,
            power,
            self.threads,
        )

    def decay(self, distances: Array, gamma: float, dtype: Any = np.float64) -> Array:
        return self.core.decay(distances, gamma, dtype == np.float32, self.threads)

    def pack_expansion(self, points: Array, factor: Array, kernels: Array, coef: Array) -> Any:
        return _in_groups(points.T), factor, kernels, _in_groups(coef)

    def expand_row(self, row: Array, expansion: Any) -> Array:
        return self.core.expand_row(row, *expansion)

    def cholesky(self, gram: Array) -> Array:
        if gram.dtype != np.float32:
            return np.linalg.cholesky(gram)
        self.core.cholesky(gram, self.threads)
        return gram

    def divide_by_transpose(self, rows: Array, lower: Array, rotation: Array) -> Array:
        self.core.divide_by_transpose(rows, lower, rotation, self.threads)
        return rows

    def newton_sums(
        self, sources: Array, likelihood: Likelihood, weights: Array, parameters: Array
    ) -> NewtonSums:
        has_shift = len(parameters) > len(sources)
        return NewtonSums(
            *self.core.newton_sums(
                sources, *likelihood, weights, has_shift, parameters, self.threads
            )
        )

    def kernel_ridge(
        self, distances: Array, gamma: float, penalties: Array, targets: Array
    ) -> tuple[Array, Array]:
        return self.core.kernel_ridge(distances, gamma, penalties, targets, self.threads)

    def softmax_in_step(
        self, logits: Array, deciding: Array, weights: Array | None, bias: Array | None
    ) -> Array:
        threads = 1 if len(logits) == 1 else self.threads  # one row's cost is mostly such overhead
        return self.core.softmax_in_step(logits, deciding, weights, bias, threads)

    def pack_dense(
        self, blocks: Iterable[Array], n_rows: int, shift: Array, factor: Array, dtype: Any
    ) -> Any:
        pieces = (block[rows] for block in blocks for rows in contiguous_blocks(block))
        return self.core.pack_dense(
            pieces, n_rows, shift, factor, dtype == np.float32, self.threads
        )

    def pack_sparse(self, X: Any, shift: Array, factor: Array) -> Any:
        return self.core.pack_sparse(X.indptr, X.indices, X.data, shift, factor)

    def pack_targets(self, rows: Any, targets: RowTargets) -> Any:
        return self.core.pack_targets(rows, *targets, self.threads), targets

    def logits(self, rows: Any, theta: Array) -> Array:
        return self.core.logits(rows, theta, self.threads)

    def back_project(self, rows: Any, on_logits: Array) -> Array:
        return self.core.back_project(rows, on_logits, self.threads)

    def evaluate(
        self, rows: Any, targets: Any, theta: Array, objective: RowObjective
    ) -> Evaluation:
        packed, plain = targets
        fused = self.core.evaluate(
            rows, packed, theta, *objective.native_arguments(), objective.alpha, self.threads
        )
        return (
            Evaluation(*fused) if fused else evaluate_unfused(self, rows, plain, theta, objective)
        )

    def lbfgs_direction(
        self,
        steps: Array,
        changes: Array,
        curvatures: Array,
        first: int,
        last: int,
        gradient: Array,
        metric: Array,
    ) -> Array:
        return self.core.lbfgs_direction(
            steps, changes, curvatures, first, last, gradient, metric, self.threads
        )


def _in_groups(values: Array) -> Array:
    """(..., landmarks) as (groups, ..., _GROUP), padded with zeros, starting on a cache line."""
    *leading, count = values.shape
    padded = np.pad(values, [(0, 0)] * len(leading) + [(0, -count % _GROUP)])
    grouped = np.moveaxis(padded.reshape(*leading, -1, _GROUP), -2, 0)
    memory = np.empty(grouped.size + _LINE_BYTES, values.dtype)
    first = -memory.ctypes.data % _LINE_BYTES // memory.itemsize
    aligned = memory[first : first + grouped.size].reshape(grouped.shape)
    aligned[...] = grouped
    return aligned
