"""An OutlierMap used to be five values, with its frame's kind and index as attributes."""

from __future__ import annotations

from typing import Any

from steadfit._subspace import OutlierMap


class _WithAttributes(OutlierMap):
    """pickle sets the attributes after it has made the tuple."""

    library = property(lambda self: vars(self).get("_frame_kind"))
    row_index = property(lambda self: vars(self).get("_row_index"))

    def __reduce__(self) -> tuple[Any, ...]:
        return OutlierMap, (*self[:5], self.library, self.row_index)


class FiveValues(tuple[Any, ...]):
    """What an old file's name for the class leads to. skops rebuilds only what looks like this."""

    _fields = OutlierMap._fields[:5]

    def __new__(cls, *values: Any) -> Any:
        return _WithAttributes(*values)
