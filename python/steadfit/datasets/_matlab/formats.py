"""Readers for the three layouts of a MAT-file: versions 4, 5 (also 6 and 7) and 7.3 (HDF5)."""

from __future__ import annotations

import inspect
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from steadfit._runtime import require
from steadfit.datasets._matlab.version5 import HEADER_BYTES, Version5File

NUMERIC = {"double", "single", "logical", "sparse"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}

# name -> (shape, MATLAB class). A struct's fields stand in its place, as `struct.field`.
Variables = dict[str, tuple[tuple[int, ...], str]]


def _checked_csr(matrix: Any) -> Any:
    """Raise for indices out of range, which scipy's sparse routines would follow unchecked."""
    if matrix.format != "coo":  # which is checked as it is built
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():  # check_format skips this if there are no entries
            raise ValueError("a sparse matrix has bad column offsets")
    return sp.csr_matrix(matrix)


def _read_with_scipy(file: Any, key: str) -> Any:
    # From 1.15, SciPy otherwise converts a sparse matrix before its indices can be checked.
    converts = "spmatrix" in inspect.signature(scipy.io.loadmat).parameters
    options = {"spmatrix": False} if converts else {}
    value = scipy.io.loadmat(file, appendmat=False, variable_names=[key], **options)[key]
    if isinstance(value, str):  # what scipy returns for a variable that it failed to read
        raise ValueError(value)
    return _checked_csr(value) if sp.issparse(value) else value


class _Version4:
    def __init__(self, path: Path) -> None:
        self.path = str(path)

    @staticmethod
    def starts(header: bytes) -> bool:
        """There is no signature: a type, rows, columns, a complex flag and a name's length."""
        if len(header) < 20:
            return False
        readings = (struct.unpack_from(f"{order}5I", header) for order in "<>")
        return any(
            kind < 2000 and is_complex < 2 and 2 <= name_length <= 64
            for kind, _, _, is_complex, name_length in readings
        )

    def variables(self) -> Variables:
        found = scipy.io.whosmat(self.path, appendmat=False)
        return {key: (shape, kind) for key, shape, kind in found}

    def read(self, key: str) -> Any:
        return _read_with_scipy(self.path, key)


class _Version5:
    def __init__(self, path: Path, byte_order: str) -> None:
        self.file = Version5File(path, byte_order)

    def variables(self) -> Variables:
        return {one.name: (one.shape, one.matlab_class) for one in self.file}

    def read(self, key: str) -> Any:
        variable = next(one for one in self.file if one.name == key)
        return _read_with_scipy(self.file.alone(variable, "values"), "values")


class _Version73:
    """MATLAB stores arrays by column, so HDF5 sees each one transposed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.h5py = require("h5py", "Reading a MATLAB v7.3 file")

    @staticmethod
    def _describe(node: Any) -> tuple[tuple[int, ...], str]:
        kind = np.bytes_(node.attrs.get("MATLAB_class", "double")).decode()
        if getattr(node, "dtype", None) == np.dtype(object):  # references, as in a struct array
            kind = "cell"
        if "MATLAB_sparse" in node.attrs:
            return (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1), "sparse"
        if node.attrs.get("MATLAB_empty"):
            return (0, 0), kind
        return getattr(node, "shape", (1, 1))[::-1], kind

    def _walk(self, group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for key in group:
            if key.startswith("#"):
                continue
            shape, kind = self._describe(group[key])
            if kind == "struct" and isinstance(group[key], self.h5py.Group):
                yield from self._walk(group[key], f"{prefix}{key}.")
            else:
                yield prefix + key, (shape, kind)

    def variables(self) -> Variables:
        with self.h5py.File(self.path, "r") as file:
            return dict(self._walk(file, ""))

    def read(self, key: str) -> Any:
        with self.h5py.File(self.path, "r") as file:
            node = file[key.replace(".", "/")]
            shape, kind = self._describe(node)
            if kind != "sparse":
                return node[()].T
            if "data" not in node:  # all zeros
                return sp.csc_matrix(shape)
            data = node["data"][()]
            if data.dtype.names:  # a real and an imaginary part
                data = data["real"] + 1j * data["imag"]
            indices, offsets = (node[name][()].astype(np.int64) for name in ("ir", "jc"))
            return _checked_csr(sp.csc_matrix((data, indices, offsets), shape=shape))


def open_mat(path: Path) -> _Version4 | _Version5 | _Version73:
    """Return the reader that the file's header calls for."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    if header[124:] in (b"\x00\x01IM", b"\x01\x00MI"):
        return _Version5(path, "<" if header.endswith(b"IM") else ">")
    if header[124:] in (b"\x00\x02IM", b"\x02\x00MI"):
        return _Version73(path)
    if _Version4.starts(header):
        return _Version4(path)
    raise ValueError(
        f"{path} is not a MATLAB file of version 4 to 7.3: it starts with {header[:40]!r}. "
        "Download it again, or save it from MATLAB or Octave with -v7."
    )
