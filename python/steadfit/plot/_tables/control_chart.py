"""The control chart of a detector."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._input import as_floats, check_number, frames
from steadfit._typing import Array
from steadfit.plot._base import Display, final_step, shortened
from steadfit.plot._tables.names import checked_names, last_steps_input, names_of_rows, pooled

_MOST_PIXELS = 600  # rows beyond this many are pooled in the lower panel
_FAINTEST = 0.1  # in cutoffs: a smaller part is drawn white
_LOWEST = 1e-3  # in cutoffs: the foot of the logarithmic axis, for scores of 0


class ControlChartDisplay(Display):
    """Each row's score in order, with the cutoff, and below it the features behind the alarms.

    Parameters
    ----------
    parts : array-like of shape (n_samples, n_features)
        What `RGDRDetector.explain` returned.
    cutoff : float
        Minus the detector's `offset_`.
    row_names, feature_names : sequence or None
        By default those of a frame of parts, or else positions.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The scores.
    alarms_ : matplotlib PathCollection
        The rows above the cutoff.
    contributions_ax_ : matplotlib Axes
        The lower panel.
    image_ : matplotlib AxesImage
        The parts of the features shown.
    features_ : ndarray of int
        Their positions, by falling share in the alarms, or in all rows if there is none.
    """

    def __init__(
        self, parts: Any, cutoff: float, *, row_names: Any = None, feature_names: Any = None
    ) -> None:
        self.parts = parts
        self.cutoff = cutoff
        self.row_names = row_names
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, n_features: int = 8, row_names: Any = None, ax: Any = None
    ) -> ControlChartDisplay:
        """Plot the rows of X under a fitted `RGDRDetector`.

        Rows are named by `row_names`, or else by a DataFrame's index.
        """
        step = final_step(estimator, "explain", "an RGDRDetector")
        names = names_of_rows(X, row_names)
        parts = step.explain(last_steps_input(estimator, X))
        return cls(parts, -step.offset_, row_names=names).plot(ax, n_features=n_features)

    def plot(self, ax: Any = None, *, n_features: int = 8) -> ControlChartDisplay:
        """Draw the chart and the `n_features` that count most. `ax` is None or a pair of axes."""
        check_number("n_features", n_features, 1, integer=True)
        parts = as_floats(self.parts, "parts")
        n, p = parts.shape
        rows = checked_names(self.row_names, n, "row_names", frames.row_index(self.parts))
        columns = frames.column_names(self.parts)
        names = checked_names(self.feature_names, p, "feature_names", columns)
        self._two_axes(ax)
        scores = parts.sum(axis=1)
        is_alarm = scores > self.cutoff
        unit = self.cutoff if self.cutoff > 0 else 1.0
        self._draw_scores(np.maximum(scores, _LOWEST * unit), is_alarm, unit)
        # By shares, so that one enormous alarm does not speak for all of them.
        counted = is_alarm if is_alarm.any() else np.ones_like(is_alarm)
        shares = (parts[counted] / np.maximum(scores[counted, None], 1e-300)).mean(axis=0)
        self.features_ = np.argsort(-shares, kind="stable")[:n_features]
        titles = [f"{shortened(names[j])} ({shares[j]:.0%})" for j in self.features_.tolist()]
        self._draw_parts(parts[:, self.features_].T, titles, unit)
        _name_rows(self.contributions_ax_, rows)
        return self

    def _two_axes(self, pair: Any) -> None:
        if pair is None:
            figure = self._axes(None).figure
            figure.clear()
            figure.set_size_inches(9, 5.5)
            pair = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        elif np.shape(pair) != (2,):
            raise ValueError("ax must be two axes, for the scores and for the contributions.")
        self._axes(pair[0])
        self.contributions_ax_ = pair[1]

    def _draw_scores(self, scores: Array, is_alarm: Array, unit: float) -> None:
        ax = self.ax_
        (self.line_,) = ax.plot(scores, color="tab:gray", linewidth=0.8)
        self.alarms_ = ax.scatter(
            np.flatnonzero(is_alarm),
            scores[is_alarm],
            s=6,
            color="tab:red",
            zorder=3,
            label=f"alarms ({is_alarm.sum():,} of {len(scores):,})",
        )
        height = max(self.cutoff, _LOWEST * unit)
        ax.axhline(height, color="black", linestyle="--", linewidth=1, label="cutoff")
        ax.set(yscale="log", ylabel="Score", xlim=(-0.5, len(scores) - 0.5))
        _decimal_ticks(ax.yaxis)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)

    def _draw_parts(self, parts: Array, titles: list[str], unit: float) -> None:
        from matplotlib.colors import LogNorm

        ax, (k, n) = self.contributions_ax_, parts.shape
        faintest = _FAINTEST * unit
        self.image_ = ax.imshow(
            np.maximum(pooled(parts, 1, _MOST_PIXELS), faintest),
            cmap="Reds",
            norm=LogNorm(faintest, max(parts.max(), unit)),
            aspect="auto",
            interpolation="nearest",
            extent=(-0.5, n - 0.5, k - 0.5, -0.5),
        )
        ax.set_yticks(range(k), titles, fontsize="small")
        bar = ax.figure.colorbar(self.image_, ax=ax, label="Part of the score", pad=0.01)
        _decimal_ticks(bar.ax.yaxis)


def _decimal_ticks(axis: Any) -> None:
    """0.2, 0.5, 1, 2 on a short logarithmic axis, in place of powers of ten."""
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    low, high = axis.get_view_interval()
    if high < 1000 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())


def _name_rows(ax: Any, names: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    is_short = len(shortened(names[-1])) <= 6
    ticks = MaxNLocator(8 if is_short else 3, integer=True).tick_values(0, len(names) - 1)
    positions = [int(at) for at in ticks if 0 <= at < len(names)]
    ax.set_xticks(positions, [shortened(names[at]) for at in positions])
    ax.set_xlabel("Row")
