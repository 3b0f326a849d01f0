"""What a comparison is, and its cached results."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..papers.tables import markdown

Figures = dict[str, float]


class Run(NamedTuple):
    data: Path | None
    seed: int
    tiny: bool  # a check that everything runs; its figures mean nothing


@dataclass
class Study:
    """`measure(method, problem, run)` gives some of the `figures`, whose titles head the tables."""

    name: str
    problems: Sequence[str]
    methods: dict[str, Any]
    measure: Callable[[Any, str, Run], Figures]
    figures: dict[str, str]
    needs_data: bool = True
    shows_mean: bool = True

    def path(self, folder: Path, method: str) -> Path:
        return folder / self.name / f"{''.join(c if c.isalnum() else '_' for c in method)}.json"

    def load(self, folder: Path, method: str) -> dict[str, list[Figures]]:
        """By problem, then seed."""
        path = self.path(folder, method)
        return json.loads(path.read_text()) if path.exists() else {}

    def fill(self, folder: Path, method: str, runs: list[Run]) -> None:
        """Measure what the cache lacks. It is saved at each step, so a run can be resumed."""
        results, path = self.load(folder, method), self.path(folder, method)
        path.parent.mkdir(parents=True, exist_ok=True)
        for problem in self.problems[:1] if runs[0].tiny else self.problems:
            done = results.setdefault(problem, [])
            for run in runs[len(done) :]:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # the peers' are many
                    done.append(self.measure(self.methods[method], problem, run))
                path.write_text(json.dumps(results))

    def tables(self, folder: Path, n_seeds: int) -> list[str]:
        """Markdown, with the mean over the seeds. A result that lacks a seed is left out."""
        results = {method: self.load(folder, method) for method in self.methods}
        sections = []
        for figure, title in self.figures.items():
            columns = {
                method: [_mean(found.get(name, []), figure, n_seeds) for name in self.problems]
                for method, found in results.items()
            }
            columns = {
                name: column for name, column in columns.items() if np.isfinite(column).any()
            }
            if not columns:
                continue
            rows = list(zip(self.problems, *columns.values(), strict=True))
            if self.shows_mean:
                rows.append(("Mean", *map(np.mean, columns.values())))
            lines = [[name, *map(_number, values)] for name, *values in rows]
            sections.append(f"## {title}\n\n{markdown(['', *columns], lines)}")
        return sections


def _mean(by_seed: list[Figures], figure: str, n_seeds: int) -> float:
    values = [figures[figure] for figures in by_seed[:n_seeds] if figure in figures]
    return float(np.mean(values)) if len(values) == n_seeds else np.nan


def _number(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.1f}" if value >= 10 else f"{value:.3f}"
