import pickle
from math import inf, log, sqrt

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance
from scipy.stats import entropy, wasserstein_distance
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from steadfit import metrics
from steadfit.datasets import make_label_distributions
from steadfit.metrics import get_scorer, get_scorer_names

D = np.array([[0.5, 0.5, 0], [0.2, 0.2, 0.6]])
H = np.array([[0.25, 0.75, 0], [0.1, 0.4, 0.5]])
BY_ROW = {
    "zero_one_loss": (1, 0),
    "error_probability": (0.5, 0.4),
    "chebyshev": (0.25, 0.2),
    "clark": (sqrt(1 / 9 + 1 / 25), sqrt(2 / 9 + 1 / 121)),
    "canberra": (1 / 3 + 1 / 5, 2 / 3 + 1 / 11),
    "kl_divergence": (0.5 * log(4 / 3), 0.6 * log(1.2)),
    "cosine": (0.5 / sqrt(0.5 * 0.625), 0.4 / sqrt(0.44 * 0.42)),
    "intersection": (0.75, 0.8),
    "earth_movers": (0.25, 0.2),
    "jensen_shannon": tuple(distance.jensenshannon(D, H, axis=1)),
    "plug_in_bound": (0.5, 0.4),
}
AS_IN_SCIKIT_LEARN = [
    "average_precision",
    "balanced_accuracy",
    "f1_macro",
    "neg_log_loss",
    "roc_auc",
]


class Echo(ClassifierMixin, BaseEstimator):
    """Predicts its input."""

    def __init__(self, classes=None):
        self.classes = classes

    def fit(self, X, y=None, sample_weight=None):
        self.classes_ = np.array(self.classes or range(np.shape(X)[1]))
        return self

    def predict_proba(self, X):
        return np.asarray(X)

    def predict(self, X):
        return self.classes_[np.argmax(X, axis=1)]


@pytest.mark.parametrize("name", BY_ROW)
def test_worked_values(name):
    metric, (a, b) = getattr(metrics, name), BY_ROW[name]
    assert type(metric(D, H)) is float
    assert metric(D.tolist(), H) == pytest.approx((a + b) / 2)
    assert metric(D[1], H[1]) == pytest.approx(b)
    assert metric(D, H, sample_weight=[1, 3]) == pytest.approx((a + 3 * b) / 4)
    true, pred = (pd.DataFrame(values, columns=list("abc")) for values in (D, H))
    assert metric(true, pred[list("cab")]) == pytest.approx((a + b) / 2)
    assert metric(true.iloc[1], pred[list("cab")].iloc[1]) == pytest.approx(b)


def test_zeros_ties_and_rounding():
    assert metrics.kl_divergence([1, 0], [0.5, 0.5]) == pytest.approx(0.693147)
    assert metrics.kl_divergence([[0.3, 0.3, 0.4]], [[0.5, 0.5, 0]]) == inf
    assert metrics.kl_divergence(np.eye(2), [[1, 0], [1, 0]], sample_weight=[1, 0]) == 0
    assert metrics.zero_one_loss([[0.4, 0.4, 0.2]], [[1, 0, 0]]) == 0
    assert metrics.chebyshev([[0.33] * 3], [[1 / 3] * 3]) == pytest.approx(0)


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_agreement_with_scipy(seed, m):
    rng = np.random.default_rng(seed)
    d, h = rng.multinomial(6, np.ones(m) / m, size=2) / 6
    assert metrics.chebyshev([d], [h]) == pytest.approx(distance.chebyshev(d, h))
    assert metrics.canberra([d], [h]) == pytest.approx(distance.canberra(d, h))
    assert metrics.cosine([d], [h]) == pytest.approx(1 - distance.cosine(d, h))
    assert metrics.kl_divergence([d], [h]) == pytest.approx(entropy(d, h))
    assert metrics.jensen_shannon([d], [h]) == pytest.approx(distance.jensenshannon(d, h))
    scale = rng.permutation(20)[:m]
    true, pred = (pd.DataFrame([row], columns=scale) for row in (d, h))
    assert metrics.earth_movers(true, pred) == pytest.approx(
        wasserstein_distance(scale, scale, d, h)
    )
    excess = metrics.error_probability([d], [h]) - (1 - d.max())
    assert -1e-12 <= excess <= metrics.plug_in_bound([d], [h]) + 1e-12


