"""LDL4C's kernels in numpy."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.special import entr, log_softmax, softmax

from steadfit._backend.reference.pairwise import manhattan_distances
from steadfit._backend.types.ldl import Evaluation, Likelihood, NewtonSums, RowObjective, RowTargets
from steadfit._runtime import row_blocks
from steadfit._typing import Array

# exp(-40) is lost in rounding beside 1, and its square is no float32 denormal, which is slow.
_LARGEST_DECAY = 40.0
# Below this, exp is denormal.
_LEAST_LOGIT = -700
# The share of their mean that pooled labels give to the predicted one. It survives float32.
_TIE_BREAK = 1e-6


class LDLRoutines:
    """What is packed is opaque: only the kernels that packed it can read it."""

    def label_statistics(self, D: Array) -> tuple[Array, Array, Array]:
        """Each row's first largest label, its lead over the runner-up, and its entropy."""
        second, first = np.partition(D, -2, axis=1)[:, -2:].T
        return D.argmax(axis=1).astype(np.int32), first - second, entr(D).sum(axis=1)

    def column_moments(self, X: Any, weights: Array, origin: Array) -> Array:
        """The weighted column sums of X - origin, of its square, and of X != 0. X may be CSR."""
        with np.errstate(invalid="ignore", over="ignore"):
            if sp.issparse(X):
                return _sparse_moments(X, weights, origin)
            sums = np.zeros((3, X.shape[1]))
            for rows in row_blocks(*X.shape):
                deviation = X[rows] - origin
                weighted = deviation * weights[rows, None]
                sums[:2] += weighted.sum(axis=0), (weighted * deviation).sum(axis=0)
                sums[2] += weights[rows] @ (X[rows] != 0)
        return sums

    def pack_landmarks(self, points: Array, shift: Array, factor: Array) -> Any:
        """Prepare dense points for `distances`. The shift should be near their mean."""
        return (points - shift) * factor, shift, factor

    def distances(self, X: Array, landmarks: Any, power: int) -> Array:
        """The sum of |(x - landmark) * factor|^power for each pair; power is 1 or 2.

        An overflow gives infinity or NaN.
        """
        B, shift, factor = landmarks
        with np.errstate(invalid="ignore", over="ignore"):
            A = (X - shift) * factor
            if power == 1:
                return manhattan_distances(A, B)
            return np.maximum((A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1) - 2 * A @ B.T, 0)

    def distances_among(self, points: Array, landmarks: Any, power: int) -> Array:
        """`distances` from the points that were packed as these landmarks."""
        return self.distances(points, landmarks, power)

    def sparse_distances(self, X: Any, factor: Array, B: Any, own: Array, power: int) -> Array:
        """Like `distances`, from the rows of X * factor to the columns of B. Both are CSR.

        `own` is each column's distance from 0.
        """
        A = sp.csr_matrix((X.data * factor[X.indices], X.indices, X.indptr), X.shape)
        B = sp.csr_matrix((B.data, B.indices, B.indptr), B.shape)  # SciPy wants one index type
        with np.errstate(invalid="ignore", over="ignore"):
            shared = _shared_lengths(A, B) if power == 1 else 2 * (A @ B).toarray()
            return np.maximum(np.asarray(abs(A).power(power).sum(axis=1)) + own - shared, 0)

    def decay(self, distances: Array, gamma: float, dtype: Any = np.float64) -> Array:
        """exp(-gamma * distances), where NaN counts as far away."""
        with np.errstate(over="ignore"):
            return np.exp(-np.fmin(gamma * distances, _LARGEST_DECAY)).astype(dtype, copy=False)

    def pack_expansion(self, points: Array, factor: Array, kernels: Array, coef: Array) -> Any:
        """Prepare dense landmarks for `expand_row`.

        `kernels` has a row of (power, gamma) for each, and `coef` is (kernels, outputs, landmarks).
        """
        return points, factor, kernels, coef

    def expand_row(self, row: Array, expansion: Any) -> Array:
        """The (1, outputs) sum of coef @ decay(distances, gamma) over the kernels."""
        points, factor, kernels, coef = expansion
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = np.abs((points - row.astype(np.float64)) * factor)
            distances = {1: gaps.sum(axis=1), 2: np.einsum("ij,ij->i", gaps, gaps)}
        K = [self.decay(distances[power], gamma) for power, gamma in kernels]
        return np.einsum("kol,kl->o", coef, K)[None]

    def cholesky(self, gram: Array) -> Array:
        """The lower factor, or a ValueError if there is none. `gram` may be overwritten."""
        return cholesky(gram.T, overwrite_a=True, check_finite=False).T

    def divide_by_transpose(self, rows: Array, lower: Array, rotation: Array) -> Array:
        """rows inv(lower'), with its leading columns times `rotation`. It may overwrite `rows`."""
        solved = solve_triangular(lower, rows.T, lower=True, overwrite_b=True, check_finite=False).T
        solved[:, : len(rotation)] = solved[:, : len(rotation)] @ rotation
        return solved

    def newton_sums(
        self, sources: Array, likelihood: Likelihood, weights: Array, parameters: Array
    ) -> NewtonSums:
        """For h = softmax(scales @ sources + shift), where `sources` is (scales, labels, rows).

        `parameters` are the scales, and then the shift if there is one.
        """
        k, wanted = len(sources), likelihood.targets
        logits = np.tensordot(parameters[:k], sources, 1)
        if len(parameters) > k:
            logits += parameters[k:, None]
        log_h = log_softmax(logits, axis=0)
        h = np.exp(np.maximum(log_h, _LEAST_LOGIT))
        if likelihood.are_likelihoods:
            totals = np.sum(wanted * h, axis=0)
            wanted, scores = wanted * h / totals, np.log(totals)
        else:
            scores = np.sum(wanted * log_h, axis=0)
        weighted, residual = h * weights, (wanted - h) * weights
        centred = sources - np.einsum("kji,ji->ki", sources, h)[:, None]
        tilted = centred * weighted
        gradient = centred.reshape(k, -1) @ residual.ravel()
        curvature = tilted.reshape(k, -1) @ centred.reshape(k, -1).T
        if len(parameters) > k:
            gradient, cross = np.append(gradient, residual.sum(axis=1)), tilted.sum(axis=2)
            of_shift = np.diag(weighted.sum(axis=1)) - weighted @ h.T
            curvature = np.block([[curvature, cross], [cross.T, of_shift]])
        return NewtonSums(float(scores @ weights), gradient, curvature)

    def kernel_ridge(
        self, distances: Array, gamma: float, penalties: Array, targets: Array
    ) -> tuple[Array, Array]:
        """G @ targets and G's diagonal, for G = inv(exp(-gamma * distances) + diag(penalties)).

        They have the precision of float32.
        """
        gram = self.decay(distances, gamma, np.float32)
        np.fill_diagonal(gram, 1 + penalties)
        factor, failed = lapack.spotrf(gram.T, lower=1, overwrite_a=1)
        if failed:
            raise ValueError("the kernel is not positive definite")
        root = lapack.strtri(factor, lower=1, overwrite_c=1)[0]  # G = root' root
        coefficients = root.T @ (root @ targets.astype(np.float32))
        return coefficients.astype(np.float64), np.einsum("ij,ij->j", root, root, dtype=np.float64)

    def softmax_in_step(
        self, logits: Array, deciding: Array, weights: Array | None, bias: Array | None
    ) -> Array:
        """softmax(logits @ weights.T + bias), in which each row's largest is that of `deciding`.

        Labels that match or exceed that one are pooled with it, largest first, until none does.
        """
        mapped = logits.astype(np.float64) if weights is None else logits @ weights.T
        h = softmax(mapped if bias is None else mapped + bias, axis=1)
        is_predicted = deciding.argmax(axis=1)[:, None] == np.arange(h.shape[1])
        order = np.argsort(-(h + 2 * is_predicted), axis=1)
        ordered = np.take_along_axis(h, order, axis=1)
        means = ordered.cumsum(axis=1) / np.arange(1, h.shape[1] + 1)
        joins = np.logical_and.accumulate(ordered[:, 1:] >= means[:, :-1] * (1 - _TIE_BREAK), 1)
        count = joins.sum(axis=1, keepdims=True)
        mean = np.take_along_axis(means, count, axis=1)
        ordered[:, 1:] = np.where(joins, mean * (1 - _TIE_BREAK), ordered[:, 1:])
        ordered[:, :1] = mean * (1 + _TIE_BREAK * count)
        np.put_along_axis(h, order, ordered, axis=1)
        return h.astype(logits.dtype, copy=False)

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

    def pack_targets(self, rows: Any, targets: RowTargets) -> Any:
        """Store the targets of some packed rows, which may have any number of them."""
        return targets

    def logits(self, rows: Any, theta: Array) -> Array:
        """The n x m logits of packed rows, less each row's last, which softmax ignores."""
        X, shift, factor = rows
        theta = theta - theta[-1]
        W = theta[:, :-1] * factor
        return X @ W.T.astype(X.dtype) + (theta[:, -1] - W @ shift)

    def back_project(self, rows: Any, on_logits: Array) -> Array:
        """The gradient on theta, from one on the logits whose rows sum to 0."""
        X, shift, factor = rows
        on_intercept = on_logits.sum(axis=0)
        on_raw = on_logits.T.astype(X.dtype) @ X
        return np.column_stack([(on_raw - np.outer(on_intercept, shift)) * factor, on_intercept])

    def evaluate(
        self, rows: Any, targets: Any, theta: Array, objective: RowObjective
    ) -> Evaluation:
        """The objective and its gradient on theta, for packed rows and targets."""
        return evaluate_unfused(self, rows, targets, theta, objective)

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


