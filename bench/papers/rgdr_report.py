"""The RGDR paper's tables and its three figures."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..runner.cells import Cell
from ..runner.tables import PUBLISHED, Cells, entry, markdown, number, paired_test, publish
from .figures import panels, save, style

METRICS = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}
LEGEND = """\
Means over the folds; higher is better. • marks a method that RGDR beats in a paired t-test at 0.05,
and ◦ one that beats RGDR. "Chosen" takes the dimension that the inner folds prefer. Figures in
[brackets] are the paper's (Zhu et al., IJCAI 2018), from its own folds and SVM; it has one
all-features baseline, shown beside both of ours."""


def scores(cell: Cell, key: str, share: int | None = None) -> np.ndarray:
    """One value a fold, at the given share of the dimensions or else at the chosen one."""
    return np.array(
        [
            (max(fold, key=lambda r: r["inner"]) if share is None else fold[share])[key]
            for fold in cell.values("shares")
        ]
    )


def _entry(row: dict[str, Cell], method: str, key: str, share: int | None = None) -> str:
    values, reference = (scores(row[m], key, share) for m in (method, "RGDR"))
    text = number(values.mean(), 4) + paired_test(-values, -reference) if len(values) else ""
    return entry(row[method], text)


def tables(cells: Cells, shares: list[float]) -> list[str]:
    published = pd.read_csv(PUBLISHED / "rgdr_binary.csv", index_col=[0, 1])
    sections = [LEGEND]
    for dataset, row in cells.items():
        header = ["Method", *(f"{share:.0%}" for share in shares), "Chosen", "CPU s a fold"]
        rows = [
            [
                method,
                *(_entry(row, method, "accuracy", i) for i in [*range(len(shares)), None]),
                f"{cell.seconds / len(cell.steps):.1f}" if cell.steps else "-",
            ]
            for method, cell in row.items()
        ]
        sections += [f"## {dataset}: accuracy by share of the dimensions", markdown(header, rows)]
        if dataset not in published.index:
            continue
        rows = []
        for method in row:
            name = (dataset, "Baseline" if method.startswith("All") else method)
            paper = (
                published.loc[name].map(lambda v: f" [{number(v, 4)}]")
                if name in published.index
                else {}
            )
            rows.append([method, *(_entry(row, method, k) + paper.get(k, "") for k in METRICS)])
        sections += [
            f"## {dataset}: at the chosen dimension",
            markdown(["Method", *METRICS.values()], rows),
        ]
    return sections


def figures(cells: Cells, shares: list[float], lambdas: list[float], folder: Path) -> None:
    percents = [round(100 * share) for share in shares]
    by_dimension, axes = panels(cells, "Dimensions kept (%)", "Accuracy")
    for ax, row in zip(axes, cells.values(), strict=True):
        for i, (method, cell) in enumerate(row.items()):
            if cell.status == "done":
                means = [scores(cell, "accuracy", s).mean() for s in range(len(shares))]
                ax.plot(percents, means, **style(i, method))
        ax.set_xticks(percents)
    save(by_dimension, folder / "accuracy_by_dimension.png")

    by_lambda, left = panels(cells, "λ (graph_weight)", "Accuracy")
    by_iteration, right = panels(cells, "Iteration", "J / first J (first fold, 20% kept)")
    for accuracy, objective, row in zip(left, right, cells.values(), strict=True):
        if row["RGDR"].status != "done":
            continue
        for i, percent in enumerate(percents):
            means = scores(row["RGDR"], "by_lambda", i).mean(axis=0)
            accuracy.semilogx(lambdas, means, **style(i, f"{percent}% kept"))
        for i, J in enumerate(row["RGDR"].steps[0]["shares"][0]["objectives"]):
            objective.plot(np.divide(J, J[0]), **style(i, f"λ = {lambdas[i]}") | {"marker": ""})
        objective.xaxis.get_major_locator().set_params(integer=True)
    save(by_lambda, folder / "accuracy_by_lambda.png")
    save(by_iteration, folder / "objective_by_iteration.png")


def report(cells: Cells, shares: list[float], lambdas: list[float], folder: Path) -> None:
    publish(tables(cells, shares), cells, folder)
    figures(cells, shares, lambdas, folder)
