"""The Gaussian kernel."""

from __future__ import annotations

from typing import Any

from steadfit._backend import Backend
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.similarities.base import Similarity
from steadfit._softmax.summary import Summary
from steadfit._typing import Array


class RBF(Similarity):
    """exp(-gamma * squared L2 distance)."""

    name = "rbf"
    power = 2
    # The mean distance is twice the typical one below, so this grid reaches wider too.
    gamma_grid = (0.25, 1.0, 3.0)

    def distances(self, X: Any, landmarks: Landmarks, backend: Backend) -> Array:
        return landmarks.distances(X, 2, backend)

    def typical_distance(
        self, among_landmarks: Array, landmarks: Landmarks, summary: Summary
    ) -> float:
        """The total variance, as for scikit-learn's gamma="scale"."""
        return float(summary.variance @ landmarks.factors**2)
