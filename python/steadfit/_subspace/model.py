"""The fitted model of RobustPCA."""

from __future__ import annotations

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn

from steadfit._backend import Backend
from steadfit._cells import CellModel
from steadfit._cleaning import Repairs, clean_numbers
from steadfit._estimator import (
    Axes,
    Columns,
    Convergence,
    Record,
    as_dense,
    refuse_bad_values,
    refuse_huge_values,
)
from steadfit._robust import Located
from steadfit._runtime import RowBlock
from steadfit._subspace.outliers import OutlierModel
from steadfit._subspace.projection import Projection
from steadfit._typing import Array


@dataclass(frozen=True, eq=False)
class SubspaceModel(Record, kind="robust subspace"):
    """Its methods take checked rows, and count them from `first_row` in their errors."""

    columns: Columns
    projection: Projection
    outliers: OutlierModel
    convergence: Convergence
    repairs: Repairs | None = None  # for `clean`
    # It has an entry for each training row, and a fit on a cluster leaves it there.
    sample_weights: Annotated[Array | None, Axes("rows")] = None

    def without_rows(self) -> SubspaceModel:
        return dataclasses.replace(self, sample_weights=None)

    def transform(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        scores = self.projection.transform(X, backend)
        return self._refuse(X, first_row) if scores is None else scores

    def locate(
        self, X: Any, backend: Backend, first_row: int = 0, repaired: bool = False
    ) -> Located:
        located = self.projection.locate(X, backend, repaired)
        return self._refuse(X, first_row) if located is None else located

    def distances(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        return self.outliers.distances(self.locate(X, backend, first_row))

    def score(self, X: Any, backend: Backend, first_row: int = 0) -> Array:
        return self.outliers.scores(self.distances(X, backend, first_row))

    def require_cells(self) -> CellModel:
        if self.projection.cells is None:
            raise ValueError(
                "cell_map and clean need a model of the cells, which this fit did not make. "
                "Fit again with cellwise=True."
            )
        return self.projection.cells

    def cell_model(self, X: Any, first_row: int = 0) -> CellModel:
        """The model of cells, once X is known to suit it."""
        cells = self.require_cells()
        refuse_bad_values(RowBlock(X, first_row), self.columns, allows_holes=True)
        return cells

    def clean(self, table: Any, X: Any, backend: Backend, first_row: int = 0) -> Any:
        """`X` holds the checked numbers of `table`."""
        cells = self.cell_model(X, first_row)
        return clean_numbers(self.repairs, cells, table, as_dense(X), backend)

    def require_cleaning(self) -> None:
        self.require_cells()
        if self.repairs is None:
            warnings.warn(
                "This model was stored by an earlier release, so clean only fills its holes. "
                "Fit it again, and clean will also repair the cells that are almost surely wrong.",
                stacklevel=3,
            )

    def _refuse(self, X: Any, first_row: int) -> NoReturn:
        refuse_bad_values(RowBlock(X, first_row), self.columns, self.projection.cells is not None)
        refuse_huge_values(RowBlock(X, first_row), self.columns)
        raise ValueError(f"X holds values too large for {X.dtype}. Rescale or drop those rows.")
