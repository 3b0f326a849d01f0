"""The paper's loss."""

from __future__ import annotations

import numpy as np

from steadfit._backend.types.ldl import RowTargets
from steadfit._softmax.losses.base import Loss, RowLosses
from steadfit._typing import Array


class Absolute(Loss):
    """sum_j |h_j - d_j|, smoothed as Huber's loss is."""

    name = "absolute"
    has_kinks = True

    def of_rows(self, h: Array, log_h: Array, targets: RowTargets, smoothing: float) -> RowLosses:
        error = h - targets.D
        slope = np.clip(error / smoothing, -1, 1)
        smooth = (slope * (error - smoothing / 2 * slope)).sum(axis=1)
        return RowLosses(smooth, np.abs(error).sum(axis=1), slope * h)

    def curvature(self, n_labels: int, margin: float) -> float:
        # The slope turns over a range of `margin` in h, which moves by 1 / m with its logit.
        return 1 / (n_labels**2 * margin)
