import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

from steadfit import LDL4C, LDL4CCV, load, save
from steadfit._ldl.cv import compact
from steadfit.datasets import make_label_distributions
from steadfit.metrics import get_scorer

X, D = make_label_distributions(240, 6, 3, n_votes=5, random_state=0)
LINEAR = {"kernels": ["linear"], "alphas": [1000.0, 30.0, 1.0], "margins": [0.3]}


@pytest.mark.parametrize(
    ("scoring", "peer_scoring"),
    [
        (None, None),
        ("neg_kl_divergence", get_scorer("neg_kl_divergence")),
        ("f1_micro", None),
        (get_scorer("cosine"), get_scorer("cosine")),
    ],
)
def test_scores_match_a_grid_search(backend, scoring, peer_scoring):
    shared = {"calibrate": False, "standardize": False, "backend": backend}
    model = LDL4CCV(cv=KFold(4), scoring=scoring, **LINEAR, **shared).fit(X, D)
    grid = {"alpha": LINEAR["alphas"]}
    peer = GridSearchCV(LDL4C(margin=0.3, **shared), grid, cv=KFold(4), scoring=peer_scoring)
    expected = peer.fit(X, D).cv_results_["mean_test_score"]
    assert_allclose(model.cv_results_["mean_test_score"], expected, atol=0.015)
    assert model.best_score_ == model.cv_results_["mean_test_score"].max()


@pytest.mark.parametrize(
    "shared",
    [
        {},
        {"standardize": False, "fit_intercept": False, "class_weight": {0: 3}},
        {
            "kernels": ["rbf"],
            "n_landmarks": 30,
            "search_landmarks": 10,
            "random_state": 5,
            "loss": "kl",
        },
    ],
)
def test_the_single_best_is_the_model_of_best_params(shared):
    rows = X * [30, 1, 1, 1, 1, 0.1]
    model = LDL4CCV(n_best=1, calibrate=False, tol=1e-7, **LINEAR | shared).fit(rows, D)
    expected = LDL4C(**model.best_params_).fit(rows, D).predict_proba(rows)
    assert_allclose(model.predict_proba(rows), expected, atol=0.01)
    assert model.best_params_ in model.cv_results_["params"]


@pytest.fixture(scope="module")
def ensemble():
    """Members of each kind of kernel, with two margins."""
    grid = {"gammas": [0.05, 0.2], "alphas": [3.0], "margins": [0.3, 0.05]}
    return LDL4CCV(n_best=10, cv=2, n_landmarks=200, search_landmarks=20, **grid).fit(X, D)


def test_the_weights_undo_each_margins_logits_and_the_temperature(ensemble):
    shares = np.array([1 / np.log(1 + 3 * member.margin_) for member in ensemble.estimators_])
    assert len(set(shares)) == 2 and ensemble.temperature_ != 1
    assert_allclose(ensemble.estimator_weights_, shares / shares.sum() / ensemble.temperature_)
    logits = [np.log(member.predict_proba(X)) for member in ensemble.estimators_]
    expected = softmax(np.tensordot(ensemble.estimator_weights_, logits, 1), axis=1)
    assert_array_equal(ensemble.predict(X), expected.argmax(axis=1))
    raw = clone(ensemble).set_params(calibrate=False).fit(X, D)
    expected = softmax(ensemble.temperature_ * np.log(expected), axis=1)
    assert_allclose(raw.predict_proba(X), expected, atol=1e-10)
    assert_allclose(raw.predict_proba(X[7:8]), expected[7:8], atol=1e-10)
    assert not hasattr(ensemble, "coef_")


def test_landmarks_are_stored_once_however_often_a_model_is_copied(ensemble, tmp_path):
    save(pickle.loads(pickle.dumps(ensemble)), tmp_path / "first.npz")
    save(load(tmp_path / "first.npz"), tmp_path / "second.npz")
    with np.load(tmp_path / "second.npz") as arrays:
        assert [arrays[name].shape for name in arrays].count((200, 6)) == 1


