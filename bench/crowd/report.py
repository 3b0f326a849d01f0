"""Markdown tables of the results, which are keyed by data set and then by method."""

from collections.abc import Callable

import numpy as np

from ..runner.tables import markdown, number
from .measures import COVERAGES, REVIEWED, Result
from .methods import OURS

Grid = dict[str, dict[str, Result]]


def _with_error(samples: list[np.ndarray]) -> str:
    """The mean of the samples' means, and its standard error."""
    error = np.sqrt(sum(np.var(one, ddof=1) / len(one) for one in samples)) / len(samples)
    mean = np.mean([np.mean(one) for one in samples])
    return f"{'-' * bool(mean < 0)}{number(abs(mean))} ± {number(error)}"


def accuracy_table(grid: Grid) -> str:
    rows = []
    for method in next(iter(grid.values())):
        hits = [np.array(results[method]["right"]) for results in grid.values()]
        row = [method, *(_with_error([one]) for one in hits), _with_error(hits), ""]
        if method != OURS and all(OURS in results for results in grid.values()):
            ours = [results[OURS]["right"] for results in grid.values()]
            row[-1] = _with_error([best - one for best, one in zip(ours, hits, strict=True)])
        rows.append(row)
    return markdown(["Test accuracy", *grid, "Mean", f"{OURS}'s lead"], rows)


def figure_table(grid: Grid, title: str, key: str, show: Callable[[float], str]) -> str:
    """Only the sets and methods that have the figure."""
    grid = {name: row for name, row in grid.items() if any(key in one for one in row.values())}
    rows = []
    for method, first in next(iter(grid.values()), {}).items():
        if key in first:
            values = [results[method][key] for results in grid.values()]
            rows.append([method, *map(show, [*values, np.mean(values)])])
    return markdown([title, *grid, "Mean"], rows)


def real_tables(grid: Grid) -> list[str]:
    return [
        accuracy_table(grid),
        figure_table(grid, "Log loss against gold", "log loss", number),
        figure_table(grid, "CPU seconds, tuning included", "seconds", "{:.2f}".format),
        figure_table(grid, "Consensus right", "consensus", number),
        figure_table(grid, f"Wrong majorities in the first {REVIEWED}", "review", "{:.0f}".format),
    ]


def decision_table(results: dict[str, Result]) -> str:
    titles = {
        "agreement": "Krippendorff's alpha",
        "kernel": "The kernel chosen",
        "seconds": "CPU seconds of `CrowdLDL4C().fit`",
        "peer seconds": "Of `LogisticRegressionCV().fit` on every vote",
        "CrowdLDL4C, None": "Balanced accuracy of `CrowdLDL4C()`",
        "CrowdLDL4C, balanced": 'With `class_weight="balanced"`',
        "LDL4C, None": "Balanced accuracy of `LDL4C()`",
        "LDL4C, balanced": 'With `class_weight="balanced"`',
        **{
            f"coverage {promise}": f"Coverage of sets that promise {promise}"
            for promise in COVERAGES
        },
    }

    def show(value: float | str) -> str:
        return value if isinstance(value, str) else number(value)

    rows = [[title, *(show(one[key]) for one in results.values())] for key, title in titles.items()]
    return markdown(["", *results], rows)


def sweep_table(accuracies: dict[str, dict[str, list[float]]]) -> str:
    """Means and standard errors over the seeds."""
    rows = [
        [crowd, *(_with_error([np.array(seeds)]) for seeds in by_method.values())]
        for crowd, by_method in accuracies.items()
    ]
    return markdown(["Simulated voters who", *next(iter(accuracies.values()))], rows)
