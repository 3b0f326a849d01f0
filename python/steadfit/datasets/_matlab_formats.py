"""Readers for the two layouts of a MAT-file: version 5 (also 6 and 7) and version 7.3 (HDF5)."""

from __future__ import annotations

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from steadfit._optional import require

NUMERIC = {"double", "single", "logical", "sparse"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_MATRIX, _COMPRESSED = 14, 15
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}

Variables = dict[str, tuple[tuple[int, ...], str]]  # name -> (shape, MATLAB class)


def _check_indices(matrix: Any) -> Any:
    """Raise for indices out of range, which scipy's sparse routines would follow unchecked."""
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():  # check_format skips this if there are no entries
        raise ValueError("a sparse matrix has bad column offsets")
    return matrix


class _Version5:
    def __init__(self, path: Path, byte_order: str) -> None:
        self.path = path
        self.tag = struct.Struct(byte_order + "II")

    def _check_matrix(self, body: memoryview) -> None:
        flags, _ = self.tag.unpack_from(body, 8)
        if not 5 <= flags & 0xFF <= 15:  # neither sparse nor numeric, so never read
            return
        # Flags, shape and name; a sparse matrix's two indices; the real and any imaginary part.
        position = 0
        for _ in range(4 + 2 * (flags & 0xFF == 5) + bool(flags & 0x800)):
            kind, size = self.tag.unpack_from(body, position)
            if kind >> 16:  # up to four bytes, kept inside the tag
                kind, size = kind & 0xFFFF, 0
            if kind not in _NUMBER_TYPES or position + 8 + size > len(body):
                raise ValueError("a variable has a bad type or size")
            position += 8 + size + -size % 8

    def _check_layout(self) -> None:
        """Verify sizes, checksums and type codes: scipy's reader segfaults on an unknown type."""
        end = self.path.stat().st_size
        with self.path.open("rb") as file:
            file.seek(128)
            while tag := file.read(8):
                kind, size = self.tag.unpack(tag)
                if kind not in (_MATRIX, _COMPRESSED) or file.tell() + size > end:
                    raise ValueError("a variable is cut short or has a bad header")
                body = file.read(size)
                if kind == _COMPRESSED:
                    self._check_matrix(memoryview(zlib.decompress(body))[8:])
                else:
                    self._check_matrix(memoryview(body))

    def variables(self) -> Variables:
        self._check_layout()
        found = scipy.io.whosmat(str(self.path), appendmat=False)
        return {key: (shape, kind) for key, shape, kind in found if not key.startswith("__")}

    def read(self, key: str) -> Any:
        value = scipy.io.loadmat(str(self.path), appendmat=False, variable_names=[key])[key]
        # scipy returns a string for a variable that it failed to read.
        if isinstance(value, str):
            raise ValueError(value)
        return _check_indices(value) if sp.issparse(value) else value


class _Version73:
    """MATLAB stores arrays by column, so HDF5 sees each one transposed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.h5py = require("h5py", "Reading a MATLAB v7.3 file")

    @staticmethod
    def _describe(node: Any) -> tuple[tuple[int, ...], str]:
        kind = node.attrs.get("MATLAB_class", "double")
        kind = kind.decode() if isinstance(kind, bytes) else kind
        if "MATLAB_sparse" in node.attrs:
            return (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1), "sparse"
        if node.attrs.get("MATLAB_empty"):
            return (0, 0), kind
        return getattr(node, "shape", (1, 1))[::-1], kind

    def variables(self) -> Variables:
        with self.h5py.File(self.path, "r") as file:
            return {key: self._describe(file[key]) for key in file if not key.startswith("#")}

    def read(self, key: str) -> Any:
        with self.h5py.File(self.path, "r") as file:
            node = file[key]
            shape, kind = self._describe(node)
            if kind != "sparse":
                return node[()].T
            if "data" not in node:  # all zeros
                return sp.csc_matrix(shape)
            data = node["data"][()]
            if data.dtype.names:  # a real and an imaginary part
                data = data["real"] + 1j * data["imag"]
            indices, offsets = (node[name][()].astype(np.int64) for name in ("ir", "jc"))
            return _check_indices(sp.csc_matrix((data, indices, offsets), shape=shape))


def open_mat(path: Path) -> _Version5 | _Version73:
    """Return the reader that the file's header calls for."""
    with path.open("rb") as file:
        header = file.read(128)
    if header[124:] in (b"\x00\x01IM", b"\x01\x00MI"):
        return _Version5(path, "<" if header.endswith(b"IM") else ">")
    if header[124:] in (b"\x00\x02IM", b"\x02\x00MI"):
        return _Version73(path)
    raise ValueError(
        f"{path} is not a MATLAB file of version 5 to 7.3: it starts with {header[:40]!r}. "
        "Download it again, or save it from MATLAB or Octave with -v7."
    )
