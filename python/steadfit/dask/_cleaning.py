"""DaskTableCleaner."""

from __future__ import annotations

import copy
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from steadfit._cleaning import DOUBTFUL, TableCleaner
from steadfit._input import check_number
from steadfit._typing import Array
from steadfit.dask import _arrays, _partitions
from steadfit.dask._partitions import LazyOutput, as_lazy, map_tables, row_of_holes

if TYPE_CHECKING:
    from typing_extensions import Self


class DaskTableCleaner(LazyOutput, TableCleaner):
    """`TableCleaner` on a Dask array or DataFrame, with the same parameters.

    It learns from 100,000 rows that are drawn from all the partitions. On a table no longer than
    that, it is the local model. Its answers are lazy, and are computed partition by partition,
    with every type and every untouched cell as it was. It runs on any scheduler.

    Examples
    --------
    >>> import dask.array as da
    >>> import numpy as np
    >>> from steadfit.dask import DaskTableCleaner
    >>> rows = np.random.default_rng(0).integers(10, 99, (1000, 1)) * [1.0, 2.0]
    >>> rows[777] = 40, np.nan
    >>> cleaned = DaskTableCleaner().fit_transform(da.from_array(rows, (250, 2)))
    >>> cleaned[777].compute().tolist()
    [40.0, 80.0]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on a sample of X. `y` is ignored."""
        self._check_parameters()
        sample, _ = _partitions.sample_to_fit(as_lazy(X), self._seed())
        self._model = TableCleaner(**self.get_params()).fit(sample)._model
        return self

    def error_probability(self, X: Any) -> Any:
        """Return each cell's probability of being wrong, as a lazy collection of X's kind."""
        return map_tables(self._local().error_probability, X)

    def suspects(self, X: Any, above: float = DOUBTFUL) -> Any:
        """Return the doubtful cells, worst first, as a lazy Dask DataFrame of one partition."""
        find = functools.partial(self._local().suspects, above=above)
        return _partitions.worst_first(find, X, "probability")

    def column_report(self, X: Any) -> Any:
        """Return a row for each column, over all the partitions, as a lazy Dask DataFrame."""
        local, X = self._local(), as_lazy(X)
        like = local.column_report(row_of_holes(X))
        return _partitions.combine(functools.partial(_column_report, local), X, _add_reports, like)

    def intervals(self, X: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """Return (low, high) as lazy collections of X's kind."""
        local, X = self._local(), as_lazy(X)
        # Which columns have bounds depends on their types, which a row of holes lacks.
        if _partitions.is_lazy_frame(X):
            like = local.intervals(X._meta, coverage)[0]
        else:
            like = local.intervals(row_of_holes(X), coverage)[0]
        low, high = (functools.partial(_bound, local, coverage, end) for end in (0, 1))
        return map_tables(low, X, like), map_tables(high, X, like)

    def sample(self, X: Any, n_draws: int = 5) -> list[Any]:
        """Return `n_draws` lazy tables with the holes drawn at random, apart in each partition."""
        check_number("n_draws", n_draws, 1, integer=True)
        local, seed, X = self._local(), self._seed(), as_lazy(X)
        like = _same_types(local, X)
        return [
            map_tables(functools.partial(_draw, local, (seed, draw)), X, like, numbered=True)
            for draw in range(n_draws)
        ]

    def to_local(self) -> TableCleaner:
        """Return the fitted model as an ordinary `TableCleaner`, which needs no cluster."""
        return _arrays.to_local(self, TableCleaner)

    def _local(self) -> Any:
        return self.to_local().set_output(transform="default")

    def _transform(self, X: Any, wants_frame: bool) -> Any:
        local, X = self._local(), as_lazy(X)
        return map_tables(local.transform, X, _same_types(local, X))


def _same_types(local: TableCleaner, X: Any) -> Any:
    """An empty table like X, once X's columns have been checked."""
    local.transform(row_of_holes(X))
    return X._meta if _partitions.is_lazy_frame(X) else np.empty((0, X.shape[1]), X.dtype)


def _bound(local: TableCleaner, coverage: float, end: int, part: Any) -> Any:
    return local.intervals(part, coverage)[end]


def _draw(local: TableCleaner, seeds: tuple[int, int], part: Any, partition: int) -> Any:
    seed = int(np.random.SeedSequence([*seeds, partition]).generate_state(1)[0] // 2)
    return copy.copy(local).set_params(random_state=seed).sample(part, 1)[0]


def _column_report(local: TableCleaner, part: Any) -> tuple[Any, Array]:
    """With the sum of each column's sizes, of which `sum_change` is a share."""
    schema = local._model.cleaning.schema
    numbers, sizes = schema.read(part)[0], np.zeros(len(schema.names))
    sizes[schema.number_positions] = np.abs(numbers).sum(axis=0, where=np.isfinite(numbers))
    return _partitions.as_pandas(local.column_report(part)).infer_objects(), sizes


def _add_reports(answers: list[tuple[Any, Array]], starts: Array) -> Any:
    reports, sizes = zip(*answers, strict=True)
    total = reports[0].copy()
    for name in ("holes", "suspects", "repairs"):
        total[name] = sum(report[name] for report in reports)
    moves = sum(report["sum_change"] * size for report, size in answers)
    total["sum_change"] = moves / np.where(sum(sizes) > 0, sum(sizes), 1)
    # A code is suspected in each partition apart, and the first that has one speaks for all.
    for report in reversed(reports):
        has_code = report["code"].notna()
        total.loc[has_code, ["code", "note"]] = report.loc[has_code, ["code", "note"]]
    is_local = np.any([report["note"] != total["note"] for report in reports], axis=0)
    total.loc[is_local, "note"] += " (Counted in one partition.)"
    return total
