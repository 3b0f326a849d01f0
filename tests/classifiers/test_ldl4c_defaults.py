"""The automatic scaling, penalty and precision, and what they must not depend on."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import pairwise_kernels

from oracles import paper_objective
from steadfit import LDL4C, LDL4CCV, Votes
from steadfit._softmax import precision
from steadfit.datasets import make_label_distributions

X, D = make_label_distributions(900, 8, 3, n_votes=7, random_state=0)
TRAIN, TEST = slice(300), slice(300, None)
KL = {"loss": "kl", "margin_weight": 0, "entropy_weighting": False}
MODELS = {
    "default": LDL4C(tol=1e-9),
    "kl": LDL4C(tol=1e-12, **KL),
    "rbf": LDL4C(kernel="rbf", tol=1e-9),
}
SEARCH = LDL4CCV(kernels=["linear"], margins=[0.3], cv=3)
each_seed = pytest.mark.parametrize("seed", range(2))


def each_of(**models):
    """Runs a test with each model as its fixture `model`, on each backend."""
    return pytest.mark.parametrize("model", models.values(), ids=models, indirect=True)


single_and_search = each_of(single=LDL4C(), search=SEARCH)


@pytest.fixture
def model(request, backend):
    return clone(request.param).set_params(backend=backend)


def simulated_texts(n, seed, n_words=1500):
    """Zipfian word counts, and the shares of five simulated votes, which common words decide."""
    rng = np.random.default_rng(seed)
    frequency = 1 / np.arange(2, n_words + 2)
    counts = sp.csr_matrix(rng.poisson(3 * frequency, (n, n_words)))
    signal = counts[:, 3:40] @ rng.normal(size=37)
    share = rng.binomial(5, expit(signal - np.median(signal))) / 5
    return counts, np.column_stack([1 - share, share])


def words_beside_dollars(seed):
    counts, D = simulated_texts(80, seed, 100)
    dense = np.random.default_rng(seed).lognormal(size=(80, 2)) + D[:, :1]
    dense[::4, 1] = 0
    return np.column_stack([dense, counts.toarray()]), D


def assert_same_model(model, first, second, *, labels=..., atol=2e-3):
    """Each is (X, y, weights, rows to predict)."""
    a, b = (clone(model).fit(*data[:3]).predict_proba(data[3]) for data in (first, second))
    assert_allclose(a[:, labels], b, atol=atol)


@each_of(**MODELS)  # a search draws its folds by position
@each_seed
def test_the_order_of_rows_and_labels_does_not_matter(model, seed):
    X, D = make_label_distributions(80, 5, 4, random_state=seed)  # no ties, which go by order
    rng = np.random.default_rng(seed)
    rows, labels, weights = rng.permutation(80), rng.permutation(4), rng.random(80)
    shuffled = X[rows], D[rows][:, labels], weights[rows], X
    assert_same_model(model, (X, D, weights, X), shuffled, labels=labels)


@each_of(**MODELS, search=SEARCH)
@each_seed
def test_the_units_of_dense_features_do_not_matter_beside_words(model, seed):
    X, D = words_beside_dollars(seed)
    changed = X.copy()
    changed[:, :2] *= 10.0 ** np.random.default_rng(seed).uniform(-6, 6, 2)
    assert_same_model(model, (X, D, None, X), (changed, D, None, changed))


@each_of(**MODELS, search=SEARCH)
@each_seed
def test_the_container_does_not_matter(model, seed):
    X, D = words_beside_dollars(seed)
    stored_zeros = sp.csr_matrix(X + 1e-300)
    stored_zeros.data = X.ravel()
    for sparse in (sp.csr_matrix(X), stored_zeros):
        assert_same_model(model, (X, D, None, sparse), (sparse, D, None, X))


@each_of(**MODELS, search=SEARCH)
@pytest.mark.parametrize("scale", [1e-30, 1234.5])
def test_the_size_of_weights_that_are_not_counts_does_not_matter(model, scale):
    rows, uneven = (X[:80], D[:80]), np.random.default_rng(0).uniform(0.2, 2, 80)
    assert_same_model(model, (*rows, None, X), (*rows, np.full(80, scale), X))
    assert_same_model(model, (*rows, uneven, X), (*rows, scale * uneven, X))


def test_weights_that_sum_to_one_give_the_unweighted_score(backend):
    model = LDL4C(backend=backend).fit(X[TRAIN], D[TRAIN], np.full(300, 1 / 300))
    assert model.score(X[TEST], D[TEST]) == pytest.approx(0.835, abs=0.005)


@pytest.mark.parametrize("parameters", [{}, KL], ids=["default", "kl"])
@pytest.mark.parametrize("weighting", ["counts", "tfidf"])
def test_text_keeps_up_with_logistic_regression_on_every_vote(parameters, weighting):
    X, D = simulated_texts(1600, 0)
    X = X if weighting == "counts" else TfidfTransformer().fit_transform(X)
    peer = LogisticRegression().fit(
        sp.vstack([X[:400]] * 2), np.repeat([0, 1], 400), 5 * D[:400].T.ravel()
    )
    auto, unit = (
        LDL4C(standardize=how, **parameters).fit(X[:400], D[:400]).score(X[400:], D[400:])
        for how in ("auto", True)
    )
    # These votes follow the peer's own model, which only the KL loss shares.
    behind = 0.01 if parameters else 0.04
    assert auto > max(peer.score(X[400:], D[400:].argmax(axis=1)) - behind, unit + 0.05)


@pytest.mark.parametrize("share_of_zeros", [0.0, 0.7])
def test_a_column_in_dollars_beside_words_is_learnt_and_does_not_drown_them(share_of_zeros):
    words, D = simulated_texts(1600, 0)
    rng = np.random.default_rng(0)
    present = rng.random(1600) >= share_of_zeros

    def score(dollars):
        X = sp.hstack([words, (dollars * present)[:, None]], "csr")
        return LDL4C().fit(X[:400], D[:400]).score(X[400:], D[400:])

    without = score(np.zeros(1600))
    assert score(rng.uniform(0, 1e5, 1600)) > without - 0.02
    assert score(1e5 * (D[:, 0] - 0.5)) > without + 0.02


@pytest.mark.parametrize("zeros", ["a few indicators", "many activations"])
def test_columns_that_are_no_vocabulary_are_standardised(zeros):
    activations = np.maximum(X @ np.random.default_rng(0).normal(size=(8, 60)) - 1, 0)
    table = np.column_stack([X, X > 1.5 if zeros == "a few indicators" else activations])[TRAIN]
    auto, unit = (LDL4C(standardize=how).fit(table, D[TRAIN]) for how in ("auto", True))
    assert_array_equal(auto.coef_, unit.coef_)


@single_and_search
def test_empty_sparse_columns_change_nothing(model):
    narrow = sp.csr_matrix(X[:100])
    wide = sp.csr_matrix((narrow.data, 1000 * narrow.indices, narrow.indptr), (100, 8000))
    expected, found = (clone(model).fit(rows, D[:100]).coef_ for rows in (narrow, wide))
    assert_allclose(found[:, ::1000], expected, atol=1e-9)
    assert np.count_nonzero(found) == expected.size


@pytest.mark.parametrize("container", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("row", [0, 17])
def test_a_cell_too_large_to_square_is_named(container, row):
    huge = X[TRAIN].copy()
    huge[row, 3] = np.finfo(float).max
    with pytest.raises(ValueError, match=f"row {row}, column 3, which is too large"):
        LDL4C().fit(container(huge), D[TRAIN])


def test_votes_tell_one_from_twenty():
    """Half of the rows have one simulated vote, and the rest have twenty."""
    gains = []
    for seed in range(4):
        X, D = make_label_distributions(1200, 20, 3, sharpness=1.0, random_state=seed)
        rng = np.random.default_rng(seed)
        items = np.repeat(np.arange(200), np.tile([1, 20], 100))
        labels = (rng.random((len(items), 1)) > D[items].cumsum(axis=1)).sum(axis=1)
        votes = Votes.from_table(items, np.arange(len(items)), labels)
        counted, shares = (
            LDL4C().fit(X[:200], y).score(X[200:], D[200:]) for y in (votes, np.asarray(votes))
        )
        gains.append(counted - shares)
    assert np.mean(gains) > 0.01


@pytest.mark.parametrize("factors", [[1, 3, 2], [0.5, 1.7, 0.1]])
def test_class_weights_on_plain_labels_are_sample_weights(factors):
    y = D[TRAIN].argmax(axis=1)
    by_class = LDL4C(class_weight=dict(enumerate(factors))).fit(X[TRAIN], y)
    assert_allclose(by_class.coef_, LDL4C().fit(X[TRAIN], y, np.take(factors, y)).coef_, atol=1e-7)


def test_balanced_weights_count_as_repeats():
    counts, model = np.arange(300) % 3, LDL4C(class_weight="balanced")
    repeated = clone(model).fit(X[TRAIN].repeat(counts, axis=0), D[TRAIN].repeat(counts, axis=0))
    assert_allclose(model.fit(X[TRAIN], D[TRAIN], counts).coef_, repeated.coef_, atol=1e-7)


@single_and_search
def test_balancing_finds_a_rare_label(model):
    rng = np.random.default_rng(0)
    share = rng.binomial(5, expit(0.7 * X[:, 0] / X[:, 0].std() - 1.5)) / 5
    rare = np.column_stack([1 - share, share])
    plain, balanced = (
        balanced_accuracy_score(
            share[TEST] > 0.5, fitted.fit(X[TRAIN], rare[TRAIN]).predict(X[TEST])
        )
        for fitted in (clone(model), clone(model).set_params(class_weight="balanced"))
    )
    assert balanced > plain + 0.08


@pytest.mark.heavy
@pytest.mark.parametrize(("tol", "agreement"), [(1e-4, 1e-4), (1e-10, 1e-8)])
def test_iterating_in_float32_ends_at_the_same_objective(monkeypatch, tol, agreement):
    X, D = make_label_distributions(2100, 128, 4, n_votes=5, random_state=0)
    X += 1e5
    double = LDL4C(tol=tol, standardize=False).fit(X, D)
    monkeypatch.setattr(precision, "_LARGE_ENTRIES", 1)
    mixed = clone(double).fit(X, D)
    history = mixed.objective_history_
    assert history[1] != double.objective_history_[1]
    assert history[-1] == pytest.approx(double.objective_history_[-1], rel=agreement)


@pytest.mark.heavy
@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("n_landmarks", [300, 700])
def test_a_float32_kernel_map_of_smooth_data_gives_its_stated_objective(kernel, n_landmarks):
    X, D = make_label_distributions(900, 2, 3, random_state=0)
    model = LDL4C(0.1, kernel=kernel, n_landmarks=n_landmarks, calibrate=False)
    model.fit(np.float32(X), D)
    scaled = model.landmarks_ * model.feature_factors_
    K = pairwise_kernels(scaled, metric=kernel, gamma=model.gamma_)
    terms = {"margin": model.margin_, "margin_weight": model.margin_weight_, "hinge": False}
    expected = paper_objective(np.log(model.predict_proba(X)), D, **terms)
    expected += 0.1 / 2 * np.sum(model.dual_coef_ @ K * model.dual_coef_)
    assert model.objective_history_[-1] == pytest.approx(expected, rel=1e-3)
