"""`clean` and `cell_map` of RobustPCA and RGDR, in the kind of table that the caller passed."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._backend import Backend
from steadfit._cells import CellMap, CellModel
from steadfit._cleaning import constants
from steadfit._cleaning.estimator import write
from steadfit._cleaning.learning import learn
from steadfit._cleaning.model import Cells, CleaningModel
from steadfit._columns import Header, Schema, Table
from steadfit._estimator import Record, check_record
from steadfit._input import frames
from steadfit._runtime import require_memory
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class Repairs(Record, kind="repairs"):
    model: Any  # a CleaningModel, which has axes of its own

    def __post_init__(self) -> None:
        if not isinstance(self.model, CleaningModel):
            raise ValueError(f"model is a {type(self.model).__name__}")
        check_record(self.model)

    @staticmethod
    def later(sample: Array, seed: int, backend: Backend, table: Any = None) -> Repairs:
        """From rows drawn from `table`, which is only asked for its columns' names and types.

        Most fits are never asked to clean, so it is learnt when it is first used or stored. The
        rows are then let go, and no file holds them.
        """
        header, holds = None, []
        if frames.is_frame(table):
            columns = Table.of(frames.spread_vectors(frames.unwrapped(table)))
            header = Header.of(columns)
            holds = [columns.series(at).holds for at in range(header.count)]
        return _PendingRepairs(
            functools.partial(_learn, sample.copy(), header, holds, seed, backend)
        )


class _PendingRepairs(Repairs):
    """Is stored, and so comes back, as `Repairs`."""

    def __init__(self, learn_model: Callable[[], CleaningModel]) -> None:
        vars(self)["_learn_model"] = learn_model

    @functools.cached_property
    def model(self) -> CleaningModel:
        model = vars(self)["_learn_model"]()
        vars(self)["_learn_model"] = lambda: model
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return Repairs, (self.model,)


def _learn(
    sample: Array, header: Header | None, holds: list[str], seed: int, backend: Backend
) -> CleaningModel:
    """`header` and `holds` give the names and the types of a frame's columns."""
    with np.errstate(over="ignore"):
        singles = sample.astype(np.float32)
    # A float32 table is read by the digits that it shows.
    columns = singles if np.array_equal(singles, sample, equal_nan=True) else sample
    names = [str(name) for name in header.labels] if header else []
    if len(set(names) - {""}) == sample.shape[1]:  # a name such as "id" tells a column's kind
        columns = np.ascontiguousarray(columns).view([(name, columns.dtype) for name in names])[
            :, 0
        ]
    table = Table.of(columns)
    levelled = [table.names[at] for at, held in enumerate(holds) if held in ("category", "boolean")]
    schema = Schema.of(table, dict.fromkeys(levelled, "category"))
    if len(schema.category_positions) > constants.MOST_CATEGORIES:
        schema = Schema.of(table, dict.fromkeys(table.names, "number"))
    cells = Cells(*schema.read(table))
    if header:
        whole = [one for one in schema.numbers if holds[one.position] == "integer"]
        typed = {one.position: dataclasses.replace(one, is_integer=True) for one in whole}
        schema = Schema(header, [typed.get(one.position, one) for one in schema.columns])
    return learn(schema, cells, np.zeros(cells.holes().shape[1], bool), seed, backend)


def cell_map(model: CellModel, table: Any, X: Array, backend: Backend) -> CellMap:
    """`X` holds the checked numbers of `table`."""
    require_memory(3.0 * X.nbytes, f"The cell map of {len(X):,} rows", "Pass fewer at a time.")
    return CellMap(*(frames.like(table, part) for part in model.cell_map(X, backend)))


def clean_numbers(
    repairs: Repairs | None, cell_model: CellModel, table: Any, X: Array, backend: Backend
) -> Any:
    """`table` as a `TableCleaner` returns it. `X` holds its checked numbers.

    A model without `repairs`, which an earlier release stored, only fills the holes.
    """
    require_memory(2.0 * X.nbytes, f"A cleaned copy of {len(X):,} rows", "Pass fewer at a time.")
    is_whole = isinstance(table, np.ndarray) and table.dtype.kind in "iu"  # floats would round ids
    given = Table.of(frames.spread_vectors(table) if frames.is_frame(table) or is_whole else X)
    if repairs is None:
        filled, holes = cell_model.fill_with_levels(X, backend), np.isnan(X)
        changed = {}
        for at in np.flatnonzero(holes.any(axis=0)).tolist():
            series, rows = given.series(at), np.flatnonzero(holes[:, at])
            values = filled[rows, at]
            if series.holds in ("integer", "boolean"):
                values = np.rint(values.clip(*series.integer_range()))
            changed[at] = series.replace(rows, values.tolist())
        return given.with_columns(changed)
    model = repairs.model
    given = model.schema.align(given)
    cells = Cells(*model.schema.read(given))
    return write(model, given, cells, model.clean(cells, constants.NEAR_CERTAIN, backend))
