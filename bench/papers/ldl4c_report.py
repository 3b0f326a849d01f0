"""The LDL4C paper's three tables, with held-out KL and CPU time beside them."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..runner.tables import PUBLISHED, Cells, entry, markdown, number, paired_test, publish
from .ldl4c_methods import ABLATION, BASELINES, METHODS, PAPER, PEERS, STEADFIT

LEGEND = """\
Means over ten folds; lower is better. • marks a method that the reference beats in a paired
t-test at 0.05, and ◦ one that beats the reference. "(4/10)" is a mean over the first four folds. A
cell that was cut short says why, and counts towards neither the mean over data sets nor the wins.
Figures in [brackets] are the paper's (Wang and Geng, IJCAI 2019), from its own folds."""
N_FOLDS, SEARCH = 10, "LDL4CCV()"


def table(
    cells: Cells, key: str, methods: list[str], reference: str, published: pd.DataFrame, digits: int
) -> str:
    columns = []
    for method in methods:
        texts, means, marks = [], {}, []
        paper = published.get(method, pd.Series(dtype=float)).reindex(list(cells))
        for dataset, row in cells.items():
            cell, values = row[method], row[method].values(key)
            mark = paired_test(values, row[reference].values(key)) if reference else ""
            text = entry(cell, number(np.mean(values), digits) + mark if values else "")
            if cell.status == "done" and len(values) < N_FOLDS:
                text += f" ({len(values)}/{N_FOLDS})"
            texts.append(text + _bracket(paper[dataset], digits))
            if cell.status == "done":
                means[dataset] = np.mean(values)
                marks += [mark.strip()] if reference and row[reference].status == "done" else []
        mean = number(np.mean(list(means.values())), digits) if means else "-"
        mean += f" ({len(means)} sets)" if 0 < len(means) < len(cells) else ""
        # A published mean is comparable only over the same sets.
        texts.append(mean + _bracket(paper[list(means or cells)].mean(skipna=False), digits))
        texts.append(number(_search_on_same_folds(cells, key, method), digits))
        tally = "/".join(str(marks.count(mark)) for mark in ("•", "", "◦"))
        columns.append([*texts, tally if marks and method != reference else "-"])
    names = [*cells, "**Mean**", f"{SEARCH} on the same folds"]
    names += [f"{reference} wins/ties/loses"] if reference else []
    return markdown(["Data set", *methods], zip(names, *columns, strict=False))


def _search_on_same_folds(cells: Cells, key: str, method: str) -> float:
    """What the mean of a method that ran fewer folds or sets can be compared with."""
    rows = [row for row in cells.values() if row[method].status == "done"]
    if not rows or any(len(row[SEARCH].steps) < len(row[method].steps) for row in rows):
        return np.nan
    return np.mean([np.mean(row[SEARCH].values(key)[: len(row[method].steps)]) for row in rows])


def _bracket(value: float, digits: int) -> str:
    return "" if np.isnan(value) else f" [{number(value, digits)}]"


def report(cells: Cells, folder: Path) -> None:
    ablation, zero_one, error_probability = (
        pd.read_csv(PUBLISHED / f"ldl4c_{name}.csv", index_col=0).rename(columns={"LDL4C": PAPER})
        for name in ("ablation", "zero_one", "error_probability")
    )
    ablation = ablation.rename(columns={"BFGS-LDL": "KL only"}).join(zero_one[PAPER], how="right")
    ours, peers, nothing = [PAPER, *STEADFIT, *BASELINES], [PAPER, *PEERS], pd.DataFrame()
    sections = [
        LEGEND,
        "## Ablation: 0/1 loss",
        "Each change is made to the KL model (BFGS-LDL) alone; the last column has all three.",
        table(cells, "zero_one", [*ABLATION, PAPER], PAPER, ablation, 3),
    ]
    for title, key, published, digits in [
        ("0/1 loss", "zero_one", zero_one, 3),
        ("Error probability", "error_probability", error_probability, 4),
        ("Held-out KL divergence", "kl", nothing, 4),
    ]:
        sections += [
            f"## {title}",
            table(cells, key, ours, SEARCH, published, digits),
            table(cells, key, peers, PAPER, published, digits),
        ]
    sections += ["## CPU seconds a fold", table(cells, "cpu_seconds", [*METHODS], "", nothing, 2)]
    searches = {
        f"- {method}: {cell.settings['search']} search of {cell.settings['grid']}": None
        for method in METHODS
        for row in cells.values()
        if (cell := row[method]).settings
    }
    publish([*sections, "## Grids", "\n".join(searches)], cells, folder)
