"""Finding planted wrong cells in real tables, and filling removed ones."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from ..runner.study import Figures, Run, Study
from .problems import REAL_TABLES, Planted, plant


class Answer(NamedTuple):
    filled: np.ndarray
    residuals: np.ndarray | None = None
    flags: np.ndarray | None = None


def robust_pca(planted: Planted, seed: int) -> Answer:
    from steadfit import RobustPCA

    residuals, expected, flags = RobustPCA(random_state=seed).fit(planted.X).cell_map(planted.X)
    return Answer(expected, residuals, flags)


def cleaned(planted: Planted, seed: int) -> Answer:
    from steadfit import RobustPCA

    return Answer(RobustPCA(random_state=seed).fit(planted.X).clean(planted.X))


def ddc(planted: Planted, seed: int) -> Answer:
    from robpy.outliers import DDC

    table = pd.DataFrame(planted.X)
    model = DDC().fit(table)
    flags, residuals = model.predict(table)
    return Answer(model.impute(table).to_numpy(), residuals, flags)


def iterative_imputer(planted: Planted, seed: int) -> Answer:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    return Answer(IterativeImputer(random_state=seed).fit_transform(planted.X))


def informed_imputer(planted: Planted, seed: int) -> Answer:
    """With help that no user has: the planted cells are removed first."""
    return iterative_imputer(
        planted._replace(X=np.where(planted.is_wrong, np.nan, planted.X)), seed
    )


def measure(method: Any, problem: str, run: Run) -> Figures:
    table = np.asarray(REAL_TABLES[problem](run.data))
    planted = plant(table[:200] if run.tiny else table, run.seed)
    filled, residuals, flags = method(planted, run.seed)
    missing, is_wrong = np.isnan(planted.X), planted.is_wrong
    figures = {"error": float(np.sqrt(np.mean((filled - planted.truth)[missing] ** 2)))}
    if residuals is not None:
        sizes = np.nan_to_num(np.abs(residuals[~missing]))
        figures["ranking"] = float(average_precision_score(is_wrong[~missing], sizes))
        figures["precision"] = float(is_wrong[flags].mean())
        figures["recall"] = float(flags[is_wrong].mean())
    return figures


STUDY = Study(
    "cells",
    list(REAL_TABLES),
    {
        "RobustPCA": robust_pca,
        "RobustPCA.clean": cleaned,
        "robpy DDC": ddc,
        "IterativeImputer": iterative_imputer,
        "IterativeImputer, told the wrong cells": informed_imputer,
    },
    measure,
    {
        "ranking": "Average precision of the planted cells",
        "precision": "Share of the flagged cells that were planted",
        "recall": "Share of the planted cells that were flagged",
        "error": "Root mean square error of the filled cells",
    },
)
