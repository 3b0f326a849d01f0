import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from steadfit import LDL4C, Votes
from steadfit.datasets import make_label_distributions
from steadfit.metrics import get_scorer
from steadfit.model_selection import DistributionKFold, cross_val_predict_proba

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, D = make_label_distributions(60, 4, 3, random_state=0)


class Mean(ClassifierMixin, BaseEstimator):
    """Predicts the mean training distribution."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.asarray(getattr(y, "columns", range(np.shape(y)[1])))
        self.mean_ = np.average(np.asarray(y), axis=0, weights=sample_weight)
        return self

    def predict_proba(self, X):
        return np.tile(self.mean_, (np.shape(X)[0], 1))


def folds(cv, y):
    return [test.tolist() for _, test in cv.split(np.zeros(len(y)), y)]


def test_it_is_stratified_k_fold_on_the_top_label():
    top = D.argmax(axis=1)
    for y in (D, D.tolist(), pd.DataFrame(D), top, top[:, None], np.array(list("zam"))[top]):
        assert folds(DistributionKFold(), y) == folds(StratifiedKFold(), top)


@given(st.lists(st.integers(0, 7), min_size=5, max_size=40), st.integers(2, 5), st.booleans())
def test_folds_are_a_balanced_partition_however_rare_the_labels(top, k, shuffle):
    y = np.eye(8)[top]
    splits = list(DistributionKFold(k, shuffle=shuffle, random_state=shuffle or None).split(y, y))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in splits)
    counts = np.array([y[test].sum(axis=0) for _, test in splits])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize("y", [D, np.arange(20)])
def test_the_seed_decides_the_shuffle(y):
    cv = DistributionKFold(shuffle=True, random_state=0)
    assert folds(cv, y) == folds(cv, y) != folds(DistributionKFold(shuffle=True, random_state=1), y)


def test_rows_with_no_votes_are_shared_out():
    votes = Votes.from_counts([[1, 0], [1, 0], [0, 0], [0, 0]])
    assert folds(DistributionKFold(2), votes) == [[0, 2], [1, 3]]


def test_a_parameter_that_is_one_number_is_not_split():
    model, weight = LDL4C(alpha=1.0), {"sample_weight": np.float64(1)}
    assert_array_equal(
        cross_val_predict_proba(model, X, D, cv=2, params=weight),
        cross_val_predict_proba(model, X, D, cv=2),
    )


def test_an_estimator_may_number_the_labels_but_not_rename_them():
    class Renaming(Mean):
        def fit(self, X, y):
            return super().fit(X, y.add_prefix("is "))

    class Numbering(Mean):
        def fit(self, X, y):
            return super().fit(X, y.to_numpy())

    y = pd.DataFrame(D, columns=list("abc"))
    assert_allclose(*(cross_val_predict_proba(one, X, y) for one in (Numbering(), Mean())))
    with pytest.raises(ValueError, match="labels that y lacks"):
        cross_val_predict_proba(Renaming(), X, y)


def test_a_search_takes_the_splitter():
    model, cv = make_pipeline(StandardScaler(), Mean()), DistributionKFold(3)
    assert np.isfinite(
        GridSearchCV(model, {}, cv=cv, scoring=get_scorer("cosine")).fit(X, D).best_score_
    )


def test_a_group_stays_in_one_fold():
    groups, y = np.arange(60) // 4, np.r_[3, D.argmax(axis=1)[1:]]
    tests = [test for _, test in DistributionKFold(3).split(X, y, groups)]
    assert sorted(np.concatenate(tests)) == list(range(60))
    assert [len(set(groups[test])) for test in tests] == [len(test) / 4 for test in tests]
    with pytest.raises(ValueError, match="more than the 2 groups"):
        DistributionKFold(3).split(X, y, groups % 2)


def test_a_regressor_is_fitted_to_the_shares_of_the_rows_with_votes():
    votes = Votes.from_counts([[2, 0], [1, 1], [0, 0], [0, 3]], classes=["no", "yes"])
    H = cross_val_predict_proba(DummyRegressor(), X[:4], votes, cv=KFold(4))
    assert_allclose(H[:, 0], [0.25, 0.5, 0.5, 0.75])
    H = cross_val_predict_proba(DummyRegressor(), X[:4], list("aabb"), cv=KFold(2))
    assert_allclose(H[:, 0], [0, 0, 1, 1])


def test_metadata_is_routed_to_the_splitter_and_the_estimator():
    groups, weights = np.arange(60) % 2, np.arange(60.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(Mean().set_fit_request(sample_weight="w"))
        for cv in (LeaveOneGroupOut(), DistributionKFold(2)):
            H = cross_val_predict_proba(model, X, D, cv=cv, params={"groups": groups, "w": weights})
            assert_allclose(H[0], np.average(D[1::2], axis=0, weights=weights[1::2]))
            again = cross_val_predict_proba(
                model, X, D, cv=cv, groups=groups, params={"w": weights}
            )
            assert_array_equal(again, H)
        assert cross_val_predict_proba(model, X, D).shape == D.shape
        with pytest.raises(ValueError, match="set_fit_request"):
            cross_val_predict_proba(Mean(), X, D, params={"sample_weight": weights})


@pytest.mark.parametrize("convert", [np.array, list, sp.coo_matrix, pd.DataFrame])
def test_predictions_come_from_the_other_rows(convert):
    y = pd.DataFrame([[1, 0], [0.5, 0.5], [0.2, 0.8]], columns=["z", "a"], index=[2, 0, 1])
    y = y.reset_index(drop=True) if convert is pd.DataFrame else y
    weights = pd.Series([1, 1, 3], index=y.index)
    H = cross_val_predict_proba(Mean(), convert(X[:3]), y, cv=3, params={"sample_weight": weights})
    assert_allclose(H, [[0.275, 0.725], [0.4, 0.6], [0.75, 0.25]])


@pytest.mark.parametrize("labels", [list("abbccc"), [1, 2, 2, 5, 5, 5]])
def test_a_class_that_a_training_fold_lacks(labels):
    H = cross_val_predict_proba(DummyClassifier(), X[:6], labels, cv=KFold(2))
    assert_allclose(H, [[0, 0, 1]] * 3 + [[1 / 3, 2 / 3, 0]] * 3)


def test_other_splitters_and_precomputed_distances():
    expected = cross_val_predict_proba(Mean(), X, D)
    for cv in (None, StratifiedKFold(), DistributionKFold().split(X, D)):
        assert_array_equal(cross_val_predict_proba(Mean(), X, D, cv=cv), expected)
    H = cross_val_predict_proba(Mean(), X, D, cv=LeaveOneGroupOut(), groups=np.arange(60) % 2)
    assert_allclose(H[0], D[1::2].mean(axis=0))
    model, top = KNeighborsClassifier(metric="precomputed"), D.argmax(axis=1)
    assert_array_equal(
        cross_val_predict_proba(model, pairwise_distances(X), top),
        cross_val_predict(KNeighborsClassifier(), X, top, method="predict_proba"),
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DistributionKFold(1), "n_splits"),
        (lambda: DistributionKFold(random_state=0), "shuffle=True"),
        (lambda: DistributionKFold().split(X), "y is None"),
        (lambda: DistributionKFold().split(X[:4], D[:4]), "more than the 4 rows"),
        (lambda: DistributionKFold().split(X[:9], D), "9 rows but y has 60"),
        (lambda: DistributionKFold().split(X, D * 5), "normalise"),
        (lambda: DistributionKFold().split(X, sp.csr_matrix(D)), "toarray"),
        (lambda: cross_val_predict_proba(Mean(), X, D, cv=ShuffleSplit()), "exactly one"),
        (lambda: cross_val_predict_proba(LinearSVC(), X, D), "predict_proba"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
