"""A checked local copy of a public file."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from steadfit._runtime import require

_GITHUB = "https://raw.githubusercontent.com"

Folder = str | os.PathLike[str] | None


class PublicFile(NamedTuple):
    name: str  # in the cache, and in a folder or mirror that the user names
    address: str  # on GitHub: the repository, a commit and the path
    sha256: str


def local_copy(file: PublicFile, source: Folder, data_home: Folder, progressbar: bool) -> Path:
    """The file in the folder `source`, or else in the cache, where it is downloaded if need be."""
    if source is None or str(source).lower().startswith(("http://", "https://")):
        home = data_home or os.environ.get("STEADFIT_DATA")
        home = home or require("pooch", "Downloading a data set").os_cache("steadfit")
        path = Path(home).expanduser() / file.name
        if not path.exists():
            mirror = f"{str(source).rstrip('/')}/{file.name}"
            url = f"{_GITHUB}/{file.address}" if source is None else mirror
            _download(url, path, file.sha256, progressbar)
    else:
        path = Path(source).expanduser() / file.name
        if not path.is_file():
            raise FileNotFoundError(
                f"{path} does not exist; source must be the folder of {file.name}."
            )
    # A file that differs is never replaced, because it may be the user's own.
    if hashlib.sha256(path.read_bytes()).hexdigest() != file.sha256:
        raise OSError(
            f"{path} does not have the checksum of the published file. Move it away and fetch it "
            "again, or read it as it is with load_mat or pandas."
        )
    return path


def _download(url: str, path: Path, sha256: str, progressbar: bool) -> None:
    pooch = require("pooch", "Downloading a data set")
    downloader = pooch.HTTPDownloader(progressbar=progressbar, chunk_size=2**16, timeout=30)
    try:
        # pooch moves the file into place only once its checksum is right.
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not download {url} to {path.parent}. Try again, or save it as {path.name} in a "
            f"folder and pass that as source=. The cause: {error}"
        ) from error
