"""DaskTableCleaner and DaskRGDRDetector, which need no cluster. One test gives them a real one."""

import pickle
from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import config_context

from steadfit import RGDRDetector, RobustPCA, TableCleaner, load, report, save
from steadfit.dask import DaskRGDRDetector, DaskRobustPCA, DaskTableCleaner, _partitions

pytestmark = pytest.mark.xdist_group("cluster")
N = 600


def make_table():
    rng = np.random.default_rng(0)
    size = rng.normal(70, 8, N).round(1)
    table = pd.DataFrame(
        {
            "key": rng.integers(2**60, 2**62, N),
            "day": pd.date_range("2020", periods=N),
            "size": size,
            "price": (25 * size + rng.normal(0, 20, N)).astype(int),
            "rooms": pd.array(rng.integers(1, 6, N), "Int8"),
            "fee": [Decimal(int(cents)) / 100 for cents in rng.integers(500, 999, N)],
            "band": pd.Categorical(np.where(size > 70, "large", "small")),
        },
        index=pd.Index(np.arange(N) * 3, name="place"),
    )
    table.iloc[[5, 450], 2] *= [1000, 10]
    table.iloc[300, 3] *= 100
    table.iloc[[7, 599], 4:] = None
    return table


TABLE = make_table()
ARRAY = TABLE[["size", "price", "rooms"]].to_numpy(float, na_value=np.nan)
FORMS = {"frame": TABLE, "array": ARRAY}


def lazy(table):
    """With uneven partitions, one of them empty."""
    if isinstance(table, np.ndarray):
        return da.from_array(table, ((250, 0, 1, 349), 2))
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(table, 3).repartition(divisions=[0, 1, 2, 700, 3 * N - 3])


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def computed(method, *args, **options):
    """What a method gives once it is computed. The call itself must compute nothing."""
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("It was not lazy.")):
        answer = method(*args, **options)
    return dask.compute(answer)[0]


def assert_same(got, expected):
    if isinstance(expected, np.ndarray) and not expected.dtype.names:
        assert got.dtype == expected.dtype
        assert_allclose(got, expected, rtol=1e-9)
    elif isinstance(expected, np.ndarray):
        assert_frame_equal(got, pd.DataFrame(expected).infer_objects())
    else:
        assert_frame_equal(got, expected)


@pytest.mark.parametrize("form", FORMS)
def test_the_cleaner_answers_lazily_as_the_local_one(form):
    table, rows = FORMS[form], lazy(FORMS[form])
    local, model = TableCleaner().fit(table), DaskTableCleaner().fit(rows)
    assert local.suspects(table)["repaired"].sum() == 3
    for name in ("transform", "error_probability", "suspects", "column_report"):
        assert_same(computed(getattr(model, name), rows), getattr(local, name)(table))
    ends = computed(model.intervals, rows, coverage=0.5)
    for got, expected in zip(ends, local.intervals(table, coverage=0.5), strict=True):
        assert_same(got, expected)


def test_types_and_untouched_cells_are_exact_also_under_set_output():
    with config_context(transform_output="pandas"):
        cleaned = DaskTableCleaner().fit_transform(lazy(TABLE))
        assert cleaned.dtypes.equals(TABLE.dtypes)
        assert cleaned.divisions == lazy(TABLE).divisions
        cleaned = cleaned.compute()
    is_changed = np.isin(np.arange(N), [5, 7, 300, 450, 599])
    assert_frame_equal(cleaned[~is_changed], TABLE[~is_changed], check_exact=True)
    assert_frame_equal(cleaned[["key", "day"]], TABLE[["key", "day"]], check_exact=True)
    assert not cleaned.isna().any(axis=None)


def test_robust_pca_cleans_a_frame_into_a_frame_with_exact_ids():
    table = TABLE[["key", "size", "price", "rooms"]]
    with (
        Client(
            processes=False,
            n_workers=1,
            threads_per_worker=1,
            dashboard_address=None,
            host="127.0.0.1",
            protocol="tcp",
        ),
        dask.config.set(scheduler=None),
    ):
        cleaned = computed(DaskRobustPCA(1).fit(lazy(table)).clean, lazy(table))
        detector = DaskRGDRDetector().fit(lazy(TABLE)).calibrate(TABLE[10:290])
        alarms = detector.alarms(lazy(TABLE), fdr=0.8).compute()
        suspects = DaskTableCleaner().fit(lazy(TABLE)).suspects(lazy(TABLE)).compute()
    assert_frame_equal(cleaned, RobustPCA(1).fit(table).clean(table), check_exact=True)
    assert cleaned["key"].equals(TABLE["key"])
    assert {15, 900} <= set(alarms["row"]) & set(suspects["row"])


