"""The guess at a column's kind."""

import datetime
import sys
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from steadfit import TableCleaner
from steadfit._columns import HOLE, UNSEEN, Schema

N = 200
rng = np.random.default_rng(0)
LONG_IDS = [int(one) for one in rng.integers(10**17, 9 * 10**18, N)]
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 90, N), "D")


def some(*values):
    return [values[at] for at in np.random.default_rng(1).integers(len(values), size=N)]


CASES = {
    "money": ("number", rng.lognormal(9, 1, N).round(2)),
    "whole prices": ("number", rng.lognormal(12, 1, N).astype(int)),
    "sorted prices": ("number", np.sort(rng.lognormal(12, 1, N).astype(int))),
    "revenue": ("number", rng.lognormal(21, 2, N).astype(int)),
    "molecules": ("number", rng.normal(6e23, 1e22, N)),
    "mostly zeros": ("number", (rng.random(N) < 0.04) * rng.integers(1, 900, N)),
    "year built": ("number", rng.integers(1900, 2010, N)),
    "paid": ("number", rng.integers(0, 50, N)),
    "NO": ("number", rng.integers(0, 50, N)),
    "number of rooms": ("number", rng.integers(1, 9, N)),
    "sales to date": ("number", rng.integers(0, 50, N)),
    "grid": ("number", np.linspace(0, 1, N)),
    "lap time": ("number", rng.normal(80, 3, N)),
    "decimal money": ("number", [Decimal(int(one)) / 100 for one in rng.integers(0, 9999, N)]),
    "flags": ("boolean", some(True, False)),
    "flags with holes": ("boolean", some(True, False, None)),
    "colours": ("category", some("red", "green", None)),
    "bands": ("category", some("18-25", "26-35", "65+")),
    "terms": ("category", some("36 months", "60 months")),
    "classes": ("category", some("1st", "2nd", "3rd")),
    "months": ("category", some("Jan", "May", "March")),
    "districts": ("category", some("02139", "10001", "94110")),
    "declared": ("category", pd.Categorical(some(10, 200, 30))),
    "a hundred levels": ("category", [f"town {at % 100}" for at in range(N)]),
    "running": ("id", np.arange(N) + 1001),
    "running, shuffled and split": ("id", rng.permutation(2 * N)[:N]),
    "running by tens": ("id", np.arange(N) * 10),
    "running with a hole": ("id", [None, *range(N - 1)]),
    "customerID": ("id", rng.integers(0, 50, N)),
    "zip_code": ("id", rng.integers(10000, 10050, N)),
    "store_id": ("id", some("north", "south")),
    "long": ("id", LONG_IDS),
    "long as text": ("id", [None, *map(str, LONG_IDS[1:])]),
    "long as Decimal": ("id", [None, *map(Decimal, LONG_IDS[1:])]),
    "long as objects": ("id", pd.Series([None, *LONG_IDS[1:]], dtype=object)),
    "long and repeated": ("id", some(*LONG_IDS[:9])),
    "created": ("date", rng.integers(1_600_000_000, 1_700_000_000, N)),
    "keys": ("id", [f"C{at:05}" for at in range(N)]),
    "order_date": ("date", rng.integers(44000, 44090, N)),
    "seen": ("date", 1.6e9 + rng.random(N) * 1e6),
    "year": ("date", np.arange(N) + 1816),
    "days": ("date", DAYS),
    "days as objects": ("date", [day.date() for day in DAYS]),
    "days as numbers": ("date", DAYS.strftime("%Y%m%d").astype(int)),
    "durations": ("date", some(datetime.timedelta(1), datetime.timedelta(2))),
    **{
        f"days as {form}": ("date", DAYS.strftime(form))
        for form in ("%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y %H:%M", "%b %d, %Y", "%d-%b-%y", "%Y-%m")
    },
    "remarks": ("text", [f"the parcel {at} came late" for at in range(N)]),
    "nearly numbers": ("text", some("1,200", "12 oz", "n/a", "950", "3")),
    "numbers and a mark": ("text", pd.Series(some(1.5, 2, 3, "n/a"), dtype=object)),
    "amounts as text": ("text", some("0", "0", "2500", "300")),
    "decimal commas": ("text", [f"{one:.2f}".replace(".", ",") for one in rng.random(N)]),
    "dollars": ("text", [f"${one:,.2f}" for one in rng.lognormal(7, 1, N)]),
    "nothing": ("empty", [np.nan] * N),
    "blanks": ("empty", some("", " ")),
    "lists": ("other", some([1], [2, 3])),
}


