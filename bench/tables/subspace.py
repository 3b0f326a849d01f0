"""The angle to a known subspace, with missing cells, wrong cells and outlying rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from ..papers.reducers import largest_angle
from ..runner.study import Figures, Run, Study
from .problems import DAMAGES, near_subspace

D = 5


def _median_filled(X: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(X), np.nanmedian(X, axis=0), X)


def robust_pca(X: np.ndarray, seed: int) -> np.ndarray:
    from steadfit import RobustPCA

    return RobustPCA(D, standardize=False, random_state=seed).fit(X).components_


def pca(X: np.ndarray, seed: int) -> np.ndarray:
    return PCA(D, svd_solver="full").fit(_median_filled(X)).components_


def robpca(X: np.ndarray, seed: int) -> np.ndarray:
    from robpy.pca import ROBPCA

    return ROBPCA(n_components=D, random_seed=seed).fit(_median_filled(X)).components_.T


def ddc_then_robpca(X: np.ndarray, seed: int) -> np.ndarray:
    from robpy.outliers import DDC

    table = pd.DataFrame(X)
    return robpca(DDC().fit(table).impute(table).to_numpy(), seed)


def measure(method: Any, problem: str, run: Run) -> Figures:
    X, basis, clean_rows, _ = near_subspace(DAMAGES[problem], run.seed, 100 if run.tiny else 600)
    best = largest_angle(pca(clean_rows, run.seed), basis)
    if method is None:
        return {"angle": best}
    angle = largest_angle(method(X, run.seed), basis)
    return {"angle": angle, "ratio": angle / best}


STUDY = Study(
    "subspace",
    list(DAMAGES),
    {
        "PCA, undamaged": None,
        "RobustPCA": robust_pca,
        "PCA": pca,
        "robpy ROBPCA": robpca,
        "robpy DDC, then ROBPCA": ddc_then_robpca,
    },
    measure,
    {
        "angle": "Largest angle to the true subspace, in degrees",
        "ratio": "That angle over the undamaged PCA's",
    },
    needs_data=False,
    shows_mean=False,
)
