"""How sharp the logits should be, judged on held-out rows.

Arrays are labels x rows unless noted, because numpy reduces those several times faster.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from steadfit._typing import Array

# A strong penalty often ranks the labels best but leaves the logits timid. They may grow this much,
# or all but vanish if the features say nothing.
_SHARPNESS_RANGE = (0.05, 4.0)
# No label falls this many nats behind the best, so that one row cannot decide alone.
_LARGEST_LAG = 30
# This many rows fix the intercepts to about a hundredth of a logit.
_ROWS_FOR_INTERCEPTS = 50_000

# From the held-out rows' predictions to each row's score, and the gradient of that on ln h.
Judge = Callable[[Array], tuple[Array, Array]]


def judge_by_votes(evidence: Array) -> Judge:
    """The log-likelihood of the votes, from the held-out rows' (rows, labels) evidence."""
    likelihoods = np.ascontiguousarray(np.exp(evidence.T - evidence.max(axis=1)))

    def judge(h: Array) -> tuple[Array, Array]:
        joint = h * likelihoods
        totals = joint.sum(axis=0)
        return np.log(totals), joint / totals

    return judge


def judge_by_shares(D: Array) -> Judge:
    """Minus the cross-entropy from the held-out rows' (rows, labels) distributions."""
    shares = np.ascontiguousarray(D.T)
    return lambda h: (np.einsum("ji,ji->i", shares, np.log(h)), shares)


def best_sharpness(logits: Array, weights: Array, judge: Judge) -> tuple[float, float]:
    """The best factor on the logits' departures from their means, and the mean score then.

    Sharper logits need other intercepts, so those are free too.
    """
    shares = weights / weights.sum()
    means = logits @ shares
    departures = np.ascontiguousarray(logits - means[:, None])
    size = np.sqrt(np.mean(departures**2 @ shares)) or 1.0  # so that all steps are in logits

    def loss(x: Array) -> tuple[float, Array]:
        h = _softmax(x[0] / size * departures + x[1:, None])
        scores, wanted = judge(h)
        excess = (h - wanted) * shares
        return -(scores @ shares), np.append(np.vdot(excess, departures) / size, excess.sum(axis=1))

    bounds = [np.multiply(_SHARPNESS_RANGE, size), *[(None, None)] * len(means)]
    found = minimize(loss, np.append(size, means), jac=True, bounds=bounds, options={"ftol": 1e-4})
    return float(found.x[0] / size), -float(found.fun)


def intercept_shift(logits: Array, D: Array, weights: Array) -> Array:
    """What to add to (rows, labels) logits for the mean prediction to be the mean of D."""
    used = np.flatnonzero(weights)
    rows = used[:: 1 + len(used) // _ROWS_FOR_INTERCEPTS]
    logits, shares = np.ascontiguousarray(logits[rows].T), weights[rows] / weights[rows].sum()
    mean = shares @ D[rows]

    def loss(shift: Array) -> tuple[float, Array]:
        shifted = logits + shift[:, None]
        h = _softmax(shifted)
        log_totals = shifted.max(axis=0) - np.log(h.max(axis=0))
        return log_totals @ shares - mean @ shift, h @ shares - mean

    options = {"gtol": 1e-4, "ftol": 0}
    return minimize(loss, np.zeros(len(mean)), jac=True, method="L-BFGS-B", options=options).x


def _softmax(logits: Array) -> Array:
    odds = np.exp(np.maximum(logits - logits.max(axis=0), -_LARGEST_LAG))
    return odds / odds.sum(axis=0)
