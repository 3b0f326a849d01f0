"""Everything that follows from a robust subspace."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array

from steadfit._cells import CellMap
from steadfit._cleaning import cell_map
from steadfit._estimator import Columns, Fitted, IterativeEstimator, TrainingRows, as_dense
from steadfit._input import check_features, check_option, check_share
from steadfit._optim import Stopping
from steadfit._runtime import InMemory, RowBlock, Shards, single_threaded_blas
from steadfit._subspace.constants import MOST_COMPONENTS_PER_ROW
from steadfit._subspace.fitting import FitSettings, SubspaceFit, SubspaceFitter
from steadfit._subspace.model import SubspaceModel
from steadfit._subspace.outlier_map import OutlierMap, make_outlier_map
from steadfit._typing import Array

if TYPE_CHECKING:
    from typing_extensions import Self

# Makes one array of the blocks' parts, given the shape of one row's entry.
JoinRows = Callable[[Shards[Array], tuple[int, ...]], Any]


class SubspaceEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, IterativeEstimator):
    """RobustPCA without its parameters, for the estimators that build on it."""

    _model_type: ClassVar[Any] = SubspaceModel

    n_components: int | float | str | None
    standardize: bool
    cellwise: bool
    flag_rate: float

    components_ = Fitted("projection.components")
    n_components_ = Fitted("projection.n_components")
    mean_ = Fitted("projection.mean")
    scale_ = Fitted("projection.scale_or_ones")
    explained_variance_ = Fitted("outliers.variance")
    explained_variance_ratio_ = Fitted("outliers.variance_ratio")
    location_ = Fitted("outliers.location")
    orthogonal_cutoff_ = Fitted("outliers.orthogonal_cutoff")
    score_cutoff_ = Fitted("outliers.score_cutoff")
    sample_weights_ = Fitted("sample_weights")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = self._takes_holes()
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on an array, a sparse matrix or a data frame. `y` is ignored."""
        self._check_parameters()
        rows = check_features(X, self, min_rows=2)
        with single_threaded_blas:
            fit = self._fit_blocks(InMemory(RowBlock(rows)), X, [rows.shape[0]])
            model = self._with_rows(fit, lambda parts, _: parts.gather(np.asarray)[0])
        self._finish_fit(model)
        return self

    def transform(self, X: Any) -> Array:
        """Project X: ``((X - mean_) / scale_) @ components_.T``.

        Missing cells are filled first, and with ``cellwise=True`` wrong cells are replaced too.
        """
        model = self._model
        return model.transform(self._check_new_rows(X, model), self._get_backend())

    def inverse_transform(self, X: Any) -> Array:
        """Map coordinates back to the features: ``(X @ components_) * scale_ + mean_``."""
        projection = self._model.projection
        scores = check_array(X, dtype=[np.float64, np.float32], input_name="X")
        if scores.shape[1] != projection.n_components:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but inverse_transform expects the "
                f"{projection.n_components} that transform returns."
            )
        return projection.inverse_transform(scores).astype(scores.dtype, copy=False)

    def outlier_map(self, X: Any) -> OutlierMap:
        """Return each row's distances from and within the subspace, their cutoffs and the flags."""
        model = self._model
        distances = model.distances(self._check_new_rows(X, model), self._get_backend())
        return make_outlier_map(model.outliers, distances, X)

    def score_samples(self, X: Any) -> Array:
        """Minus the larger of a row's two distances, each over its cutoff.

        Lower is more outlying, and the rows below -1 are the flagged ones.
        """
        model = self._model
        return model.score(self._check_new_rows(X, model), self._get_backend())

    def cell_map(self, X: Any) -> CellMap:
        """Compare each cell with what the rest of its row leads one to expect.

        Returns `residuals` (standardised, NaN where X is), `expected` (in X's units) and `flags`,
        each with the shape of X. A data frame gives data frames of its kind.
        """
        model = self._model
        rows = self._check_new_rows(X, model)
        return cell_map(model.cell_model(rows), X, as_dense(rows), self._get_backend())

    def clean(self, X: Any) -> Any:
        """Return X with its holes filled, and the cells that are almost surely wrong repaired.

        It is `TableCleaner.transform`. A cell that `cell_map` flags is only unusual, and stays.
        """
        model = self._model
        model.require_cleaning()
        return model.clean(X, self._check_new_rows(X, model), self._get_backend())

    def _takes_holes(self) -> bool:
        return True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        d = self.n_components
        is_count = isinstance(d, Integral) and not isinstance(d, bool) and d >= 1
        is_fraction = isinstance(d, Real) and 0 < d < 1
        if not (d is None or is_count or is_fraction or (isinstance(d, str) and d == "auto")):
            raise ValueError(
                "n_components must be an integer >= 1, a fraction in (0, 1), 'auto' or None; "
                f"got {d!r}."
            )
        check_option("standardize", self.standardize, True, False)
        check_option("cellwise", self.cellwise, True, False)
        check_share("flag_rate", self.flag_rate, 0.5)

    def _fitter(
        self, table: TrainingRows, settings: FitSettings, block_rows: list[int]
    ) -> SubspaceFitter:
        return SubspaceFitter(table, settings)

    def _with_rows(self, fit: SubspaceFit, join: JoinRows) -> SubspaceModel:
        """The model, with all that has an entry for each training row."""
        return dataclasses.replace(fit.model, sample_weights=join(fit.draft.row_weights, ()))

    def _fit_blocks(
        self, blocks: Shards[RowBlock], header: Any, block_rows: list[int]
    ) -> SubspaceFit:
        """`header` has the names and the types of the user's columns."""
        columns = Columns.of(header)
        d = self._least_components(sum(block_rows), columns.count)
        with self._progress() as progress:
            settings = FitSettings(
                self.n_components,
                d,
                bool(self.standardize),
                bool(self.cellwise),
                float(self.flag_rate),
                Stopping(self.max_iter, self.tol, progress),
                self._get_backend(),
            )
            table = TrainingRows(
                blocks, columns, self._takes_holes(), self._seed(), settings.backend
            )
            fitter = self._fitter(table, settings, block_rows)
            fit = fitter.fit()
        d = fit.model.projection.n_components
        if fit.n_distinct == sum(block_rows) and d > MOST_COMPONENTS_PER_ROW * fit.n_distinct:
            warnings.warn(
                f"{d} components are at or near the full rank of {fit.n_distinct} rows, so the "
                "subspace passes through outliers too, and outlier_map cannot see them. "
                "Lower n_components to find outliers.",
                stacklevel=3,
            )
        return (
            fit._replace(model=fitter.with_cells(fit.model, header)) if self._takes_holes() else fit
        )

    def _least_components(self, n: int, p: int) -> int:
        d = self.n_components
        count = min(n, p) if d is None else 1 if isinstance(d, str) else max(int(d), 1)
        if count > min(n, p):
            raise ValueError(
                f"n_components={d} is more than min(n_samples, n_features): "
                f"X has n_samples={n} and n_features={p}."
            )
        return count