def evaluate_unfused(
    backend: Any, rows: Any, targets: RowTargets, theta: Array, objective: RowObjective
) -> Evaluation:
    """Two passes over the rows, with the loss in numpy between them."""
    smooth, exact, on_logits = objective.on_logits(backend.logits(rows, theta), targets)
    gradient, weights = backend.back_project(rows, on_logits), theta[:, :-1]
    gradient[:, :-1] += objective.alpha * weights
    penalty = objective.alpha / 2 * float(np.sum(weights * weights))
    return Evaluation(smooth + penalty, exact + penalty, gradient)


def _sparse_moments(X: Any, weights: Array, origin: Array) -> Array:
    p = X.shape[1]
    sums = np.zeros((3, p))
    for rows in row_blocks(X.shape[0], X.nnz // X.shape[0], entries=max(1 << 20, 4 * p)):
        block = X[rows]
        w = np.repeat(weights[rows], np.diff(block.indptr)) * (block.data != 0)
        deviation = block.data - origin[block.indices]
        terms = (w * deviation, w * deviation * deviation, w)
        sums += [np.bincount(block.indices, term, p) for term in terms]
    zeros = weights.sum() - sums[2]
    zeros[zeros < 1e-12 * weights.sum()] = 0  # rounding, in a column with no zeros
    sums[:2] += -zeros * origin, zeros * origin * origin
    return sums


def _shared_lengths(A: Any, B: Any) -> Array:
    """|a|_1 + |b|_1 - |a - b|_1 for each row a of A and column b of B."""
    out = np.empty((A.shape[0], B.shape[1]))
    for rows in row_blocks(len(out), A.nnz * B.shape[1] // len(out), entries=1 << 23):
        block = A[rows]
        shared = B[block.indices]  # only entries that both store contribute
        a, b = np.repeat(block.data, np.diff(shared.indptr)), shared.data
        terms = np.abs(a) + np.abs(b) - np.abs(a - b)
        out[rows] = sp.csr_matrix(
            (terms, shared.indices, shared.indptr[block.indptr]), out[rows].shape
        ).toarray()
    return out
