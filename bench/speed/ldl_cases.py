"""LDL4C's cases. Imports are local, because each environment has only some of the packages."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from ..papers.data import load_ldl
from . import ldl_search_cases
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
    from steadfit._backend import get_backend
    from steadfit._softmax.losses import LOSSES
    from steadfit._softmax.margin import Margin
    from steadfit._softmax.objective import Objective
    from steadfit._softmax.rows import make_rows

    (X, D), kernels = _data(shape, dtype, inputs), get_backend()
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
        contenders[name] = Contender(partial(evaluate_numpy, shape, dtype, transposed))
    if shape == LARGE:
        contenders["one read of X"] = Contender(partial(read_once, dtype))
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
    """Without the heads, which are no part of an iteration."""
    ours = {"calibrate": False} if name == US else {}
    return _fit_work(name, *_data(shape, np.float64, inputs), True, max_iter=20, tol=0, **ours)


def whole_fit(shape: Shape, inputs: Inputs, **parameters: Any) -> Work:
    return _fit_work(US, *_data(shape, np.float64, inputs), False, **parameters)


def with_heads(shape: Shape, is_sparse: bool, calibrate: bool, inputs: Inputs) -> Work:
    from steadfit import LDL4C
    from steadfit.metrics import kl_divergence

    n = inputs.rows(shape[0])
    X, D = (sparse_distributions if is_sparse else distributions)(n + 5000, *shape[1:])

    def quality(model: Any) -> str:
        return f"held-out KL {kl_divergence(D[n:], model.predict_proba(X[n:])):.3f}"

    return Work(partial(LDL4C(calibrate=calibrate).fit, X[:n], D[:n]), quality)


def sparse_fit(inputs: Inputs) -> Work:
    X, D = sparse_distributions(inputs.rows(1_000_000), inputs.rows(100_000), 10)
    return _fit_work(US, X, D, False)


def predict(name: str, rows: int, inputs: Inputs) -> Work:
    X, D = distributions(inputs.rows(max(rows, 5000)), 128, 10)
    model, y = _classifier(name, D[:5000])
    model.fit(X[:5000], y)
    return Work(partial(model.predict_proba, X[:rows]))


def predict_sparse_row(name: str, inputs: Inputs) -> Work:
    X, D = sparse_distributions(inputs.rows(5000), inputs.rows(20_000), 10)
    model, y = _classifier(name, D)
    return Work(partial(model.fit(X, y).predict_proba, X[:1]))


def predict_frame_row(name: str, inputs: Inputs) -> Work:
    import pandas as pd

    X, D = distributions(inputs.rows(5000), 128, 10)
    frame = pd.DataFrame(X).add_prefix("feature ")
    model, y = _classifier(name, D)
    return Work(partial(model.fit(frame, y).predict_proba, frame.iloc[:1]))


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


def _against_logistic(
    group: str, name: str, prepare: Any, *args: Any, headline: bool = False
) -> Case:
    contenders = {
        who: Contender(partial(prepare, who, *args)) for who in (US, "LogisticRegression")
    }
    return Case(group, name, contenders, headline=headline)


def _against_pyldl(dataset: str) -> Case:
    contenders = {US: Contender(partial(ten_folds, dataset, "ours"))}
    for features in ("raw", "scaled"):
        contenders[f"PyLDL, {features}"] = Contender(partial(ten_folds, dataset, features), "ldl")
    return Case("pyldl", f"A fit on {dataset}", contenders, needs_data=True)


CASES = [
    *(evaluation_case(s, np.float64) for s in [(2465, 24, 18), (2465, 24, 4), (2500, 243, 6)]),
    *(evaluation_case(LARGE, dtype) for dtype in (np.float64, np.float32)),
    _against_logistic(
        "fit", "An LDL4C iteration, 100000 x 128 x 10", twenty_iterations, LARGE, headline=True
    ),
    *(
        Case(
            "fit",
            f"LDL4C with its heads, {'CSR ' * is_sparse}{' x '.join(map(str, shape))}",
            {
                name: Contender(partial(with_heads, shape, is_sparse, name == US))
                for name in (US, "calibrate=False")
            },
        )
        for shape, is_sparse in ((LARGE, False), ((100_000, 20_000, 5), True))
    ),
    *map(_against_pyldl, ["SJAFFE", "Yeast_alpha", "SBU_3DFE", "Movie"]),
    _against_logistic("predict", "predict_proba of one row", predict, 1, headline=True),
    _against_logistic("predict", "predict_proba of one sparse row", predict_sparse_row),
    _against_logistic(
        "predict", "predict_proba of one DataFrame row", predict_frame_row, headline=True
    ),
    _against_logistic("predict", "predict_proba, 1000000 x 128", predict, 1_000_000),
    *ldl_search_cases.CASES,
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
