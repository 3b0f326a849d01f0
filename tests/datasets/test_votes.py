import io
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from steadfit import datasets
from steadfit.datasets import votes_to_distribution

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ITEMS, LABELS = list("babba"), ["dog", "dog", "cat", "dog", "cat"]
EXPECTED = [[[0.5, 0.5], [1 / 3, 2 / 3]], ["a", "b"], ["cat", "dog"]]


def lists(*args, **kwargs):
    return [part.tolist() for part in votes_to_distribution(*args, **kwargs)]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.array,
        pd.DataFrame,
        pd.Categorical,
        lambda values: np.array(values, dtype="S"),
        lambda values: pd.Series(values, dtype="string", index=[4, 3, 2, 1, 0]),
    ],
)
def test_worked_example(convert):
    assert lists(convert(ITEMS), convert(LABELS)) == EXPECTED


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(8, 11)), min_size=1))
def test_agreement_with_crosstab(votes):
    items, labels = map(list, zip(*votes, strict=True))
    expected = pd.crosstab(pd.Series(items), pd.Series(labels), normalize="index")
    found = votes_to_distribution(items, labels).to_frame()
    assert (list(found.index), list(found)) == (list(expected.index), list(expected))
    assert_allclose(found, expected)


@pytest.mark.parametrize("blank", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, "", " \t"])
def test_missing_votes_are_skipped(blank):
    assert lists([*ITEMS, "a", blank], [*LABELS, blank, blank]) == EXPECTED
    with pytest.warns(UserWarning, match="no votes: 'c'"):
        assert lists([*ITEMS, "c"], [*LABELS, blank]) == EXPECTED


def test_spellings_are_merged():
    assert (
        lists(["b ", "\ufeffa", *"bba"], ["DOG", " dog", "cat\xa0", "dog\u200b", "cat"]) == EXPECTED
    )
    assert lists([1] * 3, ["caf\xe9 noir", "cafe\u0301  noir", "CAF\xc9 NOIR"])[2] == [
        "caf\xe9 noir"
    ]
    assert lists([1, 1], ["a", "A"], merge_labels=False) == [[[0.5, 0.5]], [1], ["A", "a"]]


def test_near_duplicates():
    assert lists([1] * 3, ["ox", "\uff4f\uff58", "ox\0"])[2] == ["ox"]
    assert len(lists([1] * 6, ["A", "A-", "A+", "1.5", "1-5", "15"])[2]) == 6
    for pair in (["jazz", "jazz."], ["hip hop", "hip-hop"]):
        assert lists([1, 1], pair)[2] == pair[:1]
        assert lists([1, 1], pair, merge_labels=False)[2] == pair
        assert lists([1, 1], pair, classes=pair)[2] == pair


def test_numbers_as_pandas_and_spreadsheets_give_them():
    table = pd.read_csv(io.StringIO("id,stars\n10,1\n9,2\n,\n10,\n10,2\n"))
    result = votes_to_distribution(table["id"], table["stars"], order=[10, 9])
    assert result.labels.dtype.kind == result.items.dtype.kind == "i"
    assert result.distributions.tolist() == [[0.5, 0.5], [0, 1]]
    assert lists([7, "7", 7.0], [1, "1", 1.0]) == [[[1]], [7], ["1"]]
    assert lists([2**63 + 1, -1], ["a", "b"])[1] == [-1, 2**63 + 1]


def test_one_column_a_voter():
    assert lists(["a", "b"], [["dog", None, "cat"], ["dog", "cat", "dog"]]) == EXPECTED


def test_order_and_classes_fix_the_layout():
    assert lists(
        [*ITEMS, "c"], [*LABELS, "cat"], order=list("bab"), classes=["Dog", "ox", "Cat"]
    ) == [
        [[2 / 3, 0, 1 / 3], [0.5, 0, 0.5], [2 / 3, 0, 1 / 3]],
        ["b", "a", "b"],
        ["Dog", "ox", "Cat"],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"order": ["a", "z"]}, "ids with no votes: 'z'"),
        ({"order": [1]}, "no votes: 1.*which has 'a', 'b'"),
        ({"order": ["a", None]}, "order is empty at position 1"),
        ({"order": []}, "order is empty"),
        ({"classes": ["cat"]}, "'dog', not among classes"),
        ({"classes": ["cat", "Cat", "dog"]}, "twice"),
        ({"items": ITEMS[1:]}, "4 rows but labels has 5"),
        ({"items": "id"}, "column of values"),
        ({"items": ["a", None, *"bba"]}, "no id for the vote in row 1"),
        ({"items": [1e18] * 5}, "dtype=str"),
        ({"labels": [["a"], ["a", "b"], [], [], []]}, "each cell"),
        ({"labels": [None] * 5}, "no votes"),
        ({"items": [], "labels": []}, "no votes"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        votes_to_distribution(**{"items": ITEMS, "labels": LABELS, **arguments})


def test_the_extras_are_optional(monkeypatch):
    for package in ("pandas", "h5py", "pooch", "tqdm"):
        monkeypatch.setitem(sys.modules, package, None)
    for module in Path(datasets.__file__).parent.glob("*.py"):
        runpy.run_path(str(module))
    result = votes_to_distribution(ITEMS, LABELS)
    with pytest.raises(ImportError, match="to_frame needs pandas"):
        result.to_frame()


def test_crowd_music_votes(data_dir):
    table = pd.read_csv(data_dir / "crowd" / "music_genre_mturk.csv", usecols=["id", "class"])
    order = table["id"].unique()
    found = votes_to_distribution(table["id"], table["class"], order=order).to_frame()
    assert found.shape == (700, 10)
    assert_allclose(found, pd.crosstab(table["id"], table["class"], normalize="index").loc[order])
