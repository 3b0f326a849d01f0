"""Each method of TableCleaner, on tables whose truth is known."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import steadfit
from steadfit import RobustPCA, TableCleaner
from steadfit._cleaning import constants


def rides(n=600, seed=0):
    """total = fare + tip, the fare follows the distance and the kind, and cash leaves no tip."""
    rng = np.random.default_rng(seed)
    kind, is_cash = rng.choice(["cab", "van"], n), rng.random(n) < 0.3
    km = rng.lognormal(1.5, 0.6, n).round(1)
    fare = ((3 + 2 * km) * np.where(kind == "van", 1.6, 1) * rng.lognormal(0, 0.03, n)).round(2)
    tip = (~is_cash * fare * rng.uniform(0.1, 0.25, n)).round(2)
    return pd.DataFrame(
        {
            "ride_id": np.arange(n) + 2**60,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n), "D"),
            "kind": kind,
            "cash": is_cash,
            "km": km,
            "fare": fare,
            "tip": tip,
            "total": (fare + tip).round(2),
            "degrees": rng.normal(20, 3, n).round(1),
            "metres": rng.normal(1500, 90, n).round().astype(int),
        },
        index=np.arange(n)[::-1] * 2,
    )


TRUTH = rides()
NUMBERS = ["km", "fare", "tip", "total", "degrees", "metres"]


def damaged():
    table = TRUTH.copy()
    table.loc[0, "fare"] *= 100
    table.loc[2, "degrees"] = -999
    table.loc[4, ["degrees", "metres"]] = TRUTH["metres"][4], round(TRUTH["degrees"][4])
    table.loc[6, "metres"] = int("{1}{0}{2}{3}".format(*str(TRUTH["metres"][6])))
    table.loc[8, "total"] *= -1
    table.loc[10, "total"] = np.nan
    table.loc[12, "kind"] = None
    return table


@pytest.fixture(scope="module")
def cleaner():
    return TableCleaner().fit(damaged())


def with_holes(table, share=0.15):
    holes = np.random.default_rng(1).random(table.shape) < share
    holes[:, ~table.columns.isin([*NUMBERS, "kind"])] = False
    return table.mask(holes)


def test_each_mistake_is_named_and_its_original_restored(cleaner):
    found = cleaner.suspects(damaged())
    assert found["probability"].is_monotonic_decreasing
    assert sorted(found[found["repaired"]][["row", "column", "reason"]].to_numpy().tolist()) == [
        [0, "fare", "a slipped decimal point"],
        [2, "degrees", "a code for a missing value"],
        [4, "degrees", "swapped columns"],
        [4, "metres", "swapped columns"],
        [6, "metres", "swapped digits"],
        [8, "total", "a wrong sign"],
    ]
    assert cleaner.suspects(damaged().loc[[6]])["suggestion"].dtype.kind == "i"
    cleaned, expected = cleaner.transform(damaged()), TRUTH.copy()
    expected.loc[4, "degrees"] = round(TRUTH["degrees"][4])
    assert abs(cleaned["degrees"][2] - 20) < 1
    assert abs(cleaned["total"][10] - TRUTH["total"][10]) < 0.03
    assert_frame_equal(cleaned.drop(index=[2, 10]), expected.drop(index=[2, 10]), check_exact=True)


def test_the_methods_agree_with_each_other(cleaner):
    table = damaged()
    chances, cleaned = cleaner.error_probability(table), cleaner.transform(table)
    assert_frame_equal(chances > 0.9, (cleaned != table) & table.notna())
    assert (chances[["ride_id", "day"]] == 0).all(axis=None)
    assert chances["total"][10] == chances["kind"][12] == 0
    found = cleaner.suspects(table, above=0.01)
    assert len(found) == (chances > 0.01).sum(axis=None) > found["repaired"].sum()
    for row in found.itertuples():
        assert row.value == table.loc[row.row, row.column] != row.suggestion
        assert row.probability == chances.loc[row.row, row.column]
        assert not row.repaired or row.suggestion == cleaned.loc[row.row, row.column]
    report = cleaner.column_report(table).set_index("column")
    assert report["kind"].tolist() == ["id", "date", "category", "boolean", *["number"] * 6]
    assert report["kind"].to_dict() == cleaner.kinds_
    assert_array_equal(report["holes"], table.isna().sum())
    assert_array_equal(report["repairs"], (chances > 0.9).sum())
    moves = (cleaned[NUMBERS] - table[NUMBERS]).sum() / table[NUMBERS].abs().sum()
    assert_allclose(report["sum_change"][NUMBERS], moves, atol=1e-12)


def test_the_methods_agree_on_rows_with_several_mistakes(cleaner):
    table = rides(1000, seed=1)
    table = table.assign(fare=table["tip"], tip=table["fare"], km=np.roll(table["km"], 1))
    chances = cleaner.error_probability(table).to_numpy().ravel()
    assert_array_equal(cleaner.suspects(table)["probability"], -np.sort(-chances[chances > 0.2]))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_other_frames_get_the_same_answers_in_their_own_kind(cleaner, convert):
    frame = damaged().reset_index(drop=True)
    table = convert(frame)
    other = TableCleaner().fit(table)
    cleaned = other.transform(table)
    assert cleaned.schema == table.schema
    assert_frame_equal(cleaned.to_pandas(), cleaner.transform(frame))
    answers = other.suspects, other.column_report, other.error_probability
    tables = [one(table) for one in answers] + other.sample(table, 1)
    for answer in *tables, *other.intervals(table):
        assert type(answer) is type(table)


def test_a_row_does_not_depend_on_its_batch_or_the_fit_on_the_order_of_the_rows(cleaner):
    table = with_holes(damaged())
    whole = cleaner.transform(table)
    for rows in np.s_[-1:], np.s_[-7:-6], np.s_[::-3], np.s_[:0]:
        assert_frame_equal(cleaner.transform(table.iloc[rows]), whole.iloc[rows])
    shuffled = TableCleaner().fit(damaged().sample(frac=1, random_state=0))
    assert_frame_equal(shuffled.error_probability(table), cleaner.error_probability(table))


def test_repair_and_keep_limit_what_changes():
    table = damaged()
    filled = TableCleaner(repair=None).fit_transform(table)
    assert_frame_equal(filled.mask(table.isna()), table)
    assert filled.notna().all(axis=None)
    keeper = TableCleaner(keep=["total", "kind"]).fit(table)
    for result in keeper.transform(table), keeper.sample(table, 1)[0]:
        assert_frame_equal(result[["total", "kind"]], table[["total", "kind"]])
        assert result["fare"][0] == TRUTH["fare"][0]
    assert keeper.error_probability(table)["total"][8] > 0.9
    report = keeper.column_report(table)
    assert report["column"][report["note"].str.contains("kept")].tolist() == ["kind", "total"]
    found = keeper.set_params(repair=None).suspects(table, above=0.9)
    assert sorted(found["row"]) == [0, 2, 4, 4, 6, 8]
    assert not found["repaired"].any()


def test_kinds_and_missing_values_override_the_guesses():
    table = TRUTH.assign(tip=TRUTH["tip"].mask(TRUTH.index % 20 == 0, 7.77), kind=TRUTH["kind"])
    table.loc[0, ["kind", "km"]] = "?", 4000.0
    cleaner = TableCleaner(kinds={"km": "id"}, missing_values={"tip": 7.77, "kind": "?"})
    cleaned = cleaner.fit_transform(table)
    assert cleaned["km"][0] == 4000
    assert cleaned["kind"][0] in ("cab", "van")
    assert_allclose(cleaned["tip"], TRUTH["tip"], atol=0.15)


def test_two_columns_that_only_follow_each_other_share_the_blame():
    rng = np.random.default_rng(0)
    x = rng.normal(50, 10, 500).round(1)
    X = np.column_stack([x, (2 * x + rng.normal(size=500)).round(1)])
    X[0] = 41.2, 117.3
    cleaner = TableCleaner().fit(X)
    assert_allclose(cleaner.error_probability(X)[0], 0.5, atol=0.2)
    assert_array_equal(cleaner.transform(X), X)
    assert_allclose(sorted(cleaner.suspects(X[:1])["suggestion"]), [58.6, 82.4], atol=0.5)


def test_a_repair_follows_the_cells_that_are_trusted_in_the_end(cleaner):
    # The search first blames other cells, which a second look at the row clears.
    truth = TRUTH[:2].assign(kind=["cab", "van"], cash=False, fare=[15.34, 16.59], tip=[2.76, 1.89])
    truth = truth.assign(km=[5.6, 1.8], total=[18.1, 18.48])
    table = truth.assign(fare=[15.34, 44.55], total=[5.25, 18.48])
    assert_frame_equal(cleaner.transform(table), truth, atol=0.03)


def test_a_pattern_is_reported_and_left_alone():
    table = rides(1500)
    table.loc[table.index[:18], "degrees"] += 300
    cleaner = TableCleaner().fit(table)
    assert_frame_equal(cleaner.transform(table), table)
    report = cleaner.column_report(table).set_index("column").loc["degrees"]
    assert (report["suspects"], report["repairs"]) == (18, 0)
    assert "left alone" in report["note"]


def test_a_level_that_contradicts_its_row_is_repaired_and_a_new_one_is_not():
    rng = np.random.default_rng(0)
    truth = rides(1500).assign(city=rng.choice(["Lyon", "Nice", "Bern", "Basel"], 1500))
    truth["country"] = np.where(truth["city"].str.startswith("B"), "CH", "FR")
    truth["money"] = truth["country"].map({"CH": "franc", "FR": "euro"})
    table, is_wrong = truth.copy(), np.arange(1500) % 200 == 0
    table.loc[is_wrong, "country"] = truth["country"].map({"CH": "FR", "FR": "CH"})
    cleaner = TableCleaner().fit(table)
    found = cleaner.suspects(table, above=0.5)
    assert set(found["row"]) <= set(truth.index[is_wrong])
    assert found["suggestion"].tolist() == truth["country"][found["row"]].tolist()
    assert found["repaired"].sum() > is_wrong.sum() / 2
    new = truth[:1].assign(city="Graz")
    assert_frame_equal(cleaner.transform(new), new)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
@pytest.mark.parametrize("p", [6, 90], ids=["narrow", "wide"])
def test_intervals_hold_their_share_of_new_cells(coverage, p):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(1000, 2)) @ rng.normal(size=(2, p))
    X = np.exp((signal + rng.normal(size=(1000, p))) / 3)
    holed = np.where(rng.random(X.shape) < 0.15, np.nan, X)
    new = np.s_[600 : 600 + 2400 // p]
    low, high = TableCleaner().fit(holed[:600]).intervals(holed[new], coverage)
    assert abs(((low <= X[new]) & (X[new] <= high)).mean() - coverage) < 0.05


def test_intervals_have_every_numeric_column_and_ignore_a_cell_s_own_value(cleaner):
    low, high = cleaner.intervals(damaged())
    assert low.columns.tolist() == high.columns.tolist() == ["ride_id", *NUMBERS]
    assert_array_equal([low["ride_id"], high["ride_id"]], [TRUTH["ride_id"].astype(float)] * 2)
    assert low["fare"][0] <= TRUTH["fare"][0] <= high["fare"][0] < 1.1 * TRUTH["fare"][0]


def test_a_wrong_cell_does_not_mislead_the_intervals_of_its_row(cleaner):
    table = TRUTH[:40].copy()
    table.iloc[::4, table.columns.get_loc("total")] += 9
    low, high = (bound["fare"][::4] for bound in cleaner.intervals(table))
    assert TRUTH["fare"][:40:4].between(low, high).mean() >= 0.8


def test_dummy_columns_are_reported_by_name_and_their_holes_bounded():
    table = pd.get_dummies(TRUTH[["kind", "km", "fare"]], dtype=float)
    cleaner, rows = TableCleaner().fit(table), table[table["kind_van"] == 1][:2].copy()
    rows[["kind_cab", "kind_van"]] = [[1, 0], [np.nan, np.nan]]
    found = cleaner.suspects(rows, above=0.01).set_index("column").filter(like="kind", axis=0)
    assert found[["value", "suggestion"]].to_numpy().tolist() == [["kind_cab", "kind_van"]]
    low, high = cleaner.intervals(rows)
    assert (low["kind_cab"].tolist(), high["kind_cab"].tolist()) == ([1, 0], [1, 1])


def test_columns_with_few_values_beyond_the_sample_are_still_learnt(monkeypatch):
    monkeypatch.setattr(constants, "SAMPLE_ROWS", 100)
    x = np.random.default_rng(3).normal(np.tile([-5, 5], 2000))
    truth = pd.DataFrame({"x": x, "twice": 2 * x, "sign": np.where(x > 0, "plus", "minus")})
    table = truth.copy()
    table.loc[40:, "twice"], table.loc[:3959, "sign"] = np.nan, None
    filled = TableCleaner().fit(table).transform(table[100:300])
    assert (filled["twice"] - truth["twice"]).abs().median() < 1  # of about 10
    assert (filled["sign"] == truth["sign"][100:300]).mean() > 0.85


def test_draws_have_the_spread_and_the_ties_of_the_truth():
    table = with_holes(TRUTH, 0.3)
    cleaner = TableCleaner(repair=None).fit(table)
    draws = cleaner.sample(table, 4)
    for draw in draws:
        assert draw.notna().all(axis=None)
        assert_frame_equal(draw.mask(table.isna()), table)
    assert_frame_equal(cleaner.sample(table, 1)[0], draws[0])
    pooled, holes = pd.concat(draws), pd.concat([table.isna()] * 4)
    assert 0.85 < pooled["degrees"][holes["degrees"]].std() / TRUTH["degrees"].std() < 1.15
    assert (draws[0]["degrees"] != draws[1]["degrees"])[table["degrees"].isna()].mean() > 0.9
    # Drawn apart from each other, a fare and a total would miss their sum by several dollars.
    both = pooled[holes["fare"] & holes["total"] & holes["km"]]
    assert (both["total"] - both["fare"] - both["tip"]).abs().median() < 0.5


@pytest.mark.heavy
@pytest.mark.parametrize(("n", "p", "share"), [(600, 30, 0.08), (100, 210, 0.05), (1500, 6, 0.05)])
def test_crowded_mistakes_are_repaired_and_spoil_no_fill(n, p, share):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(n, 2)) @ rng.choice([-1, 1, 2], (2, p)) + 0.2 * rng.normal(size=(n, p))
    draw = rng.random(truth.shape)
    shifts = rng.uniform(2, 6, truth.shape) * rng.choice([-1, 1], truth.shape) * truth.std(axis=0)
    X = np.where(draw > 0.9, np.nan, truth + (draw < share) * shifts)
    cleaned = TableCleaner().fit_transform(X)
    assert (cleaned != X)[draw < share].mean() > 0.8
    assert (cleaned != X)[(share <= draw) & (draw <= 0.9)].mean() < 0.001
    assert np.median(np.abs(cleaned - truth)[draw > 0.9]) < 0.22


def test_the_doubtful_cells_of_a_wide_table_get_suggestions_from_their_own_rows():
    rng = np.random.default_rng(0)
    signal = 10 * rng.normal(size=(100, 1))
    X = signal + rng.normal(size=(100, 20))
    cleaner, rows = TableCleaner().fit(X), X[:10].copy()
    rows[:, :2] = signal[:10] + np.array([5.5, -5.5])
    found = cleaner.suspects(rows, above=0.02)
    doubtful = found[found["probability"] < 0.9]
    assert len(doubtful) > len(set(doubtful["row"])) > 3
    assert_allclose(doubtful["suggestion"].astype(float), signal[doubtful["row"], 0], atol=1.5)


def test_the_categories_of_a_wide_table_are_filled_from_the_numbers_that_tell():
    rng = np.random.default_rng(0)
    groups = rng.choice(["ill", "well"], 200)
    table = pd.DataFrame(rng.normal(size=(200, 80))).add_prefix("gene")
    table["gene57"] += 10 * (groups == "ill")
    table["group"] = pd.Series(groups).mask(table.index % 5 == 0)
    cleaner = TableCleaner().fit(table)
    assert (cleaner.transform(table)["group"] == groups).all()
    assert (cleaner.sample(table, 1)[0]["group"] == groups).mean() > 0.97


@pytest.mark.heavy
def test_the_rarest_of_many_levels_are_kept_and_the_others_still_fill(monkeypatch):
    monkeypatch.setattr(constants, "MOST_TERMS", 12)
    rng = np.random.default_rng(0)
    shops = np.minimum(rng.geometric(0.25, 1500), 30)
    table = pd.DataFrame({"shop": [f"s{i}" for i in shops], "rent": rng.normal(10 * shops)})
    holed = table.assign(shop=table["shop"].mask((shops < 6) & (table.index % 9 == 0)))
    cleaner = TableCleaner(repair=None).fit(holed)
    assert_frame_equal(cleaner.transform(holed), table)
    # Without all its levels, the model cannot say that one is wrong.
    assert (cleaner.error_probability(table.assign(shop="s1"))["shop"] == 0).all()


@settings(max_examples=15)
@given(st.integers(1, 40), st.integers(1, 12), st.integers(-120, 120), st.integers(0, 2**16))
def test_any_small_table_is_filled_and_otherwise_untouched(n, p, exponent, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n, p)).round(seed % 3) * (rng.random((n, p)) < rng.random(p))
    X = np.where(rng.random((n, p)) < rng.random(p), np.nan, X * 10.0**exponent)
    cleaner = TableCleaner(repair=None, kinds=dict.fromkeys(range(p), "number")).fit(X)
    filled, chances = cleaner.transform(X), cleaner.error_probability(X)
    assert np.isfinite(filled).all()
    assert_array_equal(np.where(np.isnan(X), np.nan, filled), X)
    assert ((chances >= 0) & (chances <= 1)).all()


@pytest.mark.parametrize("value", [np.inf, -1e300, 1e40])
def test_a_wild_cell_is_replaced_and_harms_no_other(value):
    table = TRUTH[["km", "fare"]].copy()
    table.iloc[0, 1] = value
    cleaned = TableCleaner().fit_transform(table)
    assert_frame_equal(cleaned.iloc[1:], table.iloc[1:])
    assert_allclose(cleaned.iloc[0], TRUTH[["km", "fare"]].iloc[0], rtol=0.5)


@pytest.mark.parametrize("columns", [["ride_id", "day"], ["kind", "cash"], ["km"]])
def test_tables_without_numbers_or_without_anything_to_model(columns):
    table = TRUTH[columns]
    cleaner = TableCleaner().fit(table)
    assert_frame_equal(cleaner.transform(table), table)
    assert_frame_equal(cleaner.sample(table, 1)[0], table)
    assert len(cleaner.suspects(table)) == 0
    assert len(cleaner.column_report(table)) == len(columns)
    assert len(cleaner.intervals(table)[0]) == len(table)


@pytest.mark.parametrize("n_empty", [0, 3])
def test_one_row_is_enough_to_fit(n_empty):
    row = np.random.default_rng(0).normal(size=(1, 10)).round(2)
    X = np.vstack([row, np.full((n_empty, 10), np.nan)])
    assert_allclose(TableCleaner().fit_transform(X), row.repeat(len(X), axis=0), atol=0.011)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
def test_it_is_the_imputer_of_a_pipeline_on_mixed_columns(convert):
    table = with_holes(damaged()).reset_index(drop=True)
    X, y = convert(table[["kind", "km", "tip", "total"]]), TRUTH["fare"].to_numpy()
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    pipeline = make_pipeline(TableCleaner(), encoder, Ridge()).fit(X[:400], y[:400])
    assert pipeline.score(X[400:], y[400:]) > 0.95


def test_backends_agree(native):
    table = with_holes(damaged())[-150:]
    ours, reference = (TableCleaner(backend=name).fit(table) for name in ("native", "numpy"))
    assert_frame_equal(ours.transform(table), reference.transform(table))
    assert_allclose(ours.error_probability(table), reference.error_probability(table), atol=1e-5)


def test_backends_agree_on_the_intervals_of_several_blocks(native, monkeypatch):
    monkeypatch.setattr("steadfit._backend.reference.cleaning._LANES", 1 << 20)  # of 16 rows
    X = TRUTH[["km", "fare"]].to_numpy()
    cleaner = TableCleaner(backend="native").fit(X)
    expected = cleaner.intervals(X[:40])
    assert_allclose(cleaner.set_params(backend="numpy").intervals(X[:40]), expected, atol=0.011)


@pytest.mark.heavy
def test_results_ignore_the_thread_count(native, monkeypatch):
    monkeypatch.setattr("steadfit._cleaning.model._BLOCK_CELLS", 1 << 14)
    table = with_holes(rides(5000))  # several blocks
    one, three = (TableCleaner(n_threads=count).fit(table) for count in (1, 3))
    assert_array_equal(one.error_probability(table), three.error_probability(table))
    assert_frame_equal(one.sample(table, 1)[0], three.sample(table, 1)[0], check_exact=True)


@pytest.mark.parametrize("p", [0, 70], ids=["narrow", "wide"])
def test_a_stored_cleaner_answers_as_before(tmp_path, p):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(600, p)), TRUTH.index)
    table = damaged().join(noise.add_prefix("x"))
    cleaner = TableCleaner().fit(table)
    steadfit.save(cleaner, tmp_path / "cleaner.npz")
    for copy in steadfit.load(tmp_path / "cleaner.npz"), pickle.loads(pickle.dumps(cleaner)):
        assert_frame_equal(copy.suspects(table[-20:]), cleaner.suspects(table[-20:]))


def test_a_stored_subspace_holds_its_cleaner_and_none_of_its_rows(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 5))
    X[0, 0], X[1, 1] = np.nan, 1e6
    model = RobustPCA().fit(X)
    stored, before = pickle.dumps(model), X.copy()
    assert X[7].tobytes() not in stored
    X[:] = 0  # nor does the model follow the caller's array
    steadfit.save(model, tmp_path / "model.npz")
    for copy in pickle.loads(stored), steadfit.load(tmp_path / "model.npz"):
        assert_array_equal(copy.clean(before), RobustPCA().fit(before).clean(before))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: TableCleaner(repair=90).fit(TRUTH),
            "repair must be a number above 0 and at most 1, or None",
        ),
        (lambda: TableCleaner(repair=False).fit(TRUTH), "or None; got"),
        (lambda: TableCleaner(keep="fair").fit(TRUTH), "keep names the column 'fair'"),
        (lambda: TableCleaner().fit(TRUTH).intervals(TRUTH, 90), "coverage must be a number"),
        (lambda: TableCleaner().fit(TRUTH).sample(TRUTH, 0), "n_draws"),
        (lambda: TableCleaner().fit(TRUTH).transform(TRUTH[NUMBERS]), "lacks"),
        (lambda: TableCleaner().fit(np.ones((5, 257), bool)), "257 categorical.*at most 256"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
