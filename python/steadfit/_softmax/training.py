"""From checked inputs to weighted rows and their summary, on one machine or many."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._estimator import Columns
from steadfit._labels import apply_class_weights, class_weights, weight_of_one_observation
from steadfit._runtime import Shards
from steadfit._softmax.rows import Rows, make_rows
from steadfit._softmax.summary import Summary, summarise
from steadfit._softmax.wild_cells import warn_of_wild_cells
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
    inputs: Shards[Inputs], columns: Columns, classes: Array, class_weight: Any, backend: Backend
) -> TrainingSet:
    """Called by `fit` itself, so that a warning points at the user's line."""
    weight_of_a_row = weight_of_one_observation(*inputs.total(_count_weights))
    factors = None
    if class_weight is not None:
        (totals,) = inputs.total(_label_totals)
        factors = class_weights(class_weight, classes, totals)
        if factors is not None and isinstance(class_weight, Mapping) and np.any(np.mod(factors, 1)):
            weight_of_a_row *= float(totals @ factors / (totals.sum() or 1))
    shards = inputs.map(_weigh_classes, factors, backend)
    summary = summarise(shards, backend, weight_of_a_row)
    warn_of_wild_cells(shards, summary, columns, stacklevel=4)
    return TrainingSet(columns, classes, shards, summary)


def _count_weights(inputs: Inputs) -> tuple[float, int, int]:
    weights = inputs.sample_weight
    return weights.sum(), int(np.sum(weights > 0)), int(np.sum(weights != np.floor(weights)))


def _label_totals(inputs: Inputs) -> tuple[Array]:
    return (inputs.weights @ inputs.D,)


def _weigh_classes(inputs: Inputs, factors: Array | None, backend: Backend) -> Rows:
    D, weights = apply_class_weights(inputs.D, inputs.weights, factors)
    return make_rows(inputs.X, D, weights, backend, inputs.first_row)
