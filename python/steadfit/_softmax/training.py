"""From checked inputs to weighted rows and their summary, on one machine or many."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._estimator import Columns
from steadfit._labels import apply_class_weights, class_weights, weight_of_one_observation
from steadfit._runtime import Shards
from steadfit._softmax.limits import Limits, find_limits
from steadfit._softmax.model import Encoding
from steadfit._softmax.rows import Rows, make_rows
from steadfit._softmax.summary import Summary, summarise
from steadfit._typing import Array


class Inputs(NamedTuple):
    """A run of checked rows, before `class_weight`."""

    X: Any
    D: Array
    weights: Array  # which also follow the numbers of votes
    sample_weight: Array  # as the user gave it, or ones; 0 in a row with no votes
    first_row: int = 0


class DataSchema(NamedTuple):
    """What a model keeps of the form of X and y."""

    columns: Columns
    encoding: Encoding
    classes: Array


class TrainingSet(NamedTuple):
    schema: DataSchema
    shards: Shards[Rows]
    summary: Summary


def prepare(
    inputs: Shards[Inputs],
    schema: DataSchema,
    class_weight: Any,
    standardize: bool | str,
    backend: Backend,
) -> TrainingSet:
    weight_of_a_row = weight_of_one_observation(*inputs.total(_count_weights))
    factors = None
    if class_weight is not None:
        (totals,) = inputs.total(_label_totals)
        factors = class_weights(class_weight, schema.classes, totals)
        if factors is not None and isinstance(class_weight, Mapping) and np.any(np.mod(factors, 1)):
            weight_of_a_row *= float(totals @ factors / (totals.sum() or 1))
    shards = inputs.map(_weigh_classes, factors, backend)
    shards, summary, encoding = summarise_rows(shards, schema.encoding, standardize, backend)
    summary = summary._replace(weight_of_a_row=weight_of_a_row)
    return TrainingSet(schema._replace(encoding=encoding), shards, summary)


def summarise_rows(
    shards: Shards[Rows], encoding: Encoding, standardize: bool | str, backend: Backend
) -> tuple[Shards[Rows], Summary, Encoding]:
    """The rows with any wild cells clipped, their summary, and the encoding that clips new ones.

    Without `standardize`, the features stay exactly as they are.
    """
    summary = summarise(shards, backend)
    limits = find_limits(shards, summary, standardize) if standardize else None
    if limits is not None:
        shards = shards.map(_clip, limits)
        summary = summarise(shards, backend)
    if encoding.encoder is not None:
        summary = summary._replace(is_indicator=encoding.encoder.is_indicator)
    return shards, summary, replace(encoding, limits=limits)


def _clip(rows: Rows, limits: Limits) -> Rows:
    return rows._replace(X=limits.clip(rows.X))


def _count_weights(inputs: Inputs) -> tuple[float, int, int]:
    weights = inputs.sample_weight
    return weights.sum(), int(np.sum(weights > 0)), int(np.sum(weights != np.floor(weights)))


def _label_totals(inputs: Inputs) -> tuple[Array]:
    return (inputs.weights @ inputs.D,)


def _weigh_classes(inputs: Inputs, factors: Array | None, backend: Backend) -> Rows:
    D, weights = apply_class_weights(inputs.D, inputs.weights, factors)
    return make_rows(inputs.X, D, weights, backend, inputs.first_row)
