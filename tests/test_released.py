"""What earlier releases offered still works. tools/pin_release.py wrote each release's folder."""

import contextlib
import functools
import importlib
import inspect
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from sklearn.base import clone

from steadfit import OutlierMap, Votes, load, save

pytest.importorskip("numpy", minversion="1.26.1", reason="the pickles hold numpy 2's arrays")

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("release*"))
# A default may change only where the new one corrects a wrong result.
CORRECTED_DEFAULTS = {("standardize", "True", "'auto'")}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(autouse=True)
def _no_cluster():
    """Dask would otherwise turn to a client that another module's test has closed."""
    dask = sys.modules.get("dask")
    with dask.config.set(scheduler="synchronous") if dask else contextlib.nullcontext():
        yield


def unpickle(path):
    return pickle.loads(path.read_bytes())


def each_model(keep=lambda name: True):
    cases = [
        pytest.param(release, name, id=f"{release.name}-{name}")
        for release in RELEASES
        for name in unpickle(release / "expected.pickle")["models"]
        if keep(name)
    ]
    return pytest.mark.parametrize(("release", "name"), cases)


def recorded(release, name):
    """The training rows in their container, their targets, and what the release made of them."""
    expected = unpickle(release / "expected.pickle")
    model, X, D = expected["models"][name], expected["X"], expected["D"]
    if model["container"] == "frame":
        X = pd.DataFrame(X, columns=list("abcdef"))
        D = pd.DataFrame(D, columns=["jazz", "pop", "rock"])
    elif model["container"] == "holes":
        X = expected["holes"]
    if name.startswith("crowd"):
        D = Votes.from_wide(expected["votes"])
    return sp.csr_matrix(X) if model["container"] == "sparse" else X, D, model


def assert_attributes(estimator, attributes):
    for name, expected in attributes.items():
        found = getattr(estimator, name)
        if name == "estimators_":
            for member, member_attributes in zip(found, expected, strict=True):
                assert_attributes(member, member_attributes)
        elif sp.issparse(expected):
            assert (found != expected).nnz == 0, name
        elif isinstance(expected, np.ndarray) and expected.dtype == np.float64:
            # Some are computed when read, and the last bit then depends on the CPU.
            assert found.shape == expected.shape, name
            assert_allclose(found, expected, rtol=1e-13, atol=1e-15, err_msg=name)
        else:
            np.testing.assert_equal(found, expected, err_msg=name)


def assert_whole(estimator, release, name):
    X, _, model = recorded(release, name)
    assert_attributes(estimator, model["attributes"])
    for method, expected in model["outputs"].items():
        found = np.asarray(getattr(estimator, method)(X))
        if method in ("predict", "predict_set"):
            assert_array_equal(found, expected)
        else:
            # The detector measures in float32, whose rounding differs between instruction sets.
            tolerance = 1e-4 if name == "detector" else 1e-9
            assert_allclose(found, expected, atol=tolerance, err_msg=method)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_every_call_keeps_its_parameters(release):
    for path, released in json.loads((release / "interface.json").read_text()).items():
        module, name = path.split(":")
        member = functools.reduce(getattr, name.split("."), importlib.import_module(module))
        if released is None:
            continue
        now = inspect.signature(member).parameters
        for position, (parameter, kind, default) in enumerate(released):
            assert parameter in now, path
            if kind == "POSITIONAL_OR_KEYWORD":
                assert (list(now)[position], now[parameter].kind.name) == (parameter, kind), path
            change = (parameter, default, repr(now[parameter].default))
            assert default in (None, change[2]) or change in CORRECTED_DEFAULTS, path
        added = now.keys() - {parameter for parameter, _, _ in released}
        assert all(now[new].default is not inspect.Parameter.empty for new in added), path


@each_model()
def test_a_pickle_opens_whole_and_survives_another(release, name):
    estimator = unpickle(release / f"{name}.pickle")
    assert_whole(estimator, release, name)
    assert_whole(pickle.loads(pickle.dumps(estimator)), release, name)


@each_model(lambda name: name != "pipeline")
def test_a_saved_file_opens_whole_and_survives_another(release, name, tmp_path):
    estimator = load(release / f"{name}.npz")
    assert_whole(estimator, release, name)
    save(estimator, tmp_path / "again.npz")
    assert_whole(load(tmp_path / "again.npz"), release, name)


@each_model(lambda name: not name.startswith("dask"))
def test_a_new_fit_has_the_attributes_and_the_results(release, name):
    X, D, model = recorded(release, name)
    released = unpickle(release / f"{name}.pickle")
    estimator = clone(released).fit(X, D)
    for attribute, value in model["attributes"].items():
        assert isinstance(getattr(estimator, attribute), type(value)), attribute
    if name.startswith(("rgdr", "robust_pca")):
        assert np.degrees(subspace_angles(estimator.components_.T, released.components_.T)[0]) < 2
    elif name.startswith(("search", "crowd", "detector", "pipeline")):
        assert np.mean(estimator.predict(X) == model["outputs"]["predict"]) >= 0.9
    elif name == "sets":
        assert np.mean(estimator.predict_set(X) == model["outputs"]["predict_set"]) >= 0.8
    else:
        assert_allclose(estimator.predict_proba(X), model["outputs"]["predict_proba"], atol=0.01)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_pickles_of_unfitted_estimators_and_of_an_outlier_map_open(release):
    X, D, _ = recorded(release, "linear")
    *estimators, outlier_map = unpickle(release / "others.pickle")
    assert [estimator.fit(X, D).n_features_in_ for estimator in estimators] == [6, 6, 6]
    assert isinstance(outlier_map, OutlierMap)
    assert outlier_map.flags.shape == (80,)


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name)
def test_pickled_votes_open(release):
    votes, (_, expected, _) = unpickle(release / "votes.pickle"), recorded(release, "crowd")
    assert_array_equal(votes.counts, expected.counts)
    assert_array_equal(votes[::2].voters, expected.voters)


def test_assigning_to_a_fitted_attribute_changes_the_model():
    X, _, _ = recorded(RELEASES[0], "linear")
    classifier, search, reducer = (
        unpickle(RELEASES[0] / f"{name}.pickle") for name in ("linear", "search_linear", "rgdr")
    )
    classifier.coef_ = np.zeros((3, 6))
    classifier.intercept_ = np.log([0.2, 0.5, 0.3])
    classifier.classes_ = np.array(["a", "b", "c"])
    assert_allclose(classifier.predict_proba(X[:1]), [[0.2, 0.5, 0.3]])
    assert set(classifier.predict(X)) == {"b"}
    search.estimator_weights_ = np.eye(len(search.estimators_))[-1]
    assert_allclose(search.predict_proba(X), search.estimators_[-1].predict_proba(X))
    reducer.orthogonal_cutoff_ = 1e-9
    assert reducer.outlier_map(X).flags.all()
