"""Labels, rows and weights that must line up, in everything that reads a y."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from steadfit import LDL4C, CrowdLDL4C, PredictionSets, Votes, metrics
from steadfit._labels import apply_class_weights, class_weights, read_targets
from steadfit.datasets import make_label_distributions, votes_to_distribution
from steadfit.model_selection import cross_val_predict_proba

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, D = make_label_distributions(90, 4, 3, n_votes=2, random_state=0)
NAMES = np.array(["a", "b", "c"])
FRAME, SHARES = pd.DataFrame(X), pd.DataFrame(D, columns=NAMES)
MODEL = LDL4C().fit(X, SHARES)
P, TOP = MODEL.predict_proba(X), D.argmax(axis=1)
WEIGHTS = np.random.default_rng(0).random(90)


@pytest.mark.parametrize(
    "call",
    [
        lambda y: LDL4C().fit(FRAME, y),
        lambda y: LDL4C().fit(FRAME, y.idxmax(axis=1)),
        lambda y: LDL4C().fit(FRAME, D, sample_weight=y["a"] + 1),
        lambda y: LDL4C().fit(FRAME, Votes.from_counts(2 * y)),
        lambda y: CrowdLDL4C(1.0).fit(FRAME, Votes.from_counts(2 * SHARES), y.idxmax(axis=1)),
        lambda y: MODEL.score(FRAME, y),
        lambda y: metrics.clark(y, pd.DataFrame(P, columns=NAMES)),
        lambda y: cross_val_predict_proba(LDL4C(), FRAME, y, cv=2),
        lambda y: PredictionSets(MODEL).fit(FRAME, y),
    ],
)
def test_the_same_ids_in_another_order_give_a_warning(call):
    call(SHARES)
    call(SHARES.set_axis(np.arange(90) + 1000))
    with pytest.warns(UserWarning, match=r"different orders: row 0 .*\.index"):
        call(SHARES[::-1])


def test_unsorted_columns_keep_their_order_with_a_warning():
    with pytest.warns(UserWarning, match="not in sorted order.*roc_auc"):
        model = LDL4C().fit(X, SHARES[["c", "a", "b"]])
    assert list(model.classes_) == ["c", "a", "b"]
    expected = sklearn.metrics.roc_auc_score(
        TOP, model.predict_proba(X)[:, [1, 2, 0]], multi_class="ovr"
    )
    assert metrics.get_scorer("roc_auc")(model, X, NAMES[TOP]) == pytest.approx(expected)


@pytest.mark.parametrize("name", metrics.get_scorer_names())
def test_ties_go_by_the_estimators_classes(name):
    scorer = metrics.get_scorer(name)
    for columns in ("cba", "bca"):
        assert scorer(MODEL, X, SHARES[list(columns)]) == scorer(MODEL, X, D)


@pytest.mark.parametrize("m", [2, 3])
@pytest.mark.parametrize(
    "name",
    ["accuracy", "average_precision", "balanced_accuracy", "f1_macro", "neg_log_loss", "roc_auc"],
)
def test_top_label_scorers_agree_with_scikit_learn(name, m):
    y = NAMES[np.minimum(TOP, m - 1)]
    model = LogisticRegression().fit(X, y)
    theirs = sklearn.metrics.get_scorer(name + "_ovr" * (name == "roc_auc" and m > 2))
    if name == "average_precision":  # scikit-learn's scorer would rank by decision_function
        ranked = slice(1 if m == 2 else 0, None)
        one_hot, H = pd.get_dummies(y).to_numpy()[:, ranked], model.predict_proba(X)[:, ranked]
        expected = sklearn.metrics.average_precision_score(one_hot, H, sample_weight=WEIGHTS)
    else:
        expected = theirs(model, X, y, sample_weight=WEIGHTS)
    for target in (y, pd.get_dummies(y).iloc[:, ::-1], Votes.from_wide(y[:, None])):
        assert metrics.get_scorer(name)(model, X, target, WEIGHTS) == pytest.approx(expected)


def test_scorers_survive_a_label_that_is_never_top():
    rows = TOP < 2
    for name in ("neg_log_loss", "roc_auc", "balanced_accuracy"):
        assert np.isfinite(metrics.get_scorer(name)(MODEL, X[rows], D[rows]))


def test_metrics_take_gold_labels():
    expected = np.mean(P.argmax(axis=1) != TOP)
    named = pd.DataFrame(P, columns=NAMES)[["c", "a", "b"]]
    for gold, predicted in [(TOP, P), (TOP + 1, P), (NAMES[TOP], P), (NAMES[TOP], named)]:
        assert metrics.zero_one_loss(gold, predicted) == pytest.approx(expected)
    assert metrics.zero_one_loss(SHARES, MODEL.predict(X)) == pytest.approx(expected)
    assert metrics.kl_divergence([2, 2], P[:2]) == pytest.approx(-np.log(P[:2, 2]).mean())
    with pytest.raises(ValueError, match=r"columns=model\.classes_"):
        metrics.zero_one_loss(["a", "c"], P[:2])


def test_the_result_of_votes_to_distribution_is_a_y():
    result = votes_to_distribution(np.arange(90), NAMES[TOP])
    model = LDL4C().fit(X, result)
    assert_array_equal(model.predict(X), LDL4C().fit(X, NAMES[TOP]).predict(X))
    assert model.score(X, result) == 1 - metrics.zero_one_loss(result, model.predict_proba(X))
    assert cross_val_predict_proba(LDL4C(), X, result, cv=2).shape == (90, 3)


@pytest.mark.parametrize(
    "convert",
    [
        lambda y: y.astype(object),
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pd.Series(y, dtype="category"),
        pl.Series,
        pa.array,
        lambda y: pa.chunked_array([y[:40], y[40:]]),
    ],
)
def test_integer_labels_in_any_container(convert):
    targets = read_targets(convert(TOP + 5))
    assert (targets.classes.tolist(), targets.classes.dtype.kind) == ([5, 6, 7], "i")
    assert_array_equal(targets.top, TOP)


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_distributions_and_weights_in_any_frame(frame):
    y, weights = frame(dict(zip(NAMES.tolist(), D.T, strict=True))), frame({"w": WEIGHTS})
    expected = LDL4C().fit(X, SHARES, WEIGHTS)
    for given in (weights, weights["w"]):
        assert_allclose(LDL4C().fit(X, y, given).coef_, expected.coef_, atol=1e-12)
        assert MODEL.score(X, y, given) == pytest.approx(MODEL.score(X, D, WEIGHTS))
    assert_allclose(*(cross_val_predict_proba(LDL4C(), X, one, cv=2) for one in (y, SHARES)))


def test_half_stars():
    stars = TOP / 2 + 1
    with pytest.raises(ValueError, match=r"continuous.*1\.5 in row.*y\.astype\(str\)"):
        LDL4C().fit(X, stars)
    assert list(LDL4C().fit(X, stars.astype(str)).classes_) == ["1.0", "1.5", "2.0"]
    model = LDL4C().fit(X, Votes.from_wide(stars[:, None]))
    assert model.score(X, stars) == np.mean(model.predict(X) == stars)


def test_class_weights_are_scikit_learns_on_labels_and_count_votes_on_distributions():
    one_hot, ones = np.eye(3)[TOP], np.ones(90)
    for given in ("balanced", {"a": 2, "c": 0.5}):
        factors = class_weights(given, NAMES, ones @ one_hot)
        tilted, weights = apply_class_weights(one_hot, ones, factors)
        assert_allclose(weights, compute_sample_weight(given, NAMES[TOP]))
        assert_allclose(tilted, one_hot)
    tilted, weights = apply_class_weights(D, ones, class_weights("balanced", NAMES, ones @ D))
    assert_allclose(weights @ tilted, 30)
    for bad in ("even", {"z": 1}, {"a": -1}, dict.fromkeys(NAMES, 0)):
        with pytest.raises(ValueError, match="class_weight"):
            class_weights(bad, NAMES, ones @ D)
