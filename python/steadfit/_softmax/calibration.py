"""The few numbers that make held-out logits fit their targets: scales, and a shift for each label.

Inside this file arrays are labels x rows, so that sums over the labels are vectorised.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

from steadfit._backend import Backend
from steadfit._backend.types.ldl import Likelihood, NewtonSums
from steadfit._softmax import constants
from steadfit._typing import Array

# The gain in nats a row that ends Newton's method, its most steps, and the most halvings of one.
_TOLERANCE, _MOST_STEPS, _MOST_HALVINGS = 1e-6, 25, 20
# A penalty for each unit of weight, which only fixes the shift that softmax ignores.
_LEAST_PENALTY = 1e-9
# This many rows fix the intercepts to about a hundredth of a logit.
_ROWS_FOR_INTERCEPTS = 50_000


def likelihood_of_shares(D: Array) -> Likelihood:
    """Minus the cross-entropy from (rows, labels) distributions."""
    return Likelihood(np.ascontiguousarray(D.T, np.float64), False)


def likelihood_of_votes(evidence: Array) -> Likelihood:
    """`evidence` is the (rows, labels) log-likelihood of each row's votes, given its true label."""
    return Likelihood(np.ascontiguousarray(np.exp(evidence.T - evidence.max(axis=1))), True)


class Temperature(NamedTuple):
    """The calibrated logits are ``logits / value + shift``."""

    value: float
    shift: Array
    score: float  # the mean log-likelihood of a row then


def fit_temperature(
    logits: Array,
    weights: Array,
    likelihood: Likelihood,
    backend: Backend,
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
    found = fit_scales(
        source[None], weights, likelihood, backend, intercepts, penalty, factors, tol
    )
    return Temperature(1 / float(found.scales[0]), found.shift, found.score)


def intercept_shift(logits: Array, D: Array, weights: Array, backend: Backend) -> Array:
    """What to add to (rows, labels) logits for the mean prediction to be the mean of D."""
    used = np.flatnonzero(weights)
    rows = used[:: 1 + len(used) // _ROWS_FOR_INTERCEPTS]
    likelihood = likelihood_of_shares(D[rows])
    found = fit_temperature(logits[rows], weights[rows], likelihood, backend, True, factors=(1, 1))
    return found.shift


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
    backend: Backend,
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
    pulls = pull * np.eye(len(centre))

    def evaluate(x: Array) -> tuple[float, NewtonSums]:
        sums = backend.newton_sums(sources, likelihood, shares, x)
        return sums.score - pull / 2 * float((x - centre) @ (x - centre)), sums

    x = centre.copy()
    value, sums = evaluate(x)
    for _ in range(_MOST_STEPS):
        gradient = sums.gradient - pull * (x - centre)
        step = _bounded_step(x[:k], gradient, sums.curvature + pulls, bounds)
        if step @ gradient < tol:
            break
        for _ in range(_MOST_HALVINGS):
            if (trial := evaluate(x + step))[0] > value:
                break
            step /= 2
        else:
            break
        x += step
        value, sums = trial
    return Scales(x[:k], x[k:] if intercepts else np.zeros(m), sums.score)


def _bounded_step(
    scales: Array, gradient: Array, curvature: Array, bounds: tuple[float, float]
) -> Array:
    """Newton's step. A scale that would leave its bounds stops there, and the rest adjusts."""
    step, k = dgesv(curvature, gradient)[2], len(scales)  # numpy's solve is mostly overhead
    least, most, is_free = bounds[0] - scales, bounds[1] - scales, np.ones(len(step), bool)
    while len(leaving := ((step[:k] < least) | (step[:k] > most)).nonzero()[0]):
        step[leaving], is_free[leaving] = np.clip(step[:k], least, most)[leaving], False
        rest = gradient - curvature[:, ~is_free] @ step[~is_free]
        step[is_free] = np.linalg.solve(curvature[np.ix_(is_free, is_free)], rest[is_free])
    return step
