"""Consensus and CrowdLDL4C beside the peers. Imports are local, for the peers' environments."""

from functools import partial
from typing import Any

from sklearn.linear_model import LogisticRegressionCV

from .case import US, Case, Contender, Inputs, Work

PEER = "LogisticRegressionCV on every vote"


def _fit(name: str, crowd: Any) -> Work:
    """Both tune their penalty. The peer gets a copy of an item's row for each of its votes."""
    from steadfit import CrowdLDL4C

    if name == US:
        model, X, y = CrowdLDL4C(), crowd.X, crowd.votes()
    else:
        model, y = LogisticRegressionCV(), crowd.table["label"].to_numpy()
        X = crowd.X[crowd.table["item"].to_numpy()]
    return Work(
        lambda: model.fit(X, y),
        lambda fitted: f"test accuracy {fitted.score(crowd.X_test, crowd.gold_test):.3f}",
    )


def real(set_name: str, name: str, inputs: Inputs) -> Work:
    from ..crowd.data import load_real

    return _fit(name, load_real(inputs.data / "crowd", set_name))


def simulated(n_items: int, name: str, inputs: Inputs) -> Work:
    from ..crowd.data import simulate_large

    n_items = inputs.rows(n_items)
    return _fit(name, simulate_large(n_items, n_items // 100, 10, 128))


def consensus(set_name: str, name: str, inputs: Inputs) -> Work:
    """From the table, as read from its file, to the probabilities."""
    from ..crowd import vote_sets, without_features

    vote_set = vote_sets.load_vote_set(inputs.data / "votes", set_name)
    truth, method = vote_set.truth(vote_set.votes()), without_features.METHODS[name]
    return Work(lambda: method(vote_set), lambda P: f"accuracy {vote_sets.accuracy(P, truth):.3f}")


def _consensus_case(name: str, set_name: str, **options: bool) -> Case:
    contenders = {
        US: Contender(partial(consensus, set_name, "Consensus")),
        "crowd-kit's DawidSkene": Contender(partial(consensus, set_name, "Dawid-Skene"), "peers"),
    }
    return Case("crowd", name, contenders, needs_data=True, **options)


def _case(name: str, prepare: Any, **options: bool) -> Case:
    contenders = {who: Contender(partial(prepare, who)) for who in (US, PEER)}
    return Case("crowd", name, contenders, **options)


CASES = [
    _consensus_case("Consensus(), from a table of 8,070 real votes", "dog", headline=True),
    _consensus_case("Consensus(), from a table of 98,453 real votes", "relevance"),
    _case(
        "CrowdLDL4C(), 27,746 real votes on 4,999 sentences",
        partial(real, "sentiment_polarity"),
        needs_data=True,
        headline=True,
    ),
    _case(
        "CrowdLDL4C(), 2,547 real votes on 1000 x 512 image features",
        partial(real, "labelme"),
        needs_data=True,
    ),
    _case("CrowdLDL4C(), 100,000 simulated votes on 20000 x 128", partial(simulated, 20_000)),
]
