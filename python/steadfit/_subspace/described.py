"""The cell model after a fit of whole rows, which only holes in new rows and `cell_map` need."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from steadfit._backend import Backend
from steadfit._cells import CellModel, describe_cells
from steadfit._robust import summarise_columns
from steadfit._runtime import single_threaded_blas
from steadfit._subspace.model import SubspaceModel
from steadfit._typing import Array

# Describing cells takes five copies of its rows, so a very wide table gives it fewer.
_DESCRIBED_CELLS = 10_000_000
_LEAST_DESCRIBED_ROWS = 200
_FIELDS = [field.name for field in dataclasses.fields(CellModel)]


class PendingCells(CellModel):
    """Is learnt when it is first used or stored, and comes back as a plain `CellModel`.

    Most fits never need it, and it would take a quarter of a small one's time.
    """

    is_cellwise = False

    def __init__(
        self, model: SubspaceModel, sample: Array, flag_rate: float, backend: Backend
    ) -> None:
        rows = sample[: max(_DESCRIBED_CELLS // sample.shape[1], _LEAST_DESCRIBED_ROWS)]
        vars(self)["_describe"] = functools.partial(_describe, model, rows, flag_rate, backend)

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS:
            raise AttributeError(name)
        if describe := vars(self).get("_describe"):  # unless another thread has just finished
            vars(self).update(vars(describe()), _describe=None)
        return vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return CellModel, tuple(getattr(self, name) for name in _FIELDS)


def _describe(model: SubspaceModel, rows: Array, flag_rate: float, backend: Backend) -> CellModel:
    with single_threaded_blas:
        scores = model.score(rows, backend)
        is_regular = scores >= min(-1, np.median(scores))
        summary = summarise_columns(rows, backend.thread_count())
        return describe_cells(rows, summary, is_regular, flag_rate)