@pytest.mark.heavy
def test_a_search_in_float32_reaches_the_float64_model():
    X, D = make_label_distributions(700, 5, 3, n_votes=5, random_state=0)
    grid = {"kernels": ["rbf"], "gammas": [0.2], "alphas": [1.0, 3.0], "margins": [0.3]}
    search = LDL4CCV(n_best=2, cv=2, n_landmarks=600, search_landmarks=400, **grid).fit(X, D)
    for member, tolerance in zip(search.estimators_, (0.01, 0.05), strict=True):
        exact = clone(member).set_params(tol=1e-8).fit(X, D)
        assert_allclose(member.predict_proba(X), exact.predict_proba(X), atol=tolerance)


@pytest.mark.heavy
@pytest.mark.parametrize(("offset", "most_bytes"), [(0, 0.55), (1e6, 0.9)])
def test_rounded_members_take_fewer_bytes_and_predict_alike(
    monkeypatch, tmp_path, offset, most_bytes
):
    X, D = make_label_distributions(600, 20, 3, n_votes=5, random_state=0)
    X += offset
    grid = {"kernels": ["rbf"], "gammas": [0.02], "alphas": [3.0, 10.0, 30.0], "margins": [0.3]}
    search = LDL4CCV(n_best=3, cv=2, search_landmarks=50, **grid)
    save(search.fit(X, D), tmp_path / "rounded.npz")
    rounded = load(tmp_path / "rounded.npz")
    monkeypatch.setattr(compact, "_LEAST_LANDMARKS", np.inf)
    search.fit(X, D)
    assert_allclose(rounded.predict_proba(X), search.predict_proba(X), atol=1e-3)
    small, whole = (
        members[0].landmarks_.nbytes + sum(member.dual_coef_.nbytes for member in members)
        for members in (rounded.estimators_, search.estimators_)
    )
    assert small < most_bytes * whole


def test_linear_members_merge_into_coefficients():
    model = LDL4CCV(n_best=3, calibrate=False, **LINEAR).fit(X, D)
    assert_allclose(model.predict_proba(X), softmax(X @ model.coef_.T + model.intercept_, axis=1))
    parts = [member.coef_ for member in model.estimators_]
    assert_allclose(model.coef_, np.tensordot(model.estimator_weights_, parts, 1))


@pytest.mark.heavy
@pytest.mark.parametrize("scoring", [None, "neg_kl_divergence"])
def test_dropped_candidates_have_no_invented_scores(scoring):
    X, D = make_label_distributions(1200, 6, 3, n_votes=5, random_state=0)
    shared = {"kernels": ["linear", "laplacian"], "n_landmarks": 30, "cv": 3, "scoring": scoring}
    shared["tol"] = 1e-6  # both runs then reach the minima, however they start
    raced, full = (LDL4CCV(drop_early=drops, **shared).fit(X, D) for drops in ("auto", False))
    found, truth = (
        np.array([m.cv_results_[f"split{k}_test_score"] for k in range(3)]) for m in (raced, full)
    )
    results, was_scored = raced.cv_results_, ~np.isnan(found)
    finished = was_scored.all(axis=0)
    assert np.isfinite(truth).all() and 6 <= finished.sum() <= 12
    assert_array_equal(results["n_splits_scored"], was_scored.sum(axis=0))
    assert_allclose(found[was_scored], truth[was_scored], atol=0.015)
    assert_allclose(results["mean_test_score"], found.mean(axis=0))
    assert_allclose(results["std_test_score"], found.std(axis=0))
    assert results["rank_test_score"][finished].max() < results["rank_test_score"][~finished].min()
    assert raced.best_score_ == np.nanmax(results["mean_test_score"]) > full.best_score_ - 0.01


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["threading", "multiprocessing", "sequential"])
def test_any_joblib_backend_gives_the_same_model(name):
    model = LDL4CCV(kernels=["linear", "rbf"], gammas=[0.1], margins=[0.3], cv=2, n_landmarks=20)
    expected = model.set_params(scoring="neg_log_loss").fit(X, D).predict_proba(X)
    with joblib.parallel_config(name, n_jobs=2):
        assert_allclose(model.fit(X, D).predict_proba(X), expected, atol=1e-9)


