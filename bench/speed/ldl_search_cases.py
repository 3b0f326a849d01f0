"""LDL4CCV's and KernelRidgeLDL's cases. Imports are local: a peer's environment lacks steadfit."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import shuffle

from ..papers.data import load_ldl
from .case import US, Case, Contender, Inputs, Work
from .problems import distributions, sparse_distributions

SETS = ["Yeast_heat", "SBU_3DFE", "Natural_Scene"]


def _on_public_set(
    name: str, ours: str, dataset: str, n_rows: int | None, inputs: Inputs
) -> tuple[Any, Any, np.ndarray, Callable[[Any], str]]:
    """The model, its shuffled rows, its target, and its quality on the rows beyond `n_rows`.

    The SVC's scaling is not timed.
    """
    import steadfit
    from steadfit.metrics import kl_divergence

    X, D = shuffle(*load_ldl(inputs.data, dataset), random_state=0)
    n = inputs.rows(n_rows or len(X))
    X = X if name == US else StandardScaler().fit(X[:n]).transform(X)

    def quality(model: Any) -> str:
        if n == len(X):
            return ""
        text = f"held-out accuracy {np.mean(model.predict(X[n:]) == D[n:].argmax(axis=1)):.3f}"
        if name == US:
            text += f", KL {kl_divergence(D[n:], model.predict_proba(X[n:])):.4f}"
        return text

    if name == US:
        return getattr(steadfit, ours)(), X[:n], D[:n], quality
    return SVC(), X[:n], D[:n].argmax(axis=1), quality


def fit(
    name: str, dataset: str, inputs: Inputs, ours: str = "LDL4CCV", n_rows: int | None = None
) -> Work:
    model, X, y, quality = _on_public_set(name, ours, dataset, n_rows, inputs)

    def saved_size(model: Any) -> str:
        from steadfit import save

        with tempfile.TemporaryDirectory() as folder:
            save(model, path := Path(folder, "model.npz"))
            return f"its file is {path.stat().st_size / X.nbytes:.2f} times X"

    return Work(partial(model.fit, X, y), saved_size if name == US and not n_rows else quality)


def predict_row(name: str, dataset: str, inputs: Inputs, ours: str = "LDL4CCV") -> Work:
    model, X, y, _ = _on_public_set(name, ours, dataset, None, inputs)
    return Work(partial(model.fit(X, y).predict, X[:1]))


def ridge_fit(n_rows: int, inputs: Inputs) -> Work:
    from steadfit import KernelRidgeLDL

    n = inputs.rows(n_rows)
    X, D = distributions(n + 2000, 32, 5)
    fit = partial(KernelRidgeLDL(n_landmarks=50 if inputs.tiny else 2000).fit, X[:n], D[:n])
    return Work(fit, lambda model: f"held-out accuracy {model.score(X[n:], D[n:]):.3f}")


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
        model = GridSearchCV(
            LDL4C(calibrate=False), grid, cv=folds, n_jobs=get_backend().thread_count()
        )
    return Work(partial(model.fit, X, D), lambda m: f"test accuracy {m.score(X_test, D_test):.3f}")


def with_empty_columns(n_columns: int, inputs: Inputs) -> Work:
    from steadfit import LDL4CCV

    X, D = sparse_distributions(300, inputs.rows(2000), 3)
    wide = sparse.csr_matrix((X.data, X.indices, X.indptr), (300, n_columns))
    return Work(partial(LDL4CCV().fit, wide, D))


def _against_svc(group: str, name: str, prepare: Any, dataset: str, **options: Any) -> Case:
    contenders = {who: Contender(partial(prepare, who, dataset, **options)) for who in (US, "SVC")}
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
    _against_svc(
        "search", "A whole LDL4CCV search on 70 labels and 900 rows", fit, "FG-Net", n_rows=900
    ),
    *(
        _against_svc(
            "fit", "KernelRidgeLDL on 1200 rows", fit, name, ours="KernelRidgeLDL", n_rows=1200
        )
        for name in SETS
    ),
    _against_svc(
        "predict",
        "KernelRidgeLDL's prediction of one row",
        predict_row,
        "SBU_3DFE",
        ours="KernelRidgeLDL",
    ),
    *(
        Case("scale", f"KernelRidgeLDL, {n} x 32 x 5", {US: Contender(partial(ridge_fit, n))})
        for n in (4000, 20_000)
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