@pytest.mark.parametrize(
    ("true", "pred", "message"),
    [
        (D * 100, H, "D_true must sum to 1"),
        (D, H * np.nan, "D_pred contains NaN"),
        (D, H[:1], "must be equal"),
        ([0, 1, 0], [0, 0, 1], "vectors of labels"),
        (pd.DataFrame(D, columns=list("abc")), pd.DataFrame(H, columns=list("abd")), "Rename"),
        (pd.DataFrame(D, columns=list("aab")), H, "repeated column"),
    ],
)
def test_bad_pairs(true, pred, message):
    with pytest.raises(ValueError, match=message):
        metrics.clark(true, pred)


def test_the_papers_bounds():
    e = sqrt(log(20) / 4)
    assert metrics.excess_error_bound(D, H, radius=0.5, delta=0.1) == pytest.approx(18.45 + 6 * e)
    hinge = (1 + 0.5 / 0.2 + 1 - 0.1 / 0.2) / 2
    assert metrics.zero_one_bound(D, H, radius=0.5, margin=0.2, delta=0.1) == pytest.approx(
        hinge + 24 * np.e / (0.2 * sqrt(2)) + 3 * e
    )
    assert metrics.zero_one_bound(D, H, radius=1e3, margin=0.2) == inf
    for bad in ({"radius": -1}, {"margin": 0}, {"delta": 1}, {"delta": np.nan}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            metrics.zero_one_bound(D, H, **{"radius": 1, "margin": 0.1, **bad})


@pytest.mark.parametrize("name", sorted(set(get_scorer_names()) - set(AS_IN_SCIKIT_LEARN)))
def test_scorers_match_the_worked_values(name):
    a, b = BY_ROW.get(name.removeprefix("neg_"), (0, 1))
    expected = (a + 3 * b) / (-4 if name.startswith("neg_") else 4)
    scorer = pickle.loads(pickle.dumps(get_scorer(name)))
    model = make_pipeline(FunctionTransformer(), Echo(list("abc"))).fit(H)
    frame = pd.DataFrame(D, columns=list("abc"))
    for y in (D, frame[list("cab")], pd.DataFrame(D)):
        assert scorer(model, H, y, sample_weight=[1, 3]) == pytest.approx(expected)
    assert scorer(Echo().fit(H), H, frame, sample_weight=[1, 3]) == pytest.approx(expected)


@pytest.mark.parametrize("m", [2, 3])
def test_scorers_on_labels_agree_with_scikit_learn(m):
    X, soft = make_label_distributions(60, 3, m, random_state=0)
    y = np.array(list("zam"))[soft.argmax(axis=1)]
    model, svc = LogisticRegression().fit(X, y), SVC().fit(X, y)
    for target in (y, list(y), y[:, None], pd.Series(y, dtype="category"), pd.get_dummies(y)):
        score = get_scorer("neg_kl_divergence")(model, X, target)
        assert score == pytest.approx(-log_loss(y, model.predict_proba(X)))
        assert get_scorer("accuracy")(svc, X, target) == pytest.approx(svc.score(X, y))


def test_labels_that_one_side_lacks():
    X, overlap = [[0.75, 0.25]], get_scorer("intersection")
    assert overlap(Echo(["a", "c"]).fit(X), X, ["c"]) == 0.25
    assert get_scorer("neg_kl_divergence")(Echo(["a", "c"]).fit(X), X, ["b"]) == -inf
    assert overlap(Echo([0, 2]).fit(X), X, [[0.5, 0.3, 0.2]]) == pytest.approx(0.7)
    fewer = pd.DataFrame([[0.9, 0.1]], columns=["c", "a"])
    assert overlap(Echo(list("abc")).fit(H), H[1:], fewer) == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1], "do not match"),
        ([[0.5, 0.5]] * 2, "do not match"),
        (pd.DataFrame(D, columns=list("abd")), "do not match"),
        (["a"], "2 rows but y has 1"),
        (["a", np.nan], "row 1"),
        (pd.Series(["a", None], dtype="string"), "row 1"),
        ([0.5, 0.5], "not a label"),
        (["a", 1], "mixes"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        get_scorer("accuracy")(Echo(list("abc")).fit(H), H, y)


def test_a_loss_is_not_a_scorer():
    with pytest.raises(ValueError, match=r"a loss has 'neg_' before.*'neg_clark'"):
        get_scorer("clark")


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_passes_weights_to_several_scorers(routing):
    if not routing and sklearn.__version__.startswith("1.6."):
        pytest.skip("scikit-learn 1.6 gives weights to scorers only through routing")
    scoring = {name: get_scorer(name) for name in get_scorer_names()}
    with sklearn.config_context(enable_metadata_routing=routing):
        model = Echo().set_fit_request(sample_weight=True) if routing else Echo()
        search = GridSearchCV(model, {}, scoring=scoring, refit=False, cv=KFold(2))
        search.fit(np.vstack([H, H]), np.vstack([D, D]), sample_weight=np.array([1, 3, 1, 3]))
    assert search.cv_results_["mean_test_accuracy"] == pytest.approx([0.75])


@pytest.mark.parametrize(("asked", "expected"), [(True, 0.75), ("w", 0.25), (False, 0.5)])
def test_a_scorer_says_which_weights_it_wants(asked, expected):
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("accuracy").set_score_request(sample_weight=asked)
        scorer = pickle.loads(pickle.dumps(scorer))
        params = {"sample_weight": np.array([1, 3, 1, 3])} | (
            {"w": [3, 1, 3, 1]} if asked == "w" else {}
        )
        model = Echo().set_fit_request(sample_weight=True)
        scores = cross_val_score(
            model, np.vstack([H, H]), np.vstack([D, D]), scoring=scorer, cv=KFold(2), params=params
        )
    assert scores == pytest.approx([expected] * 2)


def test_earth_movers_follows_the_scale():
    true = pd.DataFrame([[1, 0, 0]], columns=["low", "mid", "high"])
    pred = pd.DataFrame([[1, 0, 0]], columns=["high", "low", "mid"])
    assert metrics.earth_movers(true, pred) == 2
    assert metrics.earth_movers(pred, true, order=["low", "mid", "high"]) == 2
    assert metrics.earth_movers(["10", "2"], [[0, 1], [0, 1]]) == 4
    stars, last = pd.DataFrame([[1, 0, 0]], columns=[1, 2, 5]), [[0, 0, 1]]
    assert metrics.earth_movers(stars, last) == metrics.earth_movers(last, stars) == 4
    with pytest.raises(ValueError, match="order must list"):
        metrics.earth_movers(true, pred, order=["low", "high"])


@pytest.mark.parametrize("name", get_scorer_names())
def test_a_regressor_of_shares_is_scored_by_its_predict(name):
    X, soft = make_label_distributions(60, 3, 3, random_state=0)
    y = pd.DataFrame(soft, columns=list("abc"))
    for model in (ExtraTreesRegressor(3, min_samples_leaf=5), make_pipeline(Ridge())):
        shares = np.maximum(model.fit(X, y).predict(X), 0)
        shares /= shares.sum(axis=1, keepdims=True)
        for target in (y, y.idxmax(axis=1)):
            expected = get_scorer(name)(Echo(list("abc")).fit(shares), shares, target)
            assert get_scorer(name)(model, X, target) == pytest.approx(expected)
    with pytest.raises(ValueError, match="a share for each label"):
        get_scorer(name)(Ridge().fit(X, soft[:, 0]), X, y)
