"""The outlier sweep's tables and figure."""

from pathlib import Path

import numpy as np

from ..runner.tables import Cells, entry, markdown, publish
from .figures import panels, save, style

LEGEND = """\
Largest angle to the true subspace in degrees, by share of outliers: the median over the seeds, and
in parentheses the worst seed where it is over twice the median."""


def _angle(angles: np.ndarray) -> str:
    median, worst = np.median(angles), angles.max()
    return f"{median:.1f}" + (f" ({worst:.0f})" if worst > 2 * median else "")


def report(cells: Cells, titles: dict[str, str], percents: list[int], folder: Path) -> None:
    sections = [LEGEND]
    figure, axes = panels(titles.values(), "Outliers (%)", "Largest angle (degrees)")
    for ax, (kind, row) in zip(axes, cells.items(), strict=True):
        rows = []
        for i, (method, cell) in enumerate(row.items()):
            angles = np.reshape(cell.values("angles"), (-1, len(percents))).T
            texts = [_angle(at) if cell.steps else "-" for at in angles]
            rows.append([method, *texts, entry(cell, str(len(cell.steps)))])
            if cell.steps:
                ax.semilogy(percents, np.median(angles, axis=1), **style(i, method))
        ax.set_yscale("log")
        ax.set_yticks([1, 3, 10, 30, 90], ["1", "3", "10", "30", "90"])
        header = ["Method", *(f"{percent}%" for percent in percents), "Seeds"]
        sections += [f"## {titles[kind]}", markdown(header, rows)]
    publish(sections, cells, folder)
    save(figure, folder / "outlier_sweep.png")
