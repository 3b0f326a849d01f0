"""From the ridge regressions' outputs to the logits of the two heads.

The outputs estimate the roots of the shares, and then the top label. Everything here is fitted on
leave-one-out outputs.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.optimize import nnls

from steadfit._backend import Backend
from steadfit._estimator import Axes, Record
from steadfit._ldl import constants
from steadfit._softmax import Landmarks, fit_scales, head_penalty, likelihood_of_shares
from steadfit._typing import Array

# Far below any share that matters, and above 0.
_TINY = 1e-9


def best_mixture(predictions: Array, targets: Array, weights: Array) -> Array:
    """The weights on the members, at least 0 and summing to 1, with the least squared error."""
    count = len(predictions)
    errors = ((predictions - targets) * np.sqrt(weights)[:, None]).reshape(count, -1)
    products = errors @ errors.T
    root = np.linalg.cholesky(products / (products.trace() or 1) + _TINY * np.eye(count)).T
    # Any pull of the sum towards 1 gives the best direction, which then only needs scaling.
    mixture = nnls(np.vstack([root, np.ones(count)]), np.append(np.zeros(count), 1))[0]
    return mixture / mixture.sum()


@dataclass(frozen=True, eq=False)
class Smoother(Record, kind="smoother"):
    """Averages the targets of the training rows whose estimated shares are like a row's own."""

    roots: Annotated[Array, Axes("smoothed rows", "labels")]  # of those estimates
    # The weights times the shares, and the weights times the top labels.
    totals: Annotated[Array, Axes("heads", "smoothed rows", "labels")]
    gammas: Annotated[Array, Axes("heads")]

    @classmethod
    def fit(
        cls, shares: Array, targets: Array, weights: Array, backend: Backend
    ) -> tuple[Smoother, Array]:
        """Also gives each row's averages over the others. `targets` is (heads, rows, labels)."""
        roots, totals = np.sqrt(shares), targets * weights[:, None]
        gammas = np.divide(constants.SMOOTHER_GAMMAS, max(2 * roots.var(axis=0).sum(), _TINY))
        landmarks, both = _as_landmarks(roots), np.hstack(list(totals)).astype(np.float32)

        def of_block(rows: slice, backend: Backend) -> Array:
            distances = landmarks.distances(roots[rows], 2, backend)
            np.fill_diagonal(distances[:, rows], np.inf)
            return np.array([backend.decay(distances, g, np.float32) @ both for g in gammas])

        sums = np.concatenate(list(landmarks.map_blocks(of_block, len(roots), backend)), axis=1)
        averages = _normalised(np.array(np.split(sums, 2, axis=2), np.float64), 0)
        best = (np.sum((averages - targets[:, None]) ** 2, axis=3) @ weights).argmin(axis=1)
        return cls(roots, totals, gammas[best]), averages[[0, 1], best]

    def averages(self, shares: Array, backend: Backend) -> Array:
        """(heads, rows, labels)"""

        def of_block(rows: slice, backend: Backend) -> Array:
            distances = self._landmarks.distances(np.sqrt(shares[rows]), 2, backend)
            pairs = zip(self.gammas, self.totals, strict=True)
            return np.array([backend.decay(distances, gamma) @ totals for gamma, totals in pairs])

        blocks = self._landmarks.map_blocks(of_block, len(shares), backend)
        return _normalised(np.concatenate(list(blocks), axis=1), 0)

    @functools.cached_property
    def _landmarks(self) -> Landmarks:
        return _as_landmarks(self.roots)


@dataclass(frozen=True, eq=False)
class SourceHead(Record, kind="source head"):
    """Logits from some estimates of one distribution: a scale on each, and on its logarithm."""

    floor: Annotated[Array, Axes("labels")]
    scales: Annotated[Array, Axes("sources")]
    bias: Annotated[Array, Axes("labels")]

    @classmethod
    def fit(cls, estimates: Array, targets: Array, weights: Array, backend: Backend) -> SourceHead:
        """It is pulled towards their geometric mean. `estimates` is (estimates, rows, labels)."""
        floor = constants.FLOOR_OF_ESTIMATES * (weights @ targets / weights.sum()) + _TINY
        sources = np.ascontiguousarray(_sources(estimates, floor).transpose(0, 2, 1))
        prior = np.repeat([1 / len(estimates), 0], len(estimates))
        likelihood, penalty = likelihood_of_shares(targets), head_penalty(targets, weights)
        found = fit_scales(
            sources, weights, likelihood, backend, True, penalty, tol=1e-5 * penalty, prior=prior
        )
        return cls(floor, found.scales, found.shift)

    def logits(self, estimates: Array) -> Array:
        return np.einsum("k,kij->ij", self.scales, _sources(estimates, self.floor)) + self.bias


@dataclass(frozen=True, eq=False)
class Stack(Record, kind="ridge stack"):
    smoother: Smoother
    heads: list[SourceHead]  # of the top label, then of the shares unless y was plain labels

    @classmethod
    def fit(
        cls, outputs: Array, D: Array, Y: Array, weights: Array, is_plain: bool, backend: Backend
    ) -> Stack:
        shares, top = _estimates(outputs)
        smoother, smoothed = Smoother.fit(shares, np.array([D, Y]), weights, backend)
        heads = [SourceHead.fit(np.array([top, shares, smoothed[1]]), Y, weights, backend)]
        if not is_plain:
            heads.append(SourceHead.fit(np.array([shares, smoothed[0]]), D, weights, backend))
        return cls(smoother, heads)

    def logits(self, outputs: Array, backend: Backend) -> tuple[Array, Array]:
        """Of the shares, and of the top label."""
        shares, top = _estimates(outputs)
        smoothed = self.smoother.averages(shares, backend)
        of_top = self.heads[0].logits(np.array([top, shares, smoothed[1]]))
        if len(self.heads) == 1:
            return of_top, of_top
        return self.heads[1].logits(np.array([shares, smoothed[0]])), of_top


def _estimates(outputs: Array) -> tuple[Array, Array]:
    """The shares, and the chance of being the top label."""
    positive, m = np.maximum(outputs, 0), outputs.shape[1] // 2
    return _normalised(positive[:, :m] ** 2, _TINY), _normalised(positive[:, m:], _TINY)


def _normalised(values: Array, least: float) -> Array:
    values = np.maximum(values, least)
    return values / values.sum(axis=-1, keepdims=True)


def _sources(estimates: Array, floor: Array) -> Array:
    return np.concatenate([np.log(estimates + floor), estimates])


def _as_landmarks(points: Array) -> Landmarks:
    return Landmarks(points, np.ones(points.shape[1]))
