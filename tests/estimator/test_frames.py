"""pandas, Polars and Arrow tables give what arrays give."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from models import BY_POSITION, EVERY_ESTIMATOR, output, training_data
from steadfit import LDL4C, RGDR, RobustPCA
from steadfit._input import check_features, frames

X, D = training_data()
NAMES, LABELS = list("abcde"), ["jazz", "pop", "rock"]
TABLES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
COLUMNS = {"pandas": pd.Series, "polars": pl.Series, "arrow": lambda v: pa.chunked_array([v])}


@pytest.fixture(params=TABLES)
def library(request):
    return request.param


def table(library, values, names=NAMES):
    return TABLES[library](dict(zip(names, values.T, strict=True)))


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_a_table_gives_the_model_of_its_array(name, library):
    expected = output(clone(EVERY_ESTIMATOR[name]).fit(X, D), X)
    model = clone(EVERY_ESTIMATOR[name]).fit(table(library, X), table(library, D, LABELS))
    assert list(model.feature_names_in_) == NAMES
    assert list(getattr(model, "classes_", LABELS)) == LABELS
    for other in TABLES:
        assert_allclose(output(model, table(other, X)), expected, atol=1e-8)
    if name in BY_POSITION:
        with pytest.raises(ValueError, match="must be in the same order"):
            output(model, table(library, X, NAMES[::-1]))


def test_columns_as_labels_and_weights(library):
    labels, weights = np.array(LABELS)[D.argmax(axis=1)], 1.0 + np.arange(len(X)) % 3
    column = COLUMNS[library]
    found = LDL4C().fit(X, column(labels.tolist()), column(weights))
    assert_array_equal(found.coef_, LDL4C().fit(X, labels, weights).coef_)
    assert list(found.classes_) == LABELS


@pytest.mark.parametrize("copies", [1, 1000])
def test_every_kind_of_number_and_of_hole(library, copies):
    columns = {
        "float": [0.5, None, 2.0],
        "integer": [1, 2, None],
        "decimal": [None, Decimal("1.25"), Decimal("-3.00")],
        "flag": [True, False, None],
        "whole flag": [True, False, True],
    }
    expected = {
        name: [np.nan if value is None else float(value) for value in values] * copies
        for name, values in columns.items()
    }
    for names in (list(columns), ["float", "integer"], ["float", "whole flag"]):
        frame = TABLES[library]({name: columns[name] * copies for name in names})
        forms = [frame, frame.convert_dtypes()] if library == "pandas" else [frame]
        for form in forms:
            assert_array_equal(check_features(form).T, [expected[name] for name in names])


@pytest.mark.parametrize("large", [np.uint64(2**63 + 2048), np.float16(1.5)])
def test_a_row_of_mixed_types_keeps_its_values(library, large):
    frame = TABLES[library]({"a": np.array([large]), "b": np.array([-1], np.int8)})
    assert_array_equal(check_features(frame), [[float(large), -1]])


@pytest.mark.parametrize("rows", [1, 5000])
def test_float32_stays_float32(library, rows):
    assert check_features(table(library, np.ones((rows, 5), np.float32))).dtype == np.float32


@pytest.mark.parametrize("value", ["text", datetime.date(2020, 1, 1), datetime.timedelta(1)])
def test_a_column_that_is_no_number_is_named(library, value):
    model = LDL4C().fit(table(library, X[:, :2], "ab"), D)
    frame = TABLES[library]({"a": X[:, 0], "b": [value] * len(X)})
    with pytest.raises(ValueError, match="column 'b' must hold numbers"):
        model.predict(frame)
    with pytest.raises(ValueError, match=r"not numeric: \['b'\]"):
        RGDR().fit(frame)


def test_the_first_cell_that_is_no_number_is_named(library):
    frame = TABLES[library]({"weight": ["1.5", None, " 2 ", "?", "3,5"]})
    with pytest.raises(ValueError, match=r"Row 3 of 'weight' is '\?'"):
        check_features(frame)
    assert_array_equal(check_features(frame[:3]), [[1.5], [np.nan], [2]])


@pytest.mark.parametrize("dtype", [object, str])
def test_the_values_of_a_frame_with_a_mark_for_missing_name_the_cell(dtype):
    values = np.array([[1.5, 2], [3, " 4 "], [5, "?"]], dtype)
    with pytest.raises(ValueError, match=r"row 2 of column 1 .*'\?'"):
        check_features(values)
    assert_array_equal(check_features(values[:2]), [[1.5, 2], [3, 4]])


def test_the_values_of_a_frame_keep_its_holes():
    frame = pd.DataFrame({"a": [0.5, None], "b": [None, 2]}).convert_dtypes()
    assert_array_equal(check_features(frame.to_numpy()), [[0.5, np.nan], [np.nan, 2]])


def test_what_is_nearly_a_table_gets_its_remedy():
    with pytest.raises(TypeError, match=r"X\.collect\(\)"):
        LDL4C().fit(table("polars", X).lazy(), D)
    with pytest.raises(TypeError, match=r"pandas\.DataFrame\(X\)"):
        LDL4C().fit(table("pandas", X).to_records(index=False), D)


def test_a_large_sparse_frame_stays_sparse():
    matrix = sp.random(500, 20, 0.1, "csr", random_state=0)
    frame = pd.DataFrame(matrix.toarray()).astype(pd.SparseDtype(float, 0.0))
    assert (check_features(frame) != matrix).nnz == 0
    holes = pd.DataFrame(np.where(matrix.toarray() > 0, 1, np.nan)).astype(pd.SparseDtype(float))
    assert np.isnan(check_features(holes)).sum() == 10_000 - matrix.nnz


def test_a_cleaned_table_is_of_the_callers_kind(library):
    frame = table(library, X)
    cleaned = RobustPCA(2).fit(frame).clean(frame)
    assert type(cleaned) is type(frame)
    assert np.array_equal(cleaned["c"], RobustPCA(2).fit(X).clean(X)[:, 2])


@pytest.mark.parametrize("kind", [sp.csr_matrix, sp.csr_array])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_the_quick_path_for_sparse_rows_gives_the_same_and_changes_nothing(kind, dtype):
    for name in ("linear", "rbf", "laplacian", "cv", "rgdr"):
        model, rows = clone(EVERY_ESTIMATOR[name]).fit(X, D), kind(X[:3], dtype=dtype)
        assert_allclose(output(model, rows), output(model, X[:3]), atol=1e-6)
        assert rows.dtype == dtype
        repeated = kind(([1.0, 2.0, 4.0], [3, 0, 3], [0, 3]), (1, 5))
        assert_allclose(output(model, repeated), output(model, repeated.toarray()), atol=1e-6)


def test_integers_that_numpy_lacks_are_numbers():
    assert check_features(pl.DataFrame({"a": [2**100]}, {"a": pl.Int128})).tolist() == [[2.0**100]]


def test_repeated_entries_of_a_sparse_row_add_up():
    repeated = sp.csr_matrix(([1.0, 2.0, 4.0], [3, 0, 3], [0, 3]), (1, 5))
    checked = check_features(repeated)
    assert (checked.indices.tolist(), checked.data.tolist(), repeated.nnz) == ([0, 3], [2, 5], 3)


def test_a_subclass_of_a_frame_may_repeat_its_names():
    class Survey(pd.DataFrame):
        pass

    assert_array_equal(check_features(Survey(X, columns=list("aabbc"))), X)


def test_what_is_no_table_of_numbers_gets_scikit_learns_message():
    frame = table("pandas", X)
    with pytest.raises(ValueError, match="0 feature"):
        RGDR().fit(frame[[]])
    model = RobustPCA(2, cellwise=False).fit(frame)
    for library in TABLES:
        with pytest.raises(ValueError, match="0 sample"):
            model.transform(table(library, X[:0]))
    with pytest.raises(ValueError, match="convert string to float: 'a song'"):
        LDL4C().fit(np.array(["a song", "a tune"], object), [0, 1])


def test_rows_of_arrow_are_taken_without_scikit_learn_which_cannot_before_1_7(monkeypatch):
    monkeypatch.delattr(frames, "_safe_indexing")
    assert frames.take_rows(pa.table({"a": [5, 6]}), np.array([1]))["a"].to_pylist() == [6]


def test_names_are_checked_where_scikit_learn_does_not_know_the_frame(monkeypatch):
    model = LDL4C(alpha=1.0).fit(table("polars", X), D)
    monkeypatch.setattr("steadfit._estimator.base.validate_data", lambda *_, **__: None)
    with pytest.raises(ValueError, match="Select them with feature_names_in_"):
        model.predict(table("polars", X, NAMES[::-1]))
