import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from models import ESTIMATORS, training_data
from steadfit import LDL4C, LDL4CCV
from steadfit.datasets import make_label_distributions

X, D = training_data()


@pytest.fixture(params=["linear", "rbf", "laplacian", "cv"])
def classifier(request, backend):
    return clone(ESTIMATORS[request.param]).set_params(backend=backend)


@pytest.mark.parametrize("model", [LDL4C(), LDL4C(kernel="rbf"), LDL4CCV()], ids=repr)
def test_two_rows(model, backend):
    model = clone(model).set_params(backend=backend).fit([[-1], [1]], [[0.7, 0.3], [0.2, 0.8]])
    assert_array_equal(model.predict([[-1], [1]]), [0, 1])


@pytest.mark.parametrize("load", [load_digits, load_wine])
def test_hard_labels_do_as_well_as_logistic_regression(backend, load):
    X, y = load(return_X_y=True)
    folds = KFold(3, shuffle=True, random_state=0)
    peer = cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), X, y, cv=folds)
    for target in (np.eye(y.max() + 1)[y], np.char.add("class ", y.astype(str))):
        scores = cross_val_score(LDL4C(backend=backend), X, target, cv=folds)
        assert scores.mean() > peer.mean() - 0.02


def test_column_names_are_the_labels(classifier):
    table = pd.DataFrame(D, columns=["rock", "jazz", "pop"])
    expected = table.columns[clone(classifier).fit(X, D).predict(X)]
    with pytest.warns(UserWarning, match="not in sorted order"):
        assert list(classifier.fit(X, table).predict(X)) == list(expected)
    accuracy = np.mean(expected == table.idxmax(axis=1))
    assert classifier.score(X, table) == classifier.score(X, table.idxmax(axis=1)) == accuracy


@pytest.mark.parametrize(
    ("row", "top"), [([0.4, 0.4, 0.2], 0), ([0.2, 0.4, 0.4], 1), ([0.5, 0.5], 0)]
)
def test_a_tie_goes_to_the_first_label(classifier, row, top):
    tied = np.tile(row, (len(X), 1))
    assert set(classifier.fit(X, tied).predict(X)) == {top}
    assert classifier.score(X, tied) == 1


def test_two_votes_a_row_do_not_favour_early_labels(backend):
    X, y = load_digits(return_X_y=True)
    D = np.random.default_rng(0).multinomial(2, 0.4 * np.eye(10)[y] + 0.06) / 2
    shared, first = (LDL4C(ties=t, backend=backend).fit(X[::2], D[::2]) for t in ("auto", "first"))
    assert abs(shared.predict(X).mean() - y.mean()) < 0.3 < y.mean() - first.predict(X).mean()
    assert shared.score(X[1::2], y[1::2]) > first.score(X[1::2], y[1::2]) + 0.1


def test_rows_rounded_by_hand_are_accepted(classifier):
    rounded, exact = D.copy(), D.copy()
    rounded[0], exact[0] = 0.33, 1 / 3
    expected = clone(classifier).fit(X, exact).predict_proba(X)
    assert_allclose(classifier.fit(X, rounded).predict_proba(X), expected, atol=1e-8)


def with_row(A, values):
    A = A.copy()
    A[5] = values
    return A


def test_bad_targets_and_weights_are_named_and_leave_the_model_as_it_was(classifier):
    before, ones = classifier.fit(X, D).predict_proba(X), np.ones(len(X))
    for y, weights, message in [
        (8 * D, None, "row 0 sums to 8.*normalise"),
        (100 * D, None, "row 0 sums to 100.*normalise"),
        (with_row(D, 0), None, "row 5 sums to 0.*normalise"),
        (with_row(D, [1.2, -0.2, 0]), None, "negative entry in row 5.*normalise"),
        (with_row(D, np.nan), None, "y contains NaN, first in row 5"),
        (with_row(D, np.inf), None, "y contains infinity, first in row 5"),
        (D[1:], None, "X has 60 rows .* y has 59"),
        (with_row(np.array(["a", "b"] * 30, object), None), None, "None in row 5"),
        (ones, None, "at least 2 classes"),
        (D, with_row(ones, np.nan), "sample_weight contains NaN, first in row 5"),
        (D, with_row(ones, -1), "sample_weight is negative in row 5"),
        (D, 0 * ones, "zero in every row"),
        (D, ones[1:], "one entry a row"),
    ]:
        with pytest.raises(ValueError, match=message):
            classifier.fit(X[:, :2], y, weights)
    assert_array_equal(classifier.predict_proba(X), before)


def test_an_empty_objective_is_an_error(classifier):
    with pytest.raises(ValueError, match="objective is empty"):
        classifier.set_params(margin_weight=0).fit(X, D.argmax(axis=1))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
def test_units_and_constant_features_do_not_matter(classifier, container):
    expected = clone(classifier).fit(X, D).predict_proba(X)
    constant = np.column_stack([X, np.full(len(X), 0.1), np.zeros(len(X))])
    for changed in (X * 1e-6, X * 1e6, X * [1e-6, 1, 1e6, 1, 1], X + 1e4, constant):
        changed = container(changed)
        assert_allclose(classifier.fit(changed, D).predict_proba(changed), expected, atol=1e-4)


def test_weights_count_as_repeats(backend):
    counts = np.arange(len(X)) % 3
    weighted = LDL4C(backend=backend).fit(X, D, counts)
    repeated = LDL4C(backend=backend).fit(X.repeat(counts, axis=0), D.repeat(counts, axis=0))
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_a_kernel_model_is_its_documented_formula_and_learns_circles(backend, kernel):
    X, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    model = LDL4C(kernel=kernel, n_landmarks=50, calibrate=False, backend=backend)
    model.fit(X[:200], y[:200])
    scaled = X * model.feature_factors_, model.landmarks_ * model.feature_factors_
    K = pairwise_kernels(*scaled, metric=kernel, gamma=model.gamma_)
    expected = softmax(K @ model.dual_coef_.T + model.intercept_, axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-8)
    assert model.score(X[200:], y[200:]) > 0.95


def test_float32_gives_the_float64_model(backend):
    X, D = make_label_distributions(9000, 32, 4, n_votes=5, random_state=0)
    single, double = (LDL4C(backend=backend).fit(A, D) for A in (X.astype(np.float32), X))
    assert_allclose(single.predict_proba(X), double.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_sparse_input_is_never_densified(backend, kernel):
    rng = np.random.default_rng(0)
    n, p = 3000, 50_000
    X = sp.csr_matrix(
        (rng.random(5 * n), rng.integers(p, size=5 * n), 5 * np.arange(n + 1)), (n, p)
    )
    D = rng.dirichlet([1, 1], n)
    tracemalloc.start()
    LDL4C(kernel=kernel, n_landmarks=200, tol=1e-2, backend=backend).fit(X, D).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * p / 20


def test_a_kernel_map_too_large_for_memory_is_a_quick_error(backend):
    X, D = make_label_distributions(400_000, 2, 2, random_state=0)
    with pytest.raises(ValueError, match=r"n_landmarks=400,000 needs about [\d,.]+ GiB"):
        LDL4C(kernel="rbf", n_landmarks=10**6, backend=backend).fit(X, D)
