"""A cell model that is learnt only if it is needed."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from steadfit._cells.model import CellModel
from steadfit._runtime import single_threaded_blas

_FIELDS = [field.name for field in dataclasses.fields(CellModel)]


class PendingCells(CellModel):
    """Is learnt when it is first used or stored, and comes back as a `CellModel`.

    After a fit of complete rows, only holes and questions about cells need it, and it would take a
    quarter of a small fit's time.
    """

    is_cellwise = False

    def __init__(self, describe: Callable[[], CellModel]) -> None:
        vars(self)["_describe"] = describe

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS:
            raise AttributeError(name)
        with single_threaded_blas:
            model = vars(self)["_describe"]()
        # This lets the rows go, and still serves a thread that is already on its way here.
        vars(self).update(vars(model), _describe=lambda: model)
        return vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return CellModel, tuple(getattr(self, name) for name in _FIELDS)
