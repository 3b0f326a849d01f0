"""The columns of the LDL4C tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVC, SVR

from .selection import Grid

Prediction = tuple[np.ndarray, np.ndarray]  # labels and distributions
WEIGHTS = [0.001, 0.01, 0.1, 1, 10, 100]
MARGINS = [0.001, 0.01, 0.1]
SVC_PENALTIES = [0.3, 1, 3, 10]
SVC_WIDTHS = [0.25, 1, 3]  # multiples of gamma="scale"; LDL4CCV tries the same
PAPER = "LDL4C (paper's objective)"
ABLATION = ["KL only", "+absolute", "+entropy", "+margin"]


@dataclass
class Method:
    predict: Callable[..., Prediction]  # of (X, D, X_test, **params)
    grid: Grid = field(default_factory=dict)


def steadfit(name: str, X: Any, D: np.ndarray, X_test: Any, **params: Any) -> Prediction:
    import steadfit

    model = getattr(steadfit, name)(n_threads=1, random_state=0, **params).fit(X, D)
    return model.predict(X_test), model.predict_proba(X_test)


def paper_objective(absolute: bool = False, entropy: bool = False, margin: bool = False) -> Method:
    """BFGS-LDL with any of the paper's three changes."""
    fixed = {"loss": "absolute" if absolute else "kl", "entropy_weighting": entropy}
    fixed |= {"calibrate": False}
    predict = partial(steadfit, "LDL4C", margin_loss="hinge", standardize=False, **fixed)
    if margin:
        return Method(predict, {"alpha": WEIGHTS, "margin_weight": WEIGHTS, "margin": MARGINS})
    return Method(partial(predict, margin_weight=0), {"alpha": WEIGHTS})