@pytest.mark.parametrize("name", CASES)
def test_a_column_has_the_same_kind_in_every_library(name):
    kind, values = CASES[name]
    frame = pd.DataFrame({name: values})
    assert Schema.of(frame).kinds == [kind]
    assert Schema.of(frame.sample(frac=1, random_state=0)).kinds == [kind]
    if name != "numbers and a mark":  # only pandas can hold it
        arrow = pa.Table.from_pandas(frame)
        assert Schema.of(arrow).kinds == [kind]
        assert Schema.of(frame.convert_dtypes(dtype_backend="pyarrow")).kinds == [kind]
        if name != "declared":  # the categories of Polars are text
            assert Schema.of(pl.from_arrow(arrow)).kinds == [kind]


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("number", [1, 2.5, Decimal(3)]),
        ("other", ["red", ["red", "blue"]]),
        ("date", ["soon", datetime.date(2020, 1, 2)]),
        ("text", [f"remark {at}" for at in range(2001)]),
    ],
)
def test_the_kind_of_a_column_of_objects(kind, cells):
    assert Schema.of(pd.DataFrame({"a": pd.Series(cells * 2, dtype=object)})).kinds == [kind]


def test_holes_among_objects_are_found_without_pandas(monkeypatch):
    monkeypatch.delitem(sys.modules, "pandas")
    table = np.array([["red"], [None], [np.nan], ["red"]], object)
    assert Schema.of(table).read(table)[1][:, 0].tolist() == [0, HOLE, HOLE, 0]


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        (np.array(["1_2"]), "'1_2'"),
        (np.array(["2020"], "M8[ns]"), "000000000'"),
        (np.fromiter([[7]], object), r"\[7\]"),
    ],
)
def test_a_cell_that_is_only_nearly_a_number_is_named(cells, shown):
    with pytest.raises(ValueError, match=f"must hold numbers, but row 0 is .*{shown}"):
        TableCleaner(kinds={0: "number"}).fit(np.c_[cells.repeat(3)])


def test_the_note_names_the_cell_that_keeps_text_from_being_numbers():
    assert "'12 oz'" in Schema.of(pd.DataFrame({"size": ["3", "12 oz", "5"] * 9})).notes[0]


def test_a_running_column_predicts_only_what_follows_it():
    x = np.arange(100)
    frame = pd.DataFrame({"x": x, "y": 2 * x})
    assert Schema.of(frame).kinds == ["id", "number"]
    assert Schema.of(frame).is_fixed.tolist() == [True, False]
    assert Schema.of(frame[:10]).kinds == ["number", "number"]
    unrelated = frame.assign(y=rng.normal(size=100), copy=x + 5)
    assert Schema.of(unrelated).number_positions.tolist() == [1]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert Schema.of(frame.assign(y=0.5)).number_positions.tolist() == [1]
    seldom = frame.assign(y=np.where(x < 3, x / 2, np.nan))
    assert Schema.of(seldom).number_positions.tolist() == [1]


