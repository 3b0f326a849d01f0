"""DaskRobustPCA, on worker threads. test_dask.py has the other estimators, and failures."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context

from steadfit import RobustPCA, load, save
from steadfit.dask import DaskRGDR, DaskRobustPCA
from steadfit.datasets import make_subspace_outliers

pytestmark = pytest.mark.xdist_group("cluster")
X, _, IS_OUTLIER = make_subspace_outliers(4500, 10, 3, random_state=0)
X = X[np.argsort(IS_OUTLIER, kind="stable")] * np.logspace(-2, 2, 10)  # no chunk is like the whole
HOLED = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
HOLED[:2000, 4] = np.nan


def chunked(A):
    return da.from_array(A, ((0, 2000, 1, 2099, 400), -1))


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with Client(processes=False, host="127.0.0.1", protocol="tcp", **options) as client:
        yield client


@pytest.mark.parametrize(
    ("table", "parameters"),
    [
        (X, {"cellwise": False}),
        (X.astype(np.float32), {"cellwise": False, "n_components": 0.8}),
        (HOLED, {"cellwise": False}),
        (HOLED, {}),
    ],
)
def test_it_reaches_the_single_machine_model(table, parameters):
    local, model = (
        RobustPCA(**parameters).fit(table),
        DaskRobustPCA(**parameters).fit(chunked(table)),
    )
    for name in ("components_", "mean_", "scale_", "explained_variance_", "objective_history_"):
        assert_allclose(getattr(model, name), getattr(local, name), rtol=1e-7, atol=1e-9)
    assert_allclose(model.sample_weights_.compute(), local.sample_weights_, atol=1e-8)
    assert_allclose(model.score_samples(chunked(table)).compute(), local.score_samples(table))


def test_every_answer_is_lazy_and_that_of_the_saved_model(tmp_path):
    model = DaskRobustPCA().fit(chunked(HOLED))
    save(model, tmp_path / "model.npz")
    local, rows = load(tmp_path / "model.npz"), chunked(HOLED)
    assert type(local) is type(pickle.loads(pickle.dumps(model)).to_local()) is RobustPCA
    scores = local.transform(HOLED)
    for lazy, expected in [
        (model.transform(rows), scores),
        (model.inverse_transform(chunked(scores)), local.inverse_transform(scores)),
        (model.clean(rows), local.clean(HOLED)),
        *zip(model.cell_map(rows), local.cell_map(HOLED), strict=True),
    ]:
        assert isinstance(lazy, da.Array)
        assert_allclose(lazy.compute(), expected, atol=1e-9)
    assert_array_equal(model.outlier_map(rows).to_frame()["flag"], local.outlier_map(HOLED).flags)


def test_rgdr_takes_holes_with_cellwise():
    model = DaskRGDR(3, standardize=True, cellwise=True, tol=1e-3).fit(chunked(HOLED))
    assert_allclose(model.components_, RobustPCA(3, tol=1e-3).fit(HOLED).components_, atol=1e-7)
    assert np.isfinite(model.embedding_.compute()).all()
    with pytest.raises(ValueError, match="fitted with Dask"):
        model.affinity_matrix()


def test_what_needs_cells_fails_at_the_call_and_not_in_a_task():
    model = DaskRGDR(3, tol=1e-2).fit(chunked(X))
    for method in (model.clean, model.cell_map):
        with pytest.raises(ValueError, match="cellwise=True"):
            method(chunked(X))


def test_errors_speak_of_the_whole_table():
    bad = HOLED.copy()
    bad[4200, 7] = np.inf
    with pytest.raises(ValueError, match="infinity, first in row 4200, column 7"):
        DaskRobustPCA().fit(chunked(bad))
    bad[:, 7] = np.nan
    with pytest.raises(ValueError, match=r"no values: \[7\]"):
        DaskRobustPCA().fit(chunked(bad))


def test_float32_stays_float32_and_an_unfitted_model_pickles():
    frame = dd.from_pandas(pd.DataFrame(X[:300], dtype=np.float32).add_prefix("x"), 1)
    model = pickle.loads(pickle.dumps(DaskRobustPCA(2, cellwise=False))).fit(frame)
    assert model.transform(frame).compute().dtype == np.float32
    assert model.set_output(transform="pandas").transform(frame).dtypes.tolist() == ["f4"] * 2


def refuse_to_compute(*_, **__):
    raise AssertionError("It was not lazy.")


@pytest.mark.parametrize("is_global", [False, True])
def test_set_output_stays_lazy_and_keeps_the_index(is_global):
    frame = pd.DataFrame(X, np.arange(len(X)) * 7).add_prefix("x")
    rows = dd.from_pandas(frame, 3)
    model = DaskRobustPCA(2, cellwise=False)
    model = model if is_global else model.set_output(transform="pandas")
    with config_context(transform_output="pandas" if is_global else "default"):
        assert isinstance(model.fit_transform(rows), dd.DataFrame)
        with dask.config.set(scheduler=refuse_to_compute):
            lazy = model.transform(rows)
        pd.testing.assert_frame_equal(lazy.compute(), model.to_local().transform(frame))
        assert isinstance(model.fit_transform(chunked(X)), dd.DataFrame)


@pytest.mark.parametrize("place", [chunked, lambda table: table])
def test_a_mask_marks_holes(place):
    masked = np.ma.array(np.nan_to_num(HOLED, nan=1e6), mask=np.isnan(HOLED))
    model = DaskRobustPCA(3, cellwise=False).fit(place(masked))
    local = RobustPCA(3, cellwise=False).fit(HOLED)
    assert_allclose(model.transform(place(masked)).compute(), local.transform(HOLED), atol=1e-6)
