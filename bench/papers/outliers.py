"""The angle to a known subspace as 0 to 45% of the rows become outliers."""

import argparse
from functools import partial

import numpy as np

from ..runner.cells import Record
from ..runner.command import Job, load_cells, make_parser, run
from . import reducers

N, P, D, NOISE = 600, 50, 5, 0.3
PERCENTS = list(range(0, 50, 5))
KINDS = {
    "scattered": "Scattered rows",
    "cluster30": "Tight cluster, 30 off the subspace",
    "cluster8": "Tight cluster, 8 off the subspace",
    "leverage": "Leverage points",
    "pixels": "Corrupted pixels",
}
ORACLE = "PCA on the clean rows"
STEADFIT = {
    "RGDR": reducers.rgdr,
    "RGDR, no robust start": partial(reducers.rgdr, init="pca"),
    "RGDR, no weights": partial(reducers.rgdr, scale=np.inf),
    "RGDR, no graph": partial(reducers.rgdr, graph_weight=0),
}
BASELINES = {ORACLE: reducers.pca, "PCA": reducers.pca}
PEERS = {
    "ROBPCA": reducers.robpca,
    # The default coverage of 0.75 is built for at most 25% of outliers.
    "ROBPCA (alpha=0.5)": partial(reducers.robpca, alpha=0.5),
    "DDRTree": reducers.ddrtree,
}
GROUPS = {"steadfit": STEADFIT, "baselines": BASELINES, "peers": PEERS}
METHODS = STEADFIT | BASELINES | PEERS


def make_data(kind: str, percent: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows near a subspace (deviations 5 down to 2), its basis, and which rows are outliers."""
    rng = np.random.default_rng(seed)
    basis, away = np.split(np.linalg.qr(rng.normal(size=(P, 2 * D)))[0], 2, axis=1)
    scores = rng.normal(size=(N, D)) * np.linspace(5, 2, D)
    noise = rng.normal(scale=NOISE, size=(N, P))
    X = scores @ basis.T + noise
    bad = rng.permutation(N) < N * percent // 100
    if kind == "scattered":
        outliers = rng.normal(scale=5, size=X.shape)
    elif kind == "leverage":
        # Four times as far out along the subspace, and tilted 27 degrees out of it.
        outliers = 4 * scores @ (basis + away / 2).T + noise
    elif kind == "pixels":
        # Noise of 16 deviations in a fifth of a row's entries.
        outliers = X + (rng.random(X.shape) < 0.2) * rng.normal(scale=16 * X.std(), size=X.shape)
    else:
        outliers = int(kind.removeprefix("cluster")) * away[:, 0] + noise
    return np.where(bad[:, None], outliers, X), basis, bad


def run_seed(kind: str, method: str, seed: int) -> Record:
    angles = []
    for percent in PERCENTS:
        X, basis, bad = make_data(kind, percent, seed)
        found, _ = METHODS[method](X[~bad] if method == ORACLE else X, D)
        angles.append(reducers.largest_angle(basis.T, found.T))
    return {"angles": angles}


def job(args: argparse.Namespace, kind: str, method: str) -> Job:
    return Job(partial(run_seed, kind, method), args.seeds)


def main() -> None:
    groups = {name: list(group) for name, group in GROUPS.items()}
    parser = make_parser("papers.outliers", __doc__, list(KINDS), groups, limit=600)
    parser.add_argument("--seeds", type=int, default=5, help="data sets a point (%(default)s)")
    args = parser.parse_args()
    if args.as_peer:
        reducers.import_peers()
    run(args, partial(job, args))
    if not args.as_peer:
        from .outliers_report import report

        report(load_cells(args, KINDS), KINDS, PERCENTS, args.results)


if __name__ == "__main__":
    main()
