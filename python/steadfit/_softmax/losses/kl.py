"""The loss of logistic regression, and of the classic BFGS-LDL."""

from __future__ import annotations

from steadfit._backend.types.ldl import RowTargets
from steadfit._softmax.losses.base import Loss, RowLosses
from steadfit._typing import Array


class KL(Loss):
    """sum_j d_j ln(d_j / h_j)."""

    name = "kl"

    def of_rows(self, h: Array, log_h: Array, targets: RowTargets, smoothing: float) -> RowLosses:
        value = -(targets.D * log_h).sum(axis=1) - targets.entropy
        return RowLosses(value, value, -targets.D)

    def curvature(self, n_labels: int, margin: float) -> float:
        return 1 / n_labels
