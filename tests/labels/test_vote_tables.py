"""Reading Votes, and using them wherever a y can go."""

import datetime
import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import (
    GridSearchCV,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from steadfit import LDL4C, Consensus, CrowdLDL4C, Votes, load, metrics, save
from steadfit._labels.votes import ballots_of
from steadfit.datasets import make_votes, votes_to_distribution
from steadfit.model_selection import DistributionKFold, cross_val_predict_proba

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
LONG = {
    "item": list("babba"),
    "voter": ["bo", "ann", "ann", "cy", "cy"],
    "label": ["dog", "dog", "cat", "dog", "cat"],
}
WIDE = {"ann": ["dog", "cat"], "bo": [None, "dog"], "cy": ["cat", "dog"]}
TRIPLES = [
    (0, "ann", "dog"),
    (0, "cy", "cat"),
    (1, "ann", "cat"),
    (1, "bo", "dog"),
    (1, "cy", "dog"),
]
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def triples(votes):
    ballots, voters = ballots_of(votes), [*votes.voters.tolist(), None]
    entries = zip(ballots.rows, ballots.voters, ballots.labels, strict=True)
    return [(row, voters[voter], votes.classes[label]) for row, voter, label in entries]


def long(**changes):
    return Votes.from_table(**{f"{name}s": column for name, column in LONG.items()} | changes)


@pytest.mark.parametrize("frame", FRAMES)
def test_long_and_wide_tables_of_every_kind_agree(frame):
    table = frame(LONG)
    columns = [table[name] for name in LONG]
    for votes in (Votes.from_table(*columns, order=["a", "b"]), Votes.from_wide(frame(WIDE))):
        assert triples(votes) == TRIPLES
        assert (len(votes), votes.counts.tolist()) == (2, [[1, 1], [1, 2]])
        assert_allclose(np.asarray(votes), [[0.5, 0.5], [1 / 3, 2 / 3]])
        report = CrowdLDL4C().fit([[0.0], [1.0]], votes).voter_report()
        assert type(report) is type(table)
        assert np.asarray(report["voter"]).tolist() == ["ann", "bo", "cy"]


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1), st.randoms())
def test_counts_are_a_crosstab_whatever_the_order_of_the_table(rows, random):
    votes = Votes.from_table(*zip(*rows, strict=True))
    items, _, labels = np.transpose(list(set(rows)))
    assert_array_equal(votes.counts, pd.crosstab(items, labels))
    counted = Votes.from_table(*zip(*rows, strict=True), repeats="count")
    assert_array_equal(counted.counts, pd.crosstab(*np.transpose(rows)[[0, 2]]))
    random.shuffle(rows)
    assert triples(Votes.from_table(*zip(*rows, strict=True))) == triples(votes)


@pytest.mark.parametrize(
    "rows", [slice(1, None), [3, 0, 3], np.arange(6) % 2 == 0, -1, [], pd.Series([2, 1])]
)
def test_selecting_rows_keeps_their_votes_and_names_only_their_voters(rows):
    votes = make_votes(6, random_state=0)[1]
    chosen, part = np.atleast_1d(np.arange(6)[rows]), votes[rows]
    assert triples(part) == [
        (new, *vote)
        for new, old in enumerate(chosen)
        for row, *vote in triples(votes)
        if row == old
    ]
    assert part.counts.shape == (len(chosen), 3)
    assert part.voters.tolist() == sorted({voter for _, voter, _ in triples(part)})
    assert triples(pickle.loads(pickle.dumps(part))) == triples(part)


@pytest.mark.parametrize("frame", FRAMES)
def test_long_columns_of_text_with_gaps(frame):
    labels = np.array(["b", None, "a", "b"])[np.arange(5000) % 4].tolist()
    table = frame({"item": [f"i{row // 4}" for row in range(5000)], "label": labels})
    votes = Votes.from_table(table["item"], None, table["label"])
    assert (votes.classes.tolist(), votes.counts.tolist()) == (["a", "b"], [[1, 2]] * 1250)


def test_a_file_names_only_those_who_voted_on_its_rows(tmp_path):
    votes = long(items=[1, 0, 1, 2, 0], voters=list("xyyzx"))[:2]
    for model in (Consensus().fit(votes), CrowdLDL4C().fit([[0.0], [1.0]], votes)):
        save(model, tmp_path / "model.npz")
        assert load(tmp_path / "model.npz").voters_.tolist() == ["x", "y"]


