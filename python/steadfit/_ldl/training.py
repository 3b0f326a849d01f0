"""From checked inputs to weighted rows and their summary, on one machine or many."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Kernels
from steadfit._ldl.rows import Rows, make_rows
from steadfit._ldl.summary import Summary, summarise
from steadfit._ldl.wild_cells import warn_of_wild_cells
from steadfit._model import Columns
from steadfit._runtime.shards import Shards
from steadfit._targets import apply_class_weights, class_weights
from steadfit._typing import Array


class Inputs(NamedTuple):
    """A run of checked rows, before `class_weight`."""

    X: Any
    D: Array
    weights: Array  # which also follow the numbers of votes
    sample_weight: Array  # as the user gave it, or ones; 0 in a row with no votes
    first_row: int = 0


class TrainingSet(NamedTuple):
    columns: Columns
    classes: Array
    shards: Shards[Rows]
    summary: Summary


def prepare(
    inputs: Shards[Inputs], columns: Columns, classes: Array, class_weight: Any, kernels: Kernels
) -> TrainingSet:
    """Called by `fit` itself, so that a warning points at the user's line."""
    weight_of_a_row = weight_of_one_observation(*inputs.total(_count_weights))
    factors = None
    if class_weight is not None:
        (totals,) = inputs.total(_label_totals)
        factors = class_weights(class_weight, classes, totals)
        if factors is not None and isinstance(class_weight, Mapping) and np.any(np.mod(factors, 1)):
            weight_of_a_row *= float(totals @ factors / (totals.sum() or 1))
    shards = inputs.map(_weigh_classes, factors, kernels)
    summary = summarise(shards, kernels, weight_of_a_row)
    warn_of_wild_cells(shards, summary, columns, stacklevel=4)
    return TrainingSet(columns, classes, shards, summary)


def weight_of_one_observation(total: float, n_positive: int, n_fractions: int) -> float:
    """Whole numbers are counts. Others say only how rows compare, so their mean is one row."""
    return float(total / n_positive) if n_fractions else 1.0


def _count_weights(inputs: Inputs) -> tuple[float, int, int]:
    weights = inputs.sample_weight
    return weights.sum(), int(np.sum(weights > 0)), int(np.sum(weights != np.floor(weights)))


def _label_totals(inputs: Inputs) -> tuple[Array]:
    return (inputs.weights @ inputs.D,)


def _weigh_classes(inputs: Inputs, factors: Array | None, kernels: Kernels) -> Rows:
    D, weights = apply_class_weights(inputs.D, inputs.weights, factors)
    return make_rows(inputs.X, D, weights, kernels, inputs.first_row)
