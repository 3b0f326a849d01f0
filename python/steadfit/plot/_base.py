"""What the displays share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from steadfit._runtime import require


class Display:
    """After `plot`, `ax_` and `figure_` hold the matplotlib objects."""

    def _axes(self, ax: Any) -> Any:
        require("matplotlib", "steadfit.plot", extra="plot")
        import matplotlib.pyplot as plt

        self.ax_ = plt.subplots(layout="constrained")[1] if ax is None else ax
        self.figure_ = self.ax_.figure
        return self.ax_


def as_typed(text: Any) -> str:
    """Users' text, escaped so that matplotlib does not read a pair of $ as a formula."""
    return str(text).replace("$", r"\$")


def add_legend(ax: Any, handles: Sequence[Any], names: Sequence[str], **style: Any) -> None:
    """The names are set afterwards, because a legend may drop one that starts with "_"."""
    legend = ax.legend(handles, [""] * len(names), **style)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def final_step(estimator: Any, needs: str, kind: str) -> Any:
    """The fitted estimator itself, or the last step of a Pipeline; it must have `needs`."""
    step = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    check_is_fitted(step)
    if not hasattr(step, needs):
        raise TypeError(f"This display needs {kind}; the {type(step).__name__} has no {needs}.")
    return step
