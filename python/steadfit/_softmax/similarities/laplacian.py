"""The Laplacian kernel."""

from __future__ import annotations

from typing import Any

from steadfit._backend import Backend
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.similarities.base import Similarity
from steadfit._typing import Array


class Laplacian(Similarity):
    """exp(-gamma * L1 distance)."""

    name = "laplacian"
    power = 1

    def distances(self, X: Any, landmarks: Landmarks, backend: Backend) -> Array:
        return landmarks.distances(X, 1, backend)
