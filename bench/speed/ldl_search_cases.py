"""LDL4CCV's cases. Imports are local, because a peer's environment has no steadfit."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..papers.data import load_ldl
from .case import US, Case, Contender, Inputs, Work
from .problems import distributions, sparse_distributions

SETS = ["Yeast_heat", "SBU_3DFE", "Natural_Scene"]


def _on_public_set(name: str, dataset: str, inputs: Inputs) -> tuple[Any, np.ndarray, np.ndarray]:
    """The model, its rows and its target. The SVC's scaling is not timed."""
    from steadfit import LDL4CCV

    X, D = load_ldl(inputs.data, dataset)
    X, D = X[: inputs.rows(len(X))], D[: inputs.rows(len(X))]
    if name == US:
        return LDL4CCV(), X, D
    return SVC(), StandardScaler().fit_transform(X), D.argmax(axis=1)


def fit(name: str, dataset: str, inputs: Inputs) -> Work:
    model, X, y = _on_public_set(name, dataset, inputs)

    def saved_size(model: Any) -> str:
        from steadfit import save

        with tempfile.TemporaryDirectory() as folder:
            save(model, path := Path(folder, "model.npz"))
            return f"its file is {path.stat().st_size / X.nbytes:.2f} times X"

    return Work(partial(model.fit, X, y), saved_size if name == US else lambda _: "")


def predict_row(name: str, dataset: str, inputs: Inputs) -> Work:
    model, X, y = _on_public_set(name, dataset, inputs)
    return Work(partial(model.fit(X, y).predict, X[:1]))


def search(name: str, inputs: Inputs) -> Work:
    from steadfit import LDL4C, LDL4CCV
    from steadfit._backend import get_backend
    from steadfit.model_selection import DistributionKFold

    X, D = distributions(inputs.rows(2500) + 2000, 24, 6)
    (X_test, X), (D_test, D) = np.split(X, [2000]), np.split(D, [2000])
    folds = DistributionKFold(2 if inputs.tiny else 5, shuffle=True, random_state=0)
    # The same landmarks, folds and single winner on both sides, so that the work is the same.
    shared = {"n_landmarks": 20 if inputs.tiny else 500}
    model = LDL4CCV(cv=folds, n_best=1, drop_early=False, **shared)
    if name != US:
        candidates = model.fit(X, D).cv_results_["params"][:: 24 if inputs.tiny else 1]
        grid = [{key: [value] for key, value in candidate.items()} for candidate in candidates]
        model = GridSearchCV(LDL4C(), grid, cv=folds, n_jobs=get_backend().thread_count())
    return Work(partial(model.fit, X, D), lambda m: f"test accuracy {m.score(X_test, D_test):.3f}")


def with_empty_columns(n_columns: int, inputs: Inputs) -> Work:
    from steadfit import LDL4CCV

    X, D = sparse_distributions(300, inputs.rows(2000), 3)
    wide = sparse.csr_matrix((X.data, X.indices, X.indptr), (300, n_columns))
    return Work(partial(LDL4CCV().fit, wide, D))


def _against_svc(group: str, name: str, prepare: Any, dataset: str) -> Case:
    contenders = {who: Contender(partial(prepare, who, dataset)) for who in (US, "SVC")}
    return Case(
        group,
        f"{name}, {dataset}",
        contenders,
        needs_data=True,
        headline=dataset == "Natural_Scene",
    )


CASES = [
    *(_against_svc("search", "A whole LDL4CCV search against one fit", fit, name) for name in SETS),
    *(
        _against_svc("predict", "LDL4CCV's prediction of one row", predict_row, name)
        for name in SETS
    ),
    Case(
        "search",
        "96 candidates, 2500 x 24 x 6",
        {who: Contender(partial(search, who)) for who in (US, "GridSearchCV")},
    ),
    *(
        Case(
            "scale",
            f"LDL4CCV, 300 sparse rows that use 2000 of {count} columns",
            {US: Contender(partial(with_empty_columns, count))},
        )
        for count in (2000, 200_000)
    ),
]
