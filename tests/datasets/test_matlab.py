import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.io import savemat

from steadfit.datasets import load_mat

X = np.array([[1.0, 0, 2], [0, 0, 3], [4, 5, 0], [0, 6, 0]])
D = np.array([[1, 0], [0.5, 0.5], [0.25, 0.75], [0, 1]])


def save_v73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("#refs#")
        pending = list(variables.items())
        for key, value in pending:
            if isinstance(value, dict):
                file.create_group(key).attrs["MATLAB_class"] = np.bytes_("struct")
                pending += [(f"{key}/{field}", item) for field, item in value.items()]
                continue
            if sp.issparse(value):
                value, node = value.tocsc(), file.create_group(key)
                node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
                node["jc"] = value.indptr.astype(np.uint64)
                if value.nnz:
                    node["data"], node["ir"] = value.data, value.indices.astype(np.uint64)
            else:
                node = file.create_dataset(key, data=np.atleast_2d(value).T)
            node.attrs["MATLAB_class"] = np.bytes_("double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture(params=["v5", "v7", "v7.3"])
def save(request, tmp_path):
    def save(**variables):
        path = tmp_path / "données.mat"
        if request.param == "v7.3":
            save_v73(path, variables)
        else:
            savemat(path, variables, do_compression=request.param == "v7")
        return path

    return save


def test_dense_and_sparse(save):
    features, y = load_mat(save(features=X.astype(np.uint8), labels=D))
    assert features.dtype == np.float64
    assert_array_equal(features, X)
    assert_array_equal(y, D)
    features, y = load_mat(str(save(X=sp.csc_matrix(X), Y=sp.csc_matrix(D))))
    assert features.format == "csr"
    assert_array_equal(features.toarray(), X)
    assert_array_equal(y, D)
    assert load_mat(save(X=sp.csc_matrix((4, 3))))[0].shape == (4, 3)


@pytest.mark.parametrize("shape", [(4, 1), (1, 4)])
def test_a_vector_target(save, shape):
    y = load_mat(save(fea=X, gnd=np.arange(4.0).reshape(shape)))[1]
    assert (y.dtype, y.tolist()) == (np.int64, [0, 1, 2, 3])
    y = load_mat(save(X=X, y=np.reshape([0.5, np.nan, np.inf, 1], shape)))[1]
    assert_array_equal(y, [0.5, np.nan, np.inf, 1])


def test_choosing_the_keys(save):
    path = save(a=X, b=D)
    with pytest.raises(ValueError, match=r"X_key=.*'a' \(4x3 double\), 'b' \(4x2 double\)"):
        load_mat(path)
    assert_array_equal(load_mat(path, X_key="a", y_key="b")[1], D)
    assert load_mat(path, X_key="a", y_key=None)[1] is None
    with pytest.raises(ValueError, match="y_key='c' is not among"):
        load_mat(path, X_key="a", y_key="c")
    assert load_mat(save(anything=X))[1] is None
    with pytest.raises(ValueError, match="y_key='c' is not among"):
        load_mat(save(X=X, y=D), y_key="c")


def test_single_precision_stays_single(tmp_path):
    savemat(tmp_path / "a.mat", {"X": X.astype(np.float32), "y": X[:, 0] > 0})
    features, y = load_mat(tmp_path / "a.mat")
    assert (features.dtype, y.tolist()) == (np.float32, [1, 0, 1, 0])


def test_what_v73_stores_in_its_own_way_is_named(tmp_path):
    path = tmp_path / "a.mat"
    save_v73(path, {"X": sp.csc_matrix(X)})
    with h5py.File(path, "r+") as file:
        file.create_dataset("references", (2, 2), h5py.ref_dtype)
        file.create_dataset("empty", data=np.zeros(2, np.uint64)).attrs["MATLAB_empty"] = 1
        del file["X/data"]
        file["X/data"] = np.ones(np.count_nonzero(X), [("real", float), ("imag", float)])
    with pytest.raises(ValueError, match=r"'empty' \(0x0 double\), 'references' \(2x2 cell\)"):
        load_mat(path)
    with pytest.raises(ValueError, match="is complex"):
        load_mat(path, y_key=None)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": X, "features": X, "y": D}, "which variable is X"),
        ({"X": X, "features": X, "data": X, "y": D}, "which variable is X"),
        ({"X": X, "test": {"y": D}}, "which variable is y"),
        ({"X": X, "other": D}, "which variable is y"),
        ({"X": X, "y": D.T}, "4 rows but 'y' has 2"),
        ({"X": X * 1j}, "complex"),
        ({"X": np.ones((2, 2, 2))}, "numeric matrix"),
        ({}, "no variables"),
    ],
)
def test_unusable_contents(save, variables, message):
    with pytest.raises(ValueError, match=message):
        load_mat(save(**variables))


def test_other_variables_may_be_anything(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"X": X, "note": "text", "s": {"a": 1}, "c": np.array(["a", 1], dtype=object)})
    assert_array_equal(load_mat(path, y_key=None)[0], X)
    with pytest.raises(ValueError, match="'c' must be a numeric matrix"):
        load_mat(path, y_key="c")


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