@pytest.mark.parametrize("form", FORMS)
def test_draws_differ_between_partitions_and_between_draws(form):
    holes = np.tile([[70, np.nan, 3]], (100, 1))
    rows = da.from_array(holes, (50, 3))
    rows = dd.from_dask_array(rows) if form == "frame" else rows
    draws = np.array(computed(DaskTableCleaner().fit(lazy(ARRAY)).sample, rows, 2))
    assert_array_equal(draws[0][:, [0, 2]], holes[:, [0, 2]])
    halves = [draw[rows, 1] for draw in draws for rows in (slice(50), slice(50, None))]
    assert np.abs(np.corrcoef(halves) - np.eye(4)).max() < 0.5
    assert np.mean(halves) == pytest.approx(25 * 70, abs=15)


@pytest.mark.parametrize("form", FORMS)
def test_the_detector_answers_lazily_as_the_local_one(form):
    table, rows = FORMS[form], lazy(FORMS[form])
    local, model = RGDRDetector().fit(table), DaskRGDRDetector().fit(rows)
    for name in ("predict", "score_samples", "decision_function", "p_values", "explain", "alarms"):
        assert_same(computed(getattr(model, name), rows), getattr(local, name)(table))
    local.calibrate(table[10:290])
    model.calibrate(table[10:290])
    assert 3 <= (local.predict(table, fdr=0.8) == -1).sum() < N
    for name in ("predict", "alarms"):
        assert_same(
            computed(getattr(model, name), rows, fdr=0.8), getattr(local, name)(table, fdr=0.8)
        )
    assert len(computed(model.alarms, rows, fdr=1e-6)) == 0
    assert model.calibrate(contamination=0.1).offset_ == local.calibrate(contamination=0.1).offset_


def test_a_report_on_a_partition_and_alarms_of_no_rows():
    model = DaskRGDRDetector().fit(lazy(TABLE))
    assert report(model, TABLE).summary == report(model.to_local(), TABLE).summary
    alarms = model.alarms(lazy(TABLE).partitions[1]).compute()
    assert (len(alarms), alarms.columns[0]) == (0, "row")


def test_a_sample_comes_from_all_partitions_and_holds_the_known_rows(monkeypatch):
    monkeypatch.setattr(_partitions, "_SAMPLE_ROWS", 100)
    known = pd.Series([-1, 1], pd.Index([900, 33], name="place"))
    rows = np.union1d(_partitions.sample_to_fit(lazy(TABLE), RGDRDetector()._seed())[1], [11, 300])
    assert len(rows) <= 102 and np.ptp(rows) > 500
    local = RGDRDetector().fit(TABLE.iloc[rows], known=known)
    model = DaskRGDRDetector().fit(lazy(TABLE), known=known)
    assert_allclose(model.to_local().score_samples(TABLE), local.score_samples(TABLE))


def test_known_rows_may_be_masked_lazy_or_in_another_order():
    known = np.ma.masked_array(np.full(N, -1), np.arange(N) != 17)
    by_id = pd.Series(known.astype(float).filled(np.nan), TABLE.index)[::-1]
    expected = RGDRDetector().fit(TABLE, known=known).score_samples(TABLE)
    for given in (known, da.from_array(known, 100), by_id, dd.from_pandas(by_id, 2, sort=False)):
        model = DaskRGDRDetector().fit(lazy(TABLE), known=given)
        assert_allclose(model.to_local().score_samples(TABLE), expected)
    by_position = pd.Series([-1 if row == 17 else pd.NA for row in range(N)])
    model = DaskRGDRDetector().fit(lazy(ARRAY), known=by_position)
    assert model.offset_ == RGDRDetector().fit(ARRAY, known=known).offset_


@pytest.mark.parametrize(
    ("cls", "method"), [(DaskTableCleaner, "suspects"), (DaskRGDRDetector, "alarms")]
)
def test_a_stored_model_is_local_and_other_columns_fail_at_the_call(cls, method, tmp_path):
    model = pickle.loads(pickle.dumps(cls().fit(lazy(TABLE))))
    save(model, tmp_path / "model.npz")
    local = load(tmp_path / "model.npz")
    assert cls.__name__ == "Dask" + type(local).__name__
    assert_same(getattr(model, method)(lazy(TABLE)).compute(), getattr(local, method)(TABLE))
    with pytest.raises(ValueError, match="price"):
        getattr(model, method)(lazy(TABLE.drop(columns="price")))
