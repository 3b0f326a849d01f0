"""Displays of the voters that a Consensus or a CrowdLDL4C has learned."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._input import as_floats, frames
from steadfit.plot._base import SLANTED, Display, as_typed, final_step, name_ticks, shortened

_STYLES = {
    "good": ("tab:blue", "o"),
    "weak": ("tab:orange", "s"),
    "guessing": ("tab:red", "X"),
    "one label": ("tab:brown", "D"),
    "contrary": ("tab:purple", "v"),
    "rule": ("tab:green", "P"),
    "unclear": ("0.45", "o"),
    "too few votes": ("0.65", "."),
}
# Beyond these, the numbers in the cells, and then the labels on the axes, would overprint.
_MOST_LABELS_WITH_NUMBERS, _MOST_NAMED_LABELS = 15, 40


def _crowd_model(estimator: Any) -> Any:
    step = final_step(estimator, "voters_", "a Consensus or a CrowdLDL4C")
    if not len(step.voters_):
        raise ValueError("The model has no named voters. Fit it on Votes that say who voted.")
    return step


class VoterDisplay(Display):
    """Each voter's accuracy against their number of votes. The lower right does the most harm.

    Parameters
    ----------
    report : DataFrame or mapping
        The columns "voter", "n_votes", "accuracy" and "verdict" of `voter_report`. With
        "accuracy_low" and "accuracy_high", the named voters get their intervals.

    Attributes
    ----------
    scatters_ : dict
        The points of each verdict. Voters with no votes are left out.
    names_ : list of matplotlib Text
        The names of the voters who are found bad and cast the most wrong votes.
    """

    def __init__(self, report: Any) -> None:
        self.voters, self.n_votes, self.accuracy, self.verdicts = (
            np.asarray(report[column]) for column in ("voter", "n_votes", "accuracy", "verdict")
        )
        columns = frames.column_names(report) or report
        self.low, self.high = (
            np.asarray(report[bound]) if bound in columns else self.accuracy
            for bound in ("accuracy_low", "accuracy_high")
        )

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, ax: Any = None, n_named: int = 5, **scatter_kw: Any
    ) -> VoterDisplay:
        """Plot the voters of a fitted `Consensus` or `CrowdLDL4C`, even at a Pipeline's end."""
        report = _crowd_model(estimator).voter_report()
        return cls(report).plot(ax, n_named=n_named, **scatter_kw)

    def plot(self, ax: Any = None, *, n_named: int = 5, **scatter_kw: Any) -> VoterDisplay:
        """Draw the points and name up to `n_named` voters; `scatter_kw` goes to matplotlib."""
        ax = self._axes(ax)
        self.scatters_ = {}
        for verdict, (color, marker) in _STYLES.items():
            shown = (self.verdicts == verdict) & (self.n_votes > 0)
            if shown.any():
                style = {"color": color, "marker": marker, "alpha": 0.8, "label": verdict}
                points = self.n_votes[shown], self.accuracy[shown]
                self.scatters_[verdict] = ax.scatter(*points, **style | scatter_kw)
        cast = np.maximum(self.n_votes, 1)
        ax.set(xlim=(cast.min() / 1.4, cast.max() * 1.4), ylim=(-0.07, 1.03))
        ax.set(xscale="log", xlabel="Votes cast", ylabel="Estimated accuracy")
        ax.xaxis.set_major_formatter("{x:,.0f}")
        above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 4, "frameon": False}
        ax.legend(fontsize="small", **above)  # any corner of the axes can hold voters
        self._name_the_worst(n_named)
        return self

    def _name_the_worst(self, count: int) -> None:
        from steadfit.plot._point_labels import PointLabels

        bad = np.flatnonzero(~np.isin(self.verdicts, ["good", "rule", "unclear", "too few votes"]))
        worst = bad[np.argsort(-self.n_votes[bad] * (1 - self.accuracy[bad]))][:count]
        colors = [_STYLES[verdict][0] for verdict in self.verdicts[worst]]
        self.ax_.vlines(self.n_votes[worst], self.low[worst], self.high[worst], colors, alpha=0.5)
        points = np.column_stack([self.n_votes, self.accuracy])
        names = list(map(shortened, self.voters[worst].tolist()))
        self.names_ = PointLabels(self.ax_, points[worst], names, points[self.n_votes > 0]).labels


class VoterConfusionDisplay(Display):
    """One voter's confusions: for each true label, the probability of each vote.

    Parameters
    ----------
    confusion : array-like of shape (n_labels, n_labels)
        ``[true, voted]``.
    labels : sequence
        The names of the labels.
    voter : str, number or None, default=None
        The name for the title.

    Attributes
    ----------
    image_ : matplotlib AxesImage
        The matrix.
    """

    def __init__(self, confusion: Any, labels: Any, *, voter: Any = None) -> None:
        self.confusion, self.labels, self.voter = as_floats(confusion, "confusion"), labels, voter
        if self.confusion.shape != (len(labels), len(labels)):
            raise ValueError(
                f"confusion must have a row and a column for each of the {len(labels)} labels; "
                f"its shape is {self.confusion.shape}."
            )

    @classmethod
    def from_estimator(
        cls, estimator: Any, voter: Any, *, ax: Any = None, **image_kw: Any
    ) -> VoterConfusionDisplay:
        """Plot one of the `voters_` of a fitted `Consensus` or `CrowdLDL4C`."""
        model = _crowd_model(estimator)
        return cls(model.voter_confusion(voter), model.classes_, voter=voter).plot(ax, **image_kw)

    def plot(self, ax: Any = None, **image_kw: Any) -> VoterConfusionDisplay:
        """Draw the matrix; `image_kw` goes to matplotlib."""
        ax, m = self._axes(ax), len(self.labels)
        self.image_ = ax.imshow(
            self.confusion, **{"cmap": "Blues", "vmin": 0, "vmax": 1} | image_kw
        )
        name_ticks(ax.xaxis, self.labels, _MOST_NAMED_LABELS, **SLANTED)
        name_ticks(ax.yaxis, self.labels, _MOST_NAMED_LABELS)
        ax.set(xlabel="Voted label", ylabel="True label")
        if self.voter is not None:
            ax.set_title(f"Voter {as_typed(self.voter)}")
        if m > _MOST_LABELS_WITH_NUMBERS:
            ax.tick_params(labelsize="x-small")
            self.figure_.colorbar(self.image_, ax=ax, label="Probability")
            return self
        style = {"ha": "center", "va": "center", "size": min(10, 100 / m)}
        for true, voted in zip(*np.nonzero(self.confusion >= 0.05), strict=True):
            share = self.confusion[true, voted]
            ax.text(voted, true, f"{share:.0%}", color="white" if share > 0.5 else "black", **style)
        return self
