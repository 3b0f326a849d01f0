"""Temperature scaling: one positive factor on the logits, so no predicted label changes."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from steadfit._softmax.objective import Objective
from steadfit._softmax.problem import Problem
from steadfit._typing import Array

# The logarithm of the factor: from logits that say nothing to ones twenty times too timid.
_LOG_RANGE = (-7.0, 3.0)
_TOLERANCE = 1e-10


def temperature_on_problem(problem: Problem, theta: Array) -> float:
    """The divisor of `theta` with the lowest KL divergence on the problem's rows."""
    x, plain_kl = theta.ravel(), Objective.plain_kl(alpha=0.0)
    return _minimise(lambda factor: float(problem.evaluate(plain_kl, factor * x).gradient @ x))


def temperature_on_logits(
    logits: Array, D: Array, weights: Array, tolerance: float = _TOLERANCE
) -> float:
    """The divisor of `logits` with the lowest KL divergence from D."""
    by_label = centred_by_label(logits)
    wanted = weights @ np.einsum("ij,ji->i", D, by_label)

    def slope(factor: float) -> float:
        odds = np.exp(factor * by_label)
        return float(weights @ (np.einsum("ji,ji->i", odds, by_label) / odds.sum(axis=0)) - wanted)

    return _minimise(slope, tolerance)


def centred_by_label(logits: Array) -> Array:
    """The logits less each row's largest, as m x n, which numpy reduces several times faster."""
    by_label = np.array(logits.T, np.float64, order="C")
    by_label -= by_label.max(axis=0)
    return by_label


def _minimise(slope: Callable[[float], float], tolerance: float = _TOLERANCE) -> float:
    """KL is convex in the factor on the logits, so its slope has at most one root."""
    slope_at_log = functools.cache(lambda log_factor: slope(np.exp(log_factor)))
    low, high = _LOG_RANGE
    if slope_at_log(low) >= 0:
        root = low
    elif slope_at_log(high) <= 0:
        root = high
    else:
        root = brentq(slope_at_log, low, high, xtol=tolerance)
    return float(np.exp(-root))
