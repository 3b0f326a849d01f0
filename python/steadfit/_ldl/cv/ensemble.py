"""Which of LDL4CCV's candidates are averaged, and with what weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._ldl.cv.folds import Fold
from steadfit._ldl.cv.race import Standing
from steadfit._ldl.cv.trials import LIKELIHOOD_WEIGHT, kept_rows, log_likelihood
from steadfit._softmax import Margin, Rows, temperature_on_logits
from steadfit._typing import Array


class HeldOut:
    """The candidates' logits on rows that they were not fitted on."""

    def __init__(self, standings: list[Standing], rows: Rows, folds: list[Fold]) -> None:
        m = rows.D.shape[1]
        kept = np.concatenate([test[kept_rows(len(test), m)] for _, test in folds])
        self._D, self._top, self._weights = rows.D[kept], rows.top[kept], rows.weights[kept]
        self._standings = standings

    def choose(self, results: dict[str, Any], count: int, uses_likelihood: bool) -> list[int]:
        """The candidate with the best score, then the best of the other finalists."""
        n_scored = results["n_splits_scored"]
        finalists = np.flatnonzero(n_scored == n_scored.max())
        scores = results["mean_test_score"][finalists].round(12)
        merit = np.where(np.isnan(scores), -np.inf, scores)
        best = merit.argmax()
        if uses_likelihood and count > 1:
            likelihoods = [
                log_likelihood(self._logits(i), self._top, self._weights)
                for i in finalists.tolist()
            ]
            merit = (merit + LIKELIHOOD_WEIGHT * np.array(likelihoods)).round(9)
        merit[best] = np.inf
        return finalists[np.argsort(-merit, kind="stable")[:count]].tolist()

    def temperature(self, members: list[int], weights: Array) -> float:
        """The divisor of the members' blend with the lowest KL divergence."""
        blend = np.tensordot(weights, [self._logits(member) for member in members], axes=1)
        return temperature_on_logits(blend, self._D, self._weights)

    def _logits(self, candidate: int) -> Array:
        return np.concatenate(self._standings[candidate].logits)


def equal_voices(margins: list[Margin], n_labels: int) -> Array:
    """Weights that sum to 1, and undo the larger logits of a wider margin."""
    weights = np.array([1 / margin.logit_gap(n_labels) for margin in margins])
    return weights / weights.sum()
