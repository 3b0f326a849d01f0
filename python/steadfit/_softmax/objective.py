"""LDL4C's objective T."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from steadfit._backend.types.ldl import Evaluation, RowTargets
from steadfit._softmax.losses import LOSSES, Loss
from steadfit._softmax.margin import Margin
from steadfit._typing import Array


class Objective(NamedTuple):
    """T = sum over rows of weight * ([entropy *] loss + margin) + alpha / 2 |W|^2."""

    loss: Loss
    margin: Margin
    entropy_weighting: bool
    alpha: float
    smoothing: float = 1.0  # of the loss's kinks

    @classmethod
    def plain_kl(cls, alpha: float) -> Objective:
        """The convex objective of logistic regression."""
        return cls(LOSSES["kl"], Margin(width=1.0, weight=0.0), False, alpha)

    @property
    def has_kinks(self) -> bool:
        return self.loss.has_kinks or self.margin.has_kinks

    def smoothed(self, fraction: float) -> Objective:
        """T with its kinks rounded over this fraction of the margin."""
        margin = self.margin._replace(temperature=fraction) if self.margin.hinge else self.margin
        return self._replace(margin=margin, smoothing=fraction * min(margin.width, 1.0))

    def curvature(self, n_labels: int, mean_entropy: float) -> float:
        """A guess at a row's second derivative by one logit."""
        loss_weight = mean_entropy if self.entropy_weighting else 1.0
        of_loss = self.loss.curvature(n_labels, self.margin.width)
        return loss_weight * of_loss + self.margin.curvature(n_labels)

    def on_logits(self, logits: Array, targets: RowTargets) -> Evaluation:
        """T without its penalty, and its gradient on the logits."""
        log_h = log_softmax(logits, axis=1)
        h, weights = np.exp(log_h), targets.weights
        loss_weights = weights * targets.entropy if self.entropy_weighting else weights
        terms = [(loss_weights, self.loss.of_rows(h, log_h, targets, self.smoothing))]
        if self.margin.weight > 0:
            terms.append((self.margin.weight * weights, self.margin.of_rows(h, targets)))
        on_log_h = np.sum([w[:, None] * term.on_log_h for w, term in terms], axis=0)
        return Evaluation(
            float(sum(w @ term.smooth for w, term in terms)),
            float(sum(w @ term.exact for w, term in terms)),
            on_log_h - h * on_log_h.sum(axis=1, keepdims=True),
        )

    def native_arguments(self) -> tuple[str, float, Margin, bool]:
        return self.loss.name, self.smoothing, self.margin, self.entropy_weighting
