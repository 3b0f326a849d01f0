"""What is measured of a method on a crowd, kept in a file so that a run can be resumed."""

import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import balanced_accuracy_score, log_loss

from steadfit import LDL4C, CrowdLDL4C, PredictionSets
from steadfit.metrics import krippendorff_alpha

from .data import Crowd
from .methods import METHODS

Result = dict[str, Any]
REVIEWED = 100
COVERAGES = (0.8, 0.9, 0.95)


class Results:
    """A JSON file of results by name."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known = json.loads(path.read_text()) if path.exists() else {}

    def get(self, name: str, compute: Callable[[], Result], again: bool) -> Result:
        if again or name not in self._known:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the peers' notes on convergence
                self._known[name] = compute()
            self._path.write_text(json.dumps(self._known))
        return self._known[name]


def measure(method: str, crowd: Crowd, kernel: bool = True) -> Result:
    began = time.process_time()
    answer = METHODS[method](crowd, kernel)
    result = {
        "seconds": time.process_time() - began,
        "right": (answer.test.argmax(axis=1) == crowd.gold_test).astype(int).tolist(),
        "log loss": log_loss(crowd.gold_test, answer.test, labels=range(answer.test.shape[1])),
    }
    if answer.consensus is not None and (crowd.gold >= 0).all():
        majority, priority = crowd.votes().counts.argmax(axis=1), answer.priority
        if priority is None:
            priority = -answer.consensus[np.arange(len(majority)), majority]
        first = np.argsort(-priority, kind="stable")[:REVIEWED]
        result["consensus"] = np.mean(answer.consensus.argmax(axis=1) == crowd.gold)
        result["review"] = int(np.sum(majority[first] != crowd.gold[first]))
    return result


def decisions(crowd: Crowd, n_splits: int) -> Result:
    """Agreement, time, class weights and prediction sets."""
    votes, table = crowd.votes(), crowd.table
    began = time.process_time()
    model = CrowdLDL4C().fit(crowd.X, votes)
    fitted = time.process_time()
    LogisticRegressionCV().fit(crowd.X[table["item"].to_numpy()], table["label"])
    result = {
        "agreement": krippendorff_alpha(votes),
        "kernel": model.kernel_,
        "seconds": fitted - began,
        "peer seconds": time.process_time() - fitted,
    }
    for estimator in (CrowdLDL4C, LDL4C):
        for weight in (None, "balanced"):
            predicted = estimator(class_weight=weight).fit(crowd.X, votes).predict(crowd.X_test)
            name = f"{estimator.__name__}, {weight}"
            result[name] = balanced_accuracy_score(crowd.gold_test, predicted)

    rng, X, gold = np.random.default_rng(0), crowd.X_test, crowd.gold_test
    halves = [np.array_split(rng.permutation(len(gold)), 2) for _ in range(n_splits)]
    for coverage in COVERAGES:
        found = [
            PredictionSets(model, coverage).fit(X[held], gold[held]).score(X[new], gold[new])
            for held, new in halves
        ]
        result[f"coverage {coverage}"] = np.mean(found)
    return result
