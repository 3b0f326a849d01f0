"""The kernels of missing and wrong cells, in numpy."""

from __future__ import annotations

import numpy as np

from steadfit._backend.reference.judges import WideJudge, judge_narrow
from steadfit._backend.reference.packed import pack, packed_outer, unpack
from steadfit._backend.types.cells import FactorModel, Judgement, RowSums, TrustRule
from steadfit._runtime import add_fieldwise, row_blocks
from steadfit._typing import Array


class CellRoutines:
    def judge_cells(
        self, Y: Array, precision: Array, rule: TrustRule, weights: Array | None = None
    ) -> Judgement:
        """Find the wrong cells of centred Gaussian rows, in which NaN is missing.

        A row makes one move at a time. It distrusts its worst cell beyond the cutoff, or else
        restores its best distrusted cell within the cutoff. `uncertainty` needs `weights`.
        """
        return judge_narrow(Y, precision, rule, weights)

    def judge_wide_cells(
        self, Y: Array, loadings: Array, noise: Array, rule: TrustRule, weights: Array | None = None
    ) -> Judgement:
        """The same for the covariance ``loadings @ loadings.T + diag(noise)``.

        No one cell of a wide row sways the rest much, so a row changes many cells in each round.
        `uncertainty` is only the diagonal.
        """
        return WideJudge(loadings, noise).judge(Y, rule, weights)

    def solve_rows(self, X: Array, trusted: Array, weights: Array, model: FactorModel) -> RowSums:
        """Solve for each row's scores given its trusted cells, and sum what the columns need."""
        p, d = model.loadings.shape
        parts = (
            _solve_rows(X[rows], trusted[rows], weights[rows], model)
            for rows in row_blocks(len(X), p + d * d)
        )
        return RowSums(*add_fieldwise(parts))

    def solve_columns(self, grams: Array, targets: Array) -> Array:
        """Row j solves grams[j] w = targets[j], for packed positive definite `grams`."""
        return np.linalg.solve(unpack(grams), targets[:, :, None])[:, :, 0]


def _solve_rows(X: Array, trusted: Array, weights: Array, model: FactorModel) -> RowSums:
    scale, mean, loadings, noise = model
    d = loadings.shape[1]
    centred = np.where(trusted & (weights > 0)[:, None], X / scale - mean, 0)
    precisions = unpack(trusted @ packed_outer(loadings)) / noise + np.eye(d)
    covariances = np.linalg.inv(precisions)
    Z = np.einsum("iab,ib->ia", covariances, centred @ loadings) / noise
    scores = np.column_stack([Z, np.ones(len(Z))])
    moments = packed_outer(scores)
    moments[:, : -(d + 1)] += pack(covariances)
    moments *= weights[:, None]
    residuals = (centred - Z @ loadings.T) * trusted
    deviance = (
        (residuals**2).sum(axis=1) / noise
        + (Z**2).sum(axis=1)
        + np.linalg.slogdet(precisions)[1]
        + trusted.sum(axis=1) * np.log(noise)
    )
    return RowSums(
        moments.sum(axis=0),
        ~trusted.T @ moments,
        (scores.T * weights) @ centred,
        float(weights @ (centred**2).sum(axis=1)),
        float(weights @ deviance),
    )
