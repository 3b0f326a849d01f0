"""The one rule for ids, where X, y or a weight is a Dask collection."""

from __future__ import annotations

from typing import Any

import dask
import dask.array as da
import numpy as np

from steadfit._labels import match_rows
from steadfit._runtime import require_memory
from steadfit.dask._arrays import in_whole_rows
from steadfit.dask._partitions import is_lazy_frame, partitions, stack

_WITHOUT_IDS = (da.Array, np.ndarray, list, type(None))


def match_ids(values: Any, name: str, *, partial: bool = False, **references: Any) -> Any:
    """`match_rows`, where anything may be a Dask collection.

    If the indexes agree, `values` stays where it is. Otherwise it comes to this process with the
    references' indexes, so that the one rule for ids can align it or refuse.
    """
    if np.isscalar(values) or isinstance(values, _WITHOUT_IDS):
        return values
    if is_lazy_frame(values):
        indexed = [one for one in references.values() if not isinstance(one, _WITHOUT_IDS)]
        if not partial and all(_same_index(values, one) for one in indexed):
            return values
        require_memory(
            8.0 * len(values) * (2 + (len(values.columns) if values.ndim > 1 else 1)),
            f"Matching {name} by its index, which differs from that of {next(iter(references))},",
            "Join them in Dask first, and pass columns of the one frame.",
        )
        values = _collect(values)
    shown = {key: _ids_alone(one) for key, one in references.items()}
    return match_rows(values, name, partial=partial, **shown)


def _same_index(one: Any, other: Any) -> bool:
    if not is_lazy_frame(other):
        return False
    digests = [list(map(dask.delayed(_digest), partitions(table.index))) for table in (one, other)]
    ours, theirs = dask.compute(*digests)
    return bool(ours == theirs)


def _digest(index: Any) -> str:
    from pandas.util import hash_pandas_object

    return str(dask.base.tokenize(hash_pandas_object(index).to_numpy()))


def _ids_alone(reference: Any) -> Any:
    if is_lazy_frame(reference):
        frame = reference.to_frame() if reference.ndim == 1 else reference
        return _collect(frame[[]])
    if isinstance(reference, da.Array):
        return np.empty((in_whole_rows(reference).shape[0], 0))
    return reference


def _collect(frame: Any) -> Any:
    """An index that starts again in each partition, as that of read_csv does, holds no ids."""
    parts = dask.compute(*frame.to_delayed())
    is_counted = all(
        part.index.name is None and np.array_equal(part.index, np.arange(len(part)))
        for part in parts
    )
    return stack(parts).reset_index(drop=True) if is_counted else stack(parts)
