"""The one type for targets, and how its labels are matched with an estimator's classes."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._labels.cells import EMPTY, as_list
from steadfit._labels.spellings import find_labels
from steadfit._runtime import require_memory
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Targets:
    """The checked y of n rows and m labels. It may share memory with y: never write to it.

    classes: (m,) the labels. Sorted for plain labels, else in the order of y's columns.
    values: (n,) positions in `classes` for plain labels, else (n, m) float64 rows that sum to 1.
    named: False if y did not name its columns, so that `classes` only numbers them.
    n_votes: (n,) how many votes each row had, or None if y does not say. A row with no votes has
        the uniform distribution, and must get no weight: see `row_weights`.
    """

    classes: Array
    values: Array
    named: bool = True
    n_votes: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_plain(self) -> bool:
        """Whether y was a vector of labels."""
        return self.values.ndim == 1

    @functools.cached_property
    def distributions(self) -> Array:
        """(n, m). Plain labels become one-hot rows."""
        return self._spread(np.arange(len(self.classes)), len(self.classes))

    @property
    def top(self) -> Array:
        """(n,) the position of each row's top label. A tie goes to the first."""
        return self.values if self.is_plain else self.values.argmax(axis=1)

    def over(self, classes: Any) -> Array:
        """The distributions with a column for each of `classes`, then for the labels they lack."""
        columns = self.columns_among(classes)
        return self._spread(columns, max(len(classes), columns.max() + 1))

    def columns_among(self, classes: Any) -> Array:
        """Each label's position in an estimator's `classes`. Those it lacks come after them."""
        own, theirs = as_list(self.classes), as_list(classes)
        numbers = list(range(len(own)))
        columns = find_labels(own, theirs)
        is_new = columns == EMPTY
        n_shared = len(set(columns[~is_new]))
        if self.is_plain:
            # A small fold can hold nothing but one label that its training rows lack.
            related = n_shared > 0 or (len(own) == 1 and type(own[0]) is type(theirs[0]))
        elif self.n_votes is not None:  # two batches of votes can each lack a label
            related = n_shared > 0
        else:
            related = n_shared == len(theirs) or (self.named and not is_new.any())
            related &= self.named or len(theirs) < len(own)
        if related:
            columns[is_new] = len(theirs) + np.arange(is_new.sum())
            return columns
        if not self.is_plain and len(own) == len(theirs) and numbers in (own, theirs):
            return np.arange(len(own))  # one side has no names, so go by position
        raise ValueError(
            f"y has the labels {own[:20]}, which do not match the estimator's classes_, "
            f"{theirs[:20]}. Use the labels that it was fitted with."
        )

    def _spread(self, columns: Array, width: int) -> Array:
        if not self.is_plain and np.array_equal(columns, np.arange(width)):
            return self.values
        require_memory(
            16 * len(self) * width,
            f"y, with {len(self):,} rows and {width:,} classes,",
            "Check that y holds labels, and not ids or measurements.",
        )
        D = np.zeros((len(self), width))
        if self.is_plain:
            D[np.arange(len(D)), columns[self.values]] = 1
        else:
            for column, shares in zip(columns, self.values.T, strict=True):
                D[:, column] += shares  # two spellings of a label share a column
        return D


def classes_of(estimator: Any) -> list[Any]:
    """The labels of any fitted classifier."""
    classes = getattr(estimator, "classes_", None)
    if classes is None or isinstance(classes[0], np.ndarray):
        raise ValueError(
            f"{type(estimator).__name__} is not a fitted single-output classifier: it needs a "
            "vector of labels in classes_."
        )
    return as_list(classes)
