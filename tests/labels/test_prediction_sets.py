import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from steadfit import LDL4C, PredictionSets, Votes, load, save
from steadfit.datasets import make_label_distributions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, D = make_label_distributions(8200, 5, 4, n_votes=3, random_state=0)
LABELS = D.argmax(axis=1)
MODEL = LDL4C().fit(X[:200], D[:200])


class Echo(BaseEstimator):
    classes_ = np.array([0, 1])

    def predict_proba(self, X):
        return np.column_stack([X, 1 - np.asarray(X)])


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("y", [D, LABELS, Votes.from_counts(np.round(3 * D))])
def test_sets_cover_what_they_promise(y, coverage):
    shares = np.eye(4)[y] if np.ndim(y) == 1 else np.asarray(y)
    for model in (MODEL, LogisticRegression(C=0.01).fit(X[:30], LABELS[:30])):
        sets = PredictionSets(model, coverage).fit(X[200:4200], y[200:4200])
        covered = np.sum(sets.predict_set(X[4200:]) * shares[4200:]) / 4000
        assert covered == pytest.approx(coverage, abs=0.025)
        assert sets.score(X[4200:], y[4200:]) == pytest.approx(covered)


def test_the_threshold_is_the_conformal_quantile():
    scores = np.arange(1, 20) / 20
    # The 18th highest, and then the 19th.
    assert PredictionSets(Echo(), 0.9).fit(scores, [0] * 19).threshold_ == pytest.approx(0.1)
    assert PredictionSets(Echo(), 0.95).fit(scores, [0] * 19).threshold_ == pytest.approx(0.05)
    small = PredictionSets(Echo(), 0.9).fit(scores, [0] * 19, sample_weight=np.full(19, 0.001))
    assert small.threshold_ == pytest.approx(0.1)


def test_a_promise_that_cannot_be_kept_gives_full_sets_and_a_warning():
    with pytest.warns(UserWarning, match="at least 9 held-out rows"):
        assert PredictionSets(MODEL).fit(X[:8], D[:8]).predict_set(X).all()
    with pytest.warns(UserWarning, match=r"cannot predict, \[7\]"):
        PredictionSets(MODEL).fit(X[:90], np.where(np.arange(90) < 30, 7, LABELS[:90]))


@pytest.mark.parametrize("per_label", [False, True])
def test_a_clone_keeps_the_fitted_model_and_a_file_holds_both(tmp_path, per_label):
    sets = clone(PredictionSets(MODEL, 0.8, per_label=per_label)).fit(X[200:400], D[200:400])
    save(sets, tmp_path / "sets.npz")
    assert_array_equal(load(tmp_path / "sets.npz").predict_set(X), sets.predict_set(X))


def test_bad_arguments():
    for coverage in (0, 1, 90, "0.9", np.nan):
        with pytest.raises(ValueError, match="coverage must"):
            PredictionSets(MODEL, coverage).fit(X, D)
    with pytest.raises(TypeError, match="predict_proba"):
        PredictionSets(SVC()).fit(X, D)
    with pytest.raises(NotFittedError):
        PredictionSets(LDL4C()).fit(X, D)
    with pytest.raises(NotFittedError):
        PredictionSets(MODEL).predict_set(X)


def test_the_sets_and_the_users_model_do_not_change_each_other(tmp_path):
    for model in (LogisticRegression(), LDL4C()):
        sets = PredictionSets(model.fit(X[:200], LABELS[:200])).fit(X[200:400], LABELS[200:400])
        expected, coverage = sets.predict_set(X), sets.score(X, LABELS)
        model.fit(X[:200], LABELS[:200] % 3)
        assert_array_equal(sets.predict_set(X), expected)
        assert sets.score(X, LABELS) == coverage
    save(sets, tmp_path / "sets.npz")
    assert_array_equal(load(tmp_path / "sets.npz").predict_set(X), expected)
    assert clone(sets).set_params(estimator__alpha=7).estimator.alpha == 7 != model.alpha


def test_per_label_keeps_the_promise_for_a_rare_label():
    rng = np.random.default_rng(0)
    is_rare = rng.random(30_000) < 0.06
    rows = rng.normal(is_rare[:, None], size=(30_000, 1))
    model = LogisticRegression().fit(rows[:1000], is_rare[:1000])
    held_out, new = slice(1000, 15_000), slice(15_000, None)
    covered = {}
    for per_label in (False, True):
        sets = PredictionSets(model, per_label=per_label).fit(rows[held_out], is_rare[held_out])
        in_set = sets.predict_set(rows[new])
        covered[per_label] = in_set[~is_rare[new], 0].mean(), in_set[is_rare[new], 1].mean()
    assert covered[False][1] < 0.1
    assert covered[True] == pytest.approx((0.9, 0.9), abs=0.03)


def test_per_label_covers_each_labels_share_of_the_votes():
    in_set = (
        PredictionSets(MODEL, per_label=True).fit(X[200:4200], D[200:4200]).predict_set(X[4200:])
    )
    assert (in_set * D[4200:]).sum(axis=0) / D[4200:].sum(axis=0) == pytest.approx(0.9, abs=0.03)


def test_per_label_thresholds_are_each_labels_conformal_quantile():
    scores, y = np.r_[np.arange(1, 20) / 20, [0.5] * 8], [0] * 19 + [1] * 8
    with pytest.warns(UserWarning, match=r"will hold 1. .*at least 9 held-out rows"):
        sets = PredictionSets(Echo(), per_label=True).fit(scores, y)
    assert sets.threshold_ == pytest.approx([0.1, 0])
    with pytest.raises(ValueError, match=r"cannot predict, \[2\]"):
        PredictionSets(Echo(), per_label=True).fit(scores, [2, *y[1:]])


@pytest.mark.parametrize("per_label", [False, True])
def test_a_trees_full_sets_are_explained(per_label):
    tree = DecisionTreeClassifier(random_state=0).fit(X[:200], LABELS[:200])
    with pytest.warns(
        UserWarning, match="exactly 0 in more than 10% of the rows, as a single tree"
    ):
        sets = PredictionSets(tree, per_label=per_label).fit(X[200:900], LABELS[200:900])
    assert sets.predict_set(X).all()
