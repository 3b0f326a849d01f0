"""Pictures of a subspace's components: their variances and their loadings."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from steadfit.plot._base import Display, final_step, name_ticks
from steadfit.plot._tables.names import checked_names

_MOST_BARS = 30  # features; more are drawn as curves, as suits spectra
_USUAL_COMPONENTS = 3


class ScreeDisplay(Display):
    """Each component's share of the regular rows' variance, and their running total.

    To choose a number of components, fit more than enough and look for the bend.

    Parameters
    ----------
    explained_variance_ratio : array-like of shape (n_components,)
        A fitted estimator's `explained_variance_ratio_`.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        The shares.
    line_ : matplotlib Line2D
        The running total.
    """

    def __init__(self, explained_variance_ratio: Any) -> None:
        self.explained_variance_ratio = np.asarray(explained_variance_ratio)

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> ScreeDisplay:
        """Plot the components of a fitted `RobustPCA` or `RGDR`."""
        step = final_step(estimator, "explained_variance_ratio_", "a RobustPCA or an RGDR")
        return cls(step.explained_variance_ratio_).plot(ax)

    def plot(self, ax: Any = None) -> ScreeDisplay:
        """Draw the shares and their total."""
        ax = self._axes(ax)
        from matplotlib.ticker import MaxNLocator, PercentFormatter

        shares = self.explained_variance_ratio
        counts = np.arange(1, len(shares) + 1)
        self.bars_ = ax.bar(counts, shares, label="each component")
        (self.line_,) = ax.plot(counts, shares.cumsum(), ".-", color="black", label="running total")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set(xlabel="Number of components", ylabel="Share of the robust variance")
        ax.set(xlim=(0.4, len(shares) + 0.6), ylim=(0, 1.02))
        ax.legend(loc="center right")
        return self


class LoadingsDisplay(Display):
    """How much each feature weighs in a few components: bars, or curves for many features.

    Parameters
    ----------
    components : array-like of shape (n_components, n_features)
        A fitted estimator's `components_`.
    feature_names : sequence or None
        By default their positions.

    Attributes
    ----------
    artists_ : list
        A matplotlib BarContainer or Line2D for each component drawn.
    """

    def __init__(self, components: Any, *, feature_names: Any = None) -> None:
        self.components = np.asarray(components)
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, components: Sequence[int] | None = None, ax: Any = None
    ) -> LoadingsDisplay:
        """Plot the loadings of a fitted `RobustPCA`, `RGDR` or `RGDRDetector`."""
        step = final_step(estimator, "components_", "a RobustPCA or an RGDR")
        names = getattr(step, "feature_names_in_", None)
        return cls(step.components_, feature_names=names).plot(ax, components=components)

    def plot(self, ax: Any = None, *, components: Sequence[int] | None = None) -> LoadingsDisplay:
        """Draw the components at the given positions, counted from 0; by default the first 3."""
        d, p = self.components.shape
        chosen = range(min(d, _USUAL_COMPONENTS)) if components is None else np.ravel(components)
        if not len(chosen) or not all(isinstance(at, Integral) and at in range(d) for at in chosen):
            raise ValueError(f"components={components} must pick among positions 0 to {d - 1}.")
        names = checked_names(self.feature_names, p, "feature_names")
        ax = self._axes(ax)
        positions, width = np.arange(p), 0.8 / len(chosen)
        self.artists_ = []
        for place, at in enumerate(chosen):
            loadings, name = self.components[at], f"Component {at}"
            if p <= _MOST_BARS:
                centres = positions - 0.4 + (place + 0.5) * width
                self.artists_.append(ax.barh(centres, loadings, width, label=name))
            else:
                self.artists_ += ax.plot(positions, loadings, linewidth=1, label=name)
        if p <= _MOST_BARS:
            name_ticks(ax.yaxis, names, _MOST_BARS)
            ax.axvline(0, color="black", linewidth=0.8)
            ax.set(xlabel="Loading", ylim=(p - 0.5, -0.5))
        else:
            name_ticks(ax.xaxis, names, 10)
            ax.tick_params("x", labelrotation=0 if self.feature_names is None else 90)
            ax.axhline(0, color="black", linewidth=0.8)
            ax.set(xlabel="Feature", ylabel="Loading")
        ax.legend(fontsize="small")
        return self
