"""A fit of large float64 input that iterates in float32, which halves its time and its memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._optim import Stopping
from steadfit._softmax.features.base import FeatureMap, pass_size, working_dtype
from steadfit._softmax.objective import Objective
from steadfit._softmax.path import Solution, fit_path
from steadfit._softmax.problem import Problem
from steadfit._softmax.summary import Summary

# From 16 MiB of float64 on, a pass waits for memory, and fewer bytes mean less time.
_LARGE_ENTRIES = 1 << 21
# Probabilities in float32 are good to 1e-7, which must be far inside the margin.
_NARROWEST_MARGIN = 1e-3
_LARGEST_MARGIN_WEIGHT = 1e9
# T in float32 is good to about 1e-7, so a gain of ten times that is still real.
FINEST_FLOAT32_TOL = 1e-6


def choose_dtype(summary: Summary, features: FeatureMap, objective: Objective) -> Any:
    margin = objective.margin
    is_large = pass_size(summary, features) >= _LARGE_ENTRIES
    is_safe = (
        not margin.has_kinks
        and margin.width >= _NARROWEST_MARGIN
        and margin.weight <= _LARGEST_MARGIN_WEIGHT
    )
    wanted = np.float32 if summary.is_float32 or (is_large and is_safe) else np.float64
    return working_dtype(summary, features, wanted)


def finish_in_float64(
    problem: Problem, objective: Objective, rough: Solution, stopping: Stopping
) -> Solution:
    """Go on from a solution in float32, with the iterations that it has left."""
    left = stopping._replace(max_iter=stopping.max_iter - (len(rough.history) - 1))
    (fine,) = fit_path(problem, [objective], left, rough.theta, rough.stages_left)
    # Rounding may have put the earlier values a hair below the true one.
    earlier = [max(value, fine.history[0]) for value in rough.history[:-1]]
    return fine._replace(history=earlier + fine.history)
