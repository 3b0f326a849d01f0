"""Outlying rows: in public sets, as a second group, and in the Tennessee Eastman process."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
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


class Novelty(NamedTuple):
    scores: np.ndarray
    p_values: np.ndarray | None = None


def _detector(seed: int, novelty: bool = False) -> Any:
    from steadfit import RGDRDetector

    return RGDRDetector(novelty=novelty, random_state=seed)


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
    "LOF": local_outlier_factor,
}


def measure_set(method: Any, problem: str, run: Run) -> Figures:
    X, is_outlier = problems.outlier_set(run.data, problem, run.seed, 300 if run.tiny else 5000)
    scores, flags = method(X, run.seed)
    figures = {"auc": float(roc_auc_score(is_outlier, scores))}
    if flags is not None:
        figures["f1"] = float(f1_score(is_outlier, flags))
        figures["inliers"] = float(flags[~is_outlier].mean())
        figures["outliers"] = float(flags[is_outlier].mean())
    return figures


def fifth_neighbor(train: np.ndarray, rows: np.ndarray, seed: int) -> Novelty:
    scaler = StandardScaler().fit(train)
    search = NearestNeighbors(n_neighbors=5).fit(scaler.transform(train))
    return Novelty(search.kneighbors(scaler.transform(rows))[0][:, -1])


def _novelty(model: Any, train: np.ndarray, rows: np.ndarray) -> Novelty:
    scores = -model.fit(train).score_samples(rows)
    return Novelty(scores, model.p_values(rows) if hasattr(model, "p_values") else None)


def measure_novelty(method: Any, problem: str, run: Run) -> Figures:
    """Fit on half of the inliers, and score all the other rows."""
    X, is_outlier = problems.outlier_set(run.data, problem, run.seed, 300 if run.tiny else 5000)
    train = np.flatnonzero(~is_outlier)[::2]
    scores, p_values = method(X[train], np.delete(X, train, axis=0), run.seed)
    is_outlier = np.delete(is_outlier, train)
    figures = {
        "auc": roc_auc_score(is_outlier, scores),
        "precision": average_precision_score(is_outlier, scores),
    }
    if p_values is not None:
        figures["false"] = np.mean(p_values[~is_outlier] <= 0.05)
    return figures


def with_known(X: np.ndarray, known: np.ndarray, seed: int) -> np.ndarray:
    return -_detector(seed).fit(X, known=known).score_samples(X)


def extra_trees(X: np.ndarray, known: np.ndarray, seed: int) -> np.ndarray:
    """The known outliers against the three quarters of the rows that the detector scores lowest."""
    scores = -_detector(seed).fit(X).score_samples(X)
    features, used = (
        np.column_stack([X, scores]),
        (known == -1) | (scores <= np.quantile(scores, 0.75)),
    )
    trees = ExtraTreesClassifier(40, random_state=seed).fit(features[used], known[used] == -1)
    return trees.predict_proba(features)[:, 1] + 1e-6 * scores / (1 + scores)


def measure_known(method: Any, problem: str, run: Run) -> Figures:
    """Five outliers, drawn at random, are known. The figures are those of the other rows."""
    X, is_outlier = problems.outlier_set(run.data, problem, run.seed, 300 if run.tiny else 5000)
    known = np.full(len(X), np.nan)
    known[np.flatnonzero(is_outlier)[:5]] = -1
    rest = np.isnan(known)
    return {
        "precision": average_precision_score(is_outlier[rest], method(X, known, run.seed)[rest])
    }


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


def measure_gaussian(method: Any, problem: str, run: Run) -> Figures:
    shape = 200 if run.tiny else 2000, int(problem.removeprefix("Gaussian, p = "))
    flags = method(np.random.default_rng(run.seed).normal(size=shape), run.seed).flags
    return {"flagged": flags.mean()}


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
        "f1": "F1 at the default cutoff",
        "inliers": "Share of the inliers that the default cutoff flags",
        "outliers": "Share of the outliers that the default cutoff flags",
    },
)
NOVELTY = Study(
    "novelty",
    problems.OUTLIER_SETS,
    {
        "RGDRDetector, novelty": lambda X, rows, seed: _novelty(_detector(seed, True), X, rows),
        "RGDRDetector": lambda X, rows, seed: _novelty(_detector(seed), X, rows),
        "IsolationForest": lambda X, rows, seed: _novelty(
            IsolationForest(random_state=seed), X, rows
        ),
        "fifth neighbour": fifth_neighbor,
    },
    measure_novelty,
    {
        "auc": "Trained on clean rows: area under the ROC curve",
        "precision": "Trained on clean rows: average precision",
        "false": "Share of new clean rows with a p-value of at most 0.05",
    },
)
KNOWN = Study(
    "known",
    problems.OUTLIER_SETS,
    {
        "RGDRDetector": lambda X, known, seed: with_known(X, None, seed),
        "RGDRDetector, known": with_known,
        "extra trees": extra_trees,
    },
    measure_known,
    {"precision": "Five outliers are known: average precision on the other rows"},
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
GAUSSIAN = Study(
    "gaussian",
    [f"Gaussian, p = {p}" for p in (1, 2, 4, 10, 40)],
    {name: DETECTORS[name] for name in ("RGDRDetector", "IsolationForest")},
    measure_gaussian,
    {"flagged": "Share of Gaussian rows that the default cutoff flags"},
    needs_data=False,
    shows_mean=False,
)
MONITORING = Study(
    "monitoring",
    ["Tennessee Eastman"],
    {
        "RGDRDetector, novelty": lambda X, held_out, seed: _monitor(_detector(seed, True), X),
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
