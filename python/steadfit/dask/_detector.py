"""DaskRGDRDetector."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from sklearn.utils.metaestimators import available_if

from steadfit._detector import RGDRDetector
from steadfit._input import check_share, take_rows
from steadfit._runtime import require_memory
from steadfit._typing import Array
from steadfit.dask import _arrays, _partitions
from steadfit.dask._ids import match_ids
from steadfit.dask._partitions import as_lazy, map_tables

if TYPE_CHECKING:
    from typing_extensions import Self


class DaskRGDRDetector(RGDRDetector):
    """`RGDRDetector` on a Dask array or DataFrame, with the same parameters.

    It learns from 100,000 rows that are drawn from all the partitions, and from every row that
    is `known`. On a table no longer than that, it is the local model. Its answers are lazy, and
    are computed partition by partition. It runs on any scheduler.

    Examples
    --------
    >>> import dask.array as da
    >>> import numpy as np
    >>> from steadfit.dask import DaskRGDRDetector
    >>> rows = np.random.default_rng(0).normal(size=(1000, 3))
    >>> rows[777, 1] = 50
    >>> X = da.from_array(rows, (250, 3))
    >>> alarms = DaskRGDRDetector().fit(X).alarms(X).compute(scheduler="synchronous")
    >>> alarms.loc[0, ["row", "column_1"]].tolist() == [777, 1]
    True
    """

    def fit(self, X: Any, y: Any = None, *, known: Any = None, groups: Any = None) -> Self:
        """Fit on a sample of X. `known` and `groups` come to this process, an entry a row."""
        self._check_parameters()
        X = as_lazy(X)
        known, groups = _per_row(known, "known", X, partial=True), _per_row(groups, "groups", X)
        judged = () if known is None else np.flatnonzero((known == 1) | (known == -1))
        require_memory(
            32.0 * len(judged) * X.shape[1],
            f"Bringing the {len(judged):,} known rows to this process",
            "Keep the known outliers, and set most of the normal rows to NaN.",
        )
        sample, rows = _partitions.sample_to_fit(X, self._seed(), judged)
        taken = {"known": known, "groups": groups}
        taken = {name: values[rows] for name, values in taken.items() if values is not None}
        self._model = RGDRDetector(**self.get_params()).fit(sample, **taken)._model
        return self

    @available_if(lambda self: not self.novelty)
    def fit_predict(self, X: Any, y: Any = None, *, known: Any = None) -> da.Array:
        """``fit(X).predict(X)``."""
        return self.fit(X, known=known).predict(X)

    def calibrate(self, X: Any = None, *, contamination: float | str | None = None) -> Self:
        """Move `offset_` without a refit, by a sample of the held-out rows X."""
        sample = None if X is None else _partitions.sample_to_fit(as_lazy(X), self._seed())[0]
        self._model = self.to_local().calibrate(sample, contamination=contamination)._model
        return self

    def predict(self, X: Any, *, fdr: float | None = None) -> da.Array:
        """Return +1 and -1 as a lazy Dask array. With `fdr`, all of X is one batch."""
        if fdr is None:
            return map_tables(self.to_local().predict, X)
        p_values = self.p_values(X)
        limit = da.from_delayed(_largest_discovery(p_values, fdr), (), np.float64)
        return da.where(p_values <= limit, -1, 1)

    def decision_function(self, X: Any) -> da.Array:
        """Return ``score_samples(X) - offset_`` as a lazy Dask array."""
        return map_tables(self.to_local().decision_function, X)

    def score_samples(self, X: Any) -> da.Array:
        """Return minus each row's score as a lazy Dask array."""
        return map_tables(self.to_local().score_samples, X)

    def p_values(self, X: Any) -> da.Array:
        """Return the p-values as a lazy Dask array."""
        return map_tables(self.to_local().p_values, X)

    def explain(self, X: Any) -> Any:
        """Return each column's part of each score, as a lazy collection of X's kind."""
        return map_tables(self.to_local().explain, X)

    def alarms(self, X: Any, *, fdr: float | None = None) -> Any:
        """Return the alarms, worst first, as a lazy Dask DataFrame of one partition."""
        local = self.to_local()
        if fdr is None:
            return _partitions.worst_first(local.alarms, X, "score")
        limit = _largest_discovery(self.p_values(X), fdr)
        return _partitions.worst_first(
            functools.partial(_discoveries, local, fdr), X, "score", limit
        )

    def to_local(self) -> RGDRDetector:
        """Return the fitted model as an ordinary `RGDRDetector`, which needs no cluster."""
        return _arrays.to_local(self, RGDRDetector)


def _per_row(values: Any, name: str, X: Any, partial: bool = False) -> Array | None:
    if values is None:
        return None
    (values,) = dask.compute(match_ids(values, name, partial=partial, X=X), traverse=False)
    if np.ma.isMaskedArray(values):
        values = values.tolist()  # with None where it is masked
    elif hasattr(values, "iloc") and partial:
        values = values.to_numpy(object, na_value=None)
    values, n_rows = np.asarray(values), sum(_partitions.lengths(X))
    if values.shape != (n_rows,):
        raise ValueError(f"{name} must hold one entry for each of X's {n_rows} rows.")
    return values


def _largest_discovery(p_values: da.Array, fdr: float) -> Any:
    """Benjamini and Hochberg's limit, delayed. The p-values are few, so only counts travel."""
    check_share("fdr", fdr, also=(None,))
    counted = [
        dask.delayed(np.unique)(block, return_counts=True) for block in p_values.to_delayed()
    ]
    return dask.delayed(_step_up)(counted, fdr)


def _step_up(counted: list[tuple[Array, Array]], fdr: float) -> Any:
    values, counts = map(np.concatenate, zip(*counted, strict=True))
    order = np.argsort(values)
    allowed = fdr * (1 + 1e-12) * np.cumsum(counts[order]) / counts.sum()
    return np.max(values[order], where=values[order] <= allowed, initial=-1.0)


def _discoveries(local: RGDRDetector, fdr: float, part: Any, limit: float = -1.0) -> Any:
    """Rows under the whole batch's limit are all discoveries in a batch of their own."""
    rows = np.flatnonzero(local.p_values(part) <= limit)
    if not len(rows):
        return local.alarms(take_rows(part, np.arange(1)))[:0]
    alarms = local.alarms(take_rows(part, rows), fdr=fdr)
    if isinstance(alarms, np.ndarray):
        alarms["row"] = rows[alarms["row"]]
    return alarms
