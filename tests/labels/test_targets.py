"""Labels and weights that must line up, in everything that reads a y."""

import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.class_weight import compute_sample_weight

from steadfit import LDL4C, Votes, metrics
from steadfit._labels import apply_class_weights, class_weights, read_targets
from steadfit.datasets import make_label_distributions, votes_to_distribution
from steadfit.model_selection import cross_val_predict_proba

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, D = make_label_distributions(90, 4, 3, n_votes=2, random_state=0)
NAMES = np.array(["a", "b", "c"])
SHARES = pd.DataFrame(D, columns=NAMES)
MODEL = LDL4C().fit(X, SHARES)
P, TOP = MODEL.predict_proba(X), D.argmax(axis=1)
WEIGHTS = np.random.default_rng(0).random(90)


def test_unsorted_columns_keep_their_order_with_a_warning():
    with pytest.warns(UserWarning, match=r"not in sorted order.*roc_auc"):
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
        lambda y: pd.DataFrame({"y": y}, dtype="Int64"),
        lambda y: pl.DataFrame({"y": y}),
        lambda y: pa.table({"y": y}),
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


@pytest.mark.parametrize("spell", [str.upper, " {} ".format, "{}.".format])
def test_a_score_does_not_depend_on_how_the_labels_are_spelled(spell):
    names = np.array([spell(name) for name in NAMES])
    mixed = np.where(np.arange(90) % 2, names[TOP], NAMES[TOP])
    for y in (names[TOP], mixed, Votes.from_wide(names[TOP][:, None])):
        assert MODEL.score(X, y) == MODEL.score(X, NAMES[TOP]) > 0.5
    renamed = pd.DataFrame(D, columns=names)[names[::-1]]
    assert MODEL.score(X, renamed) == MODEL.score(X, D)
    named = pd.DataFrame(P, columns=NAMES)
    assert metrics.clark(renamed, named) == pytest.approx(metrics.clark(D, P))
    assert metrics.clark(names[TOP], named) == metrics.clark(TOP, P)


def test_numbers_and_their_text_are_one_label_in_a_score():
    model = LDL4C().fit(X, TOP)
    assert model.score(X, (TOP + 0.0).astype(str)) == model.score(X, TOP)
    assert LDL4C().fit(X, TOP.astype(str)).score(X, TOP) == model.score(X, TOP)


def test_classes_that_differ_by_case_stay_apart_and_foreign_labels_are_refused():
    y = np.array(["a", "A", "b"])[TOP]
    model = LDL4C().fit(X, y)
    assert model.score(X, y) == np.mean(model.predict(X) == y)
    with pytest.raises(ValueError, match="do not match"):
        MODEL.score(X, np.array(["x", "y", "z"])[TOP])


def test_a_mask_is_never_ignored():
    masked = np.ma.masked_array(D, np.arange(270).reshape(90, 3) == 13)
    for call in (lambda y: LDL4C().fit(X, y), lambda y: MODEL.score(X, y)):
        with pytest.raises(ValueError, match="masked entries, first in row 4"):
            call(masked)
    with pytest.raises(ValueError, match="D_pred has masked"):
        metrics.clark(D, masked)
    with pytest.raises(ValueError, match="sample_weight has masked"):
        LDL4C().fit(X, D, masked[:, 1])
    assert MODEL.score(X, np.ma.masked_array(D)) == MODEL.score(X, D)
    assert Votes.from_counts(np.ma.masked_equal([[7, 1], [2, 7]], 7)).n_votes.tolist() == [1, 2]


def test_balanced_weights_leave_a_stray_label_alone():
    for scale in (1, 0.001):
        factors = class_weights("balanced", NAMES, scale * np.array([750, 250, 1]), scale)
        assert_allclose(factors, [2 / 3, 2, 1])
    assert_allclose(class_weights("balanced", NAMES, np.array([750.0, 247, 3]))[2], 1000 / 9)
    assert_allclose(class_weights("balanced", NAMES, np.array([4.0, 1, 1])), [0.5, 2, 2])


def test_one_mistyped_vote_is_not_balanced_into_a_class(data_dir):
    folder = data_dir / "crowd" / "amazon_isbook"
    table, items = pd.read_csv(folder / "votes.csv"), pd.read_csv(folder / "items.csv", index_col=0)
    train, test = (items.loc[items["split"] == split, "text"] for split in ("train", "test"))
    table.loc[0, "label"] = "ohter"
    votes = Votes.from_table(table["item"], table["voter"], table["label"], order=train.index)
    model = make_pipeline(TfidfVectorizer(min_df=2), LDL4C(class_weight="balanced"))
    assert np.sum(model.fit(train, votes).predict(test) == "ohter") <= 2


def test_free_text_is_no_y():
    with pytest.raises(ValueError, match=r"3,000 unique classes.*free text"):
        LDL4C().fit(np.zeros((3000, 1)), np.arange(3000).astype(str))


def test_labels_with_no_order_of_their_own():
    colour = enum.Enum("colour", "red green blue")
    y = [colour(top + 1) for top in TOP]
    model = LDL4C(calibrate=False).fit(X, Votes.from_table(range(90), None, y))
    assert model.score(X, y) == LDL4C(calibrate=False).fit(X, y).score(X, y) > 0.5


def test_an_x_with_a_row_a_vote_is_named():
    votes = Votes.from_table(np.arange(90) // 3, None, TOP)
    with pytest.raises(ValueError, match="X seems to have a row a vote"):
        LDL4C().fit(X, votes)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ma.masked_equal([0, 1, 9], 9), "None in row 2"),
        (pd.DataFrame([[1, 0], [0.5, 0.5], [None, 1]]).convert_dtypes(), "NaN, first in row 2"),
        ([0, 1, np.nan], "NaN, first in row 2"),
        ([0, 1, np.inf], "infinity, first in row 2"),
    ],
)
def test_a_missing_label_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        LDL4C().fit(X[:3], y)


@pytest.mark.skipif(np.__version__ < "2", reason="no StringDType")
def test_a_missing_label_among_numpys_strings_is_named():
    with pytest.raises(ValueError, match="None in row 2"):
        LDL4C().fit(X[:3], np.array(["a", "b", None], np.dtypes.StringDType(na_object=None)))


def test_columns_named_by_numbers_predict_numbers():
    predicted = LDL4C().fit(X, pd.DataFrame(D, columns=[1, 2, 5])).predict(X)
    assert sklearn.metrics.accuracy_score(np.array([1, 2, 5])[TOP], predicted) == MODEL.score(X, D)


def test_a_batch_of_votes_may_lack_one_label_and_bring_another():
    y = np.array(["a", "b", "new"])[TOP]
    assert MODEL.score(X, Votes.from_wide(y[:, None])) == np.mean(MODEL.predict(X) == y)


def test_one_weight_stands_for_every_row():
    one, each = (LDL4C(alpha=1.0).fit(X, D, weights) for weights in (3, np.full(90, 3)))
    assert_array_equal(one.coef_, each.coef_)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_a_ranking_of_one_label_has_no_score(name):
    assert np.isnan(metrics.get_scorer(name)(MODEL, X[TOP == 1], NAMES[TOP[TOP == 1]]))
