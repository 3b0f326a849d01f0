"""What the kernels of missing and wrong cells take and return."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._typing import Array


class TrustRule(NamedTuple):
    """When a cell is distrusted. The arrays have an entry for each column."""

    cutoff: float  # on |value - expected| / deviation
    bounds: Array  # a value beyond its bound starts distrusted
    floors: Array  # under the deviation
    row_dof: float  # the weight, in cells, of the belief that a row has the usual spread
    row_limit: float  # the most that a row's own spread multiplies or divides a variance by


class Judgement(NamedTuple):
    """Each cell against the other trusted cells of its row. The first three are n x p."""

    expected: Array
    deviations: Array
    trusted: Array  # False where missing or distrusted
    distances: Array  # each row's squared Mahalanobis distance, over its trusted cells
    uncertainty: Array  # the weighted sum of the other cells' conditional covariances


class FactorModel(NamedTuple):
    """x / scale = mean + z loadings' + noise, where z is standard normal."""

    scale: Array
    mean: Array
    loadings: Array  # p x d
    noise: float  # its variance


class RowSums(NamedTuple):
    """Weighted sums over the rows, with m = E[(z, 1)'(z, 1)] and r = x / scale - mean.

    A symmetric matrix is packed: its lower triangle, row by row.
    """

    moments: Array  # of m, packed
    left_out: Array  # for each column, of m over the rows where it is not trusted
    cross: Array  # (d + 1) x p, of E[(z, 1)]' r over trusted cells
    squares: float  # of r^2 over trusted cells
    deviance: float  # of -2 log likelihood, without its 2 pi
