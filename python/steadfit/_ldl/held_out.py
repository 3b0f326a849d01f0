"""The held-out logits on which LDL4C's heads are fitted, at a small part of the fit's cost."""

from __future__ import annotations

import functools
import itertools
from typing import NamedTuple

import numpy as np

from steadfit._ldl import constants
from steadfit._softmax import (
    SMOOTHING,
    FeatureMap,
    Fold,
    FoldProblem,
    Heads,
    Objective,
    Problem,
    Sample,
    TrainingSet,
    fit_heads,
    make_folds,
    sample_rows,
)
from steadfit._typing import Array

# On large data a sample of this share of the rows costs little, and sees the rarer labels.
_SAMPLE_SHARE = 0.01
_MOST_STEPS = 20


class HeadRows(NamedTuple):
    """The rows for the heads. They are chosen before the fit, so that a cluster can free X."""

    folds: list[Fold]
    sample: Sample | None  # serves if there are no folds

    @classmethod
    def choose(cls, training: TrainingSet, features: FeatureMap, objective: Objective) -> HeadRows:
        shards, summary = training.shards, training.summary
        curvature = summary.weight * objective.curvature(summary.n_labels, summary.mean_entropy)
        information = curvature * features.variance[features.variance > 0]
        leverage = np.sum(information / (information + objective.alpha)) / summary.n_rows
        enough = int(
            np.clip(constants.HELD_OUT_SHARES // summary.n_labels, *constants.HELD_OUT_ROWS)
        )
        if summary.n_rows <= constants.HELD_OUT_ROWS[1] or leverage > constants.NEGLIGIBLE_LEVERAGE:
            folds = make_folds(shards, summary, constants.HEAD_FOLDS, 0, enough)
            if folds:
                return cls(folds, None)
        count = max(enough, int(_SAMPLE_SHARE * summary.n_rows))
        return cls([], sample_rows(shards, count, np.random.default_rng(0)))

    def fit_heads(self, problem: Problem, objective: Objective, theta: Array) -> Heads:
        """`theta` minimises the objective on all the rows of `problem`."""
        if self.sample is not None:
            X, weights, _, D = self.sample
            logits = problem.features.predictor(theta).logits(X, problem.backend)
        else:
            # One fold at a time, since each packs the targets of all the rows.
            logits = np.concatenate(
                [_forget(FoldProblem.of(problem, fold), objective, theta) for fold in self.folds]
            )
            D = np.concatenate([problem.distributions(fold.held_out) for fold in self.folds])
            weights = np.concatenate([fold.test[fold.held_out] for fold in self.folds])
        return fit_heads(logits, D, weights / problem.summary.weight_of_a_row, problem.backend)


def _forget(fold: FoldProblem, objective: Objective, theta: Array) -> Array:
    """The held-out logits after a few steps without the fold, on the smoothed objective."""
    smooth = objective._replace(alpha=objective.alpha * fold.alpha_share).smoothed(SMOOTHING[0])
    function = functools.partial(fold.problem.evaluate, smooth)
    last = start = function(theta.ravel())
    steps = fold.problem.optimiser(smooth).descend(function, start)
    for point in itertools.islice(steps, _MOST_STEPS):
        gain, last = last.value - point.value, point
        if gain < constants.FORGOTTEN_AT * (start.value - point.value):
            break
    return fold.held_out_logits(last.x.reshape(theta.shape))
