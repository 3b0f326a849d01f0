"""Checked training rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from steadfit._backend import Backend
from steadfit._backend.types.ldl import RowTargets
from steadfit._typing import Array


class Rows(NamedTuple):
    """A run of the training rows. X is an array or CSR; each other field has an entry a row."""

    X: Any
    D: Array
    weights: Array
    top: Array  # the first of the largest labels
    lead: Array  # of the top label over the runner-up
    entropy: Array
    first_row: int = 0  # where the run starts among all the rows

    @property
    def targets(self) -> RowTargets:
        return RowTargets(self.D, self.top, self.weights, self.entropy)

    def column(self, number: int) -> Array:
        X = self.X
        return X[:, [number]].toarray().ravel() if sp.issparse(X) else X[:, number]

    def weighted(self, weights: Array) -> Rows:
        """The rows to which these weights, one for each, give any."""
        positions = np.flatnonzero(weights)
        fields = self._replace(weights=weights)[:-1]
        return Rows._make([*(field[positions] for field in fields), 0])


def make_rows(X: Any, D: Array, weights: Array, backend: Backend, first_row: int = 0) -> Rows:
    """From checked features, distributions and weights."""
    return Rows(X, D, weights, *backend.label_statistics(D), first_row)
