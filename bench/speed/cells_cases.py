"""Missing and wrong cells, and the detector. Imports are local, for the peers' environment."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from ..papers.reducers import largest_angle
from ..tables.problems import Damage, NearSubspace, near_subspace, plant
from .case import US, Case, Contender, Inputs, Work

D = 10


def _large(inputs: Inputs, missing: float = 0) -> NearSubspace:
    return near_subspace(Damage(missing=missing, scattered=0.05), 0, inputs.rows(100_000), 64, D)


def with_holes(name: str, inputs: Inputs) -> Work:
    """PCA takes no holes, so it gets the table before they were made."""
    from steadfit import RobustPCA

    X, basis, *_ = _large(inputs, missing=0.1 if name == US else 0)

    def quality(model: Any) -> str:
        in_units = model.components_ * getattr(model, "scale_", 1)
        return f"{largest_angle(in_units, basis):.2f}° from the truth"

    return Work(lambda: (RobustPCA if name == US else PCA)(D).fit(X), quality)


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


def detect(name: str, inputs: Inputs, missing: float = 0) -> Work:
    from steadfit import RGDRDetector

    X, _, _, is_outlier = _large(inputs, missing)
    model: Any = RGDRDetector() if name == US else IsolationForest(random_state=0)

    def quality(labels: np.ndarray) -> str:
        auc = roc_auc_score(is_outlier[:5000], -model.score_samples(X[:5000]))
        return f"AUC {auc:.3f}, {np.mean(labels[~is_outlier] < 0):.1%} of the inliers flagged"

    return Work(lambda: model.fit_predict(X), quality)


def _case(
    name: str, prepare: Any, peer: str, environment: str = "main", headline: bool = True
) -> Case:
    contenders = {
        US: Contender(partial(prepare, US)),
        peer: Contender(partial(prepare, peer), environment),
    }
    return Case("cells", name, contenders, headline=headline)


CASES = [
    _case("RobustPCA(10), 100000 x 64 with 10% of cells missing", with_holes, "PCA"),
    _case("RobustPCA(10) and its cell map, 3000 x 36", wrong_cells, "DDC", "rgdr"),
    _case("RGDRDetector().fit_predict, 100000 x 64", detect, "IsolationForest"),
    _case(
        "RGDRDetector().fit_predict, 100000 x 64 with 10% of cells missing",
        partial(detect, missing=0.1),
        "IsolationForest",
        headline=False,
    ),
]
