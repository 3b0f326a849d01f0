"""Tables that a cleaner is tempted to harm, and their right results.

RobustPCA.clean meets each table that it can take, since it runs the same code.
"""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from steadfit import RGDR, RobustPCA, TableCleaner

CLEANERS = {
    "TableCleaner": lambda table: TableCleaner().fit(table).transform,
    "RobustPCA": lambda table: RobustPCA().fit(table).clean,
}


@pytest.fixture(params=CLEANERS)
def fit(request):
    """fit(table) gives a function that cleans."""
    return CLEANERS[request.param]


def measurements(n, seed=0):
    rng = np.random.default_rng(seed)
    values = 50 + 8 * rng.normal(size=(n, 1)) + 3 * rng.normal(size=(n, 4))
    return pd.DataFrame(values.round(1), columns=list("abcd")), rng


@pytest.mark.parametrize(("n", "share"), [(300, 0.04), (2000, 0.04), (3000, 0.003)])
def test_columns_that_are_mostly_zeros_are_kept(fit, n, share):
    table, rng = measurements(n)
    table["claims"] = (rng.random(n) < share) * rng.lognormal(7, 1.3, n).round(2)
    table["rain"] = (rng.random(n) < share) * rng.exponential(5, n).round(1)
    assert_frame_equal(fit(table)(table), table)


def test_claims_in_new_rows_are_kept_where_the_fit_saw_none(fit):
    table, _ = measurements(200)
    new = table[:3].assign(claims=[0, 1394.21, 408.84])
    new.loc[1, "a"] = np.nan
    cleaned = fit(table.assign(claims=0.0))(new)
    assert_series_equal(cleaned["claims"], new["claims"])
    assert abs(cleaned["a"][1] - table["a"][1]) < 8


@pytest.mark.heavy
@pytest.mark.parametrize("dtype", [bool, int])
def test_ten_true_in_50_000_rows_are_kept(fit, dtype):
    table, rng = measurements(50_000)
    table["rare"] = np.isin(table.index, rng.choice(50_000, 10, replace=False)).astype(dtype)
    rows = table[(table["rare"] != 0) | (table.index < 100)]
    assert_series_equal(fit(table)(rows)["rare"], rows["rare"])


def test_the_prices_of_cars_are_kept(fit, data_dir):
    cars = pd.read_csv(data_dir / "tables/topgear.csv").select_dtypes("number")
    priced = cars["Price"].notna()
    assert_series_equal(fit(cars)(cars)["Price"][priced], cars["Price"][priced])


def test_the_years_of_mortality_pass_through_and_its_wars_stay(fit, data_dir):
    table = pd.read_csv(data_dir / "tables/mortality.csv")
    assert_frame_equal(fit(table)(table), table)


@pytest.mark.parametrize(
    "running",
    [np.arange(600) + 1, 1_700_000_000 + 60 * np.arange(600), 0.25 * np.arange(600)],
    ids=["id", "timestamp", "seconds"],
)
def test_a_running_column_passes_through_in_later_rows(fit, running):
    table = measurements(600)[0].assign(t=running)
    clean = fit(table[:100].sample(frac=1, random_state=0))
    assert_series_equal(clean(table[100:])["t"], table["t"][100:])


@pytest.mark.parametrize("convert", [str, Decimal, int])
def test_long_ids_with_a_hole_stay_exact(fit, convert):
    table, rng = measurements(200)
    ids = [convert(int(one)) for one in rng.integers(10**17, 9 * 10**17, 200)]
    table["account"] = pd.Series([None, *ids[1:]], dtype=object)
    table.loc[5, "a"] = np.nan
    cleaned = fit(table)(table)
    assert cleaned["account"].tolist() == [None, *ids[1:]]
    assert cleaned["a"].notna().all()


def test_long_ids_in_an_array_of_integers_stay_exact(fit):
    table, rng = measurements(200)
    X = np.column_stack([rng.integers(10**17, 9 * 10**17, 200), (10 * table).astype(int)])
    dirty = X.copy()
    dirty[3, 2] *= 1000
    assert_array_equal(fit(dirty)(dirty), X)


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_row_of_codes_gets_plausible_values(fit, is_seen):
    wine = load_wine(as_frame=True).data
    dirty = wine.copy()
    dirty.iloc[5] = -999
    cleaned = fit(dirty if is_seen else wine)(dirty)
    assert cleaned.iloc[5].between(wine.quantile(0.25), wine.quantile(0.75)).all()
    assert_frame_equal(cleaned.drop(index=5), wine.drop(index=5))


def test_a_code_across_a_new_row_is_no_unusual_row():
    table = measurements(200)[0]
    cleaner, row = TableCleaner().fit(table), table[:1].assign(a=-99.0, b=-99.0, c=-99.0)
    assert_array_equal(cleaner.error_probability(row)[["a", "b", "c"]], 1)
    assert_allclose(cleaner.transform(row), table[:1], atol=8)


