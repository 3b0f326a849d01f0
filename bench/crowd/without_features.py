"""A consensus from votes alone: on whole sets, with 50 gold items, and on small pilot jobs."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from steadfit import Consensus, Votes

from ..runner.study import Figures, Run, Study
from .vote_sets import (
    DEVELOPMENT,
    HELD_OUT,
    VoteSet,
    accuracy,
    audits,
    calibration_error,
    load_vote_set,
    log_loss,
    smoothed_shares,
)

SETS = DEVELOPMENT + HELD_OUT
PILOTS = 10
# Each gives the probabilities of the labels, with the items and labels sorted.
Method = Callable[[VoteSet], np.ndarray]


def consensus(vote_set: VoteSet) -> np.ndarray:
    return Consensus().fit(vote_set.votes()).consensus_


def majority(vote_set: VoteSet) -> np.ndarray:
    return smoothed_shares(vote_set.votes())


def crowd_kit(name: str, vote_set: VoteSet) -> np.ndarray:
    """With its defaults. Like steadfit, it gets a voter's repeated vote once."""
    import crowdkit.aggregation

    table = vote_set.table.drop_duplicates().rename(columns={"item": "task", "voter": "worker"})
    found = getattr(crowdkit.aggregation, name)().fit_predict_proba(table)
    found = found.sort_index().reindex(columns=sorted(table["label"].unique()))
    found = found.fillna(0).to_numpy(float)
    return found / found.sum(axis=1, keepdims=True)


def crowdlab(vote_set: VoteSet) -> np.ndarray:
    """It needs a classifier's probabilities, for which the votes' shares stand in.

    It gives a label and the probability of that label. The rest is split as the shares are.
    """
    from cleanlab.multiannotator import get_label_quality_multiannotator

    table, votes = vote_set.table.drop_duplicates(["item", "voter"]), vote_set.votes()
    table = table.assign(label=pd.Index(votes.classes).get_indexer(table["label"]))
    shares = smoothed_shares(votes)
    quality = get_label_quality_multiannotator(
        table.pivot(index="item", columns="voter", values="label").reset_index(drop=True),
        shares,
        return_detailed_quality=False,
        return_annotator_stats=False,
        verbose=False,
    )["label_quality"]
    is_chosen = quality[["consensus_label"]].to_numpy(int) == np.arange(shares.shape[1])
    sureness, others = quality[["consensus_quality_score"]].to_numpy(), shares * ~is_chosen
    return np.where(is_chosen, sureness, (1 - sureness) * others / others.sum(axis=1)[:, None])


def _scores(P: np.ndarray, truth: np.ndarray) -> Figures:
    return {
        "accuracy": accuracy(P, truth),
        "log loss": log_loss(P, truth),
        "calibration": calibration_error(P, truth),
    }


def _whole_set(method: Method, name: str, run: Run) -> Figures:
    vote_set = load_vote_set(run.data / "votes", name)
    if method in (consensus, METHODS["Dawid-Skene"], crowdlab):  # quick enough for imports to show
        method(vote_set.pilot(0, n_items=30))
    began = time.process_time()
    P = method(vote_set)
    milliseconds = 1e3 * (time.process_time() - began)
    return _scores(P, vote_set.truth(vote_set.votes())) | {"time": milliseconds}


def _with_gold(method: Callable[[Votes, dict], Any], name: str, run: Run) -> Figures:
    vote_set = load_vote_set(run.data / "votes", name)
    votes = vote_set.votes()
    draws = audits(votes, vote_set.truth(votes))
    scores = [_scores(method(votes, gold).consensus_, rest) for gold, rest in draws]
    return pd.DataFrame(scores).mean().to_dict()


def _pilots(method: Method, name: str, run: Run) -> Figures:
    vote_set, right, gaps = load_vote_set(run.data / "votes", name), [], []
    for pilot in map(vote_set.pilot, range(PILOTS)):
        votes = pilot.votes()
        truth = pilot.truth(votes)
        right.append(accuracy(method(pilot), truth))
        gaps.append(right[-1] - accuracy(votes.counts, truth))
    return {"accuracy": np.mean(right), "falls": np.mean(np.array(gaps) < -0.05)}


def _intervals(estimator: Consensus, name: str, run: Run) -> Figures:
    """Of the voters who have enough votes on known items to show their true accuracy."""
    table, known = vote_set = load_vote_set(run.data / "votes", name)
    table = table[table["item"].isin(known.index)].drop_duplicates()
    true = (
        (table["label"] == table["item"].map(known)).groupby(table["voter"]).agg(["mean", "size"])
    )
    true = true.loc[true["size"] >= 20, "mean"]
    report = estimator.fit(vote_set.votes()).voter_report().loc[true.index]
    return {
        "holds": true.between(report["accuracy_low"], report["accuracy_high"]).mean(),
        "below": (true < report["accuracy_low"]).mean(),
    }


METHODS: dict[str, Method] = {
    "Consensus": consensus,
    "Majority": majority,
    "Dawid-Skene": partial(crowd_kit, "DawidSkene"),
    "GLAD": partial(crowd_kit, "GLAD"),
    "MACE": partial(crowd_kit, "MACE"),
    "CROWDLAB": crowdlab,
}
USES_OF_GOLD = {
    "No gold": lambda votes, gold: Consensus().fit(votes),
    "As gold": lambda votes, gold: Consensus().fit(votes, gold=gold),
    "For calibrate": lambda votes, gold: Consensus().fit(votes).calibrate(gold),
}
_TITLES = {"accuracy": "Accuracy", "log loss": "Log loss", "calibration": "Calibration error"}

STUDIES = [
    Study("votes", SETS, METHODS, _whole_set, _TITLES | {"time": "CPU ms, from the table"}),
    Study(
        "gold",
        SETS,
        USES_OF_GOLD,
        _with_gold,
        {figure: f"{title} on the other items, with 50 known" for figure, title in _TITLES.items()},
    ),
    Study(
        "pilots",
        SETS,
        {name: METHODS[name] for name in ("Consensus", "Majority")},
        _pilots,
        {
            "accuracy": "Accuracy on 100 items with three votes each",
            "falls": "The share of such jobs that fall over five points behind the majority",
        },
    ),
    Study(
        "intervals",
        SETS,
        {"Consensus": Consensus()},
        _intervals,
        {
            "holds": "The share of voters whose true accuracy is within their interval",
            "below": "The share whose true accuracy is below it",
        },
    ),
]
