"""Two heads on one model's logits: the expected shares, and the chance of being the top label.

The two peak at different labels, so no temperature turns one into the other. Both are fitted on
held-out logits, and both keep the predicted label in first place.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadfit._backend import Backend
from steadfit._estimator import Axes, Record
from steadfit._optim import LBFGS, Point, until_flat
from steadfit._softmax import constants
from steadfit._softmax.calibration import (
    fit_scales,
    fit_temperature,
    likelihood_of_shares,
    within_lag,
)
from steadfit._softmax.objective import Objective
from steadfit._softmax.rows import make_rows
from steadfit._typing import Array

# The mixing starts near its best, so it is short and loose.
_MIXING_ITERATIONS, _MIXING_TOL = 20, 1e-4


@dataclass(frozen=True, eq=False)
class Head(Record, kind="head"):
    """softmax(logits @ mixing.T + bias), or without `mixing` softmax(scale * logits + bias).

    In the second, the predicted label's logit also gains `bonus`.
    """

    scale: float
    bias: Annotated[Array, Axes("labels")]
    mixing: Annotated[Array | None, Axes("labels", "labels")] = None
    bonus: float = 0.0

    def proba(self, logits: Array, backend: Backend) -> Array:
        scaled = logits * self.scale if self.mixing is None else logits
        if self.bonus:
            scaled[np.arange(len(logits)), logits.argmax(axis=1)] += self.bonus
        return backend.softmax_in_step(scaled, logits, self.mixing, self.bias)

    def times(self, factor: float) -> Head:
        """The same head, for logits that have been divided by `factor`."""
        mixing = None if self.mixing is None else self.mixing * factor
        return Head(self.scale * factor, self.bias, mixing, self.bonus)


@dataclass(frozen=True, eq=False)
class Heads(Record, kind="heads"):
    shares: Head
    top: Head


def fit_heads(logits: Array, D: Array, weights: Array, backend: Backend) -> Heads:
    """From held-out rows, whose weights count observations."""
    Y, shares = top_labels(D), _fit_scale(logits, D, weights, backend)
    if np.array_equal(D, Y):
        return Heads(shares, shares)
    if D.shape[1] ** 2 <= constants.MIXING_ENTRIES_PER_ROW * len(D):
        shares = _fit_mixing(shares, logits, D, weights, backend)
    return Heads(shares, _fit_top(logits, Y, weights, backend))


def top_labels(D: Array) -> Array:
    """1 at each row's largest share. Tied labels split it."""
    is_top = D.max(axis=1, keepdims=True) == D
    return is_top / is_top.sum(axis=1, keepdims=True)


def head_penalty(targets: Array, weights: Array) -> float:
    """One row's worth of belief in the logits as they are.

    Shares vary far less than labels do, and so say more: the penalty follows their variance.
    """
    shares = weights / weights.sum()
    return float(np.sum(shares @ (targets - shares @ targets) ** 2))


def _fit_scale(logits: Array, targets: Array, weights: Array, backend: Backend) -> Head:
    likelihood, penalty = likelihood_of_shares(targets), head_penalty(targets, weights)
    found = fit_temperature(
        logits, weights, likelihood, backend, True, penalty=penalty, tol=1e-5 * penalty
    )
    return Head(1 / found.value, found.shift)


def _fit_top(logits: Array, Y: Array, weights: Array, backend: Backend) -> Head:
    """With the bonus, the predicted label's mean probability reaches the held-out accuracy."""
    source = within_lag(logits)
    sources, penalty = np.array([source, source == 0]), head_penalty(Y, weights)
    bounds = constants.FACTORS_ON_LOGITS
    (scale, bonus), shift, _ = fit_scales(
        sources,
        weights,
        likelihood_of_shares(Y),
        backend,
        True,
        penalty,
        bounds,
        1e-5 * penalty,
        np.array([1, bounds[0]]),
    )
    return Head(float(scale), shift, bonus=float(bonus))


def _fit_mixing(first: Head, logits: Array, D: Array, weights: Array, backend: Backend) -> Head:
    """A softmax regression of D on the scaled logits, which is pulled towards the identity."""
    (n, m), total = D.shape, weights.sum()
    to_features = first.scale * (np.eye(m) - 1 / m)
    features = within_lag(logits).T @ to_features
    mean = weights @ features / total
    rows = backend.pack_dense([features], n, mean, np.ones(m), np.float64)
    targets = backend.pack_targets(rows, make_rows(None, D, weights, backend).targets)
    start, kl = np.column_stack([np.eye(m), first.bias + mean]), Objective.plain_kl(0.0)
    error = weights @ np.sum((first.proba(logits, backend) - D) ** 2, axis=1) / total
    penalty = np.append(np.full(m, constants.MIXING_PENALTY), 1) * max(error, 1e-12)

    def evaluate(x: Array) -> Point:
        theta = x.reshape(start.shape)
        value, _, gradient = backend.evaluate(rows, targets, theta, kl)
        change = theta - start
        pull = penalty * change
        value += float(np.vdot(pull, change)) / 2
        return Point(x, value, (gradient + pull).ravel(), value)

    # Logits of ordered labels are strongly correlated, so the solver works on whitened ones.
    centred = (features - mean) * np.sqrt(weights)[:, None]
    curvature = np.diag(penalty + np.append(np.zeros(m), total / m))
    curvature[:m, :m] += centred.T @ centred / m
    sizes, axes = np.linalg.eigh(curvature)
    whitener = axes.T / np.sqrt(np.maximum(sizes, penalty[-1]))[:, None]
    point = evaluate(start.ravel())
    steps = until_flat(LBFGS(np.ones(start.size), backend, whitener), evaluate, point, _MIXING_TOL)
    theta = [point, *itertools.islice(steps, _MIXING_ITERATIONS)][-1].x.reshape(start.shape)
    weights = theta[:, :-1]
    return Head(first.scale, theta[:, -1] - weights @ mean, weights @ to_features)
