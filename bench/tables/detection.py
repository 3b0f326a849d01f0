"""Outlying rows: in public sets, as a second group, and in the Tennessee Eastman process."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import StandardScaler, scale

from ..runner.study import Figures, Run, Study
from . import problems

FALSE_ALARM_RATE = 0.01
PROCESS_COMPONENTS = 11  # the usual number for this process
Scorer = Callable[[np.ndarray], np.ndarray]  # higher is more outlying


class Detection(NamedTuple):
    scores: np.ndarray  # higher is more outlying
    flags: np.ndarray | None = None  # by the method's default cutoff


def _detector(seed: int) -> Any:
    from steadfit import RGDRDetector

    return RGDRDetector(random_state=seed)


def _detect(model: Any, X: np.ndarray) -> Detection:
    decisions = model.fit(X).decision_function(X)
    return Detection(-decisions, decisions < 0)


def nearest(X: np.ndarray) -> Detection:
    return Detection(NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[0].mean(axis=1))


def local_outlier_factor(X: np.ndarray, seed: int) -> Detection:
    model = LocalOutlierFactor()
    flags = model.fit_predict(scale(X)) < 0
    return Detection(-model.negative_outlier_factor_, flags)


DETECTORS = {
    "RGDRDetector": lambda X, seed: _detect(_detector(seed), X),
    "IsolationForest": lambda X, seed: _detect(IsolationForest(random_state=seed), X),
    "10 nearest": lambda X, seed: nearest(scale(X)),
    "10 nearest, our scaling": lambda X, seed: nearest(X / _detector(seed).fit(X).scale_),
    "LOF": local_outlier_factor,
}


def measure_set(method: Any, problem: str, run: Run) -> Figures:
    X, is_outlier = problems.outlier_set(run.data, problem, run.seed, 300 if run.tiny else 5000)
    scores, flags = method(X, run.seed)
    figures = {"auc": float(roc_auc_score(is_outlier, scores))}
    if flags is not None:
        figures["inliers"] = float(flags[~is_outlier].mean())
        figures["outliers"] = float(flags[is_outlier].mean())
    return figures


def measure_group(method: Any, problem: str, run: Run) -> Figures:
    kind, percent = problem.split(", ")
    share, n = int(percent.removesuffix("% of rows")) / 100, 200 if run.tiny else 1000
    if kind == "Tight cluster":
        X, _, _, in_group = problems.near_subspace(problems.Damage(clustered=share), run.seed, n)
    else:
        in_group = np.arange(n) < share * n
        X = np.random.default_rng(run.seed).normal(size=(n, 10)) + 10 * in_group[:, None]
    flags = method(X, run.seed).flags
    return {"group": float(flags[in_group].mean()), "rest": float(flags[~in_group].mean())}


def _monitor(model: Any, X: np.ndarray) -> Scorer:
    model.fit(X)
    return lambda rows: -model.score_samples(rows)


def pca_monitor(X: np.ndarray, held_out: np.ndarray, seed: int) -> Scorer:
    """Hotelling's T^2 and the squared residual, each over its own limit on the held-out rows."""
    scaler = StandardScaler().fit(X)
    pca = PCA(PROCESS_COMPONENTS, svd_solver="full").fit(scaler.transform(X))

    def statistics(rows: np.ndarray) -> np.ndarray:
        Y = scaler.transform(rows)
        Z = pca.transform(Y)
        residuals = Y - pca.inverse_transform(Z)
        return np.column_stack([Z**2 @ (1 / pca.explained_variance_), (residuals**2).sum(axis=1)])

    limits = np.quantile(statistics(held_out), 1 - FALSE_ALARM_RATE, axis=0)
    return lambda rows: (statistics(rows) / limits).max(axis=1)


def mahalanobis_monitor(X: np.ndarray, held_out: np.ndarray, seed: int) -> Scorer:
    scaler = StandardScaler().fit(X)
    covariance = EmpiricalCovariance().fit(scaler.transform(X))
    return lambda rows: covariance.mahalanobis(scaler.transform(rows))


def measure_process(method: Any, problem: str, run: Run) -> Figures:
    runs = problems.tennessee_eastman(run.data)
    scorer = method(runs["d00"], runs["d00_te"], run.seed)
    limit = np.quantile(scorer(runs["d00_te"]), 1 - FALSE_ALARM_RATE, method="higher")
    faults = range(1, 2 if run.tiny else 22)
    alarms = np.array([scorer(runs[f"d{fault:02}_te"]) > limit for fault in faults])
    before, after = np.hsplit(alarms, [problems.FAULT_ROW])
    return {"detected": float(after.mean()), "false": float(before.mean())}


OUTLIERS = Study(
    "outliers",
    problems.OUTLIER_SETS,
    DETECTORS,
    measure_set,
    {
        "auc": "Area under the ROC curve",
        "inliers": "Share of the inliers that the default cutoff flags",
        "outliers": "Share of the outliers that the default cutoff flags",
    },
)
GROUPS = Study(
    "groups",
    [
        f"{kind}, {percent}% of rows"
        for kind in ("Tight cluster", "Second blob")
        for percent in (5, 10, 20, 24, 30, 40)
    ],
    {name: DETECTORS[name] for name in ("RGDRDetector", "IsolationForest", "LOF")},
    measure_group,
    {"group": "Share of a distant group that is flagged", "rest": "Share of the other rows"},
    needs_data=False,
    shows_mean=False,
)
MONITORING = Study(
    "monitoring",
    ["Tennessee Eastman"],
    {
        "RGDRDetector": lambda X, held_out, seed: _monitor(_detector(seed), X),
        "PCA": pca_monitor,
        "Mahalanobis": mahalanobis_monitor,
        "IsolationForest": lambda X, held_out, seed: _monitor(
            IsolationForest(random_state=seed), X
        ),
    },
    measure_process,
    {
        "detected": "Share of the faulty rows detected, at 1% of the held-out normal run",
        "false": "False alarms before the faults",
    },
    shows_mean=False,
)
