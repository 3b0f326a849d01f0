"""Triangular solves by matrix products, which run near the peak rate and without the GIL."""

from __future__ import annotations

from typing import Any

from scipy.linalg import get_lapack_funcs

from steadfit._typing import Array

# The columns in a step of a solve. The first so many hold most of a kernel's variance, and are few
# enough for their eigenvectors to cost little.
BLOCK = 256


class CholeskyFactor:
    """R, with R R' = K. It is lower triangular in blocks, so solving takes only matrix products."""

    def __init__(self, matrix: Array, inverses: list[Array]) -> None:
        self.matrix = matrix
        self.inverses = inverses  # of the diagonal blocks

    @classmethod
    def of(cls, lower: Array) -> CholeskyFactor:
        blocks = [slice(first, first + BLOCK) for first in range(0, len(lower), BLOCK)]
        invert = get_lapack_funcs("trtri", (lower,))
        return cls(lower, [invert(lower[block, block], lower=1)[0] for block in blocks])

    def rotate_first_block(self, rotation: Array) -> None:
        """Turn its leading columns, which leaves R R' as it is."""
        self.matrix[:, :BLOCK] = self.matrix[:, :BLOCK] @ rotation
        self.inverses[0] = rotation.T @ self.inverses[0]

    def astype(self, dtype: Any) -> CholeskyFactor:
        if self.matrix.dtype == dtype:
            return self
        return CholeskyFactor(
            self.matrix.astype(dtype), [inverse.astype(dtype) for inverse in self.inverses]
        )

    def divide_by_transpose(self, A: Array) -> Array:
        """A inv(R'), in the precision of R. A may be overwritten."""
        A = A.astype(self.matrix.dtype, copy=False)
        for step, inverse in enumerate(self.inverses):
            first = step * BLOCK
            block = slice(first, first + BLOCK)
            rest = (
                A[:, block] - A[:, :first] @ self.matrix[block, :first].T if first else A[:, block]
            )
            A[:, block] = rest @ inverse.T
        return A

    def divide(self, A: Array) -> Array:
        """A inv(R), likewise."""
        A = A.astype(self.matrix.dtype, copy=False)
        for step, inverse in reversed(list(enumerate(self.inverses))):
            last = (step + 1) * BLOCK
            block = slice(last - BLOCK, last)
            A[:, block] = (A[:, block] - A[:, last:] @ self.matrix[last:, block]) @ inverse
        return A
