"""The passes over X of the robust subspace, and its loss, in numpy."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from steadfit._backend.types.subspace import CentredRows, Reweighted, RobustLoss
from steadfit._runtime import row_blocks
from steadfit._typing import Array


class SubspaceRoutines:
    def locate(self, rows: CentredRows, basis: Array) -> tuple[Array, Array]:
        """Each row's coordinates along orthonormal `basis`, and squared distance from its span."""
        scores, squared = np.empty((len(rows.X), len(basis))), np.empty(len(rows.X))
        with np.errstate(invalid="ignore", over="ignore"):
            for at, block in _blocks(rows):
                scores[at] = block @ basis.T
                block -= scores[at] @ basis
                squared[at] = np.einsum("ij,ij->i", block, block)
        return scores, squared

    def weighted_cross(self, rows: CentredRows, weights: Array, Z: Array) -> tuple[Array, Array]:
        """weights' rows, and Z' diag(weights) rows."""
        p = rows.X.shape[1]
        sums, cross = np.zeros(p), np.zeros((Z.shape[1], p))
        for at, block in _blocks(rows):
            sums += weights[at] @ block
            cross += (Z[at].T * weights[at]) @ block
        return sums, cross

    def reweighted_scatter(self, rows: CentredRows, basis: Array, loss: RobustLoss) -> Reweighted:
        """Weigh finite rows by their distances from the span of `basis`, and take their scatter."""
        weights, objective = self.robust_weights(self.locate(rows, basis)[1], loss)
        p = rows.X.shape[1]
        sums, scatter = np.zeros(p), np.zeros((p, p))
        for at, block in _blocks(rows):
            sums += weights[at] @ block
            block *= np.sqrt(weights[at])[:, None]
            scatter += block.T @ block
        return Reweighted(weights, objective, sums, scatter)

    def robust_weights(self, squared: Array, loss: RobustLoss) -> tuple[Array, float]:
        """The half-quadratic weights of squared distances, and the sum of their losses."""
        losses, weights = geman_mcclure(squared, loss.squared_scale)
        rejected = squared > loss.squared_rejection
        if rejected.any():
            at_bend, _ = geman_mcclure(np.array(loss.squared_rejection), loss.squared_scale)
            weights[rejected] *= loss.rejected_slope
            losses[rejected] = at_bend + loss.rejected_slope * (losses[rejected] - at_bend)
        return weights, float(losses.sum())


def geman_mcclure(squared: Array, squared_scale: float) -> tuple[Array, Array]:
    """The loss a^2 q / (a^2 + q) and the weight (a^2 / (a^2 + q))^2. The scale may be infinite."""
    with np.errstate(over="ignore"):
        # The cap keeps the square of the ratio a normal number.
        ratio = 1 / (1 + np.minimum(squared / squared_scale, 1e150))
    return np.where(ratio > 1e-150, squared * ratio, squared_scale), ratio**2


def _blocks(rows: CentredRows) -> Iterator[tuple[slice, Array]]:
    for at in row_blocks(*rows.X.shape):
        yield at, (rows.X[at] - rows.centre) * rows.factor
