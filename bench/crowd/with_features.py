"""A classifier from votes and features: on real crowds, and on simulated ones with bad voters."""

import time
from collections.abc import Callable

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from steadfit import CrowdLDL4C

from ..runner.study import Figures, Run, Study
from .data import BAD_VOTERS, REAL_SETS, Crowd, load_real, load_rules, simulate
from .methods import METHODS, Answer
from .vote_sets import accuracy, log_loss

REVIEWED = 100
BAD_CROWDS = {"all good": ("guess", 0.0)} | {
    f"{share:.0%} {bad}": (bad, share) for bad in BAD_VOTERS for share in (0.25, 0.5, 0.75)
}
Method = Callable[[Crowd, bool], Answer]


def _real(method: Method, name: str, run: Run) -> Figures:
    crowd = simulate("guess", 0.25, 0, 60) if run.tiny else load_real(run.data / "crowd", name)
    began = time.process_time()
    answer = method(crowd, not run.tiny)
    figures = {
        "seconds": time.process_time() - began,
        "accuracy": accuracy(answer.test, crowd.gold_test),
        "log loss": log_loss(answer.test, crowd.gold_test),
    }
    if answer.consensus is None or (crowd.gold < 0).any():
        return figures
    majority, priority = crowd.votes().counts.argmax(axis=1), answer.priority
    if priority is None:
        priority = -answer.consensus[np.arange(len(majority)), majority]
    if not np.isin(answer.consensus, [0, 1]).all():
        figures["sureness"] = answer.consensus.max(axis=1).mean()
    first = np.argsort(-priority, kind="stable")[:REVIEWED]
    figures["consensus"] = accuracy(answer.consensus, crowd.gold)
    figures["review"] = np.sum(majority[first] != crowd.gold[first])
    return figures


def _bad_voters(method: Method, name: str, run: Run) -> Figures:
    """Linear models only, so that it measures what is done about the voters."""
    seeds, n_items = (1, 60) if run.tiny else (3, 600)
    crowds = [simulate(*BAD_CROWDS[name], seed, n_items) for seed in range(seeds)]
    return {
        "accuracy": np.mean([accuracy(method(one, False).test, one.gold_test) for one in crowds])
    }


def _rules(n_known: int, name: str, run: Run) -> Figures:
    """Each half in turn is for training. `n_known` of its true labels calibrate the model."""
    figures = []
    for half in (0, 1):
        crowd = (
            simulate("guess", 0, 0, 120)
            if run.tiny
            else load_rules(run.data / "votes" / name, half)
        )
        model = CrowdLDL4C().fit(crowd.X, crowd.votes())
        if n_known:
            known = np.random.default_rng(0).permutation(len(crowd.gold))[:n_known]
            model = CalibratedClassifierCV(FrozenEstimator(model))
            model.fit(crowd.X[known], crowd.gold[known])
        P = model.predict_proba(crowd.X_test)
        figures.append(
            [accuracy(P, crowd.gold_test), log_loss(P, crowd.gold_test), P.max(axis=1).mean()]
        )
    return dict(zip(("accuracy", "log loss", "sureness"), np.mean(figures, axis=0), strict=True))


_ON_SIMULATED = ("CrowdLDL4C", "Dawid-Skene", "CROWDLAB", "Soft labels", "Majority")

STUDIES = [
    Study(
        "crowds",
        REAL_SETS,
        METHODS,
        _real,
        {
            "accuracy": "Test accuracy",
            "log loss": "Test log loss",
            "consensus": "Consensus right",
            "sureness": "The consensus's mean probability for its label",
            "review": f"Wrong majorities among the first {REVIEWED} to review",
            "seconds": "CPU seconds, tuning included",
        },
    ),
    Study(
        "rules",
        ("sms_rules", "trec_rules"),
        {"CrowdLDL4C": 0, "CrowdLDL4C, calibrated": 100},
        _rules,
        {
            "accuracy": "Test accuracy, trained on rules",
            "log loss": "Test log loss, trained on rules",
            "sureness": "The mean probability of the predicted label",
        },
        shows_mean=False,
    ),
    Study(
        "bad_voters",
        list(BAD_CROWDS),
        {name: METHODS[name] for name in _ON_SIMULATED},
        _bad_voters,
        {"accuracy": "Test accuracy with simulated bad voters"},
        needs_data=False,
        shows_mean=False,
    ),
]
