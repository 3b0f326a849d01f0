"""Temperature scaling: one positive factor on the logits, so no predicted label changes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from steadfit._backend.types.ldl import Loss
from steadfit._ldl.problem import Problem
from steadfit._typing import Array

_LOG_RANGE = (-7.0, 3.0)
_TOLERANCE = 1e-10
_PLAIN_KL = Loss(
    kl=True, entropy_weighting=False, hinge=False, margin=1, margin_weight=0, mu=1, tau=1
)


def temperature_on_problem(problem: Problem, theta: Array) -> float:
    """The divisor of `theta` with the lowest KL divergence on the problem's rows."""
    x = theta.ravel()
    return _minimise(lambda factor: float(problem.evaluate(factor * x, _PLAIN_KL, 0).gradient @ x))


def temperature_on_logits(
    logits: Array, D: Array, weights: Array, tolerance: float = _TOLERANCE
) -> float:
    """The divisor of `logits` with the lowest KL divergence from D."""
    return _minimise(
        lambda factor: weights @ ((softmax(factor * logits, axis=1) - D) * logits).sum(axis=1),
        tolerance,
    )


def _minimise(slope: Callable[[float], float], tolerance: float = _TOLERANCE) -> float:
    """KL is convex in the factor on the logits, so its slope has at most one root."""
    low, high = _LOG_RANGE
    if slope(np.exp(low)) >= 0:
        root = low
    elif slope(np.exp(high)) <= 0:
        root = high
    else:
        root = brentq(lambda log_factor: slope(np.exp(log_factor)), low, high, xtol=tolerance)
    return float(np.exp(-root))
