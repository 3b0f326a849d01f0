"""Labels, shares and confidence from one fit, on two thirds of a set or at most 1,200 rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from steadfit import LDL4C, LDL4CCV, KernelRidgeLDL
from steadfit.metrics import kl_divergence

from ..papers.data import LDL_SETS, load_ldl
from ..runner.study import Figures, Run, Study

EIGHT = ["SJAFFE", "M2B", "SCUT_FBP", "Natural_Scene", "SBU_3DFE", "Yeast_alpha", "Yeast_spo5"]
EIGHT += ["Movie"]
MOST_ROWS = 1200
FLOOR = 1e-6  # keeps KL finite for methods that predict exact zeros

METHODS = {
    "LDL4C(calibrate=False)": partial(LDL4C, calibrate=False),
    "LDL4C()": LDL4C,
    "LDL4CCV()": LDL4CCV,
    "KernelRidgeLDL()": KernelRidgeLDL,
    "Extra trees": partial(
        ExtraTreesRegressor, min_samples_leaf=3, max_features=1 / 3, random_state=0
    ),
}


def split(name: str, run: Run) -> list[Any]:
    """X, X_test, D and D_test. Dense features are standardised."""
    X, D = load_ldl(run.data, name)
    n_train = min(2 * len(D) // 3, 60 if run.tiny else MOST_ROWS)
    X, X_test, D, D_test = train_test_split(X, D, train_size=n_train, random_state=run.seed)
    if not sparse.issparse(X):
        scaler = StandardScaler().fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    return [X, X_test, D, D_test]


def measure(make: Callable[[], Any], name: str, run: Run) -> Figures:
    X, X_test, D, D_test = split(name, run)
    model = make().fit(X, D)
    shares = np.maximum(getattr(model, "predict_proba", model.predict)(X_test), FLOOR)
    shares /= shares.sum(axis=1, keepdims=True)
    accuracy = np.mean(shares.argmax(axis=1) == D_test.argmax(axis=1))
    constant = np.tile(D.mean(axis=0), (len(D_test), 1))
    figures = {
        "zero_one": 1 - accuracy,
        "kl": kl_divergence(D_test, shares) / kl_divergence(D_test, constant),
    }
    if hasattr(model, "predict_top_proba") and getattr(model, "calibrate", True):
        figures["excess"] = model.predict_top_proba(X_test).max(axis=1).mean() - accuracy
    return figures


EIGHT_SETS = Study(
    "eight",
    EIGHT,
    METHODS,
    measure,
    {
        "zero_one": "0/1 loss",
        "kl": "KL divergence, over that of the mean distribution",
        "excess": "Mean predict_top_proba of the predicted label, less the accuracy",
    },
)
OTHER_SETS = replace(
    EIGHT_SETS, name="others", problems=[name for name in LDL_SETS if name not in EIGHT]
)
