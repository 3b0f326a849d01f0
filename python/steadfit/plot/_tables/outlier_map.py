"""The outlier map."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._input import check_number
from steadfit._typing import Array
from steadfit.plot._base import Display, final_step, shortened
from steadfit.plot._tables.names import checked_names, last_steps_input, names_of_rows

# In cutoffs. An axis that must reach beyond the first is linear only up to the second.
_LINEAR_REACH = 5
_LINEAR_PART = 2
_HEADROOM = 0.06


class OutlierMapDisplay(Display):
    """Each row's distance from the subspace against its distance within it, with the cutoffs.

    Rows above the horizontal line do not fit the subspace. Rows to the right are extreme in it.
    An axis with far outliers turns logarithmic beyond about twice its cutoff.

    Parameters
    ----------
    outlier_map : OutlierMap
        What `outlier_map` returned.
    row_names : sequence or None
        Names for the annotated rows; by default their positions.

    Attributes
    ----------
    regular_, flagged_ : matplotlib PathCollection
        The rows.
    """

    def __init__(self, outlier_map: Any, *, row_names: Any = None) -> None:
        self.outlier_map = outlier_map
        self.row_names = row_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, n_annotated: int = 5, row_names: Any = None, ax: Any = None
    ) -> OutlierMapDisplay:
        """Plot the rows of X under a fitted `RobustPCA` or `RGDR`.

        The worst rows are named by `row_names`, or else by a DataFrame's index.
        """
        step = final_step(estimator, "outlier_map", "an RGDR or a RobustPCA")
        names = names_of_rows(X, row_names)
        found = step.outlier_map(last_steps_input(estimator, X))
        return cls(found, row_names=names).plot(ax, n_annotated=n_annotated)

    def plot(self, ax: Any = None, *, n_annotated: int = 5) -> OutlierMapDisplay:
        """Draw the rows, and name as many of the `n_annotated` worst as there is room for."""
        check_number("n_annotated", n_annotated, 0, integer=True)
        found = self.outlier_map
        x, y, flags = map(
            np.asarray, (found.score_distance, found.orthogonal_distance, found.flags)
        )
        x_cutoff, y_cutoff = float(found.score_cutoff), float(found.orthogonal_cutoff)
        names = checked_names(self.row_names, len(x), "row_names")
        ax = self._axes(ax)
        from steadfit.plot._point_labels import PointLabels

        self.regular_ = ax.scatter(
            x[~flags], y[~flags], s=12, color="tab:gray", label=f"regular ({np.sum(~flags)})"
        )
        self.flagged_ = ax.scatter(
            x[flags], y[flags], s=18, color="tab:red", marker="x", label=f"flagged ({flags.sum()})"
        )
        for draw, cutoff in ((ax.axhline, y_cutoff), (ax.axvline, x_cutoff)):
            draw(cutoff, color="black", linestyle="--", linewidth=1)
        _lay_out(ax.xaxis, ax.set_xscale, ax.set_xlim, x, x_cutoff, "within")
        _lay_out(ax.yaxis, ax.set_yscale, ax.set_ylim, y, y_cutoff, "from")
        # Above the axes, where it can hide no row.
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)

        worst = np.argsort(-np.maximum(x / x_cutoff, y / y_cutoff))[: min(n_annotated, flags.sum())]
        points, titles = np.column_stack([x, y]), [shortened(names[row]) for row in worst.tolist()]
        PointLabels(ax, points[worst], titles, points[flags]).place()
        return self


def _lay_out(
    axis: Any, set_scale: Any, set_limits: Any, distances: Array, cutoff: float, where: str
) -> None:
    from matplotlib.ticker import StrMethodFormatter

    title = f"Distance {where} the subspace"
    farthest = max(float(distances[np.isfinite(distances)].max(initial=0)), cutoff)
    if farthest > _LINEAR_REACH * cutoff:
        bend = float(f"{_LINEAR_PART * cutoff:.1g}")
        decades = max(np.log10(farthest / bend), 0.5)
        set_scale("symlog", linthresh=bend, linscale=decades)  # half of the axis stays linear
        step = max(np.ceil(decades / 4), 1)
        far_ticks = [2, 5, 10, 20] if decades < 1.4 else 10 ** np.arange(step, decades, step)
        axis.set_ticks([0, bend / 2, bend, *(bend * np.array(far_ticks))])
        axis.set_ticks([], minor=True)
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        title += f" (log beyond {bend:g})"
    scale = axis.get_transform()
    set_limits(0, scale.inverted().transform(scale.transform([farthest]) * (1 + _HEADROOM)).item())
    axis.set_label_text(title)
