"""The methods. Each takes a crowd, and whether it may try a kernel. None sees a gold label."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD

from steadfit import LDL4CCV, CrowdLDL4C

from .data import Crowd
from .tuning import FOLDS, STRENGTHS, total_variance, tune, tuned_probabilities

# scikit-activeml takes only dense features, so it gets this many leading directions of a text.
DENSE_DIRECTIONS = 1000


class Answer(NamedTuple):
    test: np.ndarray  # the probabilities of the test items' labels
    consensus: np.ndarray | None = None  # of the training items'
    priority: np.ndarray | None = None  # of reviewing them; by default, doubt of the majority


def crowd_ldl4c(crowd: Crowd, kernel: bool) -> Answer:
    model = CrowdLDL4C(kernel="auto" if kernel else "linear").fit(crowd.X, crowd.votes())
    return Answer(model.predict_proba(crowd.X_test), model.consensus_, model.review_priority_)


def ldl4c_cv(crowd: Crowd, kernel: bool) -> Answer:
    model = LDL4CCV() if kernel else LDL4CCV(kernels=["linear"])
    return Answer(model.fit(crowd.X, crowd.votes()).predict_proba(crowd.X_test))


def _then_logistic(crowd: Crowd, D: np.ndarray, kernel: bool) -> Answer:
    return Answer(tuned_probabilities(crowd.X, D, crowd.X_test, kernel), D)


def _majority(crowd: Crowd) -> np.ndarray:
    """One-hot rows. A tie is broken at random, so that it favours no label."""
    counts = crowd.votes().counts
    winners = (counts + np.random.default_rng(0).random(counts.shape) / 2).argmax(axis=1)
    return np.eye(counts.shape[1])[winners]


def majority_vote(crowd: Crowd, kernel: bool) -> Answer:
    answer = _then_logistic(crowd, _majority(crowd), kernel)
    return answer._replace(priority=-np.asarray(crowd.votes()).max(axis=1))


def soft_labels(crowd: Crowd, kernel: bool) -> Answer:
    return Answer(_then_logistic(crowd, np.asarray(crowd.votes()), kernel).test)


def dawid_skene(crowd: Crowd, kernel: bool) -> Answer:
    from crowdkit.aggregation import DawidSkene

    table = crowd.table.rename(columns={"item": "task", "voter": "worker"})
    posterior = DawidSkene(n_iter=100).fit_predict_proba(table)
    return _then_logistic(crowd, posterior.sort_index().sort_index(axis=1).to_numpy(), kernel)


def _wide(crowd: Crowd) -> Any:
    return crowd.table.pivot(index="item", columns="voter", values="label")


def crowdlab(crowd: Crowd, kernel: bool) -> Answer:
    """As cleanlab's tutorial does: out-of-fold predictions of the majority, then a new fit."""
    from cleanlab.multiannotator import get_label_quality_multiannotator

    majority = _majority(crowd)
    quality = get_label_quality_multiannotator(
        _wide(crowd),
        tune(crowd.X, majority, kernel).held_out,
        consensus_method=["best_quality", "majority_vote"],
        return_detailed_quality=False,
        return_annotator_stats=False,
        verbose=False,
    )["label_quality"]
    consensus = np.eye(majority.shape[1])[quality["consensus_label"].to_numpy(int)]
    priority = -quality["consensus_quality_score_majority_vote"].to_numpy()
    return _then_logistic(crowd, consensus, kernel)._replace(priority=priority)


def annotator_logistic(crowd: Crowd, kernel: bool) -> Answer:
    """On the features that suit soft labels. Its two priors are chosen on one held-out fold."""
    from skactiveml.classifier.multiannotator import AnnotatorLogisticRegression

    D, wide = np.asarray(crowd.votes()), _wide(crowd).to_numpy(float)
    features = tune(crowd.X, D, kernel).features
    X, X_test = features.transform(crowd.X), features.transform(crowd.X_test)
    if sp.issparse(X):
        directions = TruncatedSVD(min(DENSE_DIRECTIONS, *X.shape), n_iter=2, random_state=0)
        X, X_test = directions.fit_transform(X), directions.transform(X_test)
    train, test = next(FOLDS.split(D))

    def fit(rows: Any, strength: float, smoothing: float) -> Any:
        return AnnotatorLogisticRegression(
            classes=np.arange(D.shape[1]),
            weights_prior=total_variance(X) / strength,
            annot_prior_full=1 + smoothing / D.shape[1],
            annot_prior_diag=smoothing,
            max_iter=30,
            solver="L-BFGS-B",
            solver_dict={"maxiter": 100, "ftol": 1e-7},
            random_state=0,
        ).fit(X[rows], wide[rows])

    def held_out_score(priors: tuple[float, float]) -> float:
        P = fit(train, *priors).predict_proba(X[test])
        return float(np.sum(D[test] * np.log(np.maximum(P, 1e-13))))

    grid = [(strength, smoothing) for strength in STRENGTHS[1:4] for smoothing in (0.5, 4.0)]
    return Answer(fit(slice(None), *max(grid, key=held_out_score)).predict_proba(X_test))


METHODS: dict[str, Callable[[Crowd, bool], Answer]] = {
    "CrowdLDL4C": crowd_ldl4c,
    "LDL4CCV": ldl4c_cv,
    "Majority": majority_vote,
    "Soft labels": soft_labels,
    "Dawid-Skene": dawid_skene,
    "CROWDLAB": crowdlab,
    "scikit-activeml": annotator_logistic,
}
