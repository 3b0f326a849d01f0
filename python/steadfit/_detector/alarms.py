"""The table of alarms: for each, what was seen and what was expected, in the user's units."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._backend import Backend
from steadfit._columns import Table
from steadfit._detector.constants import LEAST_PART, MAIN_COLUMNS
from steadfit._detector.model import DetectorModel, has_values
from steadfit._typing import Array


def list_alarms(
    model: DetectorModel, table: Table, X: Array, scores: Array, is_alarm: Array, backend: Backend
) -> Any:
    """`X` holds the features of `table`."""
    rows = np.flatnonzero(is_alarm)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    shape = (len(rows), MAIN_COLUMNS)
    names, observed, expected = (np.full(shape, None, object) for _ in range(3))
    told = np.flatnonzero(has_values(X[rows]))
    if len(told):
        parts = model.parts(X[rows[told]], backend)
        _blame_categories(model, X[rows[told]], parts, backend)
        main = np.argsort(-parts, axis=1, kind="stable")[:, :MAIN_COLUMNS]
        which, rank = np.nonzero(_is_named(model, X[rows[told]], parts, main, backend))
        columns, is_asked = main[which, rank], np.zeros(parts.shape, bool)
        is_asked[which, columns] = True
        at = told[which], rank
        names[at] = np.fromiter(table.names, object)[columns]
        observed[at] = table.values(rows[told[which]], columns)
        expected[at] = model.expected(X[rows[told]], is_asked, backend)[which, columns]
    result = {
        "row": table.row_labels(rows),
        "score": scores[rows],
        "p_value": model.cutoff.p_values(scores[rows]),
        "reason": np.fromiter(map(_reason, names, observed, expected), object),
    }
    for j in range(MAIN_COLUMNS):
        result[f"column_{j + 1}"] = names[:, j]
        result[f"observed_{j + 1}"] = observed[:, j]
        result[f"expected_{j + 1}"] = expected[:, j]
    return table.result(result)


def _is_named(model: DetectorModel, X: Array, parts: Array, main: Array, backend: Backend) -> Array:
    """Which of the `main` columns keep a large part once those named before them are left out.

    A wrong cell gives a part to each column that follows it, and those have nothing to add.
    """
    sizes = np.take_along_axis(parts, main, axis=1)
    least = LEAST_PART * sizes[:, 0]
    is_named, rest = sizes >= least[:, None], X.astype(np.float64)
    for rank in range(1, main.shape[1]):
        rest[(model.source == main[:, [rank - 1]]) & is_named[:, [rank - 1]]] = np.nan
        rows = np.flatnonzero(is_named[:, rank])
        left = model.parts(rest[rows], backend)
        is_named[rows, rank] = left[np.arange(len(rows)), main[rows, rank]] >= least[rows]
    return is_named


def _blame_categories(model: DetectorModel, X: Array, parts: Array, backend: Backend) -> None:
    """Give all of a row's parts to a category, where that is the one cell that explains it best.

    A row with a wrong level can be nearest to the rows of that level, and then differs in the rest.
    """
    if model.features is None:
        return
    source = model.source

    def scores_without(columns: Array | int) -> Array:
        return model.scores(np.where(source == np.reshape(columns, (-1, 1)), np.nan, X), backend)

    best = np.minimum(scores_without(parts.argmax(axis=1)), -model.cutoff.offset)
    for column in model.features.levels:
        scores = scores_without(column)
        is_better = (scores < best) & ~np.isnan(X[:, source == column]).any(axis=1)
        parts[is_better] = np.arange(parts.shape[1]) == column
        best[is_better] = scores[is_better]


def _reason(names: Array, observed: Array, expected: Array) -> str:
    clauses = [
        f"{name if isinstance(name, str) else f'column {name}'} is {_compared(seen, usual)}"
        for name, seen, usual in zip(names, observed, expected, strict=True)
        if name is not None
    ]
    return "; ".join(clauses) or "the row has no values"


def _compared(seen: Any, usual: Any) -> str:
    if isinstance(seen, bool | np.bool_) and isinstance(usual, float):
        usual = bool(usual > 0.5)
    if seen == usual:  # it differs from its neighbours', though the rest of the row predicts it
        return f"{seen}, as expected"
    if not isinstance(usual, float):
        return f"{seen}, where {usual} was expected"
    # Two digits of their difference, so that a large offset does not hide it.
    seen = float(seen)
    size = max(abs(seen), abs(usual))
    digits = int(np.log10(size / max(abs(seen - usual), np.spacing(size)))) + 3
    return f"{_number(seen, max(digits, 6))}, where {_number(usual, digits)} was expected"


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,.15g}"
