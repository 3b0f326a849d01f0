"""What the fitted model of every classifier of features begins with."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from steadfit._backend import Backend
from steadfit._columns import Encoder
from steadfit._estimator import Axes, Columns, Record
from steadfit._softmax.limits import Limits
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Encoding(Record, kind="encoding"):
    """From the user's X to the features. Without an `encoder`, X must be complete numbers."""

    encoder: Encoder | None = None
    limits: Limits | None = None

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether a row of numbers without holes needs no encoder."""
        return self.encoder is None or self.encoder.is_plain

    def names(self, columns: Columns) -> list[str]:
        """Of the features."""
        if self.encoder is not None:
            return self.encoder.feature_names
        return columns.name_list or [f"x{j}" for j in range(columns.count)]

    def clip(self, features: Any) -> Any:
        return features if self.limits is None else self.limits.clip(features)


@dataclass(frozen=True, eq=False)
class SoftmaxModel(Record):
    """A subclass has a `predictor`, as a field or a property. Its methods take encoded features."""

    columns: Columns
    classes: Annotated[Array, Axes("labels", holds="anything")]
    encoding: Encoding = field(default=Encoding(), kw_only=True)

    def __post_init__(self) -> None:
        encoder, limits = self.encoding.encoder, self.encoding.limits
        width = self.columns.count if encoder is None else encoder.n_features
        is_within = limits is None or 0 <= limits.features.min() <= limits.features.max() < width
        if width != self.predictor.n_features or not is_within:
            raise ValueError("the number of its features does not match the rest")

    if TYPE_CHECKING:

        @property
        def predictor(self) -> Any: ...

    @property
    def feature_names(self) -> Array:
        return np.array(self.encoding.names(self.columns), object)

    def labels(self, features: Any, backend: Backend, first_row: int = 0) -> Array:
        return self.classes[self.predictor.logits(features, backend, first_row).argmax(axis=1)]

    def proba(self, features: Any, backend: Backend, first_row: int = 0) -> Array:
        return self.predictor.proba(features, backend, first_row)
