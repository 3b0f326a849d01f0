"""The LDL4C paper's experiments: ten folds on each of 16 label-distribution data sets."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.model_selection import KFold, train_test_split
from sklearn.preprocessing import StandardScaler

from ..runner.cells import Record
from ..runner.command import Job, load_cells, make_parser, run
from .data import LDL_SETS, load_ldl
from .ldl4c_methods import GROUPS, METHODS, PEERS, UNPENALISED, WEIGHTS, Method, warm_up
from .selection import Params, search

FOLDS = KFold(10, shuffle=True, random_state=0)
FLOOR = 1e-6  # keeps KL finite for methods that predict exact zeros


def evaluate(method: Method, params: Params, X: Any, D: np.ndarray, split: Any) -> Record:
    train, test = split
    X_train, X_test = X[train], X[test]
    params = dict(params)
    if params.pop("scaled", True) and not sparse.issparse(X):
        scaler = StandardScaler().fit(X_train)
        X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
    labels, P = method.predict(X_train, D[train], X_test, **params)
    if not np.isfinite(P).all():
        raise FloatingPointError("the predicted distributions are not finite")
    P = np.maximum(P, FLOOR)
    return {
        "zero_one": np.mean(labels != D[test].argmax(axis=1)),
        "error_probability": 1 - D[test, labels].mean(),
        "kl": rel_entr(D[test], P / P.sum(axis=1, keepdims=True)).sum(axis=1).mean(),
    }


def run_fold(method: Method, how: str, X: Any, D: np.ndarray, fold: int) -> Record:
    train, test = list(FOLDS.split(D))[fold]
    inner = train_test_split(train, test_size=0.25, random_state=0)

    def loss(params: Params) -> tuple[float, float]:
        scores = evaluate(method, params, X, D, inner)
        return scores["zero_one"], scores["error_probability"]

    params = search(loss, method.grid, how)
    return evaluate(method, params, X, D, (train, test)) | {"params": params}


def job(args: argparse.Namespace, dataset: str, name: str) -> Job:
    method, how, settings = METHODS[name], "full", {}
    if WEIGHTS in method.grid.values():
        weights, how = WEIGHTS[:: -args.thin][::-1], args.search
        grid = {key: weights if axis is WEIGHTS else axis for key, axis in method.grid.items()}
        method, settings = Method(method.predict, grid), {"search": how, "grid": grid}
    X, D = load_ldl(args.data, dataset)
    if name in UNPENALISED and X.shape[0] < X.shape[1]:
        # With more features than rows, standardising lets these interpolate; offer the raw ones.
        method = Method(method.predict, {"scaled": [True, False]})
    return Job(partial(run_fold, method, how, X, D), args.folds, settings)


def main() -> None:
    groups = {name: list(group) for name, group in GROUPS.items()}
    parser = make_parser("papers.ldl4c", __doc__, LDL_SETS, groups, limit=600)
    parser.add_argument("data", type=Path, help="a folder with SJAFFE.mat and the rest in or below")
    parser.add_argument("--thin", type=int, choices=[1, 2, 3], default=1,
                        help="try every Nth of the paper's six values of C1 and C2")  # fmt: skip
    parser.add_argument("--search", choices=["full", "axes"], default="full",
                        help="try the whole grid, or one parameter at a time")  # fmt: skip
    parser.add_argument("--folds", type=int, choices=range(1, 11), default=10, metavar="N",
                        help="run only the first N of the ten folds")  # fmt: skip
    args = parser.parse_args()
    if args.as_peer:
        warm_up([name for name in PEERS if {name, "peers"} & set(args.methods)])
    run(args, partial(job, args))
    if not args.as_peer:
        from .ldl4c_report import report

        report(load_cells(args, LDL_SETS), args.results)


if __name__ == "__main__":
    main()
