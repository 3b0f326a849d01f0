"""LDL4C's cases. Imports are local, because each environment has only some of the packages."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler

from ..papers.data import load_ldl
from .case import US, Case, Contender, Inputs, Work
from .numpy_ldl import FastNumpy
from .problems import distributions, sparse_distributions

MARGIN, MU = 0.1, 0.01
LARGE = (100_000, 128, 10)
Shape = tuple[int, int, int]


def _data(shape: Shape, dtype: Any, inputs: Inputs) -> tuple[Any, np.ndarray]:
    return distributions(inputs.rows(shape[0]), *shape[1:], dtype)


def _theta(shape: Shape) -> np.ndarray:
    return np.random.default_rng(1).normal(0, 0.3 / np.sqrt(shape[1]), (shape[2], shape[1] + 1))


def _fingerprint(result: tuple[Any, ...]) -> str:
    return f"value {result[0]:.5g}, gradient norm {np.linalg.norm(result[-1]):.5g}"


def evaluate_native(shape: Shape, dtype: Any, inputs: Inputs) -> Work:
    from steadfit._backend import get_kernels
    from steadfit._ldl.losses import LOSSES
    from steadfit._ldl.margin import Margin
    from steadfit._ldl.objective import Objective
    from steadfit._ldl.rows import make_rows

    (X, D), kernels = _data(shape, dtype, inputs), get_kernels()
    rows = kernels.pack_dense([X], len(X), np.zeros(shape[1]), np.ones(shape[1]), dtype)
    targets = kernels.pack_targets(rows, make_rows(X, D, np.ones(len(D)), kernels).targets)
    objective = Objective(LOSSES["absolute"], Margin(MARGIN, 1.0), True, 0.0, MU)
    return Work(partial(kernels.evaluate, rows, targets, _theta(shape), objective), _fingerprint)


def evaluate_numpy(shape: Shape, dtype: Any, transposed: bool, inputs: Inputs) -> Work:
    function = FastNumpy(*_data(shape, dtype, inputs), MARGIN, MU, transposed)
    return Work(partial(function, _theta(shape)), _fingerprint)


def read_once(dtype: Any, inputs: Inputs) -> Work:
    flat = _data(LARGE, dtype, inputs)[0].ravel()
    return Work(partial(np.dot, flat, flat))


def evaluation_case(shape: Shape, dtype: Any) -> Case:
    contenders = {US: Contender(partial(evaluate_native, shape, dtype))}
    for name, transposed in (("numpy", False), ("numpy, X transposed", True)):
        contenders[name] = Contender(partial(evaluate_numpy, shape, dtype, transposed), target=3)
    if shape == LARGE:
        contenders["one read of X"] = Contender(partial(read_once, dtype), target=1 / 3.5)
    return Case("evaluation", f"{' x '.join(map(str, shape))}, {np.dtype(dtype)}", contenders)


def _classifier(name: str, D: np.ndarray, **parameters: Any) -> tuple[Any, np.ndarray]:
    """The model, and the target that it learns from."""
    from steadfit import LDL4C

    if name == US:
        return LDL4C(**parameters), D
    return LogisticRegression(**parameters), D.argmax(axis=1)


def _fit_work(name: str, X: Any, D: np.ndarray, per_iteration: bool, **parameters: Any) -> Work:
    model, y = _classifier(name, D, **parameters)

    def iterations(model: Any) -> int:
        return int(np.max(model.n_iter_))

    def quality(model: Any) -> str:
        accuracy = model.score(X[:20_000], y[:20_000])
        return f"training accuracy {accuracy:.3f}, {iterations(model)} iterations"

    return Work(partial(model.fit, X, y), quality, iterations if per_iteration else lambda _: 1)


def twenty_iterations(name: str, shape: Shape, inputs: Inputs) -> Work:
    return _fit_work(name, *_data(shape, np.float64, inputs), True, max_iter=20, tol=0)


def whole_fit(shape: Shape, inputs: Inputs, **parameters: Any) -> Work:
    return _fit_work(US, *_data(shape, np.float64, inputs), False, **parameters)


def sparse_fit(inputs: Inputs) -> Work:
    X, D = sparse_distributions(inputs.rows(1_000_000), inputs.rows(100_000), 10)
    return _fit_work(US, X, D, False)


def predict(name: str, rows: int, inputs: Inputs) -> Work:
    X, D = distributions(inputs.rows(max(rows, 5000)), 128, 10)
    model, y = _classifier(name, D[:5000])
    model.fit(X[:5000], y)
    return Work(partial(model.predict_proba, X[:rows]))


def ten_folds(dataset: str, features: str, inputs: Inputs) -> Work:
    """`features` is "ours", or what PyLDL gets: "raw", or "scaled" with a constant column."""
    X, D = load_ldl(inputs.data, dataset)
    if features == "ours":
        from steadfit import LDL4C as Model
    else:
        from pyldl.algorithms import LDL4C as Model

    folds = []
    for train, test in KFold(10, shuffle=True, random_state=0).split(D):
        A = X.toarray() if features != "ours" and sparse.issparse(X) else X
        if features == "scaled":
            A = A if sparse.issparse(X) else StandardScaler().fit(A[train]).transform(A)
            A = np.column_stack([A, np.ones(len(A))])
        folds.append((A[train], D[train], A[test], D[test].argmax(axis=1)))

    def run() -> list[Any]:
        return [Model(random_state=0).fit(A, shares) for A, shares, _, _ in folds]

    def quality(models: list[Any]) -> str:
        hits = [
            np.mean(np.asarray(model.predict(A)) == top)
            for model, (_, _, A, top) in zip(models, folds, strict=True)
        ]
        return f"ten-fold accuracy {np.mean(hits):.3f}"

    return Work(run, quality, len)


def search(name: str, inputs: Inputs) -> Work:
    from steadfit import LDL4C, LDL4CCV
    from steadfit._backend import get_kernels
    from steadfit.model_selection import DistributionKFold

    X, D = distributions(inputs.rows(2500) + 2000, 24, 6)
    (X_test, X), (D_test, D) = np.split(X, [2000]), np.split(D, [2000])
    folds = DistributionKFold(2 if inputs.tiny else 5, shuffle=True, random_state=0)
    # The same landmarks and a single winner on both sides, so that the work is the same.
    shared = {"n_landmarks": 20 if inputs.tiny else 500}
    model = LDL4CCV(cv=folds, n_best=1, **shared)
    if name != US:
        candidates = model.fit(X, D).cv_results_["params"][:: 24 if inputs.tiny else 1]
        grid = [{key: [value] for key, value in candidate.items()} for candidate in candidates]
        model = GridSearchCV(LDL4C(**shared), grid, cv=folds, n_jobs=get_kernels().thread_count())
    return Work(partial(model.fit, X, D), lambda m: f"test accuracy {m.score(X_test, D_test):.3f}")


def _against_logistic(group: str, name: str, prepare: Any, *args: Any, target: Any = None) -> Case:
    contenders = {
        who: Contender(partial(prepare, who, *args), target=None if who == US else target)
        for who in (US, "LogisticRegression")
    }
    return Case(group, name, contenders)


def _against_pyldl(dataset: str) -> Case:
    contenders = {US: Contender(partial(ten_folds, dataset, "ours"))}
    for features in ("raw", "scaled"):
        contenders[f"PyLDL, {features}"] = Contender(
            partial(ten_folds, dataset, features), "ldl", 10
        )
    return Case("pyldl", f"A fit on {dataset}", contenders, needs_data=True)


CASES = [
    *(evaluation_case(s, np.float64) for s in [(2465, 24, 18), (2465, 24, 4), (2500, 243, 6)]),
    *(evaluation_case(LARGE, dtype) for dtype in (np.float64, np.float32)),
    _against_logistic(
        "fit", "An iteration of 20, 100000 x 128 x 10", twenty_iterations, LARGE, target=3
    ),
    *map(_against_pyldl, ["SJAFFE", "Yeast_alpha", "SBU_3DFE", "Movie"]),
    _against_logistic("predict", "predict_proba, 1 x 128", predict, 1, target=10),
    _against_logistic("predict", "predict_proba, 1000000 x 128", predict, 1_000_000, target=2),
    Case(
        "search",
        "96 candidates, 2500 x 24 x 6",
        {
            US: Contender(partial(search, US)),
            "GridSearchCV": Contender(partial(search, "GridSearchCV"), target=10),
        },
    ),
    *(
        _against_logistic(
            "scale", f"An iteration of 20, 20000 x 128 x {m}", twenty_iterations, (20_000, 128, m)
        )
        for m in (10, 68, 1000)
    ),
    *(
        Case("scale", name, {US: Contender(prepare)})
        for name, prepare in {
            "A fit, 1000000 x 128 x 10": partial(whole_fit, (1_000_000, 128, 10)),
            "A fit, CSR 1000000 x 100000 x 10": sparse_fit,
            "An RBF fit, 100000 x 128 x 10": partial(whole_fit, LARGE, kernel="rbf"),
        }.items()
    ),
]
