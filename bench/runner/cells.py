"""Resumable results: one JSON file for each pair of data set and method, saved after every step."""

import json
import multiprocessing
import re
import signal
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

Record = dict[str, Any]
Step = Callable[[int], Record]


@dataclass
class Cell:
    """The finished steps (folds or seeds) of one method on one data set."""

    steps: list[Record] = field(default_factory=list)
    status: str = "not run"  # or "unfinished", "done", "out of time", "failed"
    planned: int = 0
    limit: float | None = None
    error: str = ""
    settings: Record = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return sum(step["cpu_seconds"] for step in self.steps)

    def values(self, key: str) -> list[Any]:
        return [step[key] for step in self.steps]

    def save(self, path: Path) -> None:
        # The process can be killed at any moment, so never leave half a file.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".tmp").write_text(json.dumps(asdict(self)))
        path.with_suffix(".tmp").replace(path)

    @classmethod
    def load(cls, path: Path) -> "Cell":
        return cls(**json.loads(path.read_text())) if path.exists() else cls()


def cell_path(folder: Path, dataset: str, method: str) -> Path:
    return folder / "cells" / dataset / (re.sub(r"[^\w+]+", "-", method).strip("-") + ".json")


def run_cell(
    path: Path, step: Step, n_steps: int, limit: float | None = None, settings: Record | None = None
) -> Cell:
    """Run the steps that `path` lacks, within `limit` CPU seconds for all of them together.

    Other `settings` start the cell afresh. A cell that ran out of time goes on only under a higher
    limit, and one that failed is tried again.
    """
    cell, settings = Cell.load(path), settings or {}
    if cell.settings != settings:
        cell = Cell(settings=settings)
    if cell.status == "done" and len(cell.steps) >= n_steps:
        return cell
    if cell.status == "out of time" and limit is not None and limit <= (cell.limit or 0):
        return cell
    cell.status, cell.planned, cell.limit, cell.error = "unfinished", n_steps, limit, ""
    cell.save(path)
    if limit is None:
        _advance(cell, path, step)
        return cell

    # Only killing a process stops a peer that is inside compiled code.
    child = multiprocessing.get_context("fork").Process(target=_advance, args=(cell, path, step))
    child.start()
    child.join()
    cell = Cell.load(path)
    if cell.status == "unfinished" and child.exitcode == -signal.SIGPROF:
        cell.status = "out of time"
    elif cell.status == "unfinished":
        cell.status, cell.error = "failed", f"exit code {child.exitcode}"
    cell.save(path)
    return cell


def _advance(cell: Cell, path: Path, step: Step) -> None:
    if cell.limit is not None:
        # This timer counts CPU time, so other work on the machine costs a peer nothing.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, max(cell.limit - cell.seconds, 1e-3))
    try:
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for index in range(len(cell.steps), cell.planned):
                caught.clear()
                start = time.process_time()
                record = step(index)
                record["cpu_seconds"] = time.process_time() - start
                record["warnings"] = sorted({w.category.__name__ for w in caught})
                cell.steps.append(record)
                cell.save(path)
        cell.status = "done"
    except Exception as error:
        cell.status, cell.error = "failed", f"{type(error).__name__}: {error}"[:300]
    cell.save(path)
