"""The same table comes back, with only the chosen cells changed."""

import datetime
import json
from decimal import Decimal

import narwhals
import narwhals.stable.v1
import narwhals.stable.v2
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit import TableCleaner
from steadfit._columns import UNSEEN, Schema, Table
from steadfit._estimator import check_record, from_plain, to_plain

DAY, NIGHT = datetime.date(2020, 1, 2), datetime.date(2021, 3, 4)
PAIRS = {
    "integers": (7, 120),
    "floats": (0.5, 2.25),
    "booleans": (True, False),
    "text": ("red", "dark green"),
    "bytes": (b"red", b"green"),
    "decimals": (Decimal("1.50"), Decimal("20.25")),
    "dates": (DAY, NIGHT),
    "intervals": (pd.Interval(0, 1), pd.Interval(1, 2)),
}


def in_pandas(dtype):
    return lambda cells: pd.DataFrame({"a": pd.Series(cells, dtype=dtype)}).set_axis(
        [5, 5, 1, 0, 2]
    )


def in_polars(dtype):
    return lambda cells: pl.DataFrame({"a": pl.Series(cells, dtype=dtype)})


def in_arrow(dtype):
    return lambda cells: pa.table({"a": pa.chunked_array([cells[:2], cells[2:]], dtype)})


def in_numpy(dtype):
    return lambda cells: np.array(cells, dtype)[:, None]


def masked(cells):
    return np.ma.masked_equal([[-1 if cell is None else cell] for cell in cells], -1)


ARROW_LEVELS = pa.dictionary(pa.int8(), pa.string())
TYPES = [
    *[("integers", in_pandas(one)) for one in ("Int8", "UInt64", object, "category", float)],
    *[("floats", in_pandas(one)) for one in ("float32", "Float32", object, "Sparse[float]")],
    *[("text", in_pandas(one)) for one in ("str", "string", object, "category", "Sparse[object]")],
    *[(name, in_pandas(object)) for name in ("booleans", "bytes", "decimals")],
    *[(name, in_pandas("category")) for name in ("booleans", "dates", "intervals")],
    ("booleans", in_pandas("boolean")),
    ("integers", in_pandas("int64[pyarrow]")),
    ("decimals", in_pandas(pd.ArrowDtype(pa.decimal128(6, 2)))),
    ("text", in_pandas(pd.ArrowDtype(ARROW_LEVELS))),
    *[("integers", in_polars(one)) for one in (pl.UInt8, pl.Int64, pl.Int128)],
    *[("text", in_polars(one)) for one in (pl.String, pl.Categorical, pl.Enum(PAIRS["text"]))],
    ("floats", in_polars(pl.Float32)),
    ("booleans", in_polars(pl.Boolean)),
    ("bytes", in_polars(pl.Binary)),
    ("decimals", in_polars(pl.Decimal(6, 2))),
    *[("integers", in_arrow(one)) for one in (pa.int16(), pa.uint64())],
    *[("text", in_arrow(one)) for one in (pa.string(), pa.string_view(), ARROW_LEVELS)],
    ("floats", in_arrow(pa.float32())),
    ("booleans", in_arrow(pa.bool_())),
    ("decimals", in_arrow(pa.decimal128(6, 2))),
    *[("floats", in_numpy(one)) for one in (float, np.float32, object)],
    ("text", in_numpy(object)),
    ("integers", masked),
]


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(got, pd.DataFrame):
        pd.testing.assert_frame_equal(got, expected, check_exact=True)
        assert list(map(type, got.to_numpy().flat)) == list(map(type, expected.to_numpy().flat))
    elif isinstance(got, np.ndarray):
        assert (got.dtype, got.tolist()) == (expected.dtype, expected.tolist())
    else:
        assert got.schema == expected.schema
        assert pl.DataFrame(got).rows() == pl.DataFrame(expected).rows()


def copy_first_row(schema, table, rows):
    numbers, codes = schema.read(table)
    where = np.isin(np.arange(len(numbers)), rows)[:, None]
    numbers[rows], codes[rows] = numbers[0], codes[0]
    return schema.write(table, numbers, codes, where & (numbers == numbers), where & (codes >= 0))


