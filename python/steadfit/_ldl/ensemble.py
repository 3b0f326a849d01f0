"""Which of LDL4CCV's candidates are averaged, and with what weights."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from steadfit._ldl.calibration import temperature_on_logits
from steadfit._ldl.rows import Rows
from steadfit._ldl.search import Trial, calibration_rows
from steadfit._typing import Array

_LIKELIHOOD_WEIGHT = 0.5


class HeldOut:
    """The candidates' logits on rows that they were not fitted on."""

    def __init__(
        self, trials: list[Sequence[Trial]], rows: Rows, folds: list[tuple[Array, Array]]
    ) -> None:
        m = rows.D.shape[1]
        kept = np.concatenate([test[calibration_rows(test, m)] for _, test in folds])
        self._D, self._top, self._weights = rows.D[kept], rows.top[kept], rows.weights[kept]
        self._trials = trials

    def _logits(self, candidate: int) -> Array:
        # Column-major, which numpy reduces over the labels several times faster.
        return np.asfortranarray(np.concatenate([t.logits for t in self._trials[candidate]]))

    def _log_likelihoods(self) -> Array:
        is_top = np.asfortranarray(self._top[:, None] == np.arange(self._D.shape[1]), float)
        means = []
        for logits in map(self._logits, range(len(self._trials))):
            logits /= temperature_on_logits(logits, is_top, self._weights, tolerance=1e-2)
            by_row = (is_top * log_softmax(logits, axis=1)).sum(axis=1)
            means.append(np.average(by_row, weights=self._weights))
        return np.array(means)

    def companions(self, accuracy: Array, count: int) -> list[int]:
        """The most accurate candidate, then the best of the rest by accuracy and likelihood.

        Where features say little, accuracy alone mostly ranks luck; the top label's calibrated
        log-likelihood is far less noisy.
        """
        merit = accuracy.round(12)
        best = merit.argmax()
        if count > 1 and self._weights.any():
            merit += _LIKELIHOOD_WEIGHT * self._log_likelihoods()
        merit[best] = np.inf
        return np.argsort(-merit.round(9), kind="stable")[:count].tolist()

    def temperature(self, members: list[int], weights: Array) -> float:
        """The divisor of the members' blend with the lowest KL divergence."""
        blend = np.tensordot(weights, [self._logits(member) for member in members], axes=1)
        return temperature_on_logits(blend, self._D, self._weights)


def equal_voices(margins: list[float], n_labels: int) -> Array:
    """Weights that undo the larger logits of a wider margin."""
    weights = 1 / np.log1p(n_labels * np.array(margins))
    return weights / weights.sum()
