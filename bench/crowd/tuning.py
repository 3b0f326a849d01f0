"""Logistic regression with the choices that CrowdLDL4C makes for itself: scaling, kernel, penalty.

Like CrowdLDL4C, it chooses by the held-out likelihood of its own targets, and never sees gold.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import pdist
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.sparsefuncs import mean_variance_axis

FOLDS = KFold(4, shuffle=True, random_state=0)
# C times the features' total variance. The path ends once it stops gaining.
STRENGTHS = 0.67 * 3.0 ** np.arange(11)


class Tuned(NamedTuple):
    features: Any  # a fitted transformer
    C: float
    held_out: np.ndarray  # each row's probabilities from the folds
    score: float


def feature_maps(X: Any, kernel: bool) -> list[Any]:
    """Fitted transformers."""
    if sp.issparse(X):
        return [FunctionTransformer().fit(X)]
    scalers = [StandardScaler().fit(X)]
    if X.min() >= 0:
        scalers.append(StandardScaler(with_std=False).fit(X))
    maps = list(scalers)
    for scaler in scalers if kernel else ():
        gamma = 1 / pdist(scaler.transform(X[:300]), "cityblock").mean()
        landmarks = Nystroem(
            "laplacian", gamma=gamma, n_components=min(700, len(X)), random_state=0
        )
        maps.append(make_pipeline(scaler, landmarks).fit(X))
    return maps


def total_variance(X: Any) -> float:
    return float((mean_variance_axis(X, 0)[1] if sp.issparse(X) else X.var(axis=0)).sum())


def fit_to_shares(model: LogisticRegression, X: Any, D: np.ndarray) -> LogisticRegression:
    """A weighted copy of a row for each label that it has a share of."""
    rows, labels = np.nonzero(D > 1e-3)
    return model.fit(X[rows], labels, sample_weight=D[rows, labels])


def probabilities(model: LogisticRegression, X: Any, n_labels: int) -> np.ndarray:
    P = np.zeros((X.shape[0], n_labels))
    P[:, model.classes_] = model.predict_proba(X)
    return P


def tune(X: Any, D: np.ndarray, kernel: bool) -> Tuned:
    trials = [_best_penalty(features, X, D) for features in feature_maps(X, kernel)]
    return max(trials, key=lambda trial: trial.score)


def _best_penalty(features: Any, X: Any, D: np.ndarray) -> Tuned:
    mapped, best = features.transform(X), Tuned(features, np.nan, D, -np.inf)
    models = [LogisticRegression(warm_start=True, max_iter=300) for _ in range(FOLDS.n_splits)]
    for C in STRENGTHS / total_variance(mapped):
        held_out = np.empty_like(D)
        for model, (train, test) in zip(models, FOLDS.split(D), strict=True):
            fit_to_shares(model.set_params(C=C), mapped[train], D[train])
            held_out[test] = probabilities(model, mapped[test], D.shape[1])
        score = np.mean(np.sum(D * np.log(np.maximum(held_out, 1e-13)), axis=1))
        if score <= best.score:
            break
        best = Tuned(features, C, held_out, score)
    return best


def tuned_probabilities(X: Any, D: np.ndarray, X_test: Any, kernel: bool) -> np.ndarray:
    features, C, _, _ = tune(X, D, kernel)
    model = fit_to_shares(LogisticRegression(C=C, max_iter=300), features.transform(X), D)
    return probabilities(model, features.transform(X_test), D.shape[1])