def test_order_may_have_items_with_no_votes():
    votes = long(order=["b", "new", "a"])
    assert (votes.n_votes.tolist(), votes.items.tolist()) == ([3, 0, 2], ["b", "new", "a"])
    assert long(order=["b"]).counts.tolist() == [[1, 2]]
    assert long(items=[7, 8, 7, 7, 8], order=["8", "7"]).n_votes.tolist() == [2, 3]
    assert long(order=["a"]).voters.tolist() == ["ann", "cy"]


def test_anonymous_votes():
    assert triples(long(voters=["bo", None, "", "cy", "cy"]))[:2] == [(0, None, "dog"), TRIPLES[1]]
    counted = Votes.from_counts(pd.DataFrame({"dog": [1, 2], "cat": [1, 1]}))
    listed = Votes.from_wide([["dog", "cat"], ["cat", "dog", "dog"]])
    assert triples(counted) == triples(listed) == triples(long(voters=None))
    assert len(counted.voters) == len(listed.voters) == 0


@pytest.mark.parametrize(
    "convert", [list, np.array, pd.DataFrame, lambda rows: np.array(rows, str)]
)
def test_minus_one_can_abstain(convert):
    table = convert([[-1, 0, -1], [1, -1, -1]])
    assert Votes.from_wide(table, abstain=-1).counts.tolist() == [[1, 0], [0, 1]]
    assert_array_equal(votes_to_distribution([0, 1], table, abstain=[-1, 9])[0], np.eye(2))
    with pytest.raises(ValueError, match=r"abstain='?-1"):
        Votes.from_wide(table)
    assert Votes.from_wide(table, classes=[-1, 0, 1]).counts.tolist() == [[2, 1, 0], [2, 0, 1]]


@pytest.mark.parametrize("row", [[-1, 1], [-2, -1, 0, 1, 2]])
def test_a_signed_scale_is_no_abstention(row):
    assert Votes.from_wide([row]).classes.tolist() == row


@pytest.mark.parametrize("options", [{}, {"dtype": str}])
def test_a_number_is_one_label_however_it_was_read(options):
    table = pd.read_csv(io.StringIO("a,b\n2.0,2.0\n1.0,skip\n2,2\n2.50,2.50\n"), **options)
    votes = Votes.from_wide(table, abstain=" Skip")
    assert votes.classes.astype(float).tolist() == [1, 2, 2.5]
    assert votes.counts.tolist() == [[0, 2, 0], [1, 0, 0], [0, 2, 0], [0, 0, 2]]
    assert votes.classes.dtype.kind == ("U" if options else "f")


def test_long_and_decimal_ids_keep_their_digits():
    ids = [2**60 + 1, 2**60 + 2, None]
    for column in (pd.array(ids, "Int64"), pl.Series(ids), pa.array(ids), pa.chunked_array([ids])):
        assert Votes.from_table([0, 0, 0], column, list("abb")).voters.tolist() == ids[:2]


@pytest.mark.parametrize(
    ("table", "options", "classes"),
    [
        ([[Decimal("2.0"), Decimal("3")]], {}, [2, 3]),
        ([[Decimal("2.0"), Decimal("2.5")]], {}, [2.0, 2.5]),
        (pd.DataFrame({"ann": [True, False], "bo": np.nan}), {}, [False, True]),
        ([[1, "x"]], {"classes": [1, "x"]}, ["1", "x"]),
        ([list(np.float32([1, 2]))], {}, [1, 2]),
        (np.ma.masked_equal([[1, 7], [2, 1]], 7), {}, [1, 2]),
        ([["a", "a ", None]], {"merge_labels": False}, ["a", "a "]),
        ([["a", "A"]], {"merge_labels": False, "classes": ["a", "A"]}, ["a", "A"]),
    ],
)
def test_the_labels_keep_their_type_and_spelling(table, options, classes):
    assert repr(Votes.from_wide(table, **options).classes.tolist()) == repr(classes)


def test_a_file_in_utf_16_that_was_read_as_bytes_keeps_its_labels():
    labels = pd.Series(["\0c\0a\0t", "\0d\0o\0g"], dtype=object)
    assert Votes.from_table([0, 0], None, labels).classes.tolist() == ["cat", "dog"]


