"""LDL4CCV's `cv` argument, turned into folds."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from steadfit._runtime import InMemory
from steadfit._softmax import Fold, Rows, Summary, make_folds
from steadfit._typing import Array


def read_folds(
    cv: Any, rows: Rows, summary: Summary, top: Array, split_params: dict[str, Any], seed: int
) -> list[Fold]:
    """The folds that have some weight on both sides. A splitter gets `top` as its y."""
    if cv is None or isinstance(cv, Integral):
        if split_params:
            raise ValueError("groups needs a cv that uses them, such as GroupKFold().")
        folds = make_folds(InMemory(rows), summary, 5 if cv is None else int(cv), seed)
        if not folds:
            raise ValueError(
                "Cross-validation needs 2 distinct rows with weight; there is 1 sample."
            )
        return folds
    positions = np.arange(len(top))

    def weights_of(side: Any) -> Array:
        return rows.weights * np.bincount(positions[side], minlength=len(top))

    try:
        splits = check_cv(cv).split(rows.X, top, **{"groups": None} | split_params)
        folds = [Fold(weights_of(train), weights_of(test)) for train, test in splits]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must give (train, test) pairs of row positions: {error}") from error
    folds = [fold for fold in folds if fold.train.any() and fold.test.any()]
    if not folds:
        raise ValueError("cv gave no split with rows of positive weight on both sides.")
    return folds
