"""One small estimator of each kind, and data to fit it on."""

import numpy as np
from sklearn.pipeline import Pipeline

from steadfit import (
    LDL4C,
    LDL4CCV,
    RGDR,
    CrowdLDL4C,
    KernelRidgeLDL,
    RGDRDetector,
    RobustPCA,
    TableCleaner,
    Votes,
)
from steadfit.datasets import make_label_distributions

ESTIMATORS = {
    "linear": LDL4C(),
    "rbf": LDL4C(kernel="rbf", n_landmarks=20),
    "laplacian": LDL4C(kernel="laplacian", n_landmarks=20, calibrate=True),
    "cv": LDL4CCV(
        gammas=[0.1],
        alphas=[0.3, 3.0],
        margins=[0.3],
        cv=3,
        n_best=4,
        n_landmarks=20,
        search_landmarks=10,
    ),
    "rgdr": RGDR(3),
}
# These take NaN, and sparse input only where they say so.
TABLE_ESTIMATORS = {
    "robust_pca": RobustPCA(3),
    "robust_pca_rows": RobustPCA(3, cellwise=False),
    "rgdr_cells": RGDR(3, standardize=True, cellwise=True),
    "detector": RGDRDetector(),
    "novelty": RGDRDetector(novelty=True),
}
# These refuse columns in another order, where the cleaner matches them by name.
BY_POSITION = ESTIMATORS | TABLE_ESTIMATORS | {"crowd": CrowdLDL4C(), "ridge": KernelRidgeLDL()}
EVERY_ESTIMATOR = BY_POSITION | {"cleaner": TableCleaner()}


def training_data():
    """Values that integers, float32 and sparse matrices all hold exactly."""
    X, D = make_label_distributions(60, 5, 3, n_votes=8, random_state=0)
    return np.round(X * [5, 4, 3, 1, 1]) + 0.0, D


def output(estimator, X):
    methods = ("predict_proba", "error_probability", "transform", "score_samples")
    return next(getattr(estimator, name) for name in methods if hasattr(estimator, name))(X)


def fit(estimator, X, D):
    """A crowd model gets four simulated voters, who draw their votes from D."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if isinstance(last, CrowdLDL4C):
        rng = np.random.default_rng(0)
        D = Votes.from_wide([rng.choice(len(row), 4, p=row) for row in np.asarray(D)])
    return estimator.fit(X, D)
