"""Markdown tables of cells."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from .cells import Cell

PUBLISHED = Path(__file__).parents[1] / "papers" / "published"
Cells = dict[str, dict[str, Cell]]  # by data set, then method


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def number(value: float, digits: int = 3) -> str:
    return "-" if np.isnan(value) else f"{value:.{digits}f}".removeprefix("0")


def entry(cell: Cell, text: str) -> str:
    """`text` for a finished cell; any other says what happened and how far it got."""
    if cell.status == "done":
        return text
    why = f"out of time at {cell.limit:g} s" if cell.status == "out of time" else cell.status
    return f"{text} ({len(cell.steps)}/{cell.planned}, {why})" if cell.steps else why


def paired_test(losses: Sequence[float], reference: Sequence[float]) -> str:
    """A paired t-test at 0.05 on the shared folds: "•" if `reference` is lower, "◦" if higher."""
    n = min(len(losses), len(reference))
    gaps = np.subtract(losses[:n], reference[:n])
    if n < 3 or np.allclose(gaps, 0, atol=1e-12):
        return ""
    if np.ptp(gaps) > 1e-12 and ttest_rel(losses[:n], reference[:n]).pvalue >= 0.05:
        return ""
    return " •" if gaps.mean() > 0 else " ◦"


def publish(sections: Sequence[str], cells: Cells, folder: Path) -> None:
    """Print the sections and every failure's message, and save them as tables.md."""
    failures = [
        f"- {method} on {dataset}: {cell.error}"
        for dataset, row in cells.items()
        for method, cell in row.items()
        if cell.status == "failed"
    ]
    text = "\n\n".join([*sections, *(["## Failures", "\n".join(failures)] if failures else [])])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tables.md").write_text(text + "\n", encoding="utf-8")
    print(text)
