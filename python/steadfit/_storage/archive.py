"""The container: an uncompressed .npz holding a JSON header, plain arrays and a checksum."""

from __future__ import annotations

import hashlib
import io
import json
import math
import os
import tokenize
import zipfile
from typing import Any, BinaryIO

import numpy as np

from steadfit._estimator import FORMAT_VERSION
from steadfit._storage.files import open_to_replace
from steadfit._typing import Array
from steadfit._version import __version__

_MAGIC = "steadfit"
# Booleans, numbers and text: nothing that needs pickle.
PLAIN_KINDS = "biufUSMm"


class _Unreadable(Exception):
    """Completes the sentence that starts with the file's name."""


def write_archive(path: str | os.PathLike[str], tree: Any, arrays: dict[str, Array]) -> None:
    header = {
        "format": _MAGIC,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "model": tree,
    }
    members: dict[str, Any] = {
        **arrays,
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
    }
    members["checksum"] = _checksum(members)
    with open_to_replace(path) as file:
        np.savez(file, **members)


def read_archive(path: str | os.PathLike[str]) -> tuple[Any, dict[str, Array], int]:
    with open(os.path.expanduser(path), "rb") as file:
        try:
            return _read(file if file.seekable() else io.BytesIO(file.read()))
        except _Unreadable as reason:
            raise ValueError(f"{os.fspath(path)} {reason}") from None
        except (
            zipfile.BadZipFile,
            tokenize.TokenError,
            EOFError,
            OSError,
            OverflowError,
            RuntimeError,
            SyntaxError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(
                f"{os.fspath(path)} is truncated, damaged or not a steadfit model ({error})."
            ) from error


def _read(file: BinaryIO) -> tuple[Any, dict[str, Array], int]:
    with zipfile.ZipFile(file) as archive:
        entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        if "header" not in entries:
            raise _Unreadable("is not a steadfit model: it has no header.")
        # Uncompressed members that fit in the file bound every allocation by its size.
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries.values()):
            raise _Unreadable("was not written by steadfit.save: its members are compressed.")
        claimed = sum(max(entry.file_size, entry.compress_size) for entry in entries.values())
        if claimed > file.seek(0, os.SEEK_END):
            raise _Unreadable("is damaged: its members claim more bytes than it has.")
        header = json.loads(_read_array(archive, entries["header"]).tobytes())
        if not isinstance(header, dict) or header.get("format") != _MAGIC:
            raise _Unreadable("is not a steadfit model: its header is of another kind.")
        version: Any = header.get("format_version")
        if version not in range(1, FORMAT_VERSION + 1):
            raise _Unreadable(
                f"has format version {version!r}, and this steadfit reads up to {FORMAT_VERSION}. "
                "If it is from a newer release, upgrade steadfit."
            )
        members = {name: _read_array(archive, entry) for name, entry in entries.items()}
    if members.pop("checksum", np.empty(0)).tobytes() != _checksum(members).tobytes():
        raise _Unreadable("was altered or damaged after it was saved: its checksum does not match.")
    return header.get("model"), members, version


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    with archive.open(entry) as member:
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError(f"{entry.filename} is not a version 1.0 array")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        size = math.prod(shape) * dtype.itemsize
        if (
            dtype.kind not in PLAIN_KINDS
            or dtype.itemsize == 0
            or size != entry.file_size - member.tell()
        ):
            raise ValueError(f"{entry.filename} is not a plain array of the size that it claims")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _checksum(members: dict[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name, array in sorted(members.items()):
        digest.update(f"{name}:{array.dtype.str}:{','.join(map(str, array.shape))};".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)
