"""The cell map."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._input import as_floats, check_number, frames
from steadfit._typing import Array
from steadfit.plot._base import SLANTED, Display, final_step, name_ticks
from steadfit.plot._tables.names import checked_names, last_steps_input, names_of_rows, pooled

_DARKEST = 12  # the size of residual that gets the darkest colour
_MOST_PIXELS = 400  # along a side; more cells than this are pooled
_MOST_NAMES = 40  # along a side; up to here each cell has a name and a border
_MOST_VALUE_COLUMNS = 16  # up to here a flagged cell has room for its value
_LOW, _HIGH = ("#08306b", "#9ecae1"), ("#fcae91", "#99000d")
_REGULAR, _MISSING = "#f3f0e6", "0.62"


class CellMapDisplay(Display):
    """A table's cells: red where too high, blue where too low, and grey where missing.

    Parameters
    ----------
    cell_map : CellMap
        What `cell_map` returned.
    values : array-like of shape (n_samples, n_features) or None
        The table. Flagged cells show their values where there is room.
    row_names, column_names : sequence or None
        By default those of the map's frames, or else positions.

    Attributes
    ----------
    image_ : matplotlib AxesImage
        The residuals of the flagged cells, 0 for the others, and masked where missing.
    rows_ : ndarray of int
        The positions of the rows shown, from the top.
    """

    def __init__(
        self, cell_map: Any, *, values: Any = None, row_names: Any = None, column_names: Any = None
    ) -> None:
        self.cell_map = cell_map
        self.values = values
        self.row_names = row_names
        self.column_names = column_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        n_rows: int | None = 25,
        row_names: Any = None,
        ax: Any = None,
    ) -> CellMapDisplay:
        """Plot the cells of X under a fitted `RobustPCA` or `RGDR`.

        Rows are named by `row_names`, or else by a DataFrame's index.
        """
        step = final_step(estimator, "cell_map", "a RobustPCA or an RGDR")
        names = names_of_rows(X, row_names)
        X = last_steps_input(estimator, X)
        values = X if frames.is_frame(X) or isinstance(X, np.ndarray | list) else None
        return cls(step.cell_map(X), values=values, row_names=names).plot(ax, n_rows=n_rows)

    def plot(self, ax: Any = None, *, n_rows: int | None = 25) -> CellMapDisplay:
        """Draw the `n_rows` rows with the worst cells, or for None every row, in their order.

        After the rows with flagged cells come those with the most holes.
        """
        check_number("n_rows", n_rows, 1, integer=True, also=(None,))
        table = self.cell_map.residuals
        residuals = as_floats(table, "residuals")
        flags = as_floats(self.cell_map.flags, "flags") > 0
        n, p = residuals.shape
        row_names = checked_names(self.row_names, n, "row_names", frames.row_index(table))
        columns = checked_names(self.column_names, p, "column_names", frames.column_names(table))
        self.rows_ = np.arange(n)
        if n_rows is not None and n > n_rows:
            self.rows_ = _worst_first(residuals, flags)[:n_rows]
        cells = residuals[self.rows_]
        cells[~flags[self.rows_] & ~np.isnan(cells)] = 0

        is_own_figure = ax is None
        ax = self._axes(ax)
        if is_own_figure:
            self.figure_.set_size_inches(9, np.clip(2 + 0.2 * len(cells), 3, 7.5))
        self._draw_cells(ax, cells)
        name_ticks(ax.yaxis, [row_names[row] for row in self.rows_.tolist()], _MOST_NAMES)
        name_ticks(ax.xaxis, columns, _MOST_NAMES, **SLANTED)
        ax.tick_params(labelsize="small")
        if len(cells) < n:
            ax.set_title(f"The {len(cells)} rows with the worst cells, of {n:,}", fontsize="medium")
        if self.values is not None and len(cells) <= _MOST_NAMES and p <= _MOST_VALUE_COLUMNS:
            _write_values(ax, cells, as_floats(self.values, "values")[self.rows_])
        return self

    def _draw_cells(self, ax: Any, cells: Array) -> None:
        from matplotlib.colors import LinearSegmentedColormap, ListedColormap

        n, p = cells.shape
        levels = np.linspace(-_DARKEST, _DARKEST, 255)
        cutoff = min(np.abs(cells[np.abs(cells) > 0]).min(initial=np.inf), _DARKEST / 4)
        depth = (np.abs(levels) - cutoff) / (_DARKEST - cutoff)
        colours = np.where(
            (levels > 0)[:, None],
            LinearSegmentedColormap.from_list("high", _HIGH)(depth),
            LinearSegmentedColormap.from_list("low", _LOW[::-1])(depth),
        )
        # One level short of the cutoff, so that rounding cannot hide a flagged cell.
        is_regular = np.abs(levels) < cutoff - (levels[1] - levels[0])
        colours[is_regular] = ListedColormap([_REGULAR])(0)
        image = pooled(pooled(np.clip(cells, -1e30, 1e30), 0, _MOST_PIXELS), 1, _MOST_PIXELS)
        self.image_ = ax.imshow(
            image,
            cmap=ListedColormap(colours).with_extremes(bad=_MISSING),
            vmin=-_DARKEST,
            vmax=_DARKEST,
            aspect="auto",
            interpolation="nearest",
            extent=(-0.5, p - 0.5, n - 0.5, -0.5),
        )
        title = "Residual, in deviations (grey is missing)"
        self.figure_.colorbar(self.image_, ax=ax, label=title, extend="both", aspect=35)
        if max(n, p) <= _MOST_NAMES:
            ax.hlines(np.arange(1, n) - 0.5, -0.5, p - 0.5, color="white", linewidth=1)
            ax.vlines(np.arange(1, p) - 0.5, -0.5, n - 0.5, color="white", linewidth=1)


def _worst_first(residuals: Array, flags: Array) -> Array:
    """The rows by their worst flagged cell, then by their holes. Those with no values come last."""
    sizes, n_holes = np.abs(residuals), np.isnan(residuals).sum(axis=1)
    worst = np.fmax.reduce(sizes, axis=1, initial=0)
    worst_flagged = sizes.max(axis=1, initial=0, where=flags)
    return np.lexsort((-worst, -n_holes, -worst_flagged, n_holes == residuals.shape[1]))


def _write_values(ax: Any, cells: Array, values: Array) -> None:
    for row, column in np.argwhere(np.abs(cells) > 0):
        value = values[row, column]
        text = f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
        colour = "white" if abs(cells[row, column]) > _DARKEST / 1.7 else "black"
        ax.text(column, row, text, ha="center", va="center", fontsize="x-small", color=colour)
