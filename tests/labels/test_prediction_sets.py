import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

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


def test_a_clone_keeps_the_fitted_model_and_a_file_holds_both(tmp_path):
    sets = clone(PredictionSets(MODEL, 0.8)).fit(X[200:400], D[200:400])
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
