"""The records of LDL4C's kernels."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._typing import Array


class Loss(NamedTuple):
    """LDL4C's loss. The fields are in the order of `struct Loss` in ldl/loss.hpp."""

    kl: bool
    entropy_weighting: bool
    hinge: bool
    margin: float
    margin_weight: float
    mu: float  # half-width of the Huber smoothing of |h - d|
    tau: float  # temperature of the margin's soft maximum; 1 is the soft margin
    share_ties: bool = False  # otherwise the first of tied labels is the top one


class Evaluation(NamedTuple):
    """LDL4C's loss at one point, without the penalty. The gradient belongs to `smooth`."""

    smooth: float
    exact: float
    gradient: Array