def majority(X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    n = X_test.shape[0]
    return np.full(n, np.bincount(D.argmax(axis=1)).argmax()), np.tile(D.mean(axis=0), (n, 1))


def top_label(make: Callable[[], Any], X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    return _predictions(make().fit(X, D.argmax(axis=1)), X, D, X_test)


def trees_on_shares(X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    """Extra trees that regress D, with a third of the features for each split."""
    model = ExtraTreesRegressor(min_samples_leaf=3, max_features=1 / 3, random_state=0)
    P = model.fit(X, D).predict(X_test)
    return P.argmax(axis=1), P


def tuned_svc(X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    """C and gamma by three inner folds. Backend are precomputed, so the values of C share them."""
    distances = euclidean_distances(X, squared=True)
    gammas = np.multiply(SVC_WIDTHS, 2 / distances.mean())
    folds = KFold(3, shuffle=True, random_state=0)
    searches = [
        GridSearchCV(SVC(kernel="precomputed"), {"C": SVC_PENALTIES}, cv=folds, refit=False).fit(
            np.exp(-gamma * distances), D.argmax(axis=1)
        )
        for gamma in gammas
    ]
    best = np.argmax([search.best_score_ for search in searches])
    return top_label(partial(SVC, gamma=gammas[best], **searches[best].best_params_), X, D, X_test)


def pt_svm(X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    """An RBF SVC on n x m (row, label) pairs, drawn by their shares. Repeats become weights."""
    draws = np.random.default_rng(0).multinomial(D.size, D.ravel() / D.sum()).reshape(D.shape)
    rows, labels = np.nonzero(draws)
    model = SVC(cache_size=1000).fit(X[rows], labels, sample_weight=draws[rows, labels])
    return _predictions(model, X, D, X_test)


def _predictions(model: Any, X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    P = np.zeros((X_test.shape[0], D.shape[1]))
    if isinstance(model, SVC):
        P[:, model.classes_] = _svc_distributions(model, X, D[:, model.classes_], X_test)
    else:
        P[:, model.classes_] = model.predict_proba(X_test)
    return model.predict(X_test), P


def _svc_distributions(model: SVC, X: Any, D: np.ndarray, X_test: Any) -> np.ndarray:
    """SVC has no probabilities: a softmax of its scores, at a temperature fitted in the fold."""
    every = max(1, len(D) // 500)
    train, test = (model.decision_function(rows) for rows in (X[::every], X_test))
    if train.ndim == 1:
        train, test = np.outer(train, [-1, 1]), np.outer(test, [-1, 1])
    fit = minimize_scalar(
        lambda t: -np.sum(D[::every] * log_softmax(t * train, axis=1)), bounds=(0, 10)
    )
    return softmax(fit.x * test, axis=1)


def pyldl(name: str, X: Any, D: np.ndarray, X_test: Any, **params: Any) -> Prediction:
    from pyldl import algorithms

    X, X_test = (rows.toarray() if sparse.issparse(rows) else rows for rows in (X, X_test))
    if name in ("SA_BFGS", "LDL4C", "LDL_SCL"):
        # These have no intercept, and on centred features could not learn the mean distribution.
        X, X_test = (np.column_stack([rows, np.ones(len(rows))]) for rows in (X, X_test))
    model, options = getattr(algorithms, name)(random_state=0, **params), {}
    if name in ("AA_BP", "LDL_SCL"):
        import keras

        # The same full batch, without collating it row by row in every epoch.
        model._make_dataset = lambda X, D: [(X, D)]
        # The default 1,000 epochs at 0.001 leave AA-BP at chance, and do no better for LDL-SCL.
        options = {"epochs": 200, "optimizer": keras.optimizers.Adam(0.01)}
    model.fit(X, D, **options)
    P = np.asarray(getattr(model, "predict_proba", model.predict)(X_test), dtype=float)
    return P.argmax(axis=1), P


class TwoMeans:
    """KMeans(2): a k-means++ start and Lloyd's steps, without its checks and set-up."""

    def __init__(self, n_clusters: int) -> None:
        assert n_clusters == 2

    def fit_predict(self, points: np.ndarray) -> np.ndarray:
        first = points[np.random.randint(len(points))]  # noqa: NPY002, PyLDL seeds this generator
        reach = np.cumsum(((points - first) ** 2).sum(axis=1))
        second = points[np.searchsorted(reach, np.random.rand() * reach[-1])]  # noqa: NPY002
        in_second, total = np.zeros(len(points), bool), points.sum(axis=0)
        for _ in range(300):
            before = in_second
            in_second = (points - (first + second) / 2) @ (second - first) > 0
            count = np.count_nonzero(in_second)
            if count in (0, len(points)) or np.array_equal(before, in_second):
                break
            part = in_second @ points
            first, second = (total - part) / (len(points) - count), part / count
        return in_second


def struct_rf(X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    from pyldl.algorithms import StructRF

    class Tree(StructRF.StructTree):
        def _split_recursively(self, node: Any, depth: int) -> None:
            try:
                super()._split_recursively(node, depth)
            except TypeError:  # PyLDL's way of finding no split, as among equal distributions
                node.prediction = self._D[node.indices].mean(axis=0)

    # Each node clusters its rows, and scikit-learn's set-up for that would take much of the time.
    n_trees = 50 if np.prod(X.shape) < 5e6 else 10  # one tree then takes about a minute
    with mock.patch("pyldl.algorithms._ensemble.KMeans", TwoMeans):
        return pyldl("StructRF", X, D, X_test, estimator=Tree(), n_estimators=n_trees)


def ldl_svr(X: Any, D: np.ndarray, X_test: Any) -> Prediction:
    """PyLDL's LDSVR. On sparse rows, which it refuses, the same SVRs get a precomputed kernel."""
    if not sparse.issparse(X):
        return pyldl("LDSVR", X, D, X_test)
    from pyldl.algorithms import LDSVR

    distances = euclidean_distances(X)
    gamma = 1 / (2 * (distances.sum() / (len(D) * (len(D) - 1))) ** 2)
    model = LDSVR()
    model._get_default_model = lambda: MultiOutputRegressor(SVR(kernel="precomputed", tol=1e-7))
    model.fit(np.exp(-gamma * distances**2), D)
    P = np.asarray(model.predict(rbf_kernel(X_test, X, gamma=gamma)), dtype=float)
    return P.argmax(axis=1), P


def warm_up(methods: list[str]) -> None:
    """Pay for imports and just-in-time compilation before any peer's clock starts."""
    D = np.random.default_rng(0).dirichlet([1, 1, 1], 30)
    for method in methods:
        PEERS[method].predict(D, D, D)


STEADFIT = {
    "LDL4C()": Method(partial(steadfit, "LDL4C")),
    "LDL4C(calibrate=False)": Method(partial(steadfit, "LDL4C", calibrate=False)),
    "LDL4C(kernel='rbf')": Method(partial(steadfit, "LDL4C", kernel="rbf")),
    "LDL4CCV()": Method(partial(steadfit, "LDL4CCV")),
    "KernelRidgeLDL()": Method(partial(steadfit, "KernelRidgeLDL")),
}
PAPER_GRID = {
    PAPER: paper_objective(absolute=True, entropy=True, margin=True),
    "KL only": paper_objective(),
    "+absolute": paper_objective(absolute=True),
    "+entropy": paper_objective(entropy=True),
    "+margin": paper_objective(margin=True),
}
BASELINES = {
    "Majority": Method(majority),
    "LogisticRegression": Method(partial(top_label, LogisticRegression)),
    "SVC": Method(partial(top_label, SVC)),
    "SVC, tuned": Method(tuned_svc),
    "ExtraTrees": Method(partial(top_label, partial(ExtraTreesClassifier, random_state=0))),
    "ExtraTrees, leaves of 3": Method(
        partial(top_label, partial(ExtraTreesClassifier, min_samples_leaf=3, random_state=0))
    ),
    "ExtraTrees on the shares": Method(trees_on_shares),
}
PEERS = {
    "PyLDL LDL4C": Method(partial(pyldl, "LDL4C")),
    "PT-Bayes": Method(partial(pyldl, "PT_Bayes")),
    "PT-SVM": Method(pt_svm),
    "AA-BP": Method(partial(pyldl, "AA_BP", n_hidden=64)),
    "AA-kNN": Method(partial(pyldl, "AA_KNN"), {"k": range(3, 12)}),
    "LDL-SVR": Method(ldl_svr),
    "StructRF": Method(struct_rf),
    "LDL-SCL": Method(partial(pyldl, "LDL_SCL", n_clusters=6, alpha=0.001, beta=0.001)),
    "BFGS-LDL": Method(partial(pyldl, "SA_BFGS")),
}
UNPENALISED = ["PyLDL LDL4C", "LDL-SCL", "BFGS-LDL"]
GROUPS = {"steadfit": STEADFIT, "paper-grid": PAPER_GRID, "baselines": BASELINES, "peers": PEERS}
METHODS = STEADFIT | PAPER_GRID | BASELINES | PEERS
