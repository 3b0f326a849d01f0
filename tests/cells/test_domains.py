"""Cleaned cells keep to their column's sign, bounds, levels and type."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import steadfit
from steadfit import RobustPCA
from steadfit._estimator.records import replace_field

RNG = np.random.default_rng(0)
SIGNALS = RNG.normal(size=(400, 1)) + 0.2 * RNG.normal(size=(400, 8))
TABLE = pd.DataFrame(
    {
        "free": SIGNALS[:, 0],
        "also free": SIGNALS[:, 1],
        "kelvin": 290 + SIGNALS[:, 2],
        "positive": np.exp(SIGNALS[:, 3] / 2),
        "negative": -np.exp(SIGNALS[:, 4] / 2),
        "percent": np.minimum(90 - 8 * SIGNALS[:, 5], 100),
        "yes": 1.0 * (SIGNALS[:, 6] > 0),
        "cylinders": np.array([3.0, 4, 6, 8])[np.digitize(SIGNALS[:, 7], [-1, 0, 1])],
    }
)


def rows_at(*signals):
    """Rows that hold only the two free columns."""
    return pd.DataFrame({"free": signals, "also free": signals}).reindex(columns=TABLE.columns)


@pytest.mark.parametrize("cellwise", [True, False])
def test_filled_cells_keep_to_signs_and_bounds_but_may_leave_the_range_seen(cellwise):
    model = RobustPCA(cellwise=cellwise).fit(TABLE)
    for result in (model.clean(rows_at(-4.2)), model.cell_map(rows_at(-4.2)).expected):
        row = result.iloc[0]
        assert row["positive"] > 0 > row["negative"]
        assert row["percent"] == 100
        assert row["kelvin"] < TABLE["kelvin"].min() - 0.2


def test_a_code_for_unknown_does_not_lift_the_bound():
    coded = TABLE.assign(positive=TABLE["positive"].mask(TABLE.index < 20, -999))
    model = RobustPCA().fit(coded)
    assert model.cell_map(pd.concat([coded, rows_at(-4.2)])).expected["positive"].min() > 0
    assert_allclose(model.clean(rows_at(-1, 1))["positive"], np.exp([-0.5, 0.5]), atol=0.1)


def test_a_bound_never_gets_a_cell_flagged_that_agrees_with_its_row():
    model = RobustPCA().fit(TABLE[["free", "also free", "kelvin"]] + [4, 4, 0])
    row = pd.DataFrame({"free": [-3.0], "also free": [-3.0], "kelvin": [283.0]})
    assert not model.cell_map(row).flags.any(axis=None)


def test_clean_writes_levels_where_expected_has_means(tmp_path):
    steadfit.save(RobustPCA().fit(TABLE), tmp_path / "model.npz")
    model, rows = steadfit.load(tmp_path / "model.npz"), rows_at(-2, -0.5, 0.5, 2)
    cleaned, expected = model.clean(rows), model.cell_map(rows).expected
    assert cleaned["yes"].tolist() == [0, 0, 1, 1]
    assert cleaned["cylinders"].tolist() == [3, 4, 6, 8]
    assert 0 < expected["yes"][1] < expected["yes"][2] < 1


def test_a_model_of_an_early_release_fills_with_levels_and_whole_numbers():
    table = TABLE.assign(kelvin=pd.array(np.rint(10 * TABLE["kelvin"]), "Int64"))
    model = RobustPCA().fit(table)
    model._model = replace_field(model._model, ["repairs"], None)  # which those did not store
    rows = rows_at(-2, -0.5, 0.5, 2).astype({"kelvin": "Int64"})
    with pytest.warns(UserWarning, match="only fills its holes"):
        cleaned = model.clean(rows)
    assert cleaned["cylinders"].tolist() == [3, 4, 6, 8]
    assert cleaned["kelvin"].dtype == "Int64"
    assert cleaned["kelvin"].tolist() == np.rint(model.cell_map(rows).expected["kelvin"]).tolist()


TYPED = pd.DataFrame(
    {
        "single": SIGNALS[:, 0].astype(np.float32),
        "whole": np.rint(50 + 10 * SIGNALS[:, 1]).astype(np.int64),
        "byte": pd.array(np.rint(235 + 5 * SIGNALS[:, 2]), "UInt8"),
        "large": pd.array(2**60 + 1 + 1000 * np.rint(100 * SIGNALS[:, 3]).astype(int), "Int64"),
        "yes": pd.array(SIGNALS[:, 4] > 0, "boolean"),
        "nullable": pd.array(SIGNALS[:, 5], "Float64"),
    }
)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_changed_columns_keep_their_types_and_their_other_cells(convert):
    dirty = TYPED.copy()
    dirty.loc[0, "whole"] = 900
    dirty.loc[1, ["single", "byte", "large", "yes", "nullable"]] = None
    dirty.loc[2] = [4.4, 94, None, None, None, 4.4]
    table = convert(dirty.astype(TYPED.dtypes))
    model = RobustPCA().fit(table)
    cleaned = model.clean(table)
    if convert is pd.DataFrame:
        assert cleaned.dtypes.equals(TYPED.dtypes)
        assert table["whole"][0] == 900
    else:
        assert cleaned.schema == table.schema
    cleaned = pl.DataFrame(cleaned)
    assert cleaned.drop("large").null_count().sum_horizontal().item() == 0  # which holds ids
    assert abs(cleaned["whole"][0] - TYPED["whole"][0]) < 8
    assert cleaned["byte"][2] == 255
    assert cleaned["large"][3] == TYPED["large"][3]


def test_a_changed_column_of_decimals_keeps_its_type():
    prices = [None, *(decimal.Decimal(f"{value:.2f}") for value in SIGNALS[1:, 2])]
    table = pl.DataFrame({"a": SIGNALS[:, 0], "b": SIGNALS[:, 1], "price": prices})
    cleaned = RobustPCA().fit(table).clean(table)
    assert cleaned.schema == table.schema
    assert_allclose(float(cleaned["price"][0]), SIGNALS[0, 2], atol=0.8)
