"""LDL4CCV's `cv` argument, turned into folds."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from steadfit._labels import Targets
from steadfit._softmax import Rows
from steadfit._typing import Array
from steadfit.model_selection import DistributionKFold


class Fold(NamedTuple):
    """Positions of rows."""

    train: Array
    test: Array


def make_folds(cv: Any, rows: Rows, targets: Targets, groups: Any, seed: int) -> list[Fold]:
    """The folds that have some weight on both sides."""
    if cv is None or isinstance(cv, Integral):
        if groups is not None:
            raise ValueError("groups needs a cv that uses them, such as GroupKFold().")
        weighted = np.flatnonzero(rows.weights)
        if len(weighted) < 2:
            raise ValueError("Cross-validation needs 2 rows with weight; there is 1 sample.")
        splitter = DistributionKFold(
            min(5 if cv is None else int(cv), len(weighted)), shuffle=True, random_state=seed
        )
        return [
            Fold(weighted[train], weighted[test])
            for train, test in splitter.split(weighted, targets.distributions[weighted])
        ]
    positions = np.arange(len(rows.D))
    try:
        splits = check_cv(cv).split(rows.X, targets.top, groups)
        folds = [Fold(positions[train], positions[test]) for train, test in splits]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must give (train, test) pairs of row positions: {error}") from error
    folds = [fold for fold in folds if all(rows.weights[side].any() for side in fold)]
    if not folds:
        raise ValueError("cv gave no split with rows of positive weight on both sides.")
    return folds
