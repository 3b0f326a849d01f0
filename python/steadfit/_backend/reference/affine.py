"""X times a few vectors, which is every prediction, in numpy."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.special

from steadfit._runtime import row_blocks
from steadfit._typing import Array


class AffineRoutines:
    def affine(
        self, X: Any, weights: Array, centre: Array | None, bias: Array | None, softmax: bool
    ) -> Array | None:
        """(X - centre) weights' + bias, or its softmax; None if it is not finite.

        X may be CSR if there is no centre.
        """
        out = np.empty((X.shape[0], len(weights)), X.dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            for rows in row_blocks(X.shape[0], len(weights) if sp.issparse(X) else X.shape[1]):
                out[rows] = (X[rows] if centre is None else X[rows] - centre) @ weights.T
            if bias is not None:
                out += bias
            if not np.isfinite(out).all():
                return None
            return scipy.special.softmax(out, axis=1) if softmax else out

    def is_canonical_csr(self, X: Any) -> bool:
        """Whether X has 32-bit indices that are in range, and rise along each row."""
        starts, columns = X.indptr, X.indices
        if not (
            starts.dtype == columns.dtype == np.int32
            and len(starts) == X.shape[0] + 1
            and starts[0] == 0
            and starts[-1] == len(columns) == len(X.data)
            and (starts[1:] >= starts[:-1]).all()
            and ((columns >= 0) & (columns < X.shape[1])).all()
        ):
            return False
        falls = 1 + np.flatnonzero(columns[1:] <= columns[:-1])
        return bool(np.isin(falls, starts).all())
