"""Displays of predicted distributions."""

from __future__ import annotations

from typing import Any

from steadfit._labels import pair_with_estimator, read_pair
from steadfit.plot._base import Display, add_legend, as_typed, final_step

_MOST_POINTS = 5000
_MOST_LEGEND_ENTRIES = 10


class DistributionDisplay(Display):
    """Predicted against true shares, with a point for each row and label.

    A calibrated model follows the diagonal. Large inputs are thinned to evenly spaced rows. With
    few votes a row the points form stripes: use `ReliabilityDisplay` then.

    Parameters
    ----------
    D_true, D_pred : array-like of shape (n_samples, n_labels)
        The distributions.
    labels : sequence or None
        The names of the columns.
    """

    def __init__(self, D_true: Any, D_pred: Any, *, labels: Any = None) -> None:
        pair = read_pair(D_true, D_pred)
        self.D_true, self.D_pred = pair.weighted_rows()
        self.labels = pair.labels if labels is None else labels

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, ax: Any = None, **scatter_kw: Any
    ) -> DistributionDisplay:
        """Plot a fitted classifier's `predict_proba(X)` against y."""
        classes = final_step(estimator, "classes_", "a classifier").classes_
        pair = pair_with_estimator(estimator, X, y)
        if len(pair.labels) > len(classes):
            raise ValueError(f"y has labels that the estimator lacks; it knows {list(classes)}.")
        display = cls(*pair.weighted_rows(), labels=classes)
        return display.plot(ax, **scatter_kw)

    @classmethod
    def from_predictions(
        cls, D_true: Any, D_pred: Any, *, labels: Any = None, ax: Any = None, **scatter_kw: Any
    ) -> DistributionDisplay:
        """Plot predictions already made, such as those of `cross_val_predict_proba`."""
        return cls(D_true, D_pred, labels=labels).plot(ax, **scatter_kw)

    def plot(self, ax: Any = None, **scatter_kw: Any) -> DistributionDisplay:
        """Draw the points, as `scatters_`, one a label; `scatter_kw` goes to matplotlib."""
        ax = self._axes(ax)
        rows = slice(None, None, 1 + self.D_true.size // _MOST_POINTS)
        style = {"s": 10, "alpha": 0.6, "linewidths": 0} | scatter_kw
        self.scatters_ = [
            ax.scatter(true, predicted, label=as_typed(label), **style)
            for true, predicted, label in zip(
                self.D_true[rows].T, self.D_pred[rows].T, self.labels, strict=True
            )
        ]
        middle = 1 / len(self.labels)
        ax.axline((middle, middle), slope=1, color="black", linestyle="--", linewidth=1)
        ax.set(xlabel="True share", ylabel="Predicted share")
        if len(self.labels) <= _MOST_LEGEND_ENTRIES:
            names = [as_typed(label) for label in self.labels]
            style = {"title": "Label", "fontsize": "small", "markerscale": 2, "loc": "upper left"}
            add_legend(ax, self.scatters_, names, **style)
        return self