@pytest.mark.parametrize("matlab_class", ["string", "table", "categorical"])
def test_matlab_objects_beside_the_data(tmp_path, matlab_class):
    def matrix(class_code, shape, values):
        parts = [element(6, struct.pack("<II", class_code, 0)), element(5, shape), element(1, b"")]
        return element(14, b"".join([*parts, values]))

    names = b"".join(element(1, text.encode()) for text in ("names", "MCOS", matlab_class))
    handle = matrix(13, struct.pack("<ii", 6, 1), element(6, bytes(24)))
    opaque = element(14, element(6, struct.pack("<II", 17, 0)) + names + handle)
    subsystem = matrix(9, struct.pack("<ii", 1, 8), element(2, bytes(8)))
    path = tmp_path / "a.mat"
    savemat(path, {"X": X, "y": D})
    data = path.read_bytes()
    path.write_bytes(data[:128] + 2 * opaque + data[128:] + subsystem)
    features, y = load_mat(path)
    assert_array_equal(features, X)
    assert_array_equal(y, D)
    with pytest.raises(ValueError, match=f"numeric matrix.*'names' .a {matlab_class}"):
        load_mat(path, y_key="names")


def test_a_struct_may_have_an_empty_field(tmp_path):
    header = element(6, struct.pack("<II", 2, 0)) + element(5, struct.pack("<ii", 1, 1))
    names = element(1, b"options") + element(5, struct.pack("<i", 4)) + element(1, b"tol\0")
    path = tmp_path / "a.mat"
    savemat(path, {"X": X, "y": D})
    path.write_bytes(path.read_bytes() + element(14, header + names + element(14, b"")))
    assert_array_equal(load_mat(path)[1], D)


def test_fields_of_a_struct(save):
    features, y = load_mat(save(data={"X": sp.csc_matrix(X), "y": D, "more": {"seed": 1.0}}))
    assert_array_equal(features.toarray(), X)
    assert_array_equal(y, D)
    path = save(train={"X": X, "y": D}, test={"X": X[:2], "y": D[:2]})
    with pytest.raises(ValueError, match=r"which variable is X.*'train\.X' \(4x3 double"):
        load_mat(path)
    assert_array_equal(load_mat(path, X_key="test.X")[1], D[:2])
    assert_array_equal(load_mat(save(X=X, test={"y": D}), y_key="y")[1], D)
    assert_array_equal(load_mat(save(fea=X, gnd=D, options={"X": 1.0, "y": 2.0}))[1], D)


@pytest.mark.parametrize("form", [np.asarray, sp.csc_matrix])
def test_version_4(tmp_path, form):
    path = tmp_path / "a.mat"
    savemat(path, {"X": form(X), "note": "text", "y": D}, format="4")
    features, y = load_mat(path)
    assert_array_equal(sp.csr_matrix(features).toarray(), X)
    assert_array_equal(y, D)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="damaged"):
        load_mat(path)


def test_a_scipy_that_returns_coo_and_lacks_the_option_spmatrix(tmp_path, monkeypatch):
    def loadmat(file, appendmat, variable_names):
        return {"values": sp.coo_array(X)}

    savemat(tmp_path / "a.mat", {"X": sp.csc_matrix(X)})
    monkeypatch.setattr(scipy.io, "loadmat", loadmat)
    assert_array_equal(load_mat(tmp_path / "a.mat")[0].toarray(), X)


@pytest.mark.filterwarnings("ignore")
def test_the_matrices_that_matlab_wrote_for_scipy_read_as_in_scipy():
    compared = 0
    for path in sorted(Path(scipy.io.matlab.__file__).with_name("tests").glob("data/test*.mat")):
        if "hdf5" in path.name:
            continue
        for key, value in scipy.io.loadmat(path).items():
            is_matrix = getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biuf"
            if is_matrix and value.size and not key.startswith("__"):
                found = load_mat(path, X_key=key, y_key=None)[0]
                assert abs(found - value).max() == 0, path.name
                compared += 1
    if not compared:
        pytest.skip("this SciPy was installed without its tests")


def test_truncated_files(save):
    path = save(X=X, y=D)
    data = path.read_bytes()
    for size in (0, 100, 130, 150, len(data) - 20, len(data) - 1):
        path.write_bytes(data[:size])
        with pytest.raises(ValueError, match=r"damaged|not a MATLAB"):
            load_mat(path)


@pytest.mark.parametrize("compress", [False, True])
def test_any_changed_byte_loads_or_gives_a_value_error(tmp_path, compress):
    path = tmp_path / "a.mat"
    savemat(path, {"s": {"X": sp.csc_matrix(X), "y": D}}, do_compression=compress)
    data = path.read_bytes()
    for i in range(128, len(data)):
        path.write_bytes(data[:i] + bytes([data[i] ^ 0x88]) + data[i + 1 :])
        try:
            features, _ = load_mat(path)
        except ValueError as error:
            assert "a.mat" in str(error)
        else:
            assert not compress or np.array_equal(features.toarray(), X)


@pytest.mark.parametrize("data", [b"<html>Not found</html>" * 9, bytes(500), b"\x89HDF\r\n" * 50])
def test_foreign_files(tmp_path, data):
    (tmp_path / "a.mat").write_bytes(data)
    with pytest.raises(ValueError, match="not a MATLAB file"):
        load_mat(tmp_path / "a.mat")


def test_v73_without_h5py(tmp_path, monkeypatch):
    save_v73(tmp_path / "a.mat", {"X": X})
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"h5py.*steadfit\[data\]"):
        load_mat(tmp_path / "a.mat")


@pytest.mark.parametrize(
    ("file", "X_shape", "y_shape"),
    [
        ("formats/smtp_v73", (95156, 3), (95156,)),
        ("formats/FG-Net", (1002, 251), (1002, 70)),
        ("ldl/Natural_Scene", (2000, 294), (2000, 9)),
        ("rgdr/lung_small", (73, 325), (73,)),
        ("robust/arrhythmia", (452, 274), (452,)),
    ],
)
def test_public_files(data_dir, file, X_shape, y_shape):
    features, y = load_mat(data_dir / f"{file}.mat")
    assert (features.shape, y.shape) == (X_shape, y_shape)
