"""The parts of the objective that follow the data when they are "auto"."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._ldl import constants
from steadfit._softmax import LOSSES, FeatureMap, Margin, Objective, Summary


class ObjectiveOptions(NamedTuple):
    """The parameters of `LDL4C` that define T."""

    alpha: float | str = "auto"
    margin: float | str = "auto"
    margin_weight: float | str = "auto"
    margin_loss: str = "soft"
    ties: str = "auto"
    loss: str = "absolute"
    entropy_weighting: bool = True


def default_margin(summary: Summary) -> float:
    return float(np.clip(constants.MARGIN_IN_LEADS * summary.median_lead, *constants.MARGIN_RANGE))


def resolve_objective(
    options: ObjectiveOptions, summary: Summary, features: FeatureMap
) -> Objective:
    """Replace each "auto" by its value on these data."""
    margin = _resolve_margin(options, summary)
    if margin.weight == 0 and options.entropy_weighting and summary.mean_entropy < 1e-12:
        raise ValueError(
            "The objective is empty: every row of y is one-hot, so entropy weighting removes its "
            "loss, and margin_weight=0 removes the margin. Set entropy_weighting=False or a "
            "positive margin_weight."
        )
    objective = Objective(LOSSES[options.loss], margin, bool(options.entropy_weighting), 0.0)
    if options.alpha != "auto":
        return objective._replace(alpha=float(options.alpha))
    return objective._replace(
        alpha=summary.weight_of_a_row * _penalty(objective, summary, features)
    )


def _resolve_margin(options: ObjectiveOptions, summary: Summary) -> Margin:
    width = default_margin(summary) if options.margin == "auto" else float(options.margin)
    is_automatic = options.margin_weight == "auto"
    # The absolute loss pulls on each label with the row's entropy, and must not drown the margin.
    pull = max(constants.LEAST_MARGIN_PULL, summary.n_labels * summary.mean_entropy)
    # A numeric margin_weight asks for the paper's objective, in which the first label wins a tie.
    ties_matter = is_automatic and summary.has_many_ties
    return Margin(
        width,
        float(width * pull if is_automatic else options.margin_weight),
        hinge=options.margin_loss == "hinge",
        share_ties=ties_matter if options.ties == "auto" else options.ties == "share",
    )


def _penalty(objective: Objective, summary: Summary, features: FeatureMap) -> float:
    margin, m = objective.margin, summary.n_labels
    variance = float(features.variance.sum()) or 1.0
    if margin.weight == 0:
        return constants.NOISE_TO_SIGNAL * variance * objective.curvature(m, summary.mean_entropy)
    variance -= (1 - constants.WORDS_THAT_COUNT) * features.vocabulary_variance
    # A prior under which the logits vary by about what it takes to open the margin. That is
    # m * width near the uniform distribution, and grows only logarithmically beyond.
    logit_scale = min(m * margin.width, constants.LOGARITHMIC_SCALE * margin.logit_gap(m))
    return margin.weight * variance / logit_scale**2
