"""The records of the robust subspace's kernels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._typing import Array


class CentredRows(NamedTuple):
    """Stands for (X - centre) * factor in float64. X is float32 or float64, in any layout."""

    X: Array
    centre: Array
    factor: Array


class RobustLoss(NamedTuple):
    """Geman-McClure's loss of a squared distance, almost flat beyond the rejection distance."""

    squared_scale: float
    squared_rejection: float = np.inf
    # Not 0, so that a rejected row is still tied to its own data, however weakly.
    rejected_slope: float = 1e-3


class Reweighted(NamedTuple):
    """Centred rows under their robust weights."""

    weights: Array
    loss: float
    sums: Array  # weights' rows
    products: Array  # their scatter matrix, or its product with some directions


class SpreadRule(NamedTuple):
    """Which values count towards a column's spread, and when a column is discrete."""

    reach: float  # in median distances, of the values that differ from the median
    group_quantile: float  # of all the distances
    group_reach: float  # in that quantile; the larger reach holds
    rounding: float  # a value within this share of the median equals it
    discrete_share: float  # of the values must repeat
