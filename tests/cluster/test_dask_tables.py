"""DaskTableCleaner and DaskRGDRDetector, which need no cluster. One test gives them a real one."""

import pickle
from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from steadfit import RGDRDetector, load, save
from steadfit.dask import DaskRGDRDetector, _partitions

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


def test_a_sample_comes_from_all_partitions_and_holds_the_known_rows(monkeypatch):
    monkeypatch.setattr(_partitions, "_SAMPLE_ROWS", 100)
    known = pd.Series([-1, 1], pd.Index([900, 33], name="place"))
    rows = np.union1d(_partitions.sample_to_fit(lazy(TABLE), RGDRDetector()._seed())[1], [11, 300])
    assert len(rows) <= 102 and np.ptp(rows) > 500
    local = RGDRDetector().fit(TABLE.iloc[rows], known=known)
    model = DaskRGDRDetector().fit(lazy(TABLE), known=known)
    assert_allclose(model.to_local().score_samples(TABLE), local.score_samples(TABLE))


@pytest.mark.parametrize(("cls", "method"), [(DaskRGDRDetector, "alarms")])
def test_a_stored_model_is_local_and_other_columns_fail_at_the_call(cls, method, tmp_path):
    model = pickle.loads(pickle.dumps(cls().fit(lazy(TABLE))))
    save(model, tmp_path / "model.npz")
    local = load(tmp_path / "model.npz")
    assert cls.__name__ == "Dask" + type(local).__name__
    assert_same(getattr(model, method)(lazy(TABLE)).compute(), getattr(local, method)(TABLE))
    with pytest.raises(ValueError, match="price"):
        getattr(model, method)(lazy(TABLE.drop(columns="price")))
