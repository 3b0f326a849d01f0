import contextlib
import errno
import io
import json
import os
import pkgutil
import struct
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import get_tags
from skops.io.exceptions import UntrustedTypesFoundException

from models import ESTIMATORS, EVERY_ESTIMATOR, fit, output, training_data
from steadfit import LDL4C, RGDR, PredictionSets, load, save, trusted_types
from steadfit._storage import archive

X, D = training_data()
FIXTURES = Path(__file__).parents[1] / "fixtures"


def assert_same(a, b):
    assert type(a) is type(b) or isinstance(a, float | int)
    if hasattr(a, "get_params"):
        assert_same(a.__getstate__(), b.__getstate__())
    elif isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif sp.issparse(a):
        assert (a != b).nnz == 0
    else:
        assert_array_equal(a, b, strict=True)


@pytest.fixture
def path(tmp_path):
    save(LDL4C().fit(X, D), tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.filterwarnings("ignore:The labels of y are not in sorted order")
@pytest.mark.parametrize("form", ["array", "sparse", "frame", "strings"])
@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_a_loaded_model_is_whole_and_bit_identical(tmp_path, name, form):
    if form == "sparse" and not get_tags(EVERY_ESTIMATOR[name]).input_tags.sparse:
        pytest.skip("takes no sparse input")
    features, target = {
        "array": (X, D),
        "sparse": (sp.csr_matrix(X), D),
        "frame": (pd.DataFrame(X).add_prefix("größe "), pd.DataFrame(D, columns=["z", "é", "a"])),
        "strings": (X.astype(np.float32), np.array(["no", "maybe", "yes"])[D.argmax(axis=1)]),
    }[form]
    model = clone(EVERY_ESTIMATOR[name]).fit(features, target)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_same(model, loaded)
    assert_array_equal(output(loaded, features), output(model, features))


@pytest.mark.parametrize("name", [*ESTIMATORS, "rbf_sparse"])
def test_format_1_still_opens(name):
    """These files must never be written again: they stand for the models that users have."""
    model = load(FIXTURES / "format1" / f"{name}.npz")
    with np.load(FIXTURES / "format1" / "expected.npz") as expected:
        rows = pd.DataFrame(expected["X"], columns=list("abcde"))
        rows = sp.csr_matrix(rows) if name == "rbf_sparse" else rows
        assert_allclose(output(model, rows), expected[name], atol=1e-10)
        if name == "rgdr":
            assert_allclose(model.score_samples(rows), expected["rgdr_scores"])
            assert_allclose(model.embed(rows), expected["rgdr_embed"])
            assert model.graph_.shape == (60, 60)
        else:
            assert list(model.classes_) == ["rock", "jazz", "pop"]


@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_a_pipeline_survives_skops_with_only_the_estimator_to_trust(name):
    features, target = pd.DataFrame(X).add_prefix("x"), pd.DataFrame(D, columns=list("abc"))
    scaler = StandardScaler().set_output(transform="pandas")
    pipeline = fit(make_pipeline(scaler, clone(EVERY_ESTIMATOR[name])), features, target)
    data = skops.io.dumps(pipeline)
    unknown = skops.io.get_untrusted_types(data=data)
    ours = [kind.rpartition(".")[2] for kind in unknown if kind.startswith("steadfit")]
    assert ours == [type(pipeline[-1]).__name__]
    loaded = skops.io.loads(data, trusted=trusted_types())
    assert_same(loaded[-1], pipeline[-1])
    assert_array_equal(output(loaded, features), output(pipeline, features))


def test_prediction_sets_survive_skops_around_any_classifier():
    inner = make_pipeline(StandardScaler(), LDL4C()).fit(X[:40], D[:40])
    pipeline = make_pipeline(PredictionSets(inner, coverage=0.7)).fit(X[40:], D[40:])
    data = skops.io.dumps(pipeline)
    loaded = skops.io.loads(data, trusted=trusted_types())
    assert_array_equal(loaded[-1].predict_set(X), pipeline[-1].predict_set(X))


def test_the_trusted_types_exist_and_let_no_other_code_in():
    for name in trusted_types():
        assert isinstance(pkgutil.resolve_name(":".join(name.rsplit(".", 1))), type), name
        assert name.startswith(("steadfit.", "scipy.sparse."))
    data = skops.io.dumps(make_pipeline(FunctionTransformer(os.getenv), LDL4C()))
    with pytest.raises(UntrustedTypesFoundException, match="getenv"):
        skops.io.loads(data, trusted=trusted_types())


def test_saving_a_pipeline_points_to_skops(path):
    with pytest.raises(TypeError, match=r"skops\.io\.dump"):
        save(make_pipeline(LDL4C()).fit(X, D), path)


def test_the_output_setting_is_kept(path):
    save(RGDR().set_output(transform="pandas").fit(X), path)
    assert list(load(path).transform(X).columns) == ["rgdr0", "rgdr1"]


def test_a_parameter_that_is_code_is_dropped_with_a_warning(path):
    model = clone(ESTIMATORS["cv"]).set_params(cv=KFold(2)).fit(X, D)
    with pytest.warns(UserWarning, match="cv is a KFold"):
        save(model, path)
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))


