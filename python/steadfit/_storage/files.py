"""Writing a file so that no failure can lose the one that is there."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def open_to_replace(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write to, which becomes `path` when the block ends without an error."""
    target = Path(os.path.expanduser(path))
    try:
        if target.is_file():
            target.open("ab").close()  # renaming onto it would ignore its permissions
        if os.fspath(path).endswith(("/", os.sep)):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        is_stream = target.exists() and not target.is_file()
        with _into_stream(target) if is_stream else _by_renaming(target) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, _reason(error, target), os.fspath(path)) from None


def _reason(error: OSError, target: Path) -> str | None:
    if error.errno == errno.ENOENT:
        return "Its folder does not exist"
    was_temporary_file = Path(error.filename or target) != target
    if was_temporary_file and os.path.isfile(target):
        return (
            f"{error.strerror}. A model is written beside the old one and then renamed, so that a "
            "failure cannot destroy it. The old file is unchanged: save in another folder"
        )
    return error.strerror


@contextlib.contextmanager
def _by_renaming(target: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(target))  # a symbolic link stays a link
    temporary = target.with_name(f".steadfit-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():  # first, so that a private model is never readable
                temporary.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


@contextlib.contextmanager
def _into_stream(target: Path) -> Iterator[BinaryIO]:
    """A pipe or a device, which holds nothing to lose, and in which one cannot seek."""
    contents = io.BytesIO()
    yield contents
    target.write_bytes(contents.getvalue())
