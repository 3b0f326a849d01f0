"""Softmax models of the features, as priors on the items' true labels.

Each call fits the model to a posterior, starting from the last fit, and gives every item's logits.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from steadfit._crowd import constants
from steadfit._crowd.search import ModelSearch
from steadfit._optim import Stopping
from steadfit._runtime import map_in_threads
from steadfit._softmax import (
    FACTORS_ON_WEIGHTS,
    ROUGHLY,
    Choice,
    FoldProblem,
    Likelihood,
    fit_logistic,
    fit_temperature,
)
from steadfit._typing import Array


class QuickPrior:
    """A few steps a call, on the rows with these weights."""

    def __init__(self, search: ModelSearch, choice: Choice, weights: Array) -> None:
        self._search, self._choice, self._weights = search, choice, weights
        self._theta: Array | None = None

    def __call__(self, posterior: Array) -> Array:
        search, choice = self._search, self._choice
        problem = search.problem(choice.mapped, posterior, self._weights)
        stopping = Stopping(constants.MODEL_STEPS, ROUGHLY.tol)
        self._theta = fit_logistic(problem, choice.alpha, self._theta, stopping).theta
        return search.backend.logits(choice.mapped.rows, self._theta)


class HeldOutPrior:
    """A model for each fold, so that no item's own votes come back to it as new evidence.

    The logits are divided by the `temperature` under which the held-out votes are most likely.
    """

    def __init__(
        self, search: ModelSearch, choice: Choice, likelihood_of: Callable[[Array], Likelihood]
    ) -> None:
        self._search, self._choice, self._folds = search, choice, search.folds
        self._thetas: list[Array | None] = [None] * len(self._folds)
        self._likelihood = likelihood_of(search.sample[0])
        self.temperature = 1.0

    def __call__(self, posterior: Array) -> Array:
        logits, (rows, shares) = self._held_out_logits(posterior), self._search.sample
        self.temperature, shift, _ = fit_temperature(
            logits[rows],
            shares,
            self._likelihood,
            self._search.backend,
            True,
            factors=FACTORS_ON_WEIGHTS,
        )
        return logits / self.temperature + shift

    def _held_out_logits(self, posterior: Array) -> Array:
        weights, choice, folds = self._search.rows.weights, self._choice, self._folds
        threads, backend = self._search.share_threads(len(folds))
        whole = self._search.problem(choice.mapped, posterior, weights)._replace(backend=backend)

        def refit(k: int) -> tuple[Array, Array]:
            problem, _, alpha_share = FoldProblem.of(whole, folds[k])
            solution = fit_logistic(problem, choice.alpha * alpha_share, self._thetas[k], ROUGHLY)
            self._thetas[k] = solution.theta
            # A row of many copies may be in several folds, and one of no weight is in none.
            shares = np.full(len(weights), 1 / len(folds))
            np.divide(folds[k].test, weights, out=shares, where=weights > 0)
            rows = np.flatnonzero(shares > 0)
            return rows, shares[rows, None] * whole.logits(solution.theta, rows)

        logits = np.zeros(posterior.shape)
        for rows, of_fold in map_in_threads(refit, range(len(folds)), threads):
            logits[rows] += of_fold
        return logits
