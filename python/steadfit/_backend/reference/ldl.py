"""LDL4C's kernels in numpy."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.special import entr, log_softmax, logsumexp

from steadfit._backend.types.ldl import Evaluation, Loss
from steadfit._runtime.memory import row_blocks
from steadfit._typing import Array

# What the first of tied labels keeps for itself, so that it wins when nothing else decides.
_FIRST_LABELS_EDGE = 0.02


class LDLKernels:
    """Packed features and targets are opaque: only the kernels that packed them can read them."""

    def label_statistics(self, D: Array) -> tuple[Array, Array, Array]:
        """Each row's first largest label, its lead over the runner-up, and its entropy."""
        second, first = np.partition(D, -2, axis=1)[:, -2:].T
        return D.argmax(axis=1).astype(np.int32), first - second, entr(D).sum(axis=1)

    def column_moments(self, X: Array, weights: Array, origin: Array) -> Array:
        """The weighted column sums of X - origin and of its square."""
        sums = np.zeros((2, X.shape[1]))
        with np.errstate(invalid="ignore", over="ignore"):
            for rows in row_blocks(*X.shape):
                deviation = X[rows] - origin
                weighted = deviation * weights[rows, None]
                sums += weighted.sum(axis=0), (weighted * deviation).sum(axis=0)
        return sums

    def manhattan(self, A: Array, B: Array) -> Array:
        """The L1 distance between each row of A and each row of B."""
        return cdist(A, B, "cityblock")

    def manhattan_overlap(self, A: Any, B: Any) -> Array:
        """|a|_1 + |b|_1 - |a - b|_1 for each row a of A and column b of B, both CSR."""
        out = np.empty((A.shape[0], B.shape[1]))
        for rows in row_blocks(len(out), A.nnz * B.shape[1] // len(out), entries=1 << 23):
            block = A[rows]
            shared = B[block.indices]  # only entries that both store contribute
            a, b = np.repeat(block.data, np.diff(shared.indptr)), shared.data
            terms = (
                np.abs(a) + np.abs(b) - np.abs(a - b),
                shared.indices,
                shared.indptr[block.indptr],
            )
            out[rows] = sp.csr_matrix(terms, out[rows].shape).toarray()
        return out

    def pack_dense(
        self, blocks: Iterable[Array], n_rows: int, shift: Array, factor: Array, dtype: Any
    ) -> Any:
        """Store (X - shift) * factor. All blocks of X but the last have a multiple of 16 rows."""
        packed = np.empty((n_rows, len(shift)), dtype)
        filled = 0
        for block in blocks:
            for rows in row_blocks(*block.shape):
                packed[filled:][rows] = (block[rows] - shift) * factor
            filled += len(block)
        return packed, np.zeros_like(shift), np.ones_like(factor)

    def pack_sparse(self, X: Any, shift: Array, factor: Array) -> Any:
        """Stand for (X - shift) * factor, in float64, without forming it."""
        return X, shift, factor

    def pack_targets(self, D: Array, top: Array, weights: Array, entropy: Array, dtype: Any) -> Any:
        """Store the distributions with what the loss needs of each row."""
        return D, top, weights, entropy

    def evaluate(self, features: Any, targets: Any, theta: Array, loss: Loss) -> Evaluation:
        """The loss and its gradient. `theta` has a row a label, and the intercept last."""
        X, shift, factor = features
        W = theta[:, :-1] * factor
        logits = X @ W.T.astype(X.dtype) + (theta[:, -1] - W @ shift)
        smooth, exact, on_logits = _loss_on_logits(logits, *targets, loss=loss)
        on_intercept = on_logits.sum(axis=0)
        on_raw = (X.T @ on_logits).T if sp.issparse(X) else on_logits.T.astype(X.dtype) @ X
        on_weights = (on_raw - np.outer(on_intercept, shift)) * factor
        return Evaluation(smooth, exact, np.column_stack([on_weights, on_intercept]))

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
        """-H gradient, from the pairs first..last - 1, each kept in row t % len(steps)."""
        rows = [t % len(steps) for t in range(first, last)]
        q = -gradient
        shares = {}
        for i in reversed(rows):
            shares[i] = steps[i] @ q / curvatures[i]
            q -= shares[i] * changes[i]
        q *= metric
        if rows:
            q *= curvatures[rows[-1]] / (changes[rows[-1]] ** 2 @ metric)
        for i in rows:
            q += (shares[i] - changes[i] @ q / curvatures[i]) * steps[i]
        return q


def _loss_on_logits(
    logits: Array, D: Array, top: Array, weights: Array, entropy: Array, *, loss: Loss
) -> tuple[float, float, Array]:
    log_h = log_softmax(logits, axis=1)
    h = np.exp(log_h)
    fit_weights = weights * entropy if loss.entropy_weighting else weights

    if loss.kl:
        smooth = exact = fit_weights @ (-(D * log_h).sum(axis=1) - entropy)
        on_logits, on_h = fit_weights[:, None] * (h - D), np.zeros_like(h)
    else:
        slope = np.clip((h - D) / loss.mu, -1, 1)
        smooth = fit_weights @ (slope * (h - D - loss.mu / 2 * slope)).sum(axis=1)
        exact = fit_weights @ np.abs(h - D).sum(axis=1)
        on_logits, on_h = np.zeros_like(h), fit_weights[:, None] * slope

    if loss.margin_weight > 0:
        is_top = credit = top[:, None] == np.arange(D.shape[1])
        if loss.share_ties:
            is_top = D.max(axis=1, keepdims=True) == D
            each = (1 - _FIRST_LABELS_EDGE) / is_top.sum(axis=1, keepdims=True)
            credit = each * is_top + _FIRST_LABELS_EDGE * credit
        # A single top label has u = 0: the "1 +" of the soft maximum, and the 0 of the hinge.
        u = ~is_top + (h - (credit * h).sum(axis=1, keepdims=True)) / loss.margin
        soft = loss.tau * logsumexp(u / loss.tau, axis=1)
        smooth += loss.margin_weight * (weights @ soft)
        exact += loss.margin_weight * (weights @ (u.max(axis=1) if loss.hinge else soft))
        share = np.exp((u - soft[:, None]) / loss.tau) - credit
        on_h += (loss.margin_weight / loss.margin) * weights[:, None] * share

    on_logits += h * (on_h - (on_h * h).sum(axis=1, keepdims=True))
    return float(smooth), float(exact), on_logits
