"""The RGDR paper's experiments: reduce to 20-80% of the dimensions, then classify by SVM."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from ..runner.cells import Record
from ..runner.command import Job, load_cells, make_parser, run
from . import reducers
from .data import RGDR_SETS, load_rgdr
from .selection import Grid
from .svm import C_GRID, accuracy_by_c, held_out_scores

SHARES = [0.2, 0.4, 0.6, 0.8]
LAMBDAS = [0.01, 0.1, 1, 10, 100]
N_FOLDS = 10


@dataclass
class Method:
    kind: str  # "projector", "selector", "supervised" (a selector that reads y) or "all"
    fit: Callable[..., Any]
    grid: Grid = field(default_factory=dict)
    linear: bool = False


METHODS = {
    "RGDR": Method("projector", reducers.rgdr, {"graph_weight": LAMBDAS}),
    "All features": Method("all", reducers.all_features),
    "All features (linear SVM)": Method("all", reducers.all_features, linear=True),
    "PCA": Method("projector", reducers.pca),
    "GSR": Method("supervised", reducers.gsr_ranking, {"weight": LAMBDAS, "p": [0.5, 1]}),
    "CSPCA": Method(
        "selector", reducers.cspca_ranking, {"alpha": LAMBDAS[::2], "beta": LAMBDAS[::2]}
    ),
    "LS": Method("selector", reducers.laplacian_score, {"k": [3, 5, 10, 20, 40]}),
    "GSL": Method("projector", reducers.ddrtree, {"weight": LAMBDAS[::2]}),
}
GROUPS = {
    "steadfit": ["RGDR"],
    "baselines": ["All features", "All features (linear SVM)", "PCA", "GSR", "CSPCA"],
    "peers": ["LS", "GSL"],
}


def run_fold(method: Method, enough: float, X: np.ndarray, y: np.ndarray, index: int) -> Record:
    """One outer fold. Its test rows are only ever transformed and scored.

    A reducer that reads no labels is fitted once a candidate, on the whole training fold; the inner
    folds then choose the candidate and C together.
    """
    repeat, fold = divmod(index, N_FOLDS)
    outer = list(StratifiedKFold(N_FOLDS, shuffle=True, random_state=repeat).split(X, y))[fold]
    train = outer[0]
    X = StandardScaler().fit(X[train]).transform(X)
    inner = StratifiedKFold(5, shuffle=True, random_state=0).split(train, y[train])
    n_inner = int(np.clip(np.ceil(5 * enough / len(train)), 1, 5))
    splits = [*((train[a], train[b]) for a, b in islice(inner, n_inner)), outer]
    candidates = list(ParameterGrid(method.grid))

    @cache
    def basis(candidate: int, d: int) -> reducers.Basis:
        return method.fit(X[train], d, **candidates[candidate])

    @cache
    def ranking(candidate: int, split: int) -> np.ndarray:
        rows = splits[split][0]
        return method.fit(X[rows], y[rows], **candidates[candidate])

    def reduce(candidate: int, d: int, split: int) -> np.ndarray:
        if method.kind == "projector":
            return X @ basis(candidate, d)[0]
        order = ranking(candidate, split if method.kind == "supervised" else -1)
        return X[:, np.sort(order[:d])]

    known: dict[tuple[int, int], list[float]] = {}

    def validate(candidate: int, d: int, split: int) -> list[float]:
        Z = reduce(candidate, d, split)
        key = (hash(Z.tobytes()), split)  # candidates often select the same features
        if key not in known:
            known[key] = accuracy_by_c(Z, y, splits[split], method.linear)
        return known[key]

    @cache
    def tune(d: int) -> Record:
        inner = [[validate(c, d, s) for s in range(n_inner)] for c in range(len(candidates))]
        accuracy = np.mean(inner, axis=1)  # candidates x values of C

        @cache
        def test(candidate: int) -> Record:
            C = C_GRID[accuracy[candidate].argmax()]
            scores = held_out_scores(reduce(candidate, d, -1), y, outer, method.linear, C)
            return scores | {"params": candidates[candidate] | {"C": C}}

        record = test(int(accuracy.max(axis=1).argmax())) | {"d": d, "inner": accuracy.max()}
        if method.fit is reducers.rgdr:
            record["by_lambda"] = [test(c)["accuracy"] for c in range(len(candidates))]
            record["objectives"] = [basis(c, d)[1] for c in range(len(candidates)) if index == 0]
        return record

    p = X.shape[1]
    # A projection has no more directions to find than the centred training rows span.
    most = min(p, len(train) - 1) if method.kind == "projector" else p
    dimensions = [p if method.kind == "all" else min(round(share * p), most) for share in SHARES]
    return {"shares": [tune(d) for d in dimensions]}


def job(args: argparse.Namespace, dataset: str, name: str) -> Job:
    step = partial(run_fold, METHODS[name], args.inner_rows, *load_rgdr(args.data, dataset))
    return Job(step, N_FOLDS * args.repeats, {"inner_rows": args.inner_rows})


def main() -> None:
    parser = make_parser("papers.rgdr", __doc__, RGDR_SETS, GROUPS, limit=600)
    parser.add_argument("data", type=Path, help="a folder with the four data sets in or below it")
    parser.add_argument("--repeats", type=int, default=1, help="the paper has 10 (%(default)s)")
    parser.add_argument("--inner-rows", type=float, default=300, metavar="N",
                        help="stop the five inner folds once N rows are scored; "
                        "inf is the paper's protocol (%(default)s)")  # fmt: skip
    args = parser.parse_args()
    if args.as_peer:
        reducers.import_peers()
    run(args, partial(job, args))
    if not args.as_peer:
        from .rgdr_report import report

        report(load_cells(args, RGDR_SETS), SHARES, LAMBDAS, args.results)


if __name__ == "__main__":
    main()
