"""From a frame as it comes to features."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

from steadfit import LDL4C, RGDRDetector
from steadfit._columns import Encoder
from steadfit._estimator import check_record

COLUMNS = {
    "age": [30.0, None, 50.0, 41.0],
    "colour": ["red", "blue", None, "red"],
    "member": [True, False, True, True],
}
FEATURES = [[30, 0, 1, 1, 0, 0], [41, 1, 0, 0, 1, 0], [50, 0, 0, 1, 0, 1], [41, 0, 1, 1, 0, 0]]


def objects(columns):
    return np.array(list(columns.values()), object).T


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table, objects])
def test_holes_categories_and_booleans_become_features(build):
    encoder = Encoder.of(build(COLUMNS))
    check_record(encoder)
    assert encoder.transform(build(COLUMNS)).tolist() == FEATURES
    unseen = build({"age": [None], "colour": ["green"], "member": [None]})
    assert encoder.transform(unseen).tolist() == [[41, 0, 0, 1, 1, 0]]


def test_features_are_traced_to_their_columns():
    encoder = Encoder.of(pd.DataFrame(COLUMNS))
    assert encoder.feature_names == [
        *["age", "colour=blue", "colour=red", "member", "age is missing", "colour is missing"]
    ]
    assert encoder.source.tolist() == [0, 1, 1, 2, 0, 1]
    assert encoder.is_indicator.tolist() == [False, True, True, False, True, True]
    assert encoder.transform(pd.DataFrame(COLUMNS).iloc[:, ::-1]).tolist() == FEATURES


def test_holes_can_stay_and_features_decode_to_the_users_values():
    frame = pd.DataFrame(COLUMNS | {"day": pd.date_range("2020", periods=4)})
    encoder = Encoder.of(frame, fill=False, skip=True)
    features = encoder.transform(frame)
    assert np.isnan(features).sum(axis=1).tolist() == [0, 1, 2, 0]
    assert encoder.decode(features)[[0, 2]].tolist() == [[30, "red", 1, None], [50, None, 1, None]]


def test_a_column_of_vectors_gives_a_feature_an_entry():
    frame = pl.DataFrame({"colour": ["a", "a"], "embedding": np.array([[1.0, 2], [3, 4]])})
    assert Encoder.of(frame).transform(frame).tolist() == [[1, 1, 2], [1, 3, 4]]


def test_a_category_of_numbers_is_no_quantity():
    frame = pd.DataFrame({"code": pd.Categorical([10, 200, 30])})
    assert Encoder.of(frame).transform(frame).tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("form", ["store {}", "{:05}", "S{}", "{}", "{}b"])
def test_text_that_repeats_is_a_category_whatever_its_name(form):
    frame = pd.DataFrame({"store_id": [form.format(at % 120) for at in range(300)]})
    assert Encoder.of(frame).n_features == 120


def test_text_that_spells_measurements_is_read_as_numbers():
    numbers = np.random.default_rng(0).normal(size=(50, 2))
    encoder = Encoder.of(numbers.astype(str))
    np.testing.assert_array_equal(encoder.transform(numbers.astype(str)), numbers)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"remark number {at}" for at in range(40)], "free text.*TfidfVectorizer"),
        (pd.date_range("2020", periods=40), "dates.*DatetimeEncoder"),
        (["2020-01-02", "2020-01-03"] * 20, "dates.*DatetimeEncoder"),
        (pd.period_range("2020", periods=40, freq="M"), "dates.*DatetimeEncoder"),
        ([f"K{at}" for at in range(40)], "an id.*Drop it"),
        ([*map(str, range(39)), "1,200"], "'1,200'.*thousands"),
        ([np.inf, 1] * 20, "infinity, first in row 0, column 'b'"),
    ],
)
def test_what_is_no_feature_is_refused_with_the_step_to_add(values, message):
    frame = pd.DataFrame({"a": 1.0, "b": values})
    with pytest.raises(ValueError, match=message):
        Encoder.of(frame).transform(frame)


def test_a_numeric_id_is_skipped_in_a_frame_but_is_a_feature_to_classifiers():
    noise = np.random.default_rng(0).normal(size=50)
    frame = pd.DataFrame({"row": range(50), "a": noise, "storeId": (noise > 0) * 7})
    assert Encoder.of(frame, skip=True).feature_names == ["a"]
    assert Encoder.of(frame).is_plain
    assert Encoder.of(frame.to_numpy(), skip=True).is_plain


def test_a_sensor_with_a_stray_mark_is_never_skipped():
    frame = pd.DataFrame({"a": 1.0, "b": [*map(str, range(39)), "n/a"]})
    with pytest.raises(ValueError, match="'n/a' is no plain number"):
        Encoder.of(frame, fill=False, skip=True)


def test_numbers_pass_untouched_until_they_have_a_hole():
    X = np.arange(10, dtype=np.float32).reshape(5, 2)
    encoder = Encoder.of(X)
    assert encoder.is_plain
    assert encoder.transform(X) is X
    filled = encoder.transform(np.array([[np.nan, 1]], np.float32))
    assert (filled.dtype, filled.tolist()) == (np.float32, [[4, 1]])
    assert encoder.transform(np.ma.masked_equal([[0, 1]], 1)).tolist() == [[0, 5]]


def test_sparse_input_stays_sparse():
    X = sp.random(200, 50, density=0.05, format="csr", random_state=0)
    frame = pd.DataFrame(X.toarray()).astype(pd.SparseDtype(float, 0))
    encoder = Encoder.of(frame)
    for table in (X, frame):
        assert (encoder.transform(table) != X).nnz == 0
    X.data[0] = np.nan
    assert encoder.transform(X).data[0] == 0


def test_a_model_that_was_fitted_with_holes_takes_sparse_rows():
    X = sp.random(100, 50, density=0.05, random_state=0).toarray()
    model = LDL4C(alpha=1.0).fit(np.where(np.eye(100, 50), np.nan, X), np.arange(100) % 2)
    for rows in (sp.csr_matrix(X), pd.DataFrame(X).astype(pd.SparseDtype(float, 0))):
        np.testing.assert_allclose(model.predict_proba(rows), model.predict_proba(X))


@pytest.mark.parametrize(("empty", "later"), [(np.nan, 7.0), (" ", "red")])
def test_a_column_that_was_empty_has_no_effect(empty, later):
    frame = pd.DataFrame({"a": np.arange(20.0), "b": empty})
    model = LDL4C(alpha=1.0).fit(frame, frame["a"] > 9)
    expected = LDL4C(alpha=1.0).fit(frame[["a"]], frame["a"] > 9).predict_proba(frame[["a"]])
    for rows in (frame, frame.assign(b=later)):
        np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-4)


def test_the_detector_watches_ids_if_there_is_nothing_else():
    frame = pd.DataFrame({"error_code": np.r_[np.arange(49) % 7, 500]})
    detector = RGDRDetector().fit(frame)
    assert (list(detector.ignored_columns_), detector.score_samples(frame).argmin()) == ([], 49)


def test_a_list_of_rows_keeps_its_numbers_beside_text():
    rows = [[1, "red"], [2, "blue"]] * 2
    assert Encoder.of(rows).transform(rows[:2]).tolist() == [[1, 0, 1], [2, 1, 0]]