def stored(record):
    """As a saved model holds it: JSON has no types but the plain ones."""
    restored = from_plain(json.loads(json.dumps(to_plain(record))))
    check_record(restored)
    return restored


@pytest.mark.parametrize(("name", "make"), TYPES)
def test_a_hole_and_a_cell_are_replaced_in_the_columns_own_type(name, make):
    one, other = PAIRS[name]
    table = make([one, other, None, other, other])
    schema = stored(Schema.of(table))
    assert schema.holes(table).tolist() == [1]
    assert_same(copy_first_row(schema, table, [2, 3]), make([one, other, one, one, other]))
    assert Table.of(table).values(np.arange(4), 0).tolist() == [one, other, None, other]


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
def test_what_is_passed_through_or_not_chosen_is_exact(build):
    long = [2**62 + 1, 2**62 + 3, 2**62 + 5]
    columns = {"key": long, "day": [DAY, None, NIGHT], "say": ["a b", None, "c d"]}
    table = build(columns | {"n": [1, 2, 2**60 + 1]})
    expected = build(columns | {"n": [1, 1, 2**60 + 1]})
    assert_same(copy_first_row(Schema.of(table), table, [1]), expected)


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("hole", [None, np.nan])
def test_one_row_of_holes_takes_the_types_of_its_fills(build, hole):
    schema = Schema.of(build({"n": [1.5, 2.5], "area": ["02139"] * 2, "flag": [True, False]}))
    row = build({"n": [hole], "area": [hole], "flag": [hole]})
    everywhere = np.ones((1, 2), bool)
    filled = schema.write(row, np.array([[2.5]]), np.array([[0, 1]]), everywhere[:, :1], everywhere)
    assert Table.of(filled).values(0, np.arange(3)).tolist() == [2.5, "02139", True]


def test_a_type_gives_way_only_where_it_cannot_hold_the_value():
    def filled(training, batch, value):
        schema, none = Schema.of(pd.DataFrame({"a": training})), np.empty((1, 0), int)
        batch = pd.DataFrame({"a": batch})
        return schema.write(batch, np.array([[value]]), none, np.array([[True]]), none > 0)["a"]

    widened = filled([1.5, 2.5], [12], 1.2)
    assert (widened.dtype, widened.tolist()) == (float, [1.2])
    assert filled([1, 2], np.array([1], np.uint8), 300.4).tolist() == [255]
    assert filled([1, 2], [np.nan], 1.6).tolist() == [2]


@pytest.mark.parametrize(
    "make", [in_pandas("category"), in_polars(pl.Enum(["b"])), in_arrow(ARROW_LEVELS)]
)
def test_a_level_that_the_batch_lacks_is_added(make):
    schema = Schema.of(pd.DataFrame({"a": ["a", "b"] * 2}))
    batch, none = make(["b", None, "b", "b", "b"]), np.empty((5, 0))
    codes = schema.read(batch)[1]
    filled = schema.write(batch, none, 0 * codes, none > 0, codes < 0)
    assert schema.read(filled)[1][:, 0].tolist() == [1, 0, 1, 1, 1]
    assert Table.of(filled).series(0).holds == "category"


@pytest.mark.parametrize(
    "make", [in_pandas("category"), in_polars(pl.Categorical), in_arrow(ARROW_LEVELS)]
)
def test_a_fill_has_the_commonest_spelling(make):
    table = make(["red", "red", "red", "red ", None])
    assert Table.of(TableCleaner().fit_transform(table)).values([4], 0).tolist() == ["red"]


@pytest.mark.parametrize(
    ("training", "batch", "expected"),
    [
        ([1.234] * 3, [Decimal("7.25"), None], [Decimal("7.25"), Decimal("1.23")]),
        ([12.5] * 3, [Decimal("7.25"), None], [7.25, 12.5]),
        ([0.5] * 3, [True, None], [1.0, 0.5]),
        ([1.5] * 3, ["7", None], ["7", "1.5"]),
        (["02139", "02139", "02139", "10001"], [10001.0, None], ["10001", "02139"]),
    ],
)
@pytest.mark.parametrize("build", [pa.table, lambda columns: pl.from_arrow(pa.table(columns))])
def test_a_batch_of_another_type_is_filled(build, training, batch, expected):
    cleaner = TableCleaner(repair=None).fit(build({"a": training}))
    cells = Table.of(cleaner.transform(build({"a": batch}))).values([0, 1], 0).tolist()
    assert list(map(repr, cells)) == list(map(repr, expected))