def test_a_code_of_some_columns_stays_a_value_where_it_lies_among_the_others():
    table, rng = measurements(300)
    table["balance"] = rng.normal(-150, 60, 300).round()
    table.loc[:4, "a"] = table.loc[5:9, "b"] = table.loc[10:14, "balance"] = -200
    cleaned = TableCleaner().fit_transform(table)
    assert cleaned[["a", "b"]].min(axis=None) > 0
    assert_series_equal(cleaned["balance"], table["balance"])


def test_no_code_is_suspected_among_few_values_or_none():
    table, rng = measurements(200)
    table["months"], table["empty"] = rng.choice([0, 12, 15, 18, 21], 200), np.nan
    cleaner = TableCleaner(kinds={"months": "number", "empty": "number"}).fit(table)
    report = cleaner.column_report(table)
    assert report["code"].isna().all()
    assert not report["note"].str.contains("missing_values").any()


def test_a_far_off_code_that_several_columns_repeat_is_a_hole(data_dir):
    air = pd.read_csv(data_dir / "tables/airquality.csv")[:3000]
    coded = air.fillna(-200)
    cleaner = TableCleaner().fit(coded)
    cleaned, told = (
        one.iloc[:, 2:] for one in (cleaner.transform(coded), TableCleaner().fit_transform(air))
    )
    assert ((cleaned - told).abs().mean() < 0.2 * told.std()).all()
    assert (cleaned != -200).all(axis=None)
    report = cleaner.column_report(coded).set_index("column")
    assert_array_equal(report["holes"], air.isna().sum())
    assert_array_equal(report["code"] == -200, air.isna().any())
    assert_frame_equal(cleaner.set_params(repair=None).transform(coded), coded)


def test_values_that_several_columns_end_in_are_no_codes(fit):
    table, rng = measurements(1000)
    for name in "ef":
        table[f"{name} percent"] = np.minimum(rng.normal(85, 12, 1000).round(), 100)
        table[f"{name} answer"] = rng.choice([-1, 0, 1, 2, 3], 1000)
        table[f"{name} balance"] = (rng.random(1000) < 0.9) * rng.normal(900, 50, 1000).round()
    assert_frame_equal(fit(table)(table), table)


def test_rare_zeros_for_unknown_are_repaired_and_common_ones_reported(data_dir):
    pima = pd.read_csv(data_dir / "mixed/real_pima.csv")
    cleaner = TableCleaner().fit(pima)
    cleaned, report = cleaner.transform(pima), cleaner.column_report(pima).set_index("column")
    assert cleaned["glucose"].min() > 40
    common = ["pressure", "skin", "insulin", "bmi"]
    assert (cleaned[common] == 0)[pima[common] == 0].all(axis=None)
    assert report.index[report["code"] == 0].tolist() == ["glucose", *common]
    assert ((cleaned != pima) & (pima != 0)).sum(axis=None) <= 2


def test_a_swapped_weight_and_height_are_swapped_back(fit, data_dir):
    davis = pd.read_csv(data_dir / "mixed/real_davis.csv").select_dtypes("number")
    cleaned = fit(davis)(davis)
    assert cleaned.loc[11, ["weight", "height"]].tolist() == [57, 166]
    assert ((cleaned != davis) & davis.notna()).sum(axis=None) == 2


def test_a_category_of_numeric_codes_keeps_to_its_levels(fit):
    table, _ = measurements(400)
    codes = pd.Categorical(np.array([310, 7, 4500, 52])[np.digitize(table["a"], [42, 50, 58])])
    table["shop"] = pd.Series(codes).mask(table.index % 10 == 0)
    shops = fit(table)(table)["shop"]
    assert shops.dtype == table["shop"].dtype
    assert (shops == codes)[table["shop"].notna()].all()
    assert (shops == codes)[table["shop"].isna()].mean() > 0.8


def test_a_missing_group_of_dummies_gets_exactly_one(fit):
    table, rng = measurements(400)
    colours = pd.Series(rng.choice(["blue", "green", "red"], 400))
    dummies = pd.get_dummies(colours, prefix="colour", dtype=float)
    dummies[::7] = np.nan
    table = table.join(dummies)
    filled = fit(table)(table)[dummies.columns]
    assert filled.isin([0, 1]).all(axis=None)
    assert (filled.sum(axis=1) == 1).all()


def test_text_that_is_nearly_all_numbers_passes_through_and_is_named():
    table, rng = measurements(200)
    table["weight"] = ["1,200", "12 oz", "n/a", *map(str, rng.integers(5, 3000, 197))]
    cleaner = TableCleaner().fit(table)
    assert_frame_equal(cleaner.transform(table), table)
    assert "numbers as text" in cleaner.column_report(table).set_index("column")["note"]["weight"]


def years():
    table = measurements(200)[0] * [1, 2, 4, 8]
    return table.set_axis([2019, 2020, 2021, 2022], axis=1)


