"""Displays of how a fit went."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit._typing import Array
from steadfit.plot._base import Display, as_typed, final_step


class ConvergenceDisplay(Display):
    """The objective by iteration.

    Parameters
    ----------
    objective : array-like of shape (n_iter + 1,)
        An estimator's `objective_history_`.
    name : str or None
        The label in the legend.
    """

    def __init__(self, objective: Any, *, name: str | None = None) -> None:
        self.objective = np.asarray(objective)
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: str | None = None, ax: Any = None, **line_kw: Any
    ) -> ConvergenceDisplay:
        """Plot the history of any fitted steadfit estimator."""
        step = final_step(estimator, "objective_history_", "a steadfit estimator")
        return cls(step.objective_history_, name=name or type(step).__name__).plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> ConvergenceDisplay:
        """Draw the curve, as `line_`; `line_kw` goes to matplotlib."""
        ax = self._axes(ax)
        label = self.name and as_typed(self.name)
        (self.line_,) = ax.plot(self.objective, **({"marker": ".", "label": label} | line_kw))
        ax.set(xlabel="Iteration", ylabel="Objective")
        ax.locator_params(axis="x", integer=True)
        if self.name:
            ax.legend()
        return self


class CVPathDisplay(Display):
    """The cross-validated score along the penalty, with a line for each kernel and width.

    Each line is for that kernel's best margin, with bars of one standard error. A hollow point is a
    candidate that was dropped early, placed by its shortfall on the folds that it met.

    Parameters
    ----------
    cv_results : dict
        The `cv_results_` of an `LDL4CCV`.
    """

    def __init__(self, cv_results: dict[str, Any]) -> None:
        self.cv_results = cv_results

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> CVPathDisplay:
        """Plot the search of a fitted `LDL4CCV`."""
        return cls(final_step(estimator, "cv_results_", "an LDL4CCV").cv_results_).plot(ax)

    def plot(self, ax: Any = None) -> CVPathDisplay:
        """Draw the paths, as `lines_`, and star the best candidate."""
        ax = self._axes(ax)
        results = self.cv_results
        alpha, margin = results["param_alpha"], results["param_margin"]
        score, error, is_complete = _comparable_scores(results)
        names = np.array([_family_name(parameters) for parameters in results["params"]])
        self.lines_ = []
        for name in dict.fromkeys(names[np.isfinite(score)]):
            family = np.flatnonzero((names == name) & np.isfinite(score))
            best_margin = margin[family[results["rank_test_score"][family].argmin()]]
            path = family[margin[family] == best_margin]
            label = f"{name}, margin={best_margin:.2g}"
            (line,) = ax.plot(alpha[path], score[path], "o-", mfc="white", ms=4, lw=1, label=label)
            complete = path[is_complete[path]]
            ax.errorbar(
                alpha[complete], score[complete], error[complete], fmt="o", ms=4, c=line.get_color()
            )
            self.lines_.append(line)
        best = results["rank_test_score"].argmin()
        ax.plot(alpha[best], score[best], "k*", markersize=12, label="best", zorder=3)
        if not is_complete.all():
            ax.plot([], [], "ko", mfc="white", ms=4, label="dropped early, so estimated")
        ax.set(
            xscale="log" if alpha.min() > 0 else "symlog",
            xlabel="alpha",
            ylabel="Mean held-out score",
        )
        ax.legend(fontsize="x-small")
        return self


def _family_name(parameters: dict[str, Any]) -> str:
    width = f", gamma={parameters['gamma']:.3g}" if "gamma" in parameters else ""
    return parameters["kernel"] + width


def _comparable_scores(results: dict[str, Any]) -> tuple[Array, Array, Array]:
    """Each candidate's mean score, its standard error, and whether it met every fold.

    Folds differ in difficulty. So one that was dropped early stands at the best candidate's mean,
    less its mean shortfall on the folds that it met.
    """
    folds = np.ma.masked_invalid([scores for key, scores in results.items() if key[:5] == "split"])
    best = folds[:, [results["rank_test_score"].argmin()]]
    estimate = np.ma.filled(best.mean() + (folds - best).mean(axis=0), np.nan)
    is_complete = np.isfinite(results["mean_test_score"])
    error = results["std_test_score"] / np.sqrt(max(len(folds) - 1, 1))
    return np.where(is_complete, results["mean_test_score"], estimate), error, is_complete
