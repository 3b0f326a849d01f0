"""Which of LDL4CCV's candidates are averaged, with what weights, and the heads on their average."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._backend import Backend
from steadfit._ldl import constants
from steadfit._ldl.cv.halving import FoldScores
from steadfit._ldl.cv.trials import kept_rows, log_likelihood
from steadfit._softmax import (
    Fold,
    Heads,
    Margin,
    Rows,
    fit_heads,
    fit_temperature,
    likelihood_of_shares,
)
from steadfit._typing import Array


class HeldOut:
    """The candidates' logits on rows that they were not fitted on."""

    def __init__(
        self, fold_scores: list[FoldScores], rows: Rows, folds: list[Fold], weight_of_a_row: float
    ) -> None:
        m = rows.D.shape[1]
        kept = [test[kept_rows(len(test), m)] for test in (fold.held_out for fold in folds)]
        weights = [fold.test[test] for fold, test in zip(folds, kept, strict=True)]
        self._D, self._top = rows.D[np.concatenate(kept)], rows.top[np.concatenate(kept)]
        self._weights = np.concatenate(weights) / weight_of_a_row
        self._fold_scores = fold_scores

    def choose(
        self, results: dict[str, Any], count: int, uses_likelihood: bool, backend: Backend
    ) -> list[int]:
        """The candidate with the best score, then the best of the other finalists."""
        n_scored = results["n_splits_scored"]
        finalists = np.flatnonzero(n_scored == n_scored.max())
        scores = results["mean_test_score"][finalists].round(12)
        ranking = np.where(np.isnan(scores), -np.inf, scores)
        best = ranking.argmax()
        if uses_likelihood and count > 1:
            likelihoods = [
                log_likelihood(self._logits(i), self._top, self._weights, backend)
                for i in finalists.tolist()
            ]
            ranking = (ranking + constants.LIKELIHOOD_WEIGHT * np.array(likelihoods)).round(9)
        ranking[best] = np.inf
        return finalists[np.argsort(-ranking, kind="stable")[:count]].tolist()

    def calibrate(
        self, members: list[int], weights: Array, backend: Backend
    ) -> tuple[float, Heads]:
        """The best temperature for the members' blend, and the heads on the blend divided by it."""
        blend = np.tensordot(weights, [self._logits(member) for member in members], axes=1)
        likelihood = likelihood_of_shares(self._D)
        temperature = fit_temperature(blend, self._weights, likelihood, backend).value
        heads = fit_heads(blend, self._D, self._weights, backend)
        return temperature, Heads(heads.shares.times(temperature), heads.top.times(temperature))

    def _logits(self, candidate: int) -> Array:
        return np.concatenate(self._fold_scores[candidate].logits)


def member_weights(margins: list[Margin], n_labels: int) -> Array:
    """Weights that sum to 1, and undo the larger logits of a wider margin."""
    weights = np.array([1 / margin.logit_gap(n_labels) for margin in margins])
    return weights / weights.sum()
