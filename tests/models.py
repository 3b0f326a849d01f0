"""One small estimator of each kind, and data to fit it on."""

import numpy as np

from steadfit import LDL4C, LDL4CCV, RGDR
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


def training_data():
    """Values that integers, float32 and sparse matrices all hold exactly."""
    X, D = make_label_distributions(60, 5, 3, n_votes=8, random_state=0)
    return np.round(X * [5, 4, 3, 1, 1]) + 0.0, D


def output(estimator, X):
    return estimator.transform(X) if isinstance(estimator, RGDR) else estimator.predict_proba(X)


def fit(estimator, X, D):
    return estimator.fit(X, D)
