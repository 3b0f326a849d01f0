"""Record what the installed steadfit stores, for tests/storage to hold later releases to.

    python tools/pin_release.py tests/fixtures/release3

Run it once for each release, with that release installed. A folder is never written again.
"""

from __future__ import annotations

import contextlib
import pickle
import sys
import zipfile
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse as sp
import skops.io
from distributed import Client
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import steadfit
from steadfit import (
    LDL4C,
    LDL4CCV,
    RGDR,
    Consensus,
    CrowdLDL4C,
    KernelRidgeLDL,
    PredictionSets,
    RGDRDetector,
    RobustPCA,
    TableCleaner,
    Votes,
)
from steadfit.dask import DaskLDL4C, DaskRGDR, DaskRGDRDetector, DaskRobustPCA, DaskTableCleaner
from steadfit.datasets import make_label_distributions, votes_to_distribution
from steadfit.metrics import get_scorer
from steadfit.model_selection import DistributionKFold

METHODS = ("predict", "predict_proba", "predict_set", "decision_function", "score_samples")
METHODS += ("transform", "embed", "clean", "explain")
METHODS += ("predict_top_proba", "error_probability")


def fitted_attributes(estimator: Any) -> dict[str, Any]:
    names = [name for name in dir(estimator) if name.endswith("_") and name[0] != "_"]
    attributes = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    if "estimators_" in attributes:
        attributes["estimators_"] = list(map(fitted_attributes, estimator.estimators_))
    return attributes


def simulated_votes(D: Any) -> Any:
    """A column for each of four voters, who draw their votes from D."""
    rng = np.random.default_rng(0)
    return np.array([rng.choice(["jazz", "pop", "rock"], 4, p=shares) for shares in D])


def in_each_container(X: Any, votes: Votes) -> dict[str, Any]:
    holes = np.where(np.arange(X.size).reshape(X.shape) % 17 == 0, np.nan, X)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    mixed = pd.DataFrame(holes, columns=frame.columns)
    mixed = mixed.assign(e=np.where(X[:, 4] > 0, "up", "down"), f=X[:, 5] > 0)
    rows = {"array": X, "frame": frame, "sparse": sp.csr_matrix(X)}
    return rows | {"holes": holes, "mixed": mixed, "votes": votes}


def fit_each_kind(rows: dict[str, Any], D: Any) -> dict[str, tuple[Any, str]]:
    """Each kind of fitted estimator, with the container of its rows."""
    X, frame, sparse, holes, mixed, votes = rows.values()
    known = np.r_[-1, -1, 1, np.full(len(X) - 3, np.nan)]
    named = pd.DataFrame(D, columns=["jazz", "pop", "rock"])
    chunked = da.from_array(X, chunks=(40, -1))
    search = {"gammas": [0.05, 0.2], "alphas": [0.3, 3.0], "margins": [0.3], "cv": 3}
    search |= {"n_best": 10, "n_landmarks": 20, "search_landmarks": 10}
    pipeline = make_pipeline(StandardScaler(), RGDR(4), LDL4C())
    return {
        "linear": (LDL4C().fit(X, D), "array"),
        "linear_named": (LDL4C(calibrate=True).fit(frame, named), "frame"),
        "linear_sparse": (LDL4C(standardize=True).fit(sparse, D), "sparse"),
        "kl": (LDL4C(1.0, loss="kl", entropy_weighting=False, margin_weight=0).fit(X, D), "array"),
        "hinge": (LDL4C(1.0, margin_loss="hinge", standardize=False).fit(X, D), "array"),
        "rbf": (LDL4C(kernel="rbf", n_landmarks=20).fit(X, D), "array"),
        "laplacian_sparse": (LDL4C(kernel="laplacian", n_landmarks=20).fit(sparse, D), "sparse"),
        "search": (LDL4CCV(**search, calibrate=True).fit(frame, named), "frame"),
        "search_linear": (LDL4CCV(kernels=["linear"], cv=3).fit(X, D), "array"),
        "rgdr": (RGDR(3).fit(X), "array"),
        "rgdr_named": (RGDR(0.8).fit(frame), "frame"),
        "rgdr_sparse": (RGDR(2, graph_weight=0).fit(sparse), "sparse"),
        "dask_ldl4c": (DaskLDL4C().fit(chunked, da.from_array(D, chunks=(40, -1))), "array"),
        "dask_rgdr": (DaskRGDR(3).fit(chunked), "array"),
        "dask_robust_pca": (DaskRobustPCA(3).fit(chunked), "array"),
        "crowd": (CrowdLDL4C(kernel="linear").fit(frame, votes), "frame"),
        "crowd_rbf": (CrowdLDL4C(kernel="rbf", n_landmarks=20).fit(X, votes), "array"),
        "sets": (PredictionSets(LDL4C().fit(X[:40], D[:40])).fit(X[40:], D[40:]), "array"),
        "robust_pca": (RobustPCA(3).fit(holes), "holes"),
        "robust_pca_rows": (RobustPCA(3, cellwise=False).fit(frame), "frame"),
        "rgdr_cells": (RGDR(3, standardize=True, cellwise=True).fit(holes), "holes"),
        "detector": (RGDRDetector().fit(holes), "holes"),
        "detector_known": (RGDRDetector().fit(mixed, known=known), "mixed"),
        "detector_novelty": (RGDRDetector(novelty=True).fit(holes), "holes"),
        "dask_detector": (DaskRGDRDetector().fit(chunked), "array"),
        "linear_mixed": (LDL4C().fit(mixed, named), "mixed"),
        "ridge": (KernelRidgeLDL().fit(mixed, named), "mixed"),
        "consensus": (Consensus().fit(votes).calibrate({0: "pop", 1: "rock"}), "votes"),
        "cleaner": (TableCleaner().fit(mixed), "mixed"),
        "dask_cleaner": (DaskTableCleaner().fit(chunked), "array"),
        "pipeline": (pipeline.fit(X, D), "array"),
    }