def test_verbose_counts_every_candidate_and_fold(capsys):
    LDL4CCV(verbose=2, drop_early=True, kernels=["linear"], cv=[(np.arange(240),) * 2] * 3).fit(
        X, D
    )
    assert "fit 50/50: " in capsys.readouterr().out


def test_too_many_landmarks_are_refused_before_the_search():
    X, D = make_label_distributions(200_000, 2, 2, random_state=0)
    with pytest.raises(ValueError, match="n_landmarks=200,000 needs about"):
        LDL4CCV(n_landmarks=10**6, scoring=lambda *_: pytest.fail("it searched")).fit(X, D)


def test_it_picks_a_kernel_where_one_is_needed():
    X, y = make_circles(150, noise=0.05, factor=0.5, random_state=0)
    model = LDL4CCV().fit(X[:100], y[:100])
    assert model.best_params_["kernel"] != "linear"
    assert len(model.estimators_) == len(model.cv_results_["params"]) / 8
    assert model.score(X[100:], y[100:]) > 0.95


def test_the_result_does_not_depend_on_n_jobs():
    one, two = (LDL4CCV(gammas=[0.1], margins=[0.3], n_jobs=n).fit(X, D) for n in (1, 2))
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_sorted_rows_are_shuffled_into_folds():
    order = np.argsort(D.argmax(axis=1))
    in_order, mixed = (LDL4CCV(cv=3, **LINEAR).fit(X[rows], D[rows]) for rows in (order, ...))
    assert in_order.best_score_ == pytest.approx(mixed.best_score_, abs=0.05)


def test_groups_go_to_the_splitter():
    groups = np.arange(len(X)) % 4
    splits = list(GroupKFold(4).split(X, groups=groups))
    by_group = LDL4CCV(cv=GroupKFold(4), **LINEAR).fit(X, D, groups=groups)
    assert by_group.best_score_ == LDL4CCV(cv=splits, **LINEAR).fit(X, D).best_score_
    with pytest.raises(ValueError, match="groups needs a cv"):
        LDL4CCV().fit(X, D, groups=groups)


@pytest.mark.parametrize("same", [{"cv": None}, {"n_threads": 4, "n_jobs": 2}])
def test_options_that_change_nothing(same):
    expected = LDL4CCV(**LINEAR).fit(X, D).predict_proba(X)
    assert_array_equal(LDL4CCV(**LINEAR | same).fit(X, D).predict_proba(X), expected)


def test_with_many_labels_only_an_average_is_cut_short():
    X, D = make_label_distributions(100, 5, 80, random_state=0)
    search = LDL4CCV(kernels=["linear"], margins=[0.03], cv=2)
    averaged = clone(search).set_params(n_best=2).fit(X, D)
    assert averaged.converged_ and averaged.n_iter_ == 36
    assert clone(search).set_params(n_best=1).fit(X, D).n_iter_ > 36
    assert averaged._model.heads.shares.mixing is None  # it would have 64 entries for each row


def test_members_keep_their_own_class_weights_and_best_params_leave_the_seed_free():
    weights = {0: 2.0, 1: 1.0, 2: 1.0}
    options = LINEAR | {"kernels": ["rbf"], "gammas": [0.1], "n_landmarks": 20, "random_state": 0}
    model = LDL4CCV(class_weight=weights, **options).fit(X, D)
    weights[0] = 9.0
    assert model.estimators_[0].class_weight[0] == 2
    assert "random_state" not in model.best_params_
