"""CrowdLDL4C beside the peers. Imports are local, for the peers' environments."""

from functools import partial
from typing import Any

import numpy as np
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
    return _fit(name, simulate_large(n_items, n_items // 100, 10, np.float64))


def _case(name: str, prepare: Any, **options: bool) -> Case:
    contenders = {who: Contender(partial(prepare, who)) for who in (US, PEER)}
    return Case("crowd", name, contenders, **options)


CASES = [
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