def outputs(estimator: Any, rows: Any) -> dict[str, Any]:
    found = {}
    for name in METHODS:
        # Not every estimator has the method, nor every fit the graph or the cells that it needs.
        with contextlib.suppress(AttributeError, ValueError):
            found[name] = np.asarray(getattr(estimator, name)(rows))
    return found


def store(thing: Any, stem: Path) -> Any:
    """As a pickle and a skops file. Returns the copy, which lacks what stays on a cluster."""
    pickled = pickle.dumps(thing, protocol=4)
    stem.with_suffix(".pickle").write_bytes(pickled)
    copy = pickle.loads(pickled)
    skops.io.dump(copy, stem.with_suffix(".skops"), compression=zipfile.ZIP_DEFLATED)
    return copy


def store_other_things(folder: Path, X: Any, holes: Any, D: Any, votes: Votes) -> None:
    """What users keep beside an estimator, or inside another library's."""
    folder.mkdir()
    scorer, splitter = get_scorer("neg_kl_divergence"), DistributionKFold(3)
    searches = {
        "grid_search": GridSearchCV(LDL4C(), {"alpha": [0.3, 3.0]}, scoring=scorer, cv=splitter),
        "cv_with_scorer": LDL4CCV(kernels=["linear"], cv=splitter, scoring=scorer),
    }
    records = {
        "vote_distributions": votes_to_distribution([7, 7, 8, 8, 8], list("abbba"), order=[7, 8]),
        "outlier_map": RGDR(3).fit(X).outlier_map(X),
        "cell_map": RobustPCA(3).fit(holes).cell_map(holes),
    }
    expected = {name: search.fit(X, D).predict_proba(X) for name, search in searches.items()}
    for name, record in records.items():
        expected[name] = {field: np.asarray(value) for field, value in record._asdict().items()}
    expected["scorer"] = scorer(LDL4C().fit(X, D), X, D)
    expected["splitter"] = [held_out for _, held_out in splitter.split(X, D)]
    expected["votes"] = {"counts": votes.counts, "voters": votes.voters}
    others = {"scorer": scorer, "splitter": splitter, "votes": votes}
    for name, thing in (searches | records | others).items():
        store(thing, folder / name)
    (folder / "expected.pickle").write_bytes(pickle.dumps(expected, protocol=4))


def main(folder: Path) -> None:
    folder.mkdir()
    X, D = make_label_distributions(80, 6, 3, n_votes=9, random_state=0)
    X = X * [6, 4, 3, 1, 0.5, 0.5]
    cast = simulated_votes(D)
    votes = Votes.from_wide(cast)
    rows = in_each_container(X, votes)
    holes = rows["holes"]
    expected: dict[str, Any] = {"X": X, "holes": holes, "D": D, "votes": cast, "models": {}}
    expected["mixed"] = rows["mixed"].to_dict("list")
    for name, (fitted, container) in fit_each_kind(rows, D).items():
        estimator = store(fitted, folder / name)
        if name != "pipeline":
            steadfit.save(estimator, folder / f"{name}.npz")
        expected["models"][name] = {
            "container": container,
            "attributes": fitted_attributes(estimator),
            "outputs": outputs(estimator, rows[container]),
        }
    (folder / "expected.pickle").write_bytes(pickle.dumps(expected, protocol=4))
    others = [LDL4C(alpha=2.0), LDL4CCV(cv=4), RGDR(3), RGDR(3).fit(X).outlier_map(X)]
    (folder / "others.pickle").write_bytes(pickle.dumps(others, protocol=4))
    store_other_things(folder / "things", X, holes, D, votes)


if __name__ == "__main__":
    with Client(processes=False, dashboard_address=None):
        main(Path(sys.argv[1]))
