"""The base of the similarities."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from steadfit._backend import Backend
from steadfit._softmax.landmarks import Landmarks
from steadfit._softmax.summary import Summary
from steadfit._typing import Array

SIMILARITIES: dict[str, Similarity] = {}


class Similarity(ABC):
    """A positive definite function of a distance. Subclassing registers it by `name`."""

    name: ClassVar[str]
    # 1 or 2 if this is exactly exp(-gamma * sum_f |x_f - l_f|^power), for a faster single row.
    power: ClassVar[int | None] = None
    # The multiples of the automatic gamma that LDL4CCV tries.
    gamma_grid: ClassVar[tuple[float, ...]] = (1.0, 3.0)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.power = vars(cls).get("power")  # a subclass may measure or decay otherwise
        SIMILARITIES[cls.name] = cls()

    @abstractmethod
    def distances(self, X: Any, landmarks: Landmarks, backend: Backend) -> Array:
        """The float64 distance from each row of X, which is dense or CSR, to each landmark."""

    def decay(
        self, distances: Array, gamma: float, backend: Backend, dtype: Any = np.float64
    ) -> Array:
        """The similarities, in a new array. NaN stands for a distance that overflowed."""
        return backend.decay(distances, gamma, dtype)

    def typical_distance(
        self, among_landmarks: Array, landmarks: Landmarks, summary: Summary
    ) -> float:
        """One over the automatic gamma."""
        return float(among_landmarks.mean())
