"""Correcting a whole crowd by the true labels of a random sample of its items."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from steadfit._estimator import Axes, Record
from steadfit._typing import Array
from steadfit._voters.constants import OFFSET_PRECISION, SLOPE_PRECISION

# Labels that were given as the truth have probabilities of 0, which no slope could move.
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True, eq=False)
class Calibration(Record, kind="consensus calibration"):
    """``softmax(slope * ln p + offsets)``. The offsets move the lines between the labels."""

    slope: float
    offsets: Annotated[Array, Axes("labels")]

    @classmethod
    def of(cls, probabilities: Array, truth: Array) -> Calibration:
        logs, m = _log(probabilities), probabilities.shape[1]
        is_true = np.arange(m) == truth[:, None]
        centre = np.append(1.0, np.zeros(m))
        precisions = np.append(SLOPE_PRECISION, np.full(m, OFFSET_PRECISION))

        def loss(x: Array) -> tuple[float, Array]:
            found = log_softmax(x[0] * logs + x[1:], axis=1)
            excess, pull = np.exp(found) - is_true, precisions * (x - centre)
            gradient = np.append(np.vdot(excess, logs), excess.sum(axis=0))
            return pull @ (x - centre) / 2 - found[is_true].sum(), gradient + pull

        # A slope below 0 would turn the votes on their head.
        x = minimize(loss, centre, jac=True, bounds=[(0, None)] + [(None, None)] * m).x
        return cls(float(x[0]), x[1:])

    def apply(self, probabilities: Array) -> Array:
        return softmax(self.slope * _log(probabilities) + self.offsets, axis=1)


def _log(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
