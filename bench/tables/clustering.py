"""Spectral clustering of images, on RGDR's affinities and on plain neighbours."""

from typing import Any

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from ..runner.study import Figures, Run, Study

CORRUPTED = "digits, a fifth corrupted"


def affinity_matrix(X: np.ndarray, d: int, seed: int) -> Any:
    from steadfit import RGDR

    return RGDR(d, random_state=seed).fit(X).affinity_matrix()


def learned_graph(X: np.ndarray, d: int, seed: int) -> Any:
    from steadfit import RGDR

    return RGDR(d, random_state=seed).fit(X).graph_


def pca_neighbors(X: np.ndarray, d: int, seed: int) -> Any:
    """What SpectralClustering(affinity="nearest_neighbors") builds."""
    return kneighbors_graph(PCA(d, random_state=seed).fit_transform(X), 10, include_self=True)


def robust_pca_neighbors(X: np.ndarray, d: int, seed: int) -> Any:
    """The same on RGDR's subspace, without its graph."""
    from steadfit import RobustPCA

    model = RobustPCA(d, standardize=False, cellwise=False, random_state=seed)
    return kneighbors_graph(model.fit_transform(X), 10, include_self=True)


def measure(method: Any, problem: str, run: Run) -> Figures:
    from ..papers.robustness import IMAGES, corrupt, load_images

    name = "digits" if problem == CORRUPTED else problem
    X, y = (part[:200] if run.tiny else part for part in load_images(run.data, name))
    bad = np.zeros(len(X), bool)
    if problem == CORRUPTED:
        X, bad = corrupt(X, name, run.seed)
    graph = method(X, IMAGES[name], run.seed)
    clusters = SpectralClustering(
        len(set(y)), affinity="precomputed", assign_labels="cluster_qr", random_state=run.seed
    ).fit_predict((graph + graph.T) / 2)
    return {"ari": float(adjusted_rand_score(y[~bad], clusters[~bad]))}


STUDY = Study(
    "clustering",
    ["digits", CORRUPTED, "USPS", "ORL"],
    {
        "RGDR affinity_matrix()": affinity_matrix,
        "RGDR graph_": learned_graph,
        "10 nearest on RobustPCA": robust_pca_neighbors,
        "10 nearest on PCA": pca_neighbors,
    },
    measure,
    {"ari": "Adjusted Rand index of spectral clustering, on the intact images"},
)
