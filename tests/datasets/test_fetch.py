import csv
import hashlib
import io
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from steadfit.datasets import _download, _fetch, _guides, fetch, fetch_ldl, get_ldl_names

X, D = np.arange(6.0).reshape(2, 3), np.array([[0.25, 0.75], [1, 0]])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        body, fault = self.server.files.get(self.path, self.server.body), self.server.fault
        if fault == "hang up":
            return
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut short": body[:50], "altered": body[::-1]}.get(fault, body))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server that stands in for every address, with a toy file as SJAFFE."""
    file = io.BytesIO()
    savemat(file, {"features": X, "labels": D})
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.fault, server.seen = file.getvalue(), None, []
        server.files = {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(_download, "_GITHUB", server.url)
        monkeypatch.setitem(_fetch._SHA256, "SJAFFE", hashlib.sha256(server.body).hexdigest())
        monkeypatch.setenv("STEADFIT_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_shows_progress_and_is_kept(server, tmp_path, capsys):
    for name in ("SJAFFE", "sjaffe"):
        features, y = fetch_ldl(name)
        assert_array_equal(features, X)
        assert_array_equal(y, D)
    assert server.seen == [f"/{_fetch._PYLDL}/datasets/SJAFFE.mat"]
    assert (tmp_path / "cache" / "SJAFFE.mat").is_file()
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["missing", "cut short", "altered", "hang up"])
def test_a_broken_download_leaves_nothing_behind(server, tmp_path, fault):
    options = {"source": server.url + "/mirror/", "data_home": tmp_path, "progressbar": False}
    server.fault = fault
    with pytest.raises(OSError, match=r"Could not download .*/mirror/SJAFFE\.mat"):
        fetch_ldl("SJAFFE", **options)
    assert not list(tmp_path.iterdir())
    server.fault = None
    assert_array_equal(fetch_ldl("SJAFFE", **options)[0], X)


def test_a_local_folder_needs_neither_pooch_nor_a_server(server, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(FileNotFoundError, match=r"SJAFFE\.mat"):
        fetch_ldl("SJAFFE", source=tmp_path)
    (tmp_path / "SJAFFE.mat").write_bytes(server.body)
    assert_array_equal(fetch_ldl("SJAFFE", source=tmp_path)[0], X)
    with pytest.raises(ImportError, match="needs pooch"):
        fetch_ldl("SJAFFE")
    assert not server.seen


@pytest.mark.parametrize("argument", ["source", "data_home"])
def test_a_different_file_is_refused_and_left_alone(server, tmp_path, argument):
    (tmp_path / "SJAFFE.mat").write_bytes(b"mine")
    with pytest.raises(OSError, match="checksum"):
        fetch_ldl("SJAFFE", **{argument: tmp_path})
    assert (tmp_path / "SJAFFE.mat").read_bytes() == b"mine"


def test_an_unknown_name_lists_the_known(tmp_path):
    with pytest.raises(ValueError, match="Yeast_alpha"):
        fetch_ldl("Yeast", source=tmp_path)


@pytest.fixture
def sources(data_dir):
    """The local copy of each public file, by its address."""
    with open(data_dir / "SOURCES.tsv", encoding="utf-8") as file:
        return {
            "{github_repo}/{commit}/{path_in_repo}".format(**row): data_dir / row["file"]
            for row in csv.DictReader(file, delimiter="\t")
        }


def test_the_public_sets_match_their_sources(sources, data_dir):
    assert len(get_ldl_names()) == 16
    for name in get_ldl_names():
        assert sources[_fetch.ldl_file(name).address].name == f"{name}.mat"
        assert_allclose(fetch_ldl(name, source=data_dir / "ldl")[1].sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("credit", {"table": (4454, 14)}),
        ("dog", {"votes": (8070, 3), "truth": (807,)}),
        (
            "music",
            {"votes": (2945, 3), "X": (700, 124), "truth": (700,)}
            | {"X_test": (300, 124), "truth_test": (300,)},
        ),
        ("Tennessee-Eastman", {"train": (500, 52), "normal": (960, 52), "faulty": (960, 52)}),
    ],
)
def test_the_guides_data_is_downloaded_once(server, sources, name, shapes):
    files = [file for data_set in _guides.DATA_SETS.values() for file in data_set.files]
    server.files = {f"/{file.address}": sources[file.address].read_bytes() for file in files}
    for _ in range(2):
        data = fetch(name, progressbar=False)
        assert "The copy is that of" in data.pop("credit")
        assert {key: table.shape for key, table in data.items()} == shapes
    assert len(server.seen) == len(set(server.seen)) > 0
    if "votes" in data:
        assert list(data.votes) == ["item", "voter", "label"]
        assert set(data.votes["item"]) == set(data.truth.index)


def test_a_guides_file_that_has_changed_is_refused(server, tmp_path):
    with pytest.raises(OSError, match=r"Could not download .*dog/label\.csv.* as dog_label\.csv"):
        fetch("dog", progressbar=False)
    assert not list((tmp_path / "cache").iterdir())
    with pytest.raises(ValueError, match="tennessee_eastman"):
        fetch("cat")
