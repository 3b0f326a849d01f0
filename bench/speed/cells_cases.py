"""Cleaning tables, and wrong cells. Imports are local, for the peers' environment."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from ..tables.problems import Damage, near_subspace, plant
from .case import US, Case, Contender, Inputs, Work

D = 10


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


def _case(name: str, prepare: Any, peer: str, environment: str = "main", **options: Any) -> Case:
    contenders = {
        US: Contender(partial(prepare, US)),
        peer: Contender(partial(prepare, peer), environment),
    }
    return Case("cells", name, contenders, headline=True, **options)


CASES = [
    _case("RobustPCA(10) and its cell map, 3000 x 36", wrong_cells, "DDC", "rgdr"),
]
