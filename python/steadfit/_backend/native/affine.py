"""X times a few vectors, which is every prediction, in C++."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._backend.native.base import NativeBase
from steadfit._typing import Array


class NativeAffineKernels(NativeBase):
    def affine(
        self, X: Any, weights: Array, centre: Array | None, bias: Array | None, softmax: bool
    ) -> Array | None:
        if isinstance(X, np.ndarray):
            return self.core.affine(X, weights, centre, bias, softmax, self.threads)
        return self.core.affine_sparse(
            X.indptr, X.indices, X.data, X.shape[1], weights, bias, softmax, self.threads
        )
