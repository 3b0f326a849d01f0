"""The passes over X of the robust subspace, its loss and its spreads, in numpy."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from steadfit._backend.types.subspace import CentredRows, Reweighted, RobustLoss, SpreadRule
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

    def reweighted_scatter(
        self, rows: CentredRows, basis: Array, loss: RobustLoss, along_basis: bool = False
    ) -> Reweighted:
        """Weigh finite rows by their distances from the span of `basis`, and take their scatter.

        With `along_basis`, only `basis` times the scatter is wanted.
        """
        scores, squared = self.locate(rows, basis)
        weights, objective = self.robust_weights(squared, loss)
        if along_basis:
            return Reweighted(weights, objective, *self.weighted_cross(rows, weights, scores))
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

    def sorted_spreads(self, columns: Array, rule: SpreadRule) -> Array:
        """Four rows, with an entry for each row of `columns`, which is sorted with its NaN last.

        They are the median; the deviation of the values within reach of it; the share that differ
        from it; and in a discrete column the least gap between values that repeat.
        """
        return np.transpose([_spread(column[~np.isnan(column)], rule) for column in columns])

    def tightest_majorities(self, values: Array, starts: Array, size: int) -> tuple[Array, Array]:
        """For each float32 row, the mean and the deviation of its tightest run once sorted.

        The runs tried have `size` values, begin at `starts`, and all hold the middle value.
        """
        ordered, half = np.sort(values, axis=1), values.shape[1] // 2
        offsets = ordered - ordered[:, [half]]

        def run_means(terms: Array) -> Array:
            # Sums grow from the middle, so a far outlier spoils only the runs that hold it.
            below, above = terms[:, half::-1].cumsum(axis=1), terms[:, half:].cumsum(axis=1)
            return (below[:, half - starts] + above[:, starts + size - 1 - half]) / size

        means = run_means(offsets)
        variances = run_means(offsets**2) - means**2
        tightest = np.arange(len(values)), variances.argmin(axis=1)
        return ordered[:, half] + means[tightest], np.sqrt(np.maximum(variances[tightest], 0))

    def squared_mahalanobis(self, columns: Array, centre: Array, whitening: Array) -> Array:
        """|whitening (point - centre)|^2, with a point in each column."""
        with np.errstate(over="ignore"):
            whitened = whitening @ (columns - centre[:, None])
            return np.einsum("ji,ji->i", whitened, whitened)

    def kept_moments(self, columns: Array, kept: Array) -> tuple[Array, Array]:
        """The mean of the columns at the positions `kept`, and their products about it."""
        chosen = columns[:, kept]
        mean = chosen.mean(axis=1)
        chosen -= mean[:, None]
        return mean, chosen @ chosen.T


def _spread(values: Array, rule: SpreadRule) -> tuple[float, float, float, float]:
    n = len(values)
    if n == 0:
        return 0, 0, 0, 0
    centre = values[(n - 1) // 2] / 2 + values[n // 2] / 2
    levels, counts = np.unique(values[1:][values[1:] == values[:-1]], return_counts=True)
    is_discrete = len(levels) > 1 and counts.sum() + len(levels) >= rule.discrete_share * n
    offsets, spread = values - centre, 0.0
    distances = np.sort(np.abs(offsets))
    n_ties = np.count_nonzero(distances <= rule.rounding * abs(centre))
    if n_ties < n:
        typical = distances[(n_ties + n - 1) // 2]
        group = distances[int(rule.group_quantile * (n - 1))]
        reach = max(rule.reach * typical, rule.group_reach * group)
        # In units of the reach, so that squares neither overflow nor vanish.
        spread = reach * (offsets[np.abs(offsets) <= reach] / reach).std()
    gap = np.diff(levels).min() if is_discrete else 0
    return centre, spread, np.count_nonzero(offsets) / n, gap


def geman_mcclure(squared: Array, squared_scale: float) -> tuple[Array, Array]:
    """The loss a^2 q / (a^2 + q) and the weight (a^2 / (a^2 + q))^2. The scale may be infinite."""
    with np.errstate(over="ignore"):
        # The cap keeps the square of the ratio a normal number.
        ratio = 1 / (1 + np.minimum(squared / squared_scale, 1e150))
    return np.where(ratio > 1e-150, squared * ratio, squared_scale), ratio**2


def _blocks(rows: CentredRows) -> Iterator[tuple[slice, Array]]:
    for at in row_blocks(*rows.X.shape):
        yield at, (rows.X[at] - rows.centre) * rows.factor
