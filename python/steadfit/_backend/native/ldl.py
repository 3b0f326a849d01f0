"""LDL4C's kernels, in C++."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from steadfit._backend.native.base import NativeBase, contiguous_blocks
from steadfit._backend.types.ldl import Evaluation, Loss
from steadfit._typing import Array

# As in simd.hpp and panels.hpp.
_LINE_BYTES = 64
_PANEL_MULTIPLE = 4


class NativeLDLKernels(NativeBase):
    def label_statistics(self, D: Array) -> tuple[Array, Array, Array]:
        return self.core.label_statistics(D, self.threads)

    def column_moments(self, X: Array, weights: Array, origin: Array) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            return sum(
                (
                    self.core.column_moments(X[rows], weights[rows], origin, self.threads)
                    for rows in contiguous_blocks(X)
                ),
                start=np.zeros((2, len(origin))),
            )

    def manhattan(self, A: Array, B: Array) -> Array:
        return self.core.manhattan(A, B, self.threads)

    def manhattan_overlap(self, A: Any, B: Any) -> Array:
        return self.core.manhattan_overlap(
            A.indptr, A.indices, A.data, B.indptr, B.indices, B.data, B.shape[1], self.threads
        )

    def pack_dense(
        self, blocks: Iterable[Array], n_rows: int, shift: Array, factor: Array, dtype: Any
    ) -> Any:
        packed = self._pack(blocks, n_rows, shift, factor, dtype, extra_columns=1)
        packed[:, -1] = 1
        return packed

    def pack_sparse(self, X: Any, shift: Array, factor: Array) -> Any:
        starts, columns = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False)
        return starts, columns, X.data, shift, factor

    def pack_targets(self, D: Array, top: Array, weights: Array, entropy: Array, dtype: Any) -> Any:
        n, m = D.shape
        packed = self._pack([D], n, np.zeros(m), np.ones(m), dtype, extra_columns=3)
        padded = np.zeros((len(packed), packed.shape[2]), dtype)
        for column, values in enumerate((top, weights, entropy), start=m):
            padded.ravel()[:n] = values
            packed[:, column] = padded
        return packed

    def _pack(
        self,
        blocks: Iterable[Array],
        n_rows: int,
        shift: Array,
        factor: Array,
        dtype: Any,
        extra_columns: int,
    ) -> Array:
        lanes = _LINE_BYTES // np.dtype(dtype).itemsize
        panels = -(-n_rows // (lanes * _PANEL_MULTIPLE)) * _PANEL_MULTIPLE
        shape = (panels, len(shift) + extra_columns, lanes)
        memory = np.empty((shape[0] * shape[1] + 1) * _LINE_BYTES, np.uint8)
        first = -memory.ctypes.data % _LINE_BYTES
        packed = memory[first : first - _LINE_BYTES].view(dtype).reshape(shape)
        filled = 0
        for block in blocks:
            for rows in contiguous_blocks(block):
                count = -(-len(block[rows]) // lanes)
                self.core.pack(
                    block[rows], shift, factor, packed[filled : filled + count], self.threads
                )
                filled += count
        packed[filled:] = 0
        return packed

    def evaluate(self, features: Any, targets: Any, theta: Array, loss: Loss) -> Evaluation:
        if isinstance(features, np.ndarray):
            return Evaluation(
                *self.core.evaluate_dense(features, targets, theta, loss, self.threads)
            )
        starts, columns, values, shift, factor = features
        return Evaluation(
            *self.core.evaluate_sparse(
                starts, columns, values, shift, factor, targets, theta, loss, self.threads
            )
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
        return self.core.lbfgs_direction(steps, changes, curvatures, first, last, gradient, metric)
