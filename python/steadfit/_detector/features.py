"""The user's table as numbers, where some of its columns are categories."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from steadfit._columns import Encoder
from steadfit._estimator import Axes, Columns, Record
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Features(Record, kind="detector features"):
    """The encoder's features, with one more for each category, which marks a rare level.

    A level is rare if the fit met it once or never. Those that it met once say how usual a new one
    is (Good and Turing), so a new level is an alarm only in a column that had none.
    """

    encoder: Encoder
    is_kept: Annotated[Array, Axes("encoded features", holds="integers")]

    @classmethod
    def of(cls, encoder: Encoder, X: Any) -> Features:
        counts = np.count_nonzero(encoder.transform(X) == 1, axis=0)
        return cls(encoder, ~encoder.is_indicator | (counts > 1))

    def transform(self, X: Any) -> Array:
        encoded = self.encoder.transform(X)
        rare = [
            # A hole is NaN in all of a category's features.
            1 - encoded[:, levels] @ self.is_kept[levels].astype(encoded.dtype)
            for levels in self.levels.values()
        ]
        return np.column_stack([encoded[:, self.is_kept], *rare])

    def decode(self, features: Array) -> Array:
        """The user's cells, as objects. A category gets its likeliest level."""
        encoded = np.full((len(features), len(self.is_kept)), -np.inf)
        encoded[:, self.is_kept] = features[:, : self.is_kept.sum()]
        return self.encoder.decode(encoded)

    def by_column(self, parts: Array) -> Array:
        """The sums of each column's features. A column that has none gets 0."""
        n, p = len(self.source), self.encoder.header.count
        return parts @ sp.csr_matrix((np.ones(n), (np.arange(n), self.source)), (n, p))

    @functools.cached_property
    def source(self) -> Array:
        """The position of each feature's column."""
        return np.append(self.encoder.source[self.is_kept], np.array(list(self.levels), np.intp))

    @property
    def ignored(self) -> list[Any]:
        return [name for at, name in enumerate(self.encoder.names) if at not in self.source]

    @property
    def columns(self) -> Columns:
        """Of the features, each under the name of its column."""
        names = np.fromiter(self.encoder.names, object)
        return Columns(len(self.source), names[self.source])

    @functools.cached_property
    def given_columns(self) -> Columns:
        names = self.encoder.names
        are_text = all(isinstance(name, str) for name in names)
        return Columns(len(names), np.array(names, object) if are_text else None)

    @functools.cached_property
    def levels(self) -> dict[int, Array]:
        """The encoder's features of each category, by its position."""
        source = self.encoder.source
        categories = np.unique(source[self.encoder.is_indicator])
        return {int(at): np.flatnonzero(source == at) for at in categories}
