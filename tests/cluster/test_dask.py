"""On real clusters on loopback. Workers are threads, except those that a test kills."""

import itertools
import os
import pickle
import signal
from contextlib import contextmanager

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster, get_worker
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from children import output_of
from models import ESTIMATORS
from oracles import angle
from steadfit import LDL4C, RGDR, load, save
from steadfit._runtime.progress import Progress
from steadfit.dask import DaskLDL4C, DaskRGDR
from steadfit.datasets import make_label_distributions, make_subspace_outliers

pytestmark = pytest.mark.xdist_group("cluster")
X, D = make_label_distributions(1200, 8, 4, n_votes=6, random_state=0)
ROWS, _, IS_OUTLIER = make_subspace_outliers(1200, 20, 4, outlier_fraction=0.2, random_state=0)
UNEVEN = (0, 500, 1, 0, 399, 300, 0)


def chunked(A, rows=UNEVEN):
    return da.from_array(A, (rows, *A.shape[1:]))


@contextmanager
def cluster(n_workers, processes=False):
    """Over TCP even among threads, so that every task and result is serialised."""
    local = LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=processes,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        memory_limit=None,
    )
    with local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def shared_client():
    with cluster(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    with shared_client.as_current(), dask.config.set(scheduler=shared_client.get):
        yield shared_client


def test_fitting_without_a_client_says_how_to_get_one():
    # In a new process: here, any worker thread of another test would lend its client.
    script = """
        import numpy as np
        from steadfit.dask import DaskRobustPCA
        try:
            DaskRobustPCA().fit(np.eye(9))
        except ValueError as error:
            print(error)
    """
    assert "needs a distributed.Client" in output_of(script)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_ldl4c_reaches_the_single_machine_model(client, kernel):
    # Sorted, so that no chunk's statistics resemble the whole's.
    order = np.argsort(D.argmax(axis=1))
    features, target, weights = X[order], D[order], (np.arange(len(X)) > 520) * 2.0
    parameters = {"kernel": kernel, "n_landmarks": 60, "calibrate": True}
    local = LDL4C(**parameters).fit(features, target, weights)
    model = DaskLDL4C(**parameters).fit(chunked(features), chunked(target, 170), weights)
    assert_allclose(model.predict_proba(chunked(X)).compute(), local.predict_proba(X), atol=1e-4)
    assert_array_equal(model.predict(chunked(X)).compute(), model.to_local().predict(X))
    assert model.score(chunked(X), chunked(D, 700)) == pytest.approx(model.to_local().score(X, D))


def test_labels_sparse_blocks_and_split_columns(client):
    y = np.sort(np.array(["a", "b", "c", "d"])[D.argmax(axis=1)])
    expected = LDL4C().fit(X, y).predict_proba(X)
    for features in (chunked(X, 400).map_blocks(sp.csr_matrix), da.from_array(X, (500, 3))):
        model = DaskLDL4C().fit(features, chunked(y))
        assert list(model.classes_) == ["a", "b", "c", "d"]
        assert_allclose(model.predict_proba(features).compute(), expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:The labels of y are not in sorted order")
def test_tables_keep_their_names(client):
    features = pd.DataFrame(X).add_prefix("x")
    target = pd.DataFrame(D, columns=["rock", "jazz", "pop", "folk"])
    model = DaskLDL4C().fit(dd.from_pandas(features, 3), dd.from_pandas(target, 2))
    expected = LDL4C().fit(features, target).predict(features)
    assert_array_equal(model.predict(dd.from_pandas(features, 3)).compute(), expected)
    assert list(model.to_local().feature_names_in_) == list(features)


@pytest.mark.parametrize("layout", ["mixed", "sorted", "outliers in one chunk"])
def test_rgdr_reaches_the_single_machine_subspace(client, layout):
    keys = {"mixed": 0 * ROWS[:, 0], "sorted": ROWS[:, 0], "outliers in one chunk": IS_OUTLIER}
    rows = ROWS[np.argsort(keys[layout], kind="stable")]
    local, model = RGDR(4, tol=1e-3).fit(rows), DaskRGDR(4, tol=1e-3).fit(chunked(rows))
    assert angle(model.components_, local.components_) < 2
    assert (np.diff(model.objective_history_) <= 0).all()
    assert np.corrcoef(model.sample_weights_.compute(), local.sample_weights_)[0, 1] > 0.9
    assert model.embedding_.compute().shape == (1200, 4)
    assert model.outlier_map(chunked(ROWS)).flags.compute()[IS_OUTLIER].all()


def test_results_are_lazy_and_a_saved_model_needs_no_cluster(client, tmp_path):
    def unreadable(block):
        raise OSError("computed")

    ldl, rgdr = DaskLDL4C().fit(chunked(X), chunked(D)), DaskRGDR(3, tol=1e-2).fit(chunked(X))
    broken = chunked(X).map_blocks(unreadable, meta=X[:0])
    for model, cls, methods in (
        (ldl, LDL4C, ["predict", "predict_proba"]),
        (rgdr, RGDR, ["transform", "score_samples"]),
    ):
        save(model, tmp_path / "model.npz")
        loaded = load(tmp_path / "model.npz")
        assert type(loaded) is type(pickle.loads(pickle.dumps(model)).to_local()) is cls
        for name in methods:
            assert isinstance(getattr(model, name)(broken), da.Array)
            assert_allclose(getattr(model, name)(chunked(X)).compute(), getattr(loaded, name)(X))


def test_errors_count_rows_in_the_whole_array(client):
    bad_X, bad_D = X.copy(), D.copy()
    bad_X[[777, 1100], 2], bad_D[950] = np.nan, 0
    with pytest.raises(ValueError, match="X contains NaN, first in row 777"):
        DaskRGDR().fit(chunked(bad_X), chunked(D))
    with pytest.raises(ValueError, match="row 950 sums to 0"):
        DaskLDL4C().fit(chunked(X), chunked(bad_D))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        DaskLDL4C().fit(chunked(X), D[1:])


@pytest.mark.heavy
def test_killing_a_worker_changes_nothing(monkeypatch):
    def fit(model, victim=None):
        steps = itertools.count()

        def kill_in_the_third_iteration(*_, **__):
            if next(steps) == 2 and victim:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

        monkeypatch.setattr(Progress, "advance", kill_in_the_third_iteration)
        model.fit(chunked(X), chunked(D))
        assert next(steps) > 3
        return model

    with cluster(2, processes=True) as client, client.as_current():
        models = {"coef_": DaskLDL4C(), "components_": DaskRGDR(2)}
        expected = {name: getattr(fit(model), name) for name, model in models.items()}
        # Each worker dies once. A fit cuts its groups by the workers, so wait for the replacement.
        for (name, model), victim in zip(
            models.items(), client.run(os.getpid).values(), strict=True
        ):
            client.wait_for_workers(2, timeout=120)
            assert_allclose(getattr(fit(model, victim), name), expected[name], atol=1e-10)


def test_an_adaptive_cluster_with_no_workers_yet():
    with cluster(0) as client, client.as_current():
        client.cluster.adapt(minimum=0, maximum=2, interval="100ms", wait_count=10_000)
        model = DaskLDL4C().fit(chunked(X), chunked(D))
    assert_allclose(model.coef_, LDL4C().fit(X, D).coef_, atol=1e-4)


def test_ldl4ccv_spreads_its_folds_through_joblib(client):
    def accuracy_on_a_worker(model, X, y):
        get_worker()  # raises anywhere else
        return model.score(X, y)

    local = clone(ESTIMATORS["cv"]).fit(X, D)
    with joblib.parallel_config(backend="dask", client=client):
        model = clone(local).set_params(scoring=accuracy_on_a_worker).fit(X, D)
    assert_allclose(model.predict_proba(X), local.predict_proba(X), atol=1e-8)
