"""The margin term, which asks the top label to lead every other in probability."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from steadfit._backend.types.ldl import RowTargets
from steadfit._softmax.losses import RowLosses
from steadfit._typing import Array

# What the first of tied labels keeps for itself, so that it wins when nothing else decides.
_FIRST_LABELS_EDGE = 0.02


class Margin(NamedTuple):
    """With u_j = (h_j - h_top) / width, plus 1 if j is not a top label, the smooth value is
    ``temperature * ln sum_j exp(u_j / temperature)``. Its twin is losses/margin.hpp.
    """

    width: float
    weight: float  # 0 removes the term
    temperature: float = 1.0  # 1 is the soft margin, and towards 0 it becomes the hinge
    hinge: bool = False  # whether the exact value is max_j u_j, or else the smooth value
    share_ties: bool = False  # whether h_top is the mean over tied top labels, or the first's

    @property
    def has_kinks(self) -> bool:
        return self.hinge and self.weight > 0

    def of_rows(self, h: Array, targets: RowTargets) -> RowLosses:
        """Without `weight`."""
        D = targets.D
        is_top = credit = targets.top[:, None] == np.arange(D.shape[1])
        if self.share_ties:
            is_top = D.max(axis=1, keepdims=True) == D
            each = (1 - _FIRST_LABELS_EDGE) / is_top.sum(axis=1, keepdims=True)
            credit = each * is_top + _FIRST_LABELS_EDGE * credit
        # A single top label has u = 0: the "1 +" of the soft margin, and the 0 of the hinge.
        u = ~is_top + (h - (credit * h).sum(axis=1, keepdims=True)) / self.width
        soft = self.temperature * logsumexp(u / self.temperature, axis=1)
        on_h = (np.exp((u - soft[:, None]) / self.temperature) - credit) / self.width
        return RowLosses(soft, u.max(axis=1) if self.hinge else soft, on_h * h)

    def logit_gap(self, n_labels: int) -> float:
        """About how far the top logit must lead the others to open the margin."""
        return float(np.log1p(n_labels * self.width))

    def curvature(self, n_labels: int) -> float:
        """As `Loss.curvature`, but with `weight`."""
        return self.weight / (n_labels * self.logit_gap(n_labels) ** 2)
