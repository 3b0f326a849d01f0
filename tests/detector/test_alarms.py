"""Frames with categories, and the table of alarms."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import steadfit
from steadfit import RGDRDetector


def parcels(n, seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(3, size=n)
    weight = 10.0 * (size + 1) + rng.normal(size=n)
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{i:05}" for i in range(n)],
            "size": np.array(["small", "medium", "large"])[size],
            "weight": weight,
            "price": 1000 + 3 * weight + rng.normal(size=n),
            "volume": 5.0 * (size + 1) + 0.3 * rng.normal(size=n),
            "depot": rng.choice(["north", "south"], n),
            "express": rng.random(n) < 0.3,
            "sent": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n) + seed * n, "h"),
        }
    )


TRAIN, CLEAN = parcels(800, 0), parcels(300, 1)
SMALL = CLEAN.index[CLEAN["size"] == "small"][:4]
NEW = CLEAN.copy()
NEW.loc[SMALL[0], "price"] += 60
NEW.loc[SMALL[1], "size"] = "large"
NEW.loc[SMALL[2], "depot"] = "moon"
NEW.loc[SMALL[3], ["size", "weight"]] = None


@pytest.fixture(params=[False, True], ids=["outliers", "novelty"])
def detector(request):
    return RGDRDetector(novelty=request.param).fit(TRAIN)


def test_alarms_say_what_was_seen_and_expected(detector):
    table = NEW.set_axis(NEW["id"].to_numpy())
    alarms = detector.alarms(table)
    assert sorted(alarms["row"]) == sorted(table.index[detector.predict(table) == -1])
    assert alarms["score"].is_monotonic_decreasing
    assert_allclose(alarms["score"], -detector.score_samples(table.loc[alarms["row"]]))
    assert_allclose(alarms["p_value"], detector.p_values(table.loc[alarms["row"]]))
    assert len(alarms) < 15
    assert table.index[SMALL[3]] not in set(alarms["row"])

    price, size, depot = (alarms.set_index("row").loc[table.index[at]] for at in SMALL[:3])
    assert (price["column_1"], price["observed_1"]) == ("price", NEW["price"][SMALL[0]])
    assert price["expected_1"] == pytest.approx(CLEAN["price"][SMALL[0]], abs=6)
    assert price["reason"].startswith("price is 1,0")
    assert size["reason"].startswith("size is large, where small was expected")
    assert (depot["column_1"], depot["observed_1"]) == ("depot", "moon")


@pytest.mark.parametrize("novelty", [False, True])
def test_a_column_that_only_follows_the_wrong_one_is_not_named(novelty):
    a, noise, c = np.random.default_rng(0).normal(size=(3, 1000))
    table = pd.DataFrame({"a": a, "b": 2 * a + 0.1 * noise, "c": c})
    rows = pd.DataFrame({"a": [1.0, 0.0], "b": [6.0, 3.0], "c": [0.0, 40.0]})
    alarms = RGDRDetector(novelty=novelty).fit(table).alarms(rows).set_index("row")
    assert pd.isna(alarms.loc[0, "column_2"])
    expected = {"a": 3, "b": 2}[alarms.loc[0, "column_1"]]
    assert alarms.loc[0, "expected_1"] == pytest.approx(expected, abs=0.3)
    assert "c is 40" in alarms.loc[1, "reason"]


def test_a_category_has_one_part_and_ids_and_dates_have_none(detector):
    parts = detector.explain(NEW)
    assert list(parts) == list(NEW) == list(detector.feature_names_in_)
    assert detector.n_features_in_ == 8
    assert detector.ignored_columns_ == ["id", "sent"]
    assert_array_equal(parts[["id", "sent"]], 0)
    assert_allclose(parts.sum(axis=1), -detector.score_samples(NEW))
    assert detector.explain(NEW.iloc[:, ::-1]).equals(parts.iloc[:, ::-1])


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_libraries_get_the_same_alarms_in_their_own_kind(convert):
    expected = RGDRDetector().fit(TRAIN).alarms(NEW)
    model = RGDRDetector().fit(convert(TRAIN))
    alarms = model.alarms(convert(NEW))
    assert type(alarms) is type(convert(NEW))
    for name in ("row", "reason", "column_1"):
        assert nw.from_native(alarms)[name].to_list() == expected[name].tolist()
    none = nw.from_native(model.alarms(convert(NEW[SMALL[3] :][:1])))
    assert (len(none), none.columns) == (0, list(expected))


def test_a_new_level_is_no_surprise_where_new_levels_are_usual(detector):
    rare = [f"shop {i}" if i % 16 == 0 else "web" for i in range(1100)]
    detector.fit(TRAIN.assign(seller=pd.Categorical(rare[:800])))
    p_values = detector.p_values(CLEAN.assign(seller=rare[800:]))
    assert np.median(p_values[::16]) > 0.02


def test_the_order_of_rows_and_of_levels_does_not_matter(detector, tmp_path):
    scores = detector.score_samples(NEW)
    steadfit.save(detector, tmp_path / "detector.npz")
    assert_array_equal(steadfit.load(tmp_path / "detector.npz").score_samples(NEW), scores)
    assert_array_equal(detector.fit(TRAIN[::-1]).score_samples(NEW), scores)


def test_infinity_beside_categories_is_named(detector):
    with pytest.raises(ValueError, match="infinity, first in row 0, column 'price'"):
        detector.predict(NEW.assign(price=np.inf))


def test_reasons_name_booleans_expected_levels_and_columns_without_names():
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    table = pd.DataFrame({"x": x, "y": x + 0.1 * noise, "positive": x > 0})
    row = pd.DataFrame({"x": [2.0], "y": [2.0], "positive": [False]})
    (reason,) = RGDRDetector().fit(table).alarms(row)["reason"]
    assert reason == "positive is False, where True was expected"

    model = RGDRDetector().fit(TRAIN.set_axis(range(8), axis=1))
    assert not hasattr(model, "feature_names_in_")
    reasons = model.calibrate(contamination=0.5).alarms(CLEAN.set_axis(range(8), axis=1))["reason"]
    assert reasons.str.contains("column 5 is [a-z]+, as expected").any()
    assert not reasons.str.contains("north, where north|south, where south").any()
