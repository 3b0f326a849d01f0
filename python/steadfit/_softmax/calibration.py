"""The few numbers that make held-out logits fit their targets: scales, and a shift for each label.

Inside this file arrays are labels x rows, because numpy reduces those several times faster.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from steadfit._softmax import constants
from steadfit._typing import Array

# The gain in nats a row that ends Newton's method, its most steps, and the most halvings of one.
_TOLERANCE, _MOST_STEPS, _MOST_HALVINGS = 1e-6, 25, 20
# A penalty for each unit of weight, which only fixes the shift that softmax ignores.
_LEAST_PENALTY = 1e-9
# Below this, exp is denormal.
_LEAST_LOGIT = -700
# This many rows fix the intercepts to about a hundredth of a logit.
_ROWS_FOR_INTERCEPTS = 50_000

# From ln h and h to each row's log-likelihood, and the gradient of that on ln h.
Likelihood = Callable[[Array, Array], tuple[Array, Array]]


def likelihood_of_shares(D: Array) -> Likelihood:
    """Minus the cross-entropy from (rows, labels) distributions."""
    shares = np.ascontiguousarray(D.T, np.float64)
    return lambda log_h, h: (np.einsum("ji,ji->i", shares, log_h), shares)


def likelihood_of_votes(evidence: Array) -> Likelihood:
    """`evidence` is the (rows, labels) log-likelihood of each row's votes, given its true label."""
    likelihoods = np.ascontiguousarray(np.exp(evidence.T - evidence.max(axis=1)))

    def of_rows(log_h: Array, h: Array) -> tuple[Array, Array]:
        joint = h * likelihoods
        totals = joint.sum(axis=0)
        return np.log(totals), joint / totals

    return of_rows


class Temperature(NamedTuple):
    """The calibrated logits are ``logits / value + shift``."""

    value: float
    shift: Array
    score: float  # the mean log-likelihood of a row then


def fit_temperature(
    logits: Array,
    weights: Array,
    likelihood: Likelihood,
    intercepts: bool = False,
    *,
    penalty: float = 0.0,
    factors: tuple[float, float] = constants.FACTORS_ON_LOGITS,
    tol: float = _TOLERANCE,
) -> Temperature:
    """The best temperature for (rows, labels) logits, whose inverse lies within `factors`.

    Without `intercepts` the shift is 0, so no predicted label changes.
    """
    source = within_lag(logits)
    found = fit_scales(source[None], weights, likelihood, intercepts, penalty, factors, tol)
    return Temperature(1 / float(found.scales[0]), found.shift, found.score)


def intercept_shift(logits: Array, D: Array, weights: Array) -> Array:
    """What to add to (rows, labels) logits for the mean prediction to be the mean of D."""
    used = np.flatnonzero(weights)
    rows = used[:: 1 + len(used) // _ROWS_FOR_INTERCEPTS]
    likelihood = likelihood_of_shares(D[rows])
    return fit_temperature(logits[rows], weights[rows], likelihood, True, factors=(1, 1)).shift


def within_lag(logits: Array) -> Array:
    """As labels x rows, less each row's largest, and floored so that no row decides a fit alone."""
    by_label = np.array(logits.T, np.float64, order="C")
    by_label -= by_label.max(axis=0)
    return np.maximum(by_label, -constants.LARGEST_LAG, out=by_label)


class Scales(NamedTuple):
    scales: Array
    shift: Array
    score: float


def fit_scales(
    sources: Array,
    weights: Array,
    likelihood: Likelihood,
    intercepts: bool,
    penalty: float,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    tol: float = _TOLERANCE,
    prior: Array | None = None,
) -> Scales:
    """Maximise the likelihood of softmax(scales @ sources + shift), by Newton's method.

    `sources` is (sources, labels, rows). A quadratic `penalty` pulls the scales towards `prior`,
    which is ones by default, and the shift towards 0.
    """
    k, m, _ = sources.shape
    shares = weights / weights.sum()
    pull = max(penalty / weights.sum(), _LEAST_PENALTY)
    centre = np.concatenate([np.ones(k) if prior is None else prior, np.zeros(m * intercepts)])

    def evaluate(x: Array) -> tuple[float, float, Array, Array]:
        log_h = sources[0] * x[0] if k == 1 else np.tensordot(x[:k], sources, 1)
        if intercepts:
            log_h += x[k:, None]
        log_h -= log_h.max(axis=0)
        h = np.exp(np.maximum(log_h, _LEAST_LOGIT))
        totals = h.sum(axis=0)
        h /= totals
        log_h -= np.log(totals)
        scores, wanted = likelihood(log_h, h)
        score = float(scores @ shares)
        return score - pull / 2 * float(np.sum((x - centre) ** 2)), score, h, wanted

    x = centre.copy()
    value, score, h, wanted = evaluate(x)
    for _ in range(_MOST_STEPS):
        gradient, curvature = _derivatives(sources, shares, h, wanted, intercepts)
        gradient -= pull * (x - centre)
        curvature.flat[:: len(x) + 1] += pull
        step = _bounded_step(x[:k], gradient, curvature, bounds)
        if step @ gradient < tol:
            break
        for _ in range(_MOST_HALVINGS):
            if (trial := evaluate(x + step))[0] > value:
                break
            step /= 2
        else:
            break
        x += step
        value, score, h, wanted = trial
    return Scales(x[:k], x[k:] if intercepts else np.zeros(m), score)


def _derivatives(
    sources: Array, shares: Array, h: Array, wanted: Array, intercepts: bool
) -> tuple[Array, Array]:
    """The mean log-likelihood's gradient, and its curvature if `wanted` stood still."""
    k, m, _ = sources.shape
    weighted = h * shares
    residual = wanted * shares - weighted
    centred = sources - np.einsum("kji,ji->ki", sources, h)[:, None]
    tilted = centred * weighted
    gradient = centred.reshape(k, -1) @ residual.ravel()
    of_scales = tilted.reshape(k, -1) @ centred.reshape(k, -1).T
    if not intercepts:
        return gradient, of_scales
    curvature = np.empty((k + m, k + m))
    curvature[:k, :k] = of_scales
    curvature[:k, k:] = tilted.sum(axis=2)
    curvature[k:, :k] = curvature[:k, k:].T
    curvature[k:, k:] = np.diag(weighted.sum(axis=1)) - weighted @ h.T
    return np.concatenate([gradient, residual.sum(axis=1)]), curvature


def _bounded_step(
    scales: Array, gradient: Array, curvature: Array, bounds: tuple[float, float]
) -> Array:
    """Newton's step. A scale that would leave its bounds stops there, and the rest adjusts."""
    step = np.linalg.solve(curvature, gradient)
    is_free = np.ones(len(step), bool)
    for _ in scales:
        reached = scales + step[: len(scales)]
        leaving = np.flatnonzero(is_free[: len(scales)] & (reached != np.clip(reached, *bounds)))
        if not len(leaving):
            break
        step[leaving], is_free[leaving] = (np.clip(reached, *bounds) - scales)[leaving], False
        rest = gradient - curvature[:, ~is_free] @ step[~is_free]
        step[is_free] = np.linalg.solve(curvature[np.ix_(is_free, is_free)], rest[is_free])
    return step
