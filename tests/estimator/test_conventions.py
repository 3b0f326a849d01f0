"""scikit-learn's conventions, and the kinds of input that every estimator must take or refuse."""

import copy
import dataclasses
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from models import BY_POSITION, ESTIMATORS, EVERY_ESTIMATOR, fit, output, training_data
from steadfit import LDL4C, LDL4CCV, RGDR, KernelRidgeLDL, RobustPCA, TableCleaner
from steadfit._backend import loader
from steadfit._backend.native import NativeBackend

X, D = training_data()


@pytest.fixture(params=ESTIMATORS)
def estimator(request, backend):
    return clone(ESTIMATORS[request.param]).set_params(backend=backend)


@pytest.mark.filterwarnings("ignore:n_neighbors")
@parametrize_with_checks([LDL4C(), LDL4C(kernel="rbf"), LDL4C(kernel="laplacian"), RGDR()])
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.heavy
@parametrize_with_checks([LDL4CCV(), KernelRidgeLDL(), RobustPCA(), TableCleaner()])
def test_scikit_learn_check_of_a_slower_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", BY_POSITION)
def test_feature_names(name):
    estimator = BY_POSITION[name]
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", EVERY_ESTIMATOR.values(), ids=EVERY_ESTIMATOR)
def test_the_source_of_a_class_can_be_found(estimator):
    assert inspect.getsource(type(estimator)).startswith(f"class {type(estimator).__name__}(")


def read_only(A):
    A = A.copy()
    A.flags.writeable = False
    return A


