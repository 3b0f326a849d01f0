"""A comparison of methods on problems over seeds, and the command that runs some of them."""

import argparse
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .cells import Cell, cell_path
from .command import Job, chosen_methods, fill, make_parser, run_peers
from .tables import markdown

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

    def cells(self, folder: Path, method: str) -> list[Cell]:
        """One for each problem, with a step for each seed."""
        return [Cell.load(cell_path(folder / self.name, name, method)) for name in self.problems]

    def fill(self, args: argparse.Namespace) -> None:
        def job(problem: str, method: str) -> Job:
            def step(seed: int) -> Figures:
                figures = self.measure(
                    self.methods[method], problem, Run(args.data, seed, args.tiny)
                )
                return {name: float(value) for name, value in figures.items()}

            return Job(step, args.seeds)

        problems = [name for name in self.problems if name in args.datasets]
        methods = [name for name in chosen_methods(args) if name in self.methods]
        fill(args, args.results / self.name, problems[: 1 if args.tiny else None], methods, job)

    def tables(self, folder: Path, n_seeds: int) -> list[str]:
        """Markdown, with the mean over the seeds. A result that lacks a seed is left out."""
        results = {method: self.cells(folder, method) for method in self.methods}
        sections = []
        for figure, title in self.figures.items():
            columns = {
                method: [_mean(cell.steps, figure, n_seeds) for cell in cells]
                for method, cells in results.items()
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


def main(
    name: str,
    doc: str | None,
    studies: Sequence[Study],
    peers: Collection[str] = (),
    seeds: int = 3,
) -> None:
    """`python -m bench.<name>`. The methods in `peers` need an environment of their own."""
    args = _parse(name, doc, studies, peers, seeds)
    chosen = [study for study in studies if study.name in args.studies]
    for study in chosen:
        if args.data is None and study.needs_data:
            print(f"Not run, for want of --data: {study.name}", file=sys.stderr)
        else:
            study.fill(args)
    run_peers(args)
    if args.as_peer:
        return
    print(
        "\n\n".join(table for study in chosen for table in study.tables(args.results, args.seeds))
    )
    failures = [
        f"{study.name}, {method}: {cell.error}"
        for study in chosen
        for method in study.methods
        for cell in study.cells(args.results, method)
        if cell.status == "failed"
    ]
    if failures:
        sys.exit("\n".join(["Failed:", *failures]))


def _parse(
    name: str, doc: str | None, studies: Sequence[Study], peers: Collection[str], seeds: int
) -> argparse.Namespace:
    problems = list(dict.fromkeys(problem for study in studies for problem in study.problems))
    methods = dict.fromkeys(method for study in studies for method in study.methods)
    groups = {"local": [method for method in methods if method not in peers], "peers": list(peers)}
    parser = make_parser(name, doc, problems, groups, limit=float("inf"))
    names = [study.name for study in studies]
    parser.add_argument("--studies", nargs="+", choices=names, default=names)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="holds the public data sets")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--tiny", action="store_true", help="only check that everything runs")
    args = parser.parse_args()
    if args.tiny:
        args.results, args.seeds, args.redo = args.results / "tiny", 1, True
    return args


def _mean(by_seed: list[Figures], figure: str, n_seeds: int) -> float:
    values = [figures[figure] for figures in by_seed[:n_seeds] if figure in figures]
    return float(np.mean(values)) if len(values) == n_seeds else np.nan


def _number(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.1f}" if value >= 10 else f"{value:.3f}"