def test_ids_in_nanoseconds_stay_times():
    days = np.array(["2020-01-01", "2020-01-02"], "M8[ns]")
    votes = Votes.from_table([0, 0], days, ["a", "b"])
    assert votes.voters.tolist() == [datetime.datetime(2020, 1, day) for day in (1, 2)]


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, pa.array])
def test_an_item_may_lack_its_list_of_votes(column):
    votes = Votes.from_wide(column([["a", "b"], None, ["b"]]))
    assert votes.counts.tolist() == [[1, 1], [0, 0], [0, 1]]


def test_the_readers_give_numpys_order():
    labels = ["yes", "No", "maybe", "Zero"]
    for classes in (Votes.from_wide([labels]).classes, votes_to_distribution([0] * 4, labels)[2]):
        assert_array_equal(classes, np.sort(labels))


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda: long(voters=["bo"]), "voters has 1 rows but labels has 5"),
        (lambda: long(items=["a", None, *"bba"]), "no id for the vote in row 1"),
        (lambda: long(order=[1, 2]), "write them as in items"),
        (lambda: long(classes=["dog"]), "'cat', not among classes.*first in row 2"),
        (lambda: long(abstain=["cat", "dog"]), "no votes"),
        (lambda: long(labels=[["a", "a"]] * 5), "from_wide"),
        (lambda: long(labels=pd.Series([["a", "b"]] * 5)), "per_label"),
        (lambda: long(labels=[1, 2, np.inf, 1, 1]), "inf, which is no id or label"),
        (lambda: long(repeats="twice"), "repeats must be"),
        (lambda: long(merge_ids="yes"), "merge_ids must be"),
        (lambda: long(items=None), "from_wide"),
        (lambda: Votes.from_wide([[], []]), "no votes"),
        (lambda: Votes.from_wide(["a", "b"]), "from_table"),
        (lambda: Votes.from_wide(pd.DataFrame([[0, 1]], columns=["x", "x"])), "voter 'x'"),
        (lambda: Votes.from_wide(sp.eye(3, format="csr")), "sparse"),
        (lambda: Votes.from_counts([[1, 2], [0.5, 0.5]]), "whole numbers.*row 1"),
        (lambda: Votes.from_counts([[1, 2]], classes=["a"]), "each of the 2 columns"),
        (lambda: Votes.from_counts([[1e15, 2]]), "GiB"),
        (lambda: Votes([[0, 1]], [0], None, None), "from_table"),
    ],
)
def test_bad_votes(read, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read()


def test_files_as_people_save_them():
    table = pd.read_csv(io.StringIO("ann , bo\ncat, dog\nCat ,\n"))
    assert triples(Votes.from_wide(table)) == [
        (0, "ann", "Cat"),
        (0, "bo", "dog"),
        (1, "ann", "Cat"),
    ]
    with pytest.raises(ValueError, match="separator"):
        Votes.from_wide(pd.read_csv(io.StringIO("id;ann;bo\n1;cat;dog\n"), index_col=0))
    counts = pd.DataFrame({"item": [0, 0, 1], "label": list("abb")}).value_counts().unstack()
    assert Votes.from_counts(counts).counts.tolist() == [[1, 1], [0, 1]]


@pytest.mark.parametrize("estimator", [LDL4C(), CrowdLDL4C(alpha=1.0)])
def test_votes_are_a_y_throughout_scikit_learn(estimator):
    X, votes, *_ = make_votes(90, 4, random_state=0)
    X_train, X_test, train, test = train_test_split(X, votes, random_state=0)
    assert_array_equal(test.counts, train_test_split(votes.counts, random_state=0)[1])
    pipeline = make_pipeline(StandardScaler(), estimator)
    grid = {f"{pipeline.steps[-1][0]}__alpha": [1.0, 1e5]}
    scorer = metrics.get_scorer("neg_kl_divergence")
    search = GridSearchCV(
        pipeline, grid, scoring=scorer, cv=DistributionKFold(2), error_score="raise"
    )
    P = search.fit(X_train, train).predict_proba(X_test)
    assert search.score(X_test, test) == pytest.approx(-metrics.kl_divergence(np.asarray(test), P))
    assert cross_val_score(pipeline, X, votes, cv=2).min() > 0.4
    assert metrics.zero_one_loss(votes, cross_val_predict_proba(pipeline, X, votes, cv=2)) < 0.6


def test_scikit_learns_cross_val_predict_points_to_ours():
    X, votes, *_ = make_votes(60, random_state=0)
    with pytest.raises(ValueError, match="cross_val_predict_proba"):
        cross_val_predict(CrowdLDL4C(), X, votes, method="predict_proba")


def test_items_with_no_votes_count_nowhere():
    X, votes, *_ = make_votes(60, 4, random_state=0)
    gaps = Votes.from_counts(votes.counts * (np.arange(60) < 40)[:, None])
    model = LDL4C().fit(X, gaps)
    P = model.predict_proba(X)
    assert_allclose(P, LDL4C().fit(X[:40], votes[:40]).predict_proba(X), atol=1e-6)
    assert model.score(X, gaps) == model.score(X[:40], votes[:40])
    assert metrics.clark(gaps, P) == pytest.approx(metrics.clark(votes[:40], P[:40]))


def test_ldl4c_tells_one_vote_from_twenty():
    X, counts = np.zeros((30, 1)), np.array([[1, 0]] * 18 + [[0, 20]] * 12)
    assert LDL4C().fit(X, counts / counts.sum(axis=1, keepdims=True)).predict(X[:1]) == [0]
    assert LDL4C().fit(X, Votes.from_counts(counts)).predict(X[:1]) == [1]


@pytest.mark.parametrize("frame", FRAMES)
def test_ticked_labels_become_a_vote_on_each(frame):
    cells = ["red#blue", "Blue # red", "", "green", "red"]
    table = frame({"item": list("aaabb"), "voter": list("xyzxy"), "ticks": cells})
    found = Votes.per_label(table["item"], table["voter"], table["ticks"], "#", order=list("bca"))
    assert {label.lower(): votes.counts.tolist() for label, votes in found.items()} == {
        "blue": [[2, 0], [0, 0], [1, 2]],
        "green": [[1, 1], [0, 0], [3, 0]],
        "red": [[1, 1], [0, 0], [1, 2]],
    }
    assert triples(found["green"])[:2] == [(0, "x", True), (0, "y", False)]


@pytest.mark.parametrize(
    ("voters", "cells", "separator"),
    [
        ("xy", [["red", "blue"], ["red"]], None),
        ("xy", pl.Series([["red", "blue"], ["red"]]), None),
        ("xy", pd.Series([{"red", "blue"}, ("red", "red")]), None),
        ("xy", ['["red", "blue"]', "['red']"], ","),
        ("xxy", ["red", "blue", "red"], None),
        ("xxyy", ["red;blue", "blue;red;", "red", "red"], ";"),
        ([None, None], ["red blue", "red"], " "),
    ],
)
def test_ticks_in_any_form(voters, cells, separator):
    found = Votes.per_label([1] * len(voters), list(voters), cells, separator)
    assert {label: votes.counts.tolist() for label, votes in found.items()} == {
        "blue": [[1, 1]],
        "red": [[0, 2]],
    }


@pytest.mark.parametrize(
    ("cells", "ticks"),
    [
        (["light blue", "red", None], {"light blue": 1, "red": 1}),
        ([7, 8, 7], {7: 2, 8: 1}),
        ([["r&b"], ["r"], ["b", "r"]], {"r&b": 1, "r": 2, "b": 1}),
    ],
)
def test_a_tick_is_split_only_at_a_separator(cells, ticks):
    found = Votes.per_label([1, 1, 1], list("xyz"), cells)
    assert {label: votes.counts[0, 1] for label, votes in found.items()} == ticks


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["red#blue", "red", "blue"], None, "as separator"),
        (["red#blue", "blue#red", "red"], ",", "as separator"),
        (["", None, ""], "#", "no labels"),
        (["red", "blue"], "#", "3 rows but labels has 2"),
        (["red"] * 3, "", "separator must"),
        (np.eye(3), None, "one column"),
    ],
)
def test_bad_ticks(cells, separator, message):
    with pytest.raises(ValueError, match=message):
        Votes.per_label([1, 1, 2], list("xyx"), cells, separator)