FORMS = {
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable frame": lambda A: pd.DataFrame(A).astype("Float64"),
    "integer": lambda A: A.astype(np.int16) if A is X else A,
    "float32": lambda A: A.astype(np.float32),
    "big-endian": lambda A: A.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda A: np.repeat(A, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "csr": lambda A: sp.csr_array(A) if A is X else A,
    "coo": lambda A: sp.coo_matrix(A) if A is X else A,
}


def test_every_form_of_input_gives_the_same_model_and_is_left_alone(estimator):
    expected = output(clone(estimator).fit(X, D), X)
    for name, convert in FORMS.items():
        inputs = convert(X), convert(D)
        before = copy.deepcopy(inputs)
        found = output(estimator.fit(*inputs), inputs[0])
        tolerance = {"float32": 1e-5, "csr": 1e-5, "coo": 1e-5}.get(name, 1e-8)
        assert_allclose(found, expected, atol=tolerance, err_msg=name)
        for now, then in zip(inputs, before, strict=True):
            assert abs(now - then).sum() == 0 if sp.issparse(now) else np.array_equal(now, then)


def with_entry(A, row, value):
    A = A.copy()
    A[row, 1] = value
    return A


def test_bad_features_are_named_and_leave_the_model_as_it_was(estimator):
    before = output(estimator.fit(X, D), X)
    holes = [
        (with_entry(X, 7, np.nan), "X contains NaN, first in row 7"),
        (sp.csr_matrix(with_entry(X, 9, np.nan)), "X contains NaN, first in row 9"),
        (np.ma.masked_equal(with_entry(X, 4, 999), 999), "X contains NaN, first in row 4"),
    ]
    for bad, message in [
        *([] if get_tags(estimator).input_tags.allow_nan else holes),
        (with_entry(X, 0, -np.inf), "X contains infinity, first in row 0"),
        (sp.csr_matrix(([1.0], [99], [0] + [1] * len(X)), X.shape), "not a valid CSR"),
        (X[:0], "0 sample"),
        (X[:, 0], "Expected 2D array"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.fit(bad, D)
        with pytest.raises(ValueError, match=message):
            output(estimator, bad)
    with pytest.raises(ValueError, match="'id'"):
        songs = [f"song {row}" for row in range(len(X))]
        estimator.fit(pd.DataFrame(X).add_prefix("x").assign(id=songs), D)
    with pytest.raises(ValueError, match="Rescale"):
        estimator.fit(X[:, :3] * 1e200, D)
    assert_array_equal(output(estimator, X), before)


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_a_masked_cell_is_a_hole(name):
    estimator = EVERY_ESTIMATOR[name]
    if get_tags(estimator).input_tags.allow_nan:
        holes, masked = with_entry(X, 4, np.nan), np.ma.masked_equal(with_entry(X, 4, 999), 999)
        expected = output(fit(clone(estimator), holes, D), holes)
        assert_array_equal(output(fit(clone(estimator), masked, D), masked), expected)
    else:
        with pytest.raises(ValueError, match="NaN"):
            fit(clone(estimator), np.ma.masked_equal(with_entry(X, 4, 999), 999), D)


@pytest.mark.parametrize("value", [-3, np.nan, "nonsense", [1j]])
def test_each_bad_parameter_is_named(value):
    for estimator in (cls() for cls in dict.fromkeys(map(type, EVERY_ESTIMATOR.values()))):
        for name in estimator.get_params():
            if (name, value) != ("n_jobs", -3) and name != "missing_values":  # any code will do
                with pytest.raises((ValueError, TypeError), match=name):
                    clone(estimator).set_params(**{name: value}).fit(X, D)


@pytest.mark.parametrize(
    ("estimator", "rows", "message"),
    [
        (LDL4C(gamma=0), X, "gamma must be a number > 0 or 'auto'; got 0"),
        (LDL4C(max_iter=1.5), X, "max_iter must be an integer >= 1; got 1.5"),
        (RobustPCA(flag_rate=0.6), X, "flag_rate must be a number above 0 and at most 0.5; got"),
        (RobustPCA(2), with_entry(X, 3, np.inf), "row 3, column 1. Replace it by NaN"),
        (RGDR(2), with_entry(X, 3, np.inf), "row 3, column 1. Drop or impute"),
        (RGDR(2), sp.csr_matrix(with_entry(X, 3, 1e200)), "row 3, column 1, whose square"),
    ],
)
def test_a_refusal_says_what_would_do(estimator, rows, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(rows, D)


@pytest.mark.parametrize("generator", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_or_a_generator_decides_the_landmarks(generator):
    first, again, other = (
        LDL4C(kernel="rbf", alpha=1.0, n_landmarks=5, random_state=generator(seed)).fit(X, D)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first.landmarks_, again.landmarks_)
    assert not np.array_equal(first.landmarks_, other.landmarks_)


def test_a_fit_says_how_its_solver_ended(capsys):
    model = LDL4C(alpha=1.0, verbose=1).fit(X, D)
    assert f"[LDL4C] converged after {model.n_iter_} iterations" in capsys.readouterr().out
    stalled = dataclasses.replace(model._model.convergence, converged=False)
    with pytest.warns(ConvergenceWarning, match=f"stopped after {model.n_iter_} .* short of tol"):
        model._finish_fit(dataclasses.replace(model._model, convergence=stalled))
    assert f"[LDL4C] stopped after {model.n_iter_} iterations" in capsys.readouterr().out


def test_a_row_does_not_depend_on_its_batch(estimator):
    estimator.fit(X, D)
    assert_allclose(output(estimator, X[:1]), output(estimator, X)[:1], atol=1e-11)


def test_pickle_and_refit_are_exact(estimator):
    expected = output(estimator.fit(X, D), X)
    assert_array_equal(output(pickle.loads(pickle.dumps(estimator)), X), expected)
    assert_array_equal(output(estimator.fit(X, D), X), expected)


@pytest.mark.skipif(loader.ISA is None, reason="no extension")
@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_backends_agree(name, monkeypatch):
    native, reference = (
        clone(EVERY_ESTIMATOR[name]).set_params(backend=b) for b in ("native", "numpy")
    )
    if (
        name == "crowd"
    ):  # on so few votes the likelihood is too flat to fix the fit without a penalty
        for model in native, reference:
            model.set_params(alpha=1.0, tol=1e-12, max_iter=2000)
    found = output(fit(native, X, D), X)
    monkeypatch.setattr(NativeBackend, "threads", None)  # so that a native kernel would raise
    assert_allclose(found, output(fit(reference, X, D), X), atol=1e-5)


def test_grid_search_over_a_pipeline(backend):
    pipeline = make_pipeline(StandardScaler(), RGDR(backend=backend), LDL4C(backend=backend))
    grid = {"rgdr__n_components": [2, 4], "ldl4c__kernel": ["linear", "rbf"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, D)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