def test_the_user_has_the_last_word():
    frame = pd.DataFrame(
        {"n": range(30), "code": [10, 20, 30] * 10, "size": ["1.5", "?", "2"] * 10}
    )
    kinds = {"n": "number", "code": "category", "size": "number"}
    numbers, codes = Schema.of(frame, kinds, {"size": "?", "n": [1, 2]}).read(frame)
    np.testing.assert_array_equal(numbers[:3], [[0, 1.5], [np.nan, np.nan], [np.nan, 2]])
    assert codes[:3, 0].tolist() == [0, 1, 2]
    assert Schema.of(frame, {"code": "id"}).kinds[1] == "id"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"b": "number"}}, "'b' must hold numbers, but row 1 is '12 oz'"),
        ({"kinds": {"c": "number"}}, "kinds names the column 'c'"),
        ({"kinds": {"a": "float"}}, "Choose from"),
        ({"kinds": ["a"]}, "must be a dict"),
        ({"missing_values": {"c": 0}}, "missing_values names the column 'c'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Schema.of(pd.DataFrame({"a": [1, 2], "b": ["1", "12 oz"]}), **options)


def test_codes_for_a_hole_are_found_in_every_type():
    frame = pd.DataFrame(
        {
            "single": np.array([1, -999.9, 3], np.float32),
            "nullable": pd.array([1, -999.9, 3], "Float32"),
            "spreadsheet": pd.Series([1.5, "N/A ", 3], dtype=object),
            "text": ["a", "n/a", "a"],
            "read as text": ["1.5", "n/a", "3"],
        }
    )
    schema = Schema.of(frame, missing_values=[-999.9, "n/a"])
    assert schema.kinds == ["number", "number", "number", "category", "number"]
    assert schema.holes(frame).tolist() == [1] * 5
    for build in (pa.table, pl.DataFrame):
        table = build({"single": frame["single"].to_numpy()})
        assert Schema.of(table, missing_values=-999.9).holes(table).tolist() == [1]


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
def test_nan_is_no_level_of_a_category_of_numbers(build):
    table = build({"code": [10.0, 20.0, np.nan]})
    assert Schema.of(table, {"code": "category"}).read(table)[1][:, 0].tolist() == [0, 1, HOLE]


def test_arrows_category_of_numbers_is_one_in_pandas_too():
    arrow = pa.table({"code": pa.array([10, 20, 10]).dictionary_encode()})
    assert Schema.of(arrow.to_pandas(types_mapper=pd.ArrowDtype)).kinds == ["category"]


def test_spellings_of_a_level_are_one_level():
    frame = pd.DataFrame(
        {"a": ["Café", "Café", "cafe\u0301 ", "CAFÉ", "Tea", "\xa0tea", " ", "NA"]}
    )
    schema = Schema.of(frame)
    assert schema.categories[0].levels == ["Café", "NA", "Tea"]
    assert schema.read(frame)[1][:, 0].tolist() == [0, 0, 0, 0, 2, 2, HOLE, 1]
    assert "missing_values" in schema.notes[0]
    assert schema.read(pd.DataFrame({"a": ["TEA", "milk"]}))[1][:, 0].tolist() == [2, UNSEEN]


def test_case_parts_short_codes():
    genes = pd.DataFrame({"gene": ["AA", "Aa", "aa"] * 2})
    assert Schema.of(genes).read(genes)[1][:3, 0].tolist() == [0, 1, 2]
    assert Schema.of(pd.DataFrame({"sex": some("M", "m", "F")})).n_levels.tolist() == [2]


def test_a_batch_that_was_read_with_other_types_has_the_same_codes():
    schema = Schema.of(pd.DataFrame({"area": ["02139", "10001"] * 2, "flag": [True, False] * 2}))
    for flags in ([0.0, 1.0], ["FALSE", "true"]):
        batch = pd.DataFrame({"area": [10001.0, 2139.0], "flag": flags})
        assert schema.read(batch)[1].tolist() == [[1, 0], [0, 1]]


def test_float32_is_read_as_it_was_typed():
    typed = np.array([[0.1], [1234.56], [-7e-5], [0], [np.nan]])
    singles = typed.astype(np.float32)
    np.testing.assert_array_equal(Schema.of(singles).read(singles)[0], typed)


def test_real_tables_are_modelled_but_for_their_dates_names_and_row_numbers(data_dir):
    passed = {}
    paths = [*(data_dir / "mixed").glob("*.csv"), data_dir / "upstream/credit_data.csv"]
    for path in paths:
        schema = Schema.of(pd.read_csv(path))
        for name, kind in zip(schema.names, schema.kinds, strict=True):
            if kind not in ("number", "category", "boolean"):
                passed[name] = kind
    assert passed == {"date": "date", "pickup": "date", "name": "text", "rownames": "id"}
