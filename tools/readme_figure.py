"""Draw the README's figure from the results of `python -m bench.crowd`.

python tools/readme_figure.py build/crowd/results.json docs/images/why.png
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OURS = "CrowdLDL4C"
METHODS = (OURS, "scikit-activeml", "CROWDLAB", "Dawid-Skene", "Soft labels", "Majority vote")
SETS = ("music", "labelme", "sentiment_polarity", "medical_cause", "amazon_isbook")
# The sets whose training items have gold labels, and enough wrong majorities to find.
REVIEWED_SETS = SETS[:3]


def draw(ax: Axes, values: dict[str, float], title: str, style: str) -> None:
    """Dots on lines, since these axes do not start at 0."""
    for place, method in enumerate(METHODS):
        ax.axhline(place, color="0.9", zorder=0)
        if method in values:
            color = "tab:blue" if method == OURS else "0.45"
            ax.plot(values[method], place, "o", color=color, markersize=9)
            text = {"textcoords": "offset points", "va": "center", "color": color}
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            ax.annotate(
                style.format(values[method]), (values[method], place), (9, 0), bbox=box, **text
            )
    ax.set_title(title, fontsize="medium", loc="left")
    ax.set(xticks=[], xmargin=0.3)
    ax.spines[:].set_visible(False)
    ax.tick_params(left=False)


def main(results_file: str, picture: str) -> None:
    results = json.loads(Path(results_file).read_text())

    def means(key: str, sets: tuple[str, ...]) -> dict[str, float]:
        return {
            method: np.mean([np.mean(results[f"{name}: {method}"][key]) for name in sets])
            for method in METHODS
            if key in results[f"{sets[0]}: {method}"]
        }

    figure = Figure(figsize=(10, 2.9), layout="constrained")
    accuracy, review, seconds = figure.subplots(1, 3, sharey=True)
    seconds.set_xscale("log")
    draw(accuracy, means("right", SETS), "Test accuracy,\nmean of five real crowds", "{:.1%}")
    title = "Wrong majorities in the first 100\nto review, mean of three"
    draw(review, means("review", REVIEWED_SETS), title, "{:.0f}")
    draw(
        seconds,
        means("seconds", SETS),
        "Time to tune and fit,\nmean of five (log scale)",
        "{:.1f} s",
    )
    seconds.minorticks_off()
    accuracy.set_yticks(range(len(METHODS)), METHODS)
    accuracy.set_ylim(len(METHODS) - 0.5, -0.5)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
