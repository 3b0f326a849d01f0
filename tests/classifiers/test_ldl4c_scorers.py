"""LDL4CCV's scorers, against GridSearchCV and LogisticRegressionCV on the same folds."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import metrics
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate

from steadfit import LDL4C, LDL4CCV, Votes
from steadfit.datasets import make_label_distributions, votes_to_distribution
from steadfit.metrics import get_scorer, kl_divergence

X, D = make_label_distributions(240, 6, 3, n_votes=5, random_state=0)
TOP, WEIGHTS, GROUPS = D.argmax(axis=1), 1.0 + np.arange(240) % 3, np.arange(240) % 8
LINEAR = {"kernels": ["linear"], "alphas": [1000.0, 30.0, 1.0], "margins": [0.3]}

pytestmark = pytest.mark.filterwarnings("ignore:The best model")


def scores(scoring, y, **options):
    return LDL4CCV(scoring=scoring, **LINEAR | options).fit(X, y).cv_results_["mean_test_score"]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(
    ("scoring", "y"),
    [
        ("recall", np.where(TOP == 0, 1, 2)),
        ("f1", np.where(TOP == 0, 1, 2)),
        ("neg_mean_absolute_error", np.take([1, 2, 10], TOP)),
    ],
)
def test_scorers_see_the_users_labels(scoring, y):
    peer = GridSearchCV(
        LDL4C(margin=0.3), {"alpha": LINEAR["alphas"]}, cv=KFold(4), scoring=scoring
    )
    expected = peer.fit(X, y).cv_results_["mean_test_score"]
    assert_allclose(scores(scoring, y, cv=KFold(4)), expected, rtol=0.1, atol=0.02)


@pytest.mark.filterwarnings("ignore:The labels of y are not in sorted order")
@pytest.mark.parametrize(
    "name", ["neg_log_loss", "neg_brier_score", "top_k_accuracy", "f1_weighted"]
)
@pytest.mark.parametrize("classes", [["a", "b", "c"], ["c", "a", "b"]])
def test_scikit_learns_objects_take_votes_and_tables(name, classes):
    if name == "neg_brier_score" and sklearn.__version__ < "1.7":
        pytest.skip("scikit-learn's Brier score takes only two labels")
    counts = np.rint(5 * D) + np.eye(3)[TOP]  # with no ties, which go by the order of the labels
    expected = scores(name, counts / 6)
    for y in (
        Votes.from_counts(counts, classes=classes),
        pd.DataFrame(counts / 6, columns=classes),
    ):
        assert_allclose(scores(metrics.get_scorer(name), y), expected, atol=1e-6)


def test_a_metric_of_distributions_gets_them():
    scorer = metrics.make_scorer(
        kl_divergence, greater_is_better=False, response_method="predict_proba"
    )
    assert_allclose(scores(scorer, D), scores("neg_kl_divergence", D))


@pytest.mark.parametrize(
    ("scoring", "metric"),
    [
        ("roc_auc_ovr", lambda y, P: metrics.roc_auc_score(y, P[:, 1])),
        ("roc_auc_ovo", lambda y, P: metrics.roc_auc_score(y, P[:, 1])),
        (metrics.get_scorer("neg_log_loss"), lambda y, P: -metrics.log_loss(y, P)),
    ],
)
def test_a_fold_that_lacks_a_label_is_scored_on_the_others(scoring, metric):
    test, shared = np.flatnonzero(TOP < 2), {"calibrate": False}
    (found,) = scores(scoring, D, cv=[(np.arange(240), test)], alphas=[30.0], **shared)
    P = LDL4C(30.0, margin=0.3, **shared).fit(X, D).predict_proba(X[test])[:, :2]
    assert found == pytest.approx(metric(TOP[test], P / P.sum(axis=1, keepdims=True)), abs=0.02)


def test_a_fold_with_one_label_is_left_out_of_an_auc():
    y = D[:, 0] > 0.5
    folds = [(np.arange(240), test) for test in (np.flatnonzero(y), np.arange(100))]
    results = LDL4CCV(scoring="roc_auc", cv=folds, **LINEAR).fit(X, y).cv_results_
    assert np.isnan(results["split0_test_score"]).all()
    assert_array_equal(results["mean_test_score"], results["split1_test_score"])


def test_a_scorer_may_ask_for_the_chance_of_the_top_label():
    def excess(estimator, X, y):
        return estimator.predict_top_proba(X).max(axis=1).mean() - estimator.score(X, y)

    assert np.abs(scores(excess, D, alphas=[30.0])) < 0.06


def test_a_scorers_own_error_is_raised():
    def broken(estimator, X, y):
        raise ValueError("a mistake of mine")

    with pytest.raises(ValueError, match="a mistake of mine"):
        scores(broken, D)


def test_a_scorer_is_given_the_weights_only_if_it_takes_them():
    def total_weight(estimator, X, y, sample_weight=None):
        return sample_weight.sum()

    assert LDL4CCV(scoring=total_weight, **LINEAR).fit(X, D, WEIGHTS).best_score_ == 480 / 5
    unweighted = LDL4CCV(scoring=lambda estimator, X, y: len(estimator.predict(X)), **LINEAR)
    assert unweighted.fit(X, D, WEIGHTS).best_score_ == 240 / 5


def test_routing_follows_the_scorers_request(routing):
    def total(y, predicted, sample_weight=None, cost=None):
        return sum(part.sum() for part in (sample_weight, cost) if part is not None)

    def best(scorer, **params):
        return LDL4CCV(scoring=scorer, **LINEAR).fit(X, TOP, WEIGHTS, **params).best_score_

    scorer = metrics.make_scorer(total)
    with pytest.raises(UnsetMetadataPassedError):
        best(scorer)
    assert best(scorer.set_score_request(sample_weight=True)) == 480 / 5
    assert best(scorer.set_score_request(sample_weight=False)) == 0
    assert best(scorer.set_score_request(cost="price"), price=np.ones(240)) == 240 / 5


@pytest.mark.parametrize("scoring", [None, "f1_micro", get_scorer("accuracy")])
def test_routing_passes_groups_and_weights_through_an_outer_split(routing, scoring):
    model = LDL4CCV(cv=GroupKFold(3), scoring=scoring, **LINEAR)
    model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
    params = {"groups": GROUPS, "sample_weight": WEIGHTS}
    outer = cross_validate(model, X, TOP, cv=GroupKFold(2), params=params, return_estimator=True)
    train, _ = next(GroupKFold(2).split(X, groups=GROUPS))
    with sklearn.config_context(enable_metadata_routing=False):
        alone = LDL4CCV(cv=GroupKFold(3), **LINEAR).fit(
            X[train], TOP[train], WEIGHTS[train], GROUPS[train]
        )
    assert outer["estimator"][0].best_score_ == pytest.approx(alone.best_score_)


def test_other_arguments_need_routing():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        LDL4CCV().fit(X, D, price=WEIGHTS)


def test_a_score_that_leaves_predict_useless_is_reported():
    share = expit(0.3 * X[:, 0] - 1 + np.random.default_rng(0).normal(size=240))
    model = LDL4CCV(scoring="roc_auc", kernels=["linear"], alphas=[1e4])
    with pytest.warns(UserWarning, match="predicts 0 for nearly every.*class_weight='balanced'"):
        model.fit(X, np.column_stack([1 - share, share]))


def test_a_scorer_gets_the_distributions_of_summarised_votes():
    items = np.arange(len(X)).repeat(2)
    summarised = votes_to_distribution(items, TOP[items], order=np.arange(len(X)))
    found = scores(get_scorer("cosine"), summarised)
    assert_allclose(found, scores(get_scorer("cosine"), np.eye(3)[TOP]), atol=0.01)


def test_without_calibration_a_scorer_is_told_that_there_is_no_head():
    with pytest.raises(ValueError, match="calibrate=True"):
        scores(lambda model, X, y: model.predict_top_proba(X).mean(), D, calibrate=False)


def test_a_row_held_out_in_part_weighs_its_part():
    def total_weight(model, X, y, sample_weight):
        return sample_weight.sum()

    model = LDL4CCV(scoring=total_weight, **LINEAR).fit(X[:, :1] > 0, D, 5 * WEIGHTS)
    assert_allclose(model.cv_results_["mean_test_score"], WEIGHTS.sum())


def test_a_routed_argument_without_rows_arrives_whole(routing):
    def constant(y, predicted, value):
        return value

    scorer = metrics.make_scorer(constant).set_score_request(value=True)
    assert LDL4CCV(scoring=scorer, **LINEAR).fit(X, TOP, value=0.25).best_score_ == 0.25


def test_folds_that_cannot_be_scored_drop_no_candidate():
    def needs_two_labels(model, X, y):
        if len(set(y)) < 2:
            raise ValueError("one label")
        return -abs(np.log(np.abs(model.coef_).sum() / 5))

    rows, y = np.tile(X, (2, 1)), np.tile(TOP > 0, 2)
    one_label, mixed = np.flatnonzero(y)[:200], np.arange(200)
    folds = [(np.setdiff1d(np.arange(len(y)), test), test) for test in (one_label, mixed)]
    options = {"scoring": needs_two_labels, "kernels": ["linear"], "n_best": 1}
    model = LDL4CCV(cv=folds, **options).fit(rows, y)
    assert (model.cv_results_["n_splits_scored"] == 2).all()
    assert model.best_params_ == LDL4CCV(cv=folds[1:], **options).fit(rows, y).best_params_
