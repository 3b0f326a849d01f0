"""The cleaner inside RobustPCA and RGDR."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit._backend import Backend
from steadfit._cells import CellModel
from steadfit._cleaning import constants
from steadfit._cleaning.estimator import write
from steadfit._cleaning.learning import learn
from steadfit._cleaning.model import Cells, CleaningModel
from steadfit._cleaning.narrow import NEAR_CERTAIN
from steadfit._columns import Schema, Table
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
        names, kinds = None, {}
        if frames.is_frame(table):
            columns = Table.of(table)
            holds = [columns.series(at).holds for at in range(len(columns.names))]
            is_named = all(type(name) is str and name for name in columns.names)
            names = columns.names if is_named and len(set(columns.names)) == len(holds) else None
            levelled = [at for at, held in enumerate(holds) if held in ("category", "boolean")]
            kinds = {names[at] if names else at: "category" for at in levelled}
        return _PendingRepairs(
            functools.partial(_learn, sample.copy(), names, kinds, seed, backend)
        )


class _PendingRepairs(Repairs):
    """Is stored, and so comes back, as plain `Repairs`."""

    def __init__(self, learn_model: Callable[[], CleaningModel]) -> None:
        vars(self)["_learn_model"] = learn_model

    @functools.cached_property
    def model(self) -> CleaningModel:  # type: ignore[override]
        model = vars(self)["_learn_model"]()
        vars(self)["_learn_model"] = lambda: model
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return Repairs, (self.model,)


def _learn(
    sample: Array, names: list[str] | None, kinds: dict[Any, str], seed: int, backend: Backend
) -> CleaningModel:
    with np.errstate(over="ignore"):
        singles = sample.astype(np.float32)
    # A float32 table is read by the digits that it shows.
    columns = singles if np.array_equal(singles, sample, equal_nan=True) else sample
    table = Table.of(np.rec.fromarrays(list(columns.T), names=names) if names else columns)
    schema = Schema.of(table, kinds)
    if len(schema.category_positions) > constants.MOST_CATEGORIES:
        schema = _all_numbers(table)
    is_kept = np.zeros(len(schema.number_positions) + len(schema.category_positions), bool)
    return learn(schema, Cells(*schema.read(table)), is_kept, seed, backend)


def _all_numbers(table: Table) -> Schema:
    return Schema.of(table, dict.fromkeys(table.names, "number"))


def clean_numbers(
    repairs: Repairs | None, cell_model: CellModel, table: Any, X: Array, backend: Backend
) -> Any:
    """`table` as a `TableCleaner` returns it. `X` holds its checked numbers.

    A model without `repairs`, which an earlier release stored, only fills the holes.
    """
    require_memory(2.0 * X.nbytes, f"A cleaned copy of {len(X):,} rows", "Pass fewer at a time.")
    given = Table.of(table if frames.is_frame(table) else X)
    if repairs is None:
        filled, holes = cell_model.fill_with_levels(X, backend), np.isnan(X)
        changed = {}
        for at in np.flatnonzero(holes.any(axis=0)):
            series, rows = given.series(at), np.flatnonzero(holes[:, at])
            values = filled[rows, at]
            if series.holds in ("integer", "boolean"):
                values = np.rint(values.clip(*series.integer_range()))
            changed[at] = series.replace(rows, values.tolist())
        return given.with_columns(changed)
    model = repairs.model
    given = model.schema.align(given)
    cells = Cells(*model.schema.read(given))
    return write(model, given, cells, model.clean(cells, NEAR_CERTAIN, backend))