def test_a_fill_is_rounded_to_arrows_decimals_in_pandas():
    make = in_pandas(pd.ArrowDtype(pa.decimal128(6, 2)))
    cleaner = TableCleaner(repair=None).fit(pd.DataFrame({"a": [1.234] * 3}))
    assert_same(cleaner.transform(make([None] * 5)), make([Decimal("1.23")] * 5))


def test_a_number_is_written_as_text_in_a_column_of_text():
    make = in_pandas("string")
    cleaner = TableCleaner(repair=None).fit(pd.DataFrame({"a": [1.5] * 3}))
    assert_same(cleaner.transform(make(["7", None, "7", "7", "7"])), make(["7", "1.5", *"777"]))


def test_times_keep_their_zone():
    frame = pd.DataFrame({"at": pd.date_range("2020", periods=3, tz="Asia/Tokyo"), "n": 1.5})
    assert_same(TableCleaner().fit_transform(frame), frame)


def test_a_hole_stays_one_where_the_type_gives_way():
    batch, none = pa.table({"a": [np.nan, np.nan]}), np.empty((2, 0))
    schema, first = Schema.of(pa.table({"a": ["red"] * 2})), np.array([[True], [False]])
    assert schema.write(batch, none, 0 * first, none > 0, first)["a"].to_pylist() == ["red", None]


def test_a_filter_that_leaves_no_rows_of_arrow_is_cleaned():
    table = in_arrow(ARROW_LEVELS)(["a", "b", "a", "b", "a"])
    empty = table.filter(pa.array([False] * 5))
    assert TableCleaner().fit(table).transform(empty).equals(empty)


@pytest.mark.parametrize(
    "names", [[2019, 2020], ["a", 0], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]), [DAY, NIGHT]]
)
def test_columns_are_matched_by_names_of_any_type(names):
    frame = pd.DataFrame([[1.0, 10], [np.nan, 20]], columns=names)
    schema, turned = stored(Schema.of(frame)), frame.iloc[:, ::-1]
    table = schema.align(turned)
    np.testing.assert_array_equal(schema.read(turned)[0], frame)
    assert_same(copy_first_row(schema, turned, [1]), turned.iloc[[0, 0]].set_axis([0, 1]))
    assert_same(table.like(schema.read(table)[0]), turned.astype(float))
    assert schema.positions(names[1], "keep").tolist() == [1]


def test_other_columns_are_refused():
    schema = Schema.of(pd.DataFrame({"a": [1], "b": [2]}))
    with pytest.raises(ValueError, match=r"lacks \['b'\] and has the new columns \['c'\]"):
        schema.read(pd.DataFrame({"a": [1], "c": [2]}))
    with pytest.raises(ValueError, match="has 3 features"):
        schema.read(np.ones((1, 3)))
    twice = pd.DataFrame([[1, 2, 3]], columns=list("aab"))
    assert Schema.of(twice).read(twice)[0].tolist() == [[1, 2, 3]]
    with pytest.raises(ValueError, match="same name"):
        Schema.of(twice).read(twice.iloc[:, ::-1])


def test_a_column_that_was_empty_gives_numbers_and_keeps_later_values():
    schema = Schema.of(pd.DataFrame({"a": [1.0, 2], "b": np.nan}))
    later = pd.DataFrame({"a": [1.0, 2], "b": [np.nan, 7]})
    assert copy_first_row(schema, later, [])["b"].tolist() == [0, 7]


@pytest.mark.parametrize("nw", [narwhals, narwhals.stable.v1, narwhals.stable.v2])
def test_a_frame_wrapped_by_narwhals_comes_back_wrapped(nw):
    wrapped = nw.from_native(pl.DataFrame({"a": [1, None]}))
    filled = copy_first_row(Schema.of(wrapped), wrapped, [1])
    assert type(filled) is type(wrapped)
    assert filled["a"].to_list() == [1, 1]


