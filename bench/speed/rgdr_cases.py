"""RGDR's cases. Imports are local, because each environment has only some of the packages."""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from ..papers.reducers import largest_angle
from . import table_cases
from .case import US, Case, Contender, Inputs, Work
from .problems import near_subspace


def _recall(points: np.ndarray, neighbors_of: Any) -> str:
    """The share of 300 sampled rows' listed neighbours that are among their true 10 nearest."""
    hits = []
    for row in np.linspace(0, len(points) - 1, 300).astype(int):
        nearest = np.argpartition(cdist(points[[row]], points)[0], 10)[:11]
        hits += [found in nearest for found in neighbors_of(row) if found != row]
    return f"recall {np.mean(hits):.3f}"


def neighbors(name: str, d: int, inputs: Inputs) -> Work:
    X = np.random.default_rng(0).standard_normal((inputs.rows(20_000), d), np.float32)
    if name == US:
        from steadfit._backend import get_backend

        def run() -> np.ndarray:
            return get_backend().nearest_neighbors(X, 10).ids
    else:
        import faiss

        def run() -> np.ndarray:
            index = faiss.IndexFlatL2(d)
            index.add(X)
            return index.search(X, 11)[1]

    return Work(run, lambda ids: _recall(X, ids.__getitem__))


def digits(name: str, inputs: Inputs, **parameters: Any) -> Work:
    X = load_digits().data[: inputs.rows(1797)] / 16
    X = X - X.mean(axis=0)
    if name == US:
        from steadfit import RGDR

        def run() -> np.ndarray:
            return RGDR(10).fit(X).components_.T
    elif name == "DDRTree":
        from ddrtree import DDRTree

        def run() -> np.ndarray:
            return DDRTree(X.T, dimensions=10, **parameters).W
    else:
        from robpy.pca import ROBPCA

        def run() -> np.ndarray:
            return ROBPCA(n_components=10, random_seed=0).fit(X).components_

    return Work(run, lambda W: f"variance kept {np.sum((X @ orth(W)) ** 2) / np.sum(X**2):.3f}")


def transform(name: str, rows: int, inputs: Inputs) -> Work:
    from steadfit import RGDR

    X, _ = near_subspace(inputs.rows(max(rows, 2000)))
    return Work(partial((RGDR if name == US else PCA)(10).fit(X[:2000]).transform, X[:rows]))


def in_clusters(n: int) -> tuple[np.ndarray, np.ndarray]:
    """64 features near 20 clusters in 10 dimensions, with 5% scattered rows; and the true basis."""
    rng = np.random.default_rng(0)
    basis = orth(rng.standard_normal((64, 10))).T
    scores = rng.normal(0, 4, (20, 10))[rng.integers(20, size=n)] + rng.standard_normal((n, 10))
    X = scores @ basis + rng.normal(0, 0.3, (n, 64))
    is_outlier = rng.random(n) < 0.05
    X[is_outlier] = rng.normal(0, 5, (is_outlier.sum(), 64))
    return X, basis


def pca(problem: Any, inputs: Inputs) -> Work:
    X, basis = problem(inputs.rows(100_000))
    return Work(lambda: PCA(10).fit(X), partial(_from_the_truth, basis))


def subspace(problem: Any, inputs: Inputs) -> Work:
    from steadfit import RGDR, RobustPCA

    X, basis = problem(inputs.rows(100_000))

    def quality(model: Any) -> str:
        angle = largest_angle(model.components_, RGDR(10).fit(X).components_)
        return f"{_from_the_truth(basis, model)}, {angle:.3f}° from RGDR's"

    return Work(lambda: RobustPCA(10, cellwise=False, standardize=False).fit(X), quality)


def whole_fit(problem: Any, inputs: Inputs) -> Work:
    from steadfit import RGDR

    X, basis = problem(inputs.rows(100_000))

    def quality(model: Any) -> str:
        recall = _recall(model.embedding_, lambda row: model.graph_[row].indices)
        return f"{_from_the_truth(basis, model)}, {recall}, {model.n_iter_} iterations"

    return Work(lambda: RGDR(10).fit(X), quality)


def _from_the_truth(basis: np.ndarray, model: Any) -> str:
    return f"{largest_angle(model.components_, basis):.2f}° from the truth"


def brute_force_search(inputs: Inputs) -> Work:
    from steadfit import RGDR

    Z = RGDR(10).fit(near_subspace(inputs.rows(100_000))[0]).embedding_
    return Work(lambda: NearestNeighbors(n_neighbors=10, algorithm="brute").fit(Z).kneighbors())


def _pair(group: str, name: str, prepare: Any, size: int, peer: str) -> Case:
    return Case(group, name, {who: Contender(partial(prepare, who, size)) for who in (US, peer)})


def _beside_pca(prepare: Any, problem: Any) -> dict[str, Contender]:
    return {US: Contender(partial(prepare, problem)), "PCA": Contender(partial(pca, problem))}


CASES = [
    *table_cases.CASES,
    _pair("predict", "transform, 1 x 64", transform, 1, "PCA"),
    _pair("predict", "transform, 1000000 x 64", transform, 1_000_000, "PCA"),
    *(_pair("neighbors", f"10 nearest of 20000 x {d}", neighbors, d, "faiss") for d in (16, 64)),
    Case(
        "rgdr",
        "RGDR's subspace without its graph, 100000 x 64",
        _beside_pca(subspace, in_clusters),
    ),
    Case("rgdr", "RGDR(10), 100000 x 64", _beside_pca(whole_fit, in_clusters), headline=True),
    Case(
        "rgdr",
        "RGDR(10), 100000 x 64 without clusters, 10% outliers",
        _beside_pca(whole_fit, near_subspace)
        | {"one brute-force search": Contender(brute_force_search)},
    ),
    Case(
        "rgdr",
        "RGDR(10) on digits",
        {
            US: Contender(partial(digits, US)),
            "DDRTree": Contender(partial(digits, "DDRTree"), "rgdr"),
            "DDRTree, ncenter=100": Contender(partial(digits, "DDRTree", ncenter=100), "rgdr"),
            "ROBPCA": Contender(partial(digits, "ROBPCA"), "rgdr"),
        },
    ),
]