def test_columns_named_by_year_are_matched_by_name():
    table = years()
    table.iloc[0, 0] = np.nan
    cleaner, order = TableCleaner().fit(table), [2022, 2019, 2021, 2020]
    assert_frame_equal(cleaner.transform(table[order]), cleaner.transform(table)[order])
    assert not hasattr(cleaner, "feature_names_in_")


def test_robust_pca_matches_columns_named_by_year():
    table, order = years(), [2022, 2019, 2021, 2020]
    assert_frame_equal(RobustPCA().fit(table).clean(table[order]), table[order])


@pytest.mark.parametrize("row", range(1, 5))
def test_six_rows_on_a_line_fill_within_a_tenth(fit, row):
    X = np.outer(np.arange(1.0, 7), [1, 10])
    holed = X.copy()
    holed[row, 1] = np.nan
    assert_allclose(fit(holed)(holed), X, rtol=0.1)


@pytest.mark.parametrize("n", [10, 19, 100])
def test_a_line_is_followed_beyond_what_was_seen(n):
    X, new = np.outer(np.linspace(1, 10, n), [1, 2]), np.array([[16, np.nan]])
    assert_allclose(TableCleaner(repair=None).fit(X).transform(new), [[16, 32]], rtol=0.01)
    filled = TableCleaner(repair=None).fit_transform(np.vstack([X, new]))
    assert_allclose(filled[-1], [16, 32], rtol=0.02)


def test_a_column_that_is_empty_in_one_fold_does_not_stop_a_pipeline():
    table, _ = measurements(90)
    y, table["late"] = table.pop("d"), np.r_[np.full(60, np.nan), np.arange(30.0) % 7]
    pipeline = make_pipeline(TableCleaner(), Ridge())
    assert cross_val_score(pipeline, table, y, cv=KFold(3), error_score="raise").min() > 0.5


def test_holes_among_whole_numbers_are_filled_with_whole_numbers(fit):
    table = measurements(300)[0].round()
    table["doors"] = np.array([2.0, 4, 7])[np.digitize(table["a"], [45, 55])]
    holed = table.mask(np.random.default_rng(1).random(table.shape) < 0.1)
    filled = fit(holed)(holed)
    assert (filled % 1 == 0).all(axis=None)
    assert set(filled["doors"]) == {2, 4, 7}


def test_robust_pca_cleans_more_flags_than_table_cleaner_takes():
    X = np.repeat([[0.0], [1.0]], 10, axis=0).repeat(257, axis=1)
    table = pd.DataFrame(X).add_prefix("flag").astype("boolean")
    holed = table.copy()
    holed.iloc[0, 0] = holed.iloc[-1, 1] = None
    assert_frame_equal(RobustPCA(1).fit(holed).clean(holed), table)


def test_robust_pca_cleans_a_column_of_vectors_entry_by_entry():
    X = measurements(200)[0].to_numpy()
    dirty = X.copy()
    dirty[4, 2] *= 100
    table = pl.DataFrame({"a": dirty[:, 0], "v": dirty[:, 1:]})
    cleaned = RobustPCA().fit(table).clean(table)
    assert cleaned.columns == ["a", "v[0]", "v[1]", "v[2]"]
    assert_array_equal(cleaned, X)


def test_float32_is_filled_to_the_digits_that_it_shows(fit):
    table = measurements(200)[0].astype(np.float32)
    table.loc[:19, "a"] = np.nan
    filled = fit(table)(table)["a"]
    assert_allclose(filled, filled.round(1), atol=1e-5)


def test_a_column_named_as_an_id_passes_through(fit):
    table, rng = measurements(200)
    table["shop_id"] = rng.choice(np.arange(1000, 3000), 200, replace=False)
    table.loc[3, "shop_id"] *= 1000
    assert_frame_equal(fit(table)(table), table)


def test_rgdr_cleans_as_robust_pca_does():
    table, _ = measurements(300)
    dirty = table.copy()
    dirty.loc[4, "b"] *= 100
    assert_frame_equal(RGDR(2, cellwise=True).fit(dirty).clean(dirty), table)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["diamonds", "insurance", "credit", "college", "wine_red"])
def test_undamaged_public_tables_are_left_alone(fit, name, data_dir):
    table = pd.read_csv(data_dir / f"mixed/{name}.csv").select_dtypes("number")
    cleaned = fit(table)(table).where(table.notna())
    assert ((cleaned != table) & table.notna()).mean(axis=None) < 0.0005
    assert (cleaned.sum() / table.sum() - 1).abs().max() < 0.01


@pytest.mark.heavy
def test_spectra_of_another_substance_are_left_alone_and_a_spike_is_not(fit, data_dir):
    spectra = pd.read_csv(data_dir / "robust/octane.csv").to_numpy()[:, 1:]
    dirty = spectra.copy()
    dirty[3, 100] += 6 * spectra[:, 100].std()
    cleaned = fit(dirty)(dirty)
    assert np.argwhere(cleaned != dirty).tolist() == [[3, 100]]
    assert abs(cleaned[3, 100] - spectra[3, 100]) < 0.5 * spectra[:, 100].std()
