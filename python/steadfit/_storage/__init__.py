"""Saved models: a versioned .npz file with no pickle in it. docs/saving.md gives the format."""

from __future__ import annotations

import os
from typing import Any

from steadfit._storage.archive import read_archive, write_archive
from steadfit._storage.estimators import read_estimator, write_estimator
from steadfit._storage.old import answer_to_old_paths, upgrade_pickle
from steadfit._storage.trust import trusted_types

answer_to_old_paths()


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted steadfit estimator to exactly `path`, with ``~`` expanded.

    A failure leaves an earlier file whole. For a Pipeline, use ``skops.io.dump``.
    A Dask estimator is saved as its ordinary counterpart. Parameters that are code or live objects
    (a callable `scoring`, a splitter as `cv`, a ``RandomState``) cannot be stored. They do not
    affect the fitted model, and are saved as their defaults, with a warning.
    """
    arrays: dict[str, Any] = {}
    write_archive(path, write_estimator(estimator, arrays), arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator written by `save`. No code in the file is ever run.

    Raises ValueError if the file is truncated, altered, of another kind, or from a newer format.
    """
    tree, arrays, version = read_archive(path)
    try:
        return read_estimator(tree, arrays, version)
    except (
        ValueError,
        TypeError,
        KeyError,
        IndexError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ValueError(
            f"{os.fspath(path)} does not hold a valid steadfit model: {error}"
        ) from error