def test_parameters_may_be_numpy_numbers_infinite_or_unfitted_estimators(path):
    model = load(path).set_params(max_iter=np.int64(7), tol=np.inf)
    save(model, path)
    assert load(path).get_params() == model.get_params()
    with np.load(path) as members:
        json.loads(members["header"].tobytes(), parse_constant=pytest.fail)  # strict JSON
    sets = PredictionSets(model).fit(X, D)
    save(sets.set_params(estimator=LDL4C(alpha=3.0)), path)
    assert load(path).estimator.alpha == 3


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        save(LDL4C(), path)
    with pytest.raises(TypeError, match="and then a path"):
        save(path, LDL4C())
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(RGDR().fit(X), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes and permissions")


def test_the_home_folder_is_expanded(path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(path.parent))
    save(load("~/model.npz"), "~/copy.npz")
    assert_same(load(path.with_name("copy.npz")), load(path))


@pytest.mark.parametrize("name", ["missing/model.npz", "model.npz/inner.npz", ".", "new/"])
def test_errors_name_the_path_that_was_given(path, name):
    target = f"{path.parent}/{name}"
    with pytest.raises(OSError) as caught:
        save(load(path), target)
    assert caught.value.filename == target
    assert ("folder does not exist" in str(caught.value)) == name.startswith("missing")
    assert list(path.parent.iterdir()) == [path]


@posix_only
def test_a_pipe_is_written_to_and_read_from(path):
    pipe = path.with_name("pipe")
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(load, pipe)
        save(load(path), pipe)
        assert_same(reader.result(60), load(path))
    assert pipe.is_fifo()


@posix_only
def test_a_symbolic_link_stays_a_link(path):
    os.symlink(path, path.with_name("latest"))
    save(RGDR().fit(X), path.with_name("latest"))
    assert isinstance(load(path), RGDR)


@posix_only
def test_permissions_are_those_of_open(path):
    first, second = load(path), RGDR().fit(X)
    with tempfile.TemporaryDirectory() as folder, without_root(folder):
        target = Path(folder, "model.npz")
        target.touch(0o600)
        save(first, target)
        assert target.stat().st_mode & 0o777 == 0o600
        target.chmod(0o444)
        with pytest.raises(PermissionError, match=r"model\.npz"):
            save(second, target)
        assert isinstance(load(target), LDL4C)
        target.chmod(0o644)
        os.chmod(folder, 0o555)
        with pytest.raises(PermissionError, match="save in another folder"):
            save(second, target)
        assert isinstance(load(target), LDL4C)


@posix_only
@pytest.mark.parametrize("has_second_name", [False, True])
def test_a_disk_that_fills_up_leaves_the_old_file_whole(path, has_second_name):
    import resource

    before, larger = path.read_bytes(), RGDR().fit(X)
    if has_second_name:
        os.link(path, path.with_name("backup"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save(larger, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file.read_bytes() for file in path.parent.iterdir()} == {before}


def test_a_file_that_cannot_be_renamed_onto_is_refused_and_kept(path, monkeypatch):
    def mounted(source, target):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), str(source), None, str(target))

    before = path.read_bytes()
    monkeypatch.setattr(Path, "replace", mounted)
    with pytest.raises(OSError, match="old file is unchanged"):
        save(RGDR().fit(X), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@contextlib.contextmanager
def without_root(folder):
    """Root may write anywhere."""
    user = os.geteuid()
    if user == 0:
        os.chown(folder, 65534, -1)
        os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        if user == 0:
            os.setresuid(0, 0, 0)


def test_no_truncated_or_flipped_byte_gives_another_model(path):
    whole, model = path.read_bytes(), load(path)
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position])
        with pytest.raises(ValueError, match=r"model\.npz"):
            load(path)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            assert_same(load(path), model)  # the byte was a time stamp or the like
        except ValueError as error:
            assert "model.npz" in str(error)


def test_an_array_changed_and_saved_again_is_noticed(path):
    with np.load(path) as members:
        changed = dict(members) | {"a1": members["a1"] + 1}
    np.savez(path, **changed)
    with pytest.raises(ValueError, match="checksum"):
        load(path)


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        save(LDL4C().fit(X, D), path)
    with pytest.raises(ValueError, match=r"format version 99.*upgrade steadfit"):
        load(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_foreign_files_are_refused_and_never_unpickled(path):
    trap = np.array([Trap(path.with_name("sprung"))])
    for members in ({"X": X}, {"header": X}, {"header": trap}):
        for write in (np.savez, np.savez_compressed):
            write(path, **members)
            with pytest.raises(ValueError, match="steadfit"):
                load(path)
    assert not path.with_name("sprung").exists()


@pytest.mark.parametrize("claim", ["shape", "header length"])
def test_a_huge_claimed_size_is_not_allocated(path, claim):
    member = io.BytesIO()
    if claim == "shape":
        description = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
        np.lib.format.write_array_header_1_0(member, description)
    else:
        member.write(b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**32 - 1))
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("extra.npy", member.getvalue())
    with pytest.raises(ValueError, match=r"extra\.npy"):
        load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"LDL4C"', '"os.system"', "not one of"),
        ('"LDL4C"', '"RGDR"', "unexpected keyword"),
        ('"count": 5', '"count": 6', "does not match the rest"),
        ('"temperature"', '"predict"', "unexpected keyword"),
        ('"record kind": "columns"', '"record kind": "later"', "unknown kind 'later'"),
    ],
)
def test_a_well_formed_file_with_a_wrong_model_is_refused(path, old, new, message):
    tree, arrays, _ = archive.read_archive(path)
    archive.write_archive(path, json.loads(json.dumps(tree).replace(old, new)), arrays)
    with pytest.raises(ValueError, match=message):
        load(path)
