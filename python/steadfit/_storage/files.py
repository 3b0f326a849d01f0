"""Writing where `open(path, "wb")` could, without losing the old file to a failure."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import secrets
import shutil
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
        with _by_renaming(target) if _can_be_renamed_onto(target) else _in_place(target) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        reason = "Its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        raise OSError(error.errno, reason, os.fspath(path)) from None


def _can_be_renamed_onto(target: Path) -> bool:
    """Not a pipe or a device, a file with a second name, or one in a read-only folder."""
    if not target.exists():
        return True
    return (
        target.is_file()
        and target.stat().st_nlink == 1
        and os.access(target.resolve().parent, os.W_OK)
    )


@contextlib.contextmanager
def _by_renaming(target: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(target))  # a link stays a link
    temporary = target.with_name(f".steadfit-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        try:
            temporary.replace(target)
        except OSError:  # a file mounted into a container, or another user's in a shared folder
            shutil.copyfile(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


@contextlib.contextmanager
def _in_place(target: Path) -> Iterator[BinaryIO]:
    contents = io.BytesIO()
    yield contents
    target.write_bytes(contents.getvalue())
