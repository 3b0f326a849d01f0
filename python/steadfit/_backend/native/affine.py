"""X times a few vectors, which is every prediction, in C++."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._backend.native.base import NativeBase
from steadfit._typing import Array


class NativeAffineRoutines(NativeBase):
    def affine(
        self, X: Any, weights: Array, centre: Array | None, bias: Array | None, softmax: bool
    ) -> Array | None:
        threads = 1 if X.shape[0] == 1 else self.threads  # one row's cost is mostly such overhead
        if isinstance(X, np.ndarray):
            return self.core.affine(X, weights, centre, bias, softmax, threads)
        return self.core.affine_sparse(
            X.indptr, X.indices, X.data, X.shape[1], weights, bias, softmax, threads
        )

    def is_canonical_csr(self, X: Any) -> bool:
        return self.core.is_canonical_csr(X.indptr, X.indices, len(X.data), *X.shape)
