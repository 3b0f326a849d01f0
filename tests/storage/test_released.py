"""What earlier releases stored still opens. tools/pin_release.py wrote each release's folder."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from steadfit import LDL4C, Votes, __version__, load, save, trusted_types
from steadfit._storage import archive

pytest.importorskip("numpy", minversion="1.26.1", reason="the pickles hold numpy 2's arrays")

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("release*"))

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.usefixtures("no_cluster"),
]


def unpickle(path):
    return pickle.loads(path.read_bytes())


OPENERS = {"pickle": unpickle, "skops": lambda path: skops.io.load(path, trusted=trusted_types())}


def each_release(releases):
    return pytest.mark.parametrize("release", releases, ids=lambda release: release.name)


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
    elif model["container"] == "mixed":
        X = pd.DataFrame(expected["mixed"])
    elif model["container"] == "votes":
        X = Votes.from_wide(expected["votes"])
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


def assert_only_fills(estimator, X, cleaned_then):
    """It fills the holes as it did, repairs nothing, and says how to get repairs."""
    with pytest.warns(UserWarning, match="only fills its holes. Fit it again"):
        cleaned = np.asarray(estimator.clean(X))
    given = X.toarray() if sp.issparse(X) else np.asarray(X)
    holes = np.isnan(given)
    assert_array_equal(cleaned[~holes], given[~holes])
    assert_allclose(cleaned[holes], np.asarray(cleaned_then)[holes], atol=1e-9)


def assert_whole(estimator, release, name):
    X, _, model = recorded(release, name)
    assert_attributes(estimator, model["attributes"])
    for method, expected in model["outputs"].items():
        if method == "clean" and release in RELEASES[:2]:
            assert_only_fills(estimator, X, expected)
            continue
        found = np.asarray(getattr(estimator, method)(X))
        if method == "predict" and name == "detector_known":
            # Its cutoff is one row's own score, and rounding decides that row's side.
            is_clear = np.abs(model["outputs"]["decision_function"]) > 1e-6
            assert_array_equal(found[is_clear], expected[is_clear])
        elif method in ("predict", "predict_set"):
            assert_array_equal(found, expected)
        elif expected.dtype == object:  # a cleaned table of mixed columns
            pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), rtol=1e-9)
        else:
            # The detector measures in float32, whose rounding differs between instruction sets.
            tolerance = 1e-4 if "detector" in name else 1e-9
            share = 1e-5 if name.startswith("detector_") else 1e-7  # these have large scores
            assert_allclose(found, expected, rtol=share, atol=tolerance, err_msg=method)


@each_model()
@pytest.mark.parametrize("container", OPENERS)
def test_a_pickle_or_skops_file_opens_whole_and_survives_another(release, name, container):
    estimator = OPENERS[container](release / f"{name}.{container}")
    assert_whole(estimator, release, name)
    assert_whole(pickle.loads(pickle.dumps(estimator)), release, name)


@each_model(lambda name: name != "pipeline")
def test_a_saved_file_opens_whole_and_survives_another(release, name, tmp_path):
    estimator = load(release / f"{name}.npz")
    assert_whole(estimator, release, name)
    save(estimator, tmp_path / "again.npz")
    assert_whole(load(tmp_path / "again.npz"), release, name)


def test_a_pickle_opens_before_steadfit_is_imported():
    path = RELEASES[1] / "things" / "cell_map.pickle"
    code = f"import pickle; print(type(pickle.load(open({str(path)!r}, 'rb'))).__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "CellMap\n"


@each_release(RELEASES)
def test_unfitted_estimators_open_and_can_be_fitted(release):
    X, D, _ = recorded(release, "linear")
    *estimators, _ = unpickle(release / "others.pickle")
    assert [clone(estimator).fit(X, D).n_features_in_ for estimator in estimators] == [6, 6, 6]


@pytest.fixture(params=OPENERS)
def thing(request, release):
    """Opens a stored object by name, and gives it with what its release made of it."""
    expected = unpickle(release / "things" / "expected.pickle")
    opener = OPENERS[request.param]
    return lambda name: (opener(release / "things" / f"{name}.{request.param}"), expected[name])


def assert_fields(value, fields):
    for name, expected in fields.items():
        found = np.asarray(getattr(value, name))
        if expected.dtype.kind == "f":
            assert_allclose(found, expected, atol=1e-8, err_msg=name)
        else:
            assert_array_equal(found, expected, err_msg=name)


@each_release(RELEASES)
def test_scorers_splitters_and_searches_open(release, thing):
    X, D, _ = recorded(release, "linear")
    scorer, score = thing("scorer")
    assert scorer(load(release / "linear.npz"), X, D) == pytest.approx(score)
    splitter, folds = thing("splitter")
    np.testing.assert_equal([held_out for _, held_out in splitter.split(X, D)], folds)
    for search, shares in map(thing, ["grid_search", "cv_with_scorer"]):
        assert_allclose(search.predict_proba(X), shares, atol=1e-9)


@each_release(RELEASES)
def test_maps_and_votes_open(release, thing):
    later = [] if release == RELEASES[0] else ["cell_map", "votes"]
    for name in ["outlier_map", "vote_distributions", *later]:
        assert_fields(*thing(name))


@each_release(RELEASES[1:])
def test_stored_votes_can_be_split(release, thing):
    votes, expected = thing("votes")
    assert_array_equal(votes[::2].counts, expected["counts"][::2])
    assert_array_equal(votes[::2].voters, expected["voters"])
    for path in release.glob("votes.pickle"):
        assert_array_equal(unpickle(path).counts, expected["counts"])


@each_release(RELEASES[1:2])
def test_stored_models_map_cells_as_they_did(release, thing):
    for name, fields in unpickle(release / "things" / "expected.pickle")["cell_maps"].items():
        assert_fields(load(release / f"{name}.npz").cell_map(recorded(release, name)[0]), fields)
    wide, expected = thing("wide_robust_pca")
    assert_allclose(wide.transform(expected["rows"]), expected["transform"], atol=1e-8)
    assert_fields(wide.cell_map(expected["rows"]), expected["cell_map"])


@each_release(RELEASES[1:2])
def test_a_stored_crowd_still_reports_on_its_voters(release):
    report = load(release / "crowd.npz").voter_report()
    expected = unpickle(release / "things" / "expected.pickle")["voter_report"]
    for column in ("voter", "n_votes", "accuracy", "agreement"):
        assert_allclose(report[column], expected[column])


def load_changed(name, change, folder, monkeypatch):
    """As if release 2 had stored the model with change(header, arrays) made to it."""
    tree, arrays, version = archive.read_archive(RELEASES[1] / f"{name}.npz")
    del arrays["header"]
    header = change(json.dumps(tree), arrays)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", version)
        archive.write_archive(folder / "changed.npz", json.loads(header), arrays)
    return load(folder / "changed.npz")


def test_a_stored_crowd_too_large_for_own_matrices_opens(tmp_path, monkeypatch):
    own = re.compile(r'"own": {"array": "(\w+)"}')

    def zero(header, arrays):
        arrays[own.search(header)[1]][:] = 0
        return header

    def drop(header, arrays):
        return own.sub('"own": null', header)

    one, other = (load_changed("crowd", change, tmp_path, monkeypatch) for change in (zero, drop))
    assert_array_equal(one.voter_confusion_, other.voter_confusion_)


def test_a_stored_detector_lets_scores_pass_that_many_rows_repeat(tmp_path, monkeypatch):
    def tie(header, arrays):
        scores = arrays[re.search(r'"scores": {"array": "(\w+)"}', header)[1]]
        scores[:] = np.where(np.arange(len(scores)) < 0.85 * len(scores), 1000, 5000)
        return header

    detector = load_changed("detector", tie, tmp_path, monkeypatch)
    assert detector.calibrate(contamination="auto").offset_ == pytest.approx(-5000, rel=1e-4)


def test_a_pickle_from_a_newer_release_is_refused_by_name():
    state = LDL4C().__getstate__()
    assert state["_steadfit_version"] == __version__
    newer = {"_steadfit_version": "9.0.0", "_steadfit_format": state["_steadfit_format"] + 1}
    with pytest.raises(ValueError, match=r"stored by steadfit 9\.0\.0"):
        LDL4C().__setstate__(state | newer)