def test_numpy_text_is_not_cut_short_and_a_structured_array_stays_one():
    schema = Schema.of(np.array([(1.0, "green")] * 2, [("n", float), ("colour", "U5")]))
    batch = np.array([(np.nan, "")], [("n", float), ("colour", "U1")])
    where = np.array([[True]])
    assert schema.write(batch, where * 1.0, where * 0, where, where).tolist() == [(1.0, "green")]


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table, lambda _: np.ones((1, 1))])
@pytest.mark.parametrize("n_rows", [0, 3])
def test_a_result_is_a_table_of_the_users_kind(build, n_rows):
    table = build({"a": [1]})
    columns = {"row": np.arange(3), "value": [1.5, "red", None], "column": ["a", "b", "c"]}
    result = Table.of(table).result({name: one[:n_rows] for name, one in columns.items()})
    assert type(result) is type(table)
    cells = Table.of(result).values(np.arange(n_rows), 1).tolist()
    assert cells in ([1.5, "red", None][:n_rows], ["1.5", "red", None][:n_rows])


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_result_rounds_no_long_id(build):
    result = Table.of(build({"a": [1]})).result({"value": [2**60 + 1, 0.5, None]})
    assert str(Table.of(result).values([0], 0)[0]) == str(2**60 + 1)


def test_a_results_numbers_are_numbers():
    assert Table.of(np.ones((1, 1))).result({"column": [0, 1]})["column"].dtype.kind == "i"
    for build in (pl.DataFrame, pa.table):
        result = Table.of(build({"a": [1]})).result({"value": [1, 0.5, None]})
        assert Table.of(result).values([0, 1, 2], 0).tolist() == [1, 0.5, None]


def test_an_empty_result_has_types():
    result = Table.of(pl.DataFrame({"a": [1]})).result({"row": np.arange(0), "reason": []})
    assert result.dtypes == [pl.Int64, pl.String]


def dummies(**options):
    levels = np.random.default_rng(0).choice(list("abc"), (40, 2))
    return pd.get_dummies(pd.DataFrame(levels, columns=["size", "town"]), **options)


@pytest.mark.parametrize(
    "table",
    [dummies(), dummies(drop_first=True), dummies(dtype=int).to_numpy(), dummies(sparse=True)],
)
def test_dummy_columns_are_one_category(table):
    schema = stored(Schema.of(table))
    assert schema.n_levels.tolist() == [3, 3]
    rows = np.arange(40)
    assert len(np.unique(np.asarray(copy_first_row(schema, table, rows)), axis=0)) == 1
    spread = schema.spread(np.empty((1, 0)), np.array([[1, 2]]))
    assert spread.tolist() == [np.repeat([1, 2], table.shape[1] // 2).tolist()]


def test_a_level_that_never_occurs_stays_with_its_own_dummies():
    table = dummies()
    table.insert(3, "town_never", False)
    assert Schema.of(table).n_levels.tolist() == [3, 4]


def test_a_row_of_holes_among_boolean_dummies_gets_booleans():
    table = dummies()
    filled = TableCleaner().fit(table).transform(pa.table({name: [None] for name in table}))
    assert set(filled.schema.types) == {pa.bool_()}


def test_flags_that_overlap_are_no_dummies():
    flags = np.random.default_rng(0).random((99, 3)) < 0.3
    assert Schema.of(pd.DataFrame(flags).add_prefix("has_")).kinds == ["boolean"] * 3


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2), st.lists(st.booleans(), min_size=3, max_size=3), st.integers(0, 2))
def test_a_filled_group_of_dummies_has_one_1_and_keeps_its_cells(level, is_hole, choice):
    schema = Schema.of(np.eye(3)[np.arange(30) % 3])
    row = np.where(is_hole, np.nan, np.eye(3)[[level]])
    numbers, codes = schema.read(row)
    filled = schema.write(row, numbers, codes * 0 + choice, numbers > 0, codes < 0)
    assert filled.sum() == 1
    assert (filled == row)[~np.isnan(row)].all()
    assert schema.read(np.ones((1, 3)))[1].tolist() == [[UNSEEN]]
