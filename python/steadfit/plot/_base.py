"""What the displays share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from steadfit._runtime import require

SLANTED = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}  # for names along an x axis
_LONGEST_NAME = 32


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


def shortened(name: Any) -> str:
    """A name as typed, without its middle if it is long: names often differ only at their ends."""
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME - 11]}…{text[-10:]}"
    return as_typed(text)


def name_ticks(axis: Any, names: Any, most: int, **style: Any) -> None:
    """Label an axis of positions with every name, or with `most` or fewer, evenly spaced."""
    positions = range(0, len(names), -(-len(names) // most))
    axis.set_ticks(positions, [shortened(names[position]) for position in positions], **style)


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
