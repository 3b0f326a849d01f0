"""Displays of how far a classifier's probabilities can be trusted."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from steadfit._input import check_number
from steadfit._labels import pair_with_estimator, read_pair
from steadfit.plot._base import Display, as_typed

_Self = TypeVar("_Self", bound="_CurveDisplay")
# The accuracy of fewer rows than this is mostly noise, and would set the axis.
_LEAST_ANSWERED = 20
_MOST_POINTS = 1000


class _CurveDisplay(Display):
    """One line for a model's predictions. Several can share the axes, each with a `name`."""

    def __init__(self, D_true: Any, D_pred: Any, *, name: Any = None) -> None:
        self.D_true, self.D_pred = read_pair(D_true, D_pred).weighted_rows()
        self.name = name

    @classmethod
    def from_estimator(
        cls: type[_Self], estimator: Any, X: Any, y: Any, *, ax: Any = None, **options: Any
    ) -> _Self:
        """Plot a fitted classifier's `predict_proba(X)` against y: votes, shares or labels.

        `options` are the display's keyword parameters.
        """
        D, H = pair_with_estimator(estimator, X, y).weighted_rows()
        return cls(D, H, **options).plot(ax)

    @classmethod
    def from_predictions(
        cls: type[_Self], D_true: Any, D_pred: Any, *, ax: Any = None, **options: Any
    ) -> _Self:
        """Plot predictions already made, such as those of `cross_val_predict_proba`."""
        return cls(D_true, D_pred, **options).plot(ax)

    def plot(self: _Self, ax: Any = None, **line_kw: Any) -> _Self:
        raise NotImplementedError

    def _draw_line(self, x: Any, y: Any, style: dict[str, Any]) -> None:
        (self.line_,) = self.ax_.plot(x, y, **style)
        if self.name is not None:
            # matplotlib hides a label that starts with "_", unless a space goes before it.
            self.line_.set_label(f" {as_typed(self.name)}")
            self.ax_.legend(frameon=False)


class ReliabilityDisplay(_CurveDisplay):
    """How often labels are right, against the probability that they were given, in bins.

    Every label of every row counts. A calibrated model follows the diagonal; the bars are two
    standard errors. Against votes it shows calibration for votes, and against gold for the truth.

    Parameters
    ----------
    D_true : Votes, or array-like of shape (n_samples, n_labels) or (n_samples,)
        Votes, distributions or labels.
    D_pred : array-like of shape (n_samples, n_labels)
        The predicted distributions.
    n_bins : int, default=10
        The number of bins of equal width, over the range of the predictions.
    name : str or None, default=None
        The model's name in the legend.

    Attributes
    ----------
    predicted, observed, error, count : ndarray
        For each bin that is not empty: the mean prediction, the mean true share, its standard
        error, and the number of pairs of a row and a label.
    line_ : matplotlib Line2D
        The curve.
    """

    def __init__(self, D_true: Any, D_pred: Any, *, n_bins: int = 10, name: Any = None) -> None:
        check_number("n_bins", n_bins, 1, integer=True)
        super().__init__(D_true, D_pred, name=name)
        h, d = self.D_pred.ravel(), self.D_true.ravel()
        bins = np.digitize(h, np.linspace(h.min(), h.max(), n_bins + 1)[1:-1])
        _, bins, self.count = np.unique(bins, return_inverse=True, return_counts=True)
        self.predicted = np.bincount(bins, h) / self.count
        self.observed = np.bincount(bins, d) / self.count
        squares = np.bincount(bins, (d - self.observed[bins]) ** 2)
        self.error = np.sqrt(squares / np.maximum(self.count - 1, 1) / self.count)

    def plot(self, ax: Any = None, **line_kw: Any) -> ReliabilityDisplay:
        """Draw the curve; `line_kw` goes to matplotlib."""
        ax = self._axes(ax)
        self._draw_line(self.predicted, self.observed, {"marker": "o"} | line_kw)
        low, high = (np.clip(self.observed + side * self.error, 0, 1) for side in (-2, 2))
        ax.vlines(self.predicted, low, high, color=self.line_.get_color(), alpha=0.5)
        middle = 1 / self.D_true.shape[1]
        ax.axline((middle, middle), slope=1, color="black", linestyle="--", linewidth=1)
        ax.set(xlabel="Predicted probability", ylabel="Observed share")
        return self


class AccuracyCoverageDisplay(_CurveDisplay):
    """The accuracy of a model that answers only the rows that it is surest of.

    It says how much can be labelled automatically at a wanted accuracy. A row counts as the true
    share of its predicted label, which for plain labels is 0 or 1.

    Parameters
    ----------
    D_true : Votes, or array-like of shape (n_samples, n_labels) or (n_samples,)
        Votes, distributions or labels.
    D_pred : array-like of shape (n_samples, n_labels)
        The predicted distributions.
    name : str or None, default=None
        The model's name in the legend.

    Attributes
    ----------
    thresholds, coverage, accuracy : ndarray
        Each distinct top probability, from the highest down; the share of the rows that reach it;
        and their accuracy.
    line_ : matplotlib Line2D
        The curve, from 20 rows on.
    """

    def __init__(self, D_true: Any, D_pred: Any, *, name: Any = None) -> None:
        super().__init__(D_true, D_pred, name=name)
        right = self.D_true[np.arange(len(self.D_true)), self.D_pred.argmax(axis=1)]
        doubts, levels = np.unique(-self.D_pred.max(axis=1), return_inverse=True)
        answered = np.cumsum(np.bincount(levels))
        self.thresholds = -doubts
        self.coverage = answered / len(right)
        self.accuracy = np.cumsum(np.bincount(levels, right)) / answered

    def plot(self, ax: Any = None, **line_kw: Any) -> AccuracyCoverageDisplay:
        """Draw the curve; `line_kw` goes to matplotlib."""
        ax = self._axes(ax)
        first = np.searchsorted(self.coverage, min(_LEAST_ANSWERED / len(self.D_true), 0.5))
        shown = np.unique(np.linspace(first, len(self.coverage) - 1, _MOST_POINTS).astype(int))
        style = {"marker": "o", "markevery": [-1], "clip_on": False} | line_kw
        self._draw_line(self.coverage[shown], self.accuracy[shown], style)
        ax.set(xlabel="Share of rows answered, surest first", ylabel="Accuracy", xlim=(0, 1))
        return self
