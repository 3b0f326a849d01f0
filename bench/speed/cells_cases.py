"""Cleaning tables, and wrong cells. Imports are local, for the peers' environment."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from ..tables.problems import Damage, near_subspace, plant
from .case import US, Case, Contender, Inputs, Work

D = 10
TABLES = ["diamonds", "wine_red", "credit", "college"]


def wrong_cells(name: str, inputs: Inputs) -> Work:
    table = near_subspace(Damage(), 0, inputs.rows(3000), 36, D).X
    X, _, is_wrong = plant(table, 0)
    if name == US:
        from steadfit import RobustPCA

        def run() -> np.ndarray:
            return RobustPCA(D).fit(X).cell_map(X).residuals
    else:
        import pandas as pd
        from robpy.outliers import DDC

        def run() -> np.ndarray:
            return DDC().fit(pd.DataFrame(X)).standardized_residuals_

    def quality(residuals: np.ndarray) -> str:
        sizes = np.nan_to_num(np.abs(residuals)).ravel()
        return f"average precision {average_precision_score(is_wrong.ravel(), sizes):.3f}"

    return Work(run, quality)


def real_holes(with_categories: bool, name: str, inputs: Inputs) -> Work:
    """Four tables with 15% holes. IterativeImputer gets their categories as dummy columns."""
    from ..cleaning import damage, methods, studies, tables

    wholes = [tables.load(one, inputs.data)[: inputs.rows(2000)] for one in TABLES]
    if not with_categories:
        wholes = [table.select_dtypes("number") for table in wholes]
    holed = [damage.with_holes(table, True, np.random.default_rng(0)) for table in wholes]
    method = methods.table_cleaner if name == US else methods.iterative_imputer

    def quality(cleaned: list[Any]) -> str:
        return f"RMSE {np.mean(list(map(studies.fill_error, wholes, holed, cleaned))):.3f}"

    return Work(lambda: [method(table, 0).cleaned for table in holed], quality)


def _case(name: str, prepare: Any, peer: str, environment: str = "main", **options: Any) -> Case:
    contenders = {
        US: Contender(partial(prepare, US)),
        peer: Contender(partial(prepare, peer), environment),
    }
    return Case("cells", name, contenders, **options)


CASES = [
    _case("RobustPCA(10) and its cell map, 3000 x 36", wrong_cells, "DDC", "rgdr", headline=True),
    _case(
        "TableCleaner().fit_transform, four real tables with 15% holes",
        partial(real_holes, True),
        "IterativeImputer",
        needs_data=True,
        headline=True,
    ),
    _case(
        "TableCleaner().fit_transform, their numbers alone",
        partial(real_holes, False),
        "IterativeImputer",
        needs_data=True,
    ),
]
