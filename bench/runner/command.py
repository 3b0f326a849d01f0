"""What the commands share: their options, and the loop over data sets and methods."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .cells import Cell, Record, Step, cell_path, run_cell

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "bench" / "results"


@dataclass
class Job:
    step: Step
    n_steps: int
    settings: Record = field(default_factory=dict)


def make_parser(
    name: str, doc: str | None, datasets: Sequence[str], groups: dict[str, list[str]], limit: float
) -> argparse.ArgumentParser:
    """For `python -m bench.<name>`. Methods of the group "peers" run under `--peer-python`."""
    methods = [method for group in groups.values() for method in group]
    parser = argparse.ArgumentParser(f"python -m bench.{name}", description=doc)
    add = parser.add_argument
    add("--datasets", nargs="+", choices=datasets, default=datasets, metavar="NAME",
        help="run only these: %(choices)s")  # fmt: skip
    add("--methods", nargs="+", choices=[*groups, *methods], default=methods, metavar="NAME",
        help="run only these methods, or groups of them: %(choices)s")  # fmt: skip
    add("--redo", action="store_true", help="first discard the chosen cells")
    add("--report-only", action="store_true", help="run nothing; report the cells that exist")
    add("--time-limit", type=float, default=limit, metavar="SECONDS",
        help="CPU time for one peer on one data set, inf for none (%(default)s)")  # fmt: skip
    add("--peer-python", metavar="PATH", help="the interpreter of the peers' environment")
    add("--results", type=Path, default=RESULTS / name.split(".")[-1], metavar="FOLDER",
        help="where cells, tables and figures go")  # fmt: skip
    add("--as-peer", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(name=name, groups=groups)
    return parser


def run(args: argparse.Namespace, job: Callable[[str, str], Job]) -> None:
    """Fill the chosen cells, here and in the peers' environment."""
    fill(args, args.results, args.datasets, chosen_methods(args), job)
    run_peers(args)


def chosen_methods(args: argparse.Namespace) -> list[str]:
    named = (method for name in args.methods for method in args.groups.get(name, [name]))
    return [] if args.report_only else list(dict.fromkeys(named))


def fill(
    args: argparse.Namespace,
    folder: Path,
    datasets: Sequence[str],
    methods: Sequence[str],
    job: Callable[[str, str], Job],
) -> None:
    """Run the steps that the cache lacks, for the methods that belong in this environment."""
    limit = args.time_limit if args.as_peer and args.time_limit < float("inf") else None
    for method in methods:
        if (method in args.groups["peers"]) != args.as_peer:
            continue
        paths = {name: cell_path(folder, name, method) for name in datasets}
        # All at once, so that resuming an interrupted redo cannot mix old cells with new.
        for path in paths.values() if args.redo else ():
            path.unlink(missing_ok=True)
        for dataset, path in paths.items():
            todo = job(dataset, method)
            cell = run_cell(path, todo.step, todo.n_steps, limit, todo.settings)
            state = f"{cell.status}, {len(cell.steps)}/{cell.planned} in {cell.seconds:.1f} s"
            print(f"{method} on {dataset}: {state} {cell.error}", file=sys.stderr, flush=True)


def run_peers(args: argparse.Namespace) -> None:
    """Repeat this command under the peers' interpreter."""
    peers = [method for method in chosen_methods(args) if method in args.groups["peers"]]
    if args.as_peer or not peers:
        return
    if not args.peer_python:
        print(f"Not run, for want of --peer-python: {', '.join(peers)}", file=sys.stderr)
        return
    env = peer_environment(1) | {"PYTHONPATH": str(ROOT)}
    command = [args.peer_python, "-m", f"bench.{args.name}", *sys.argv[1:], "--as-peer"]
    subprocess.run(command, env=env, check=True)


def peer_environment(threads: int) -> dict[str, str]:
    pools = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
    return os.environ | dict.fromkeys(pools, str(threads)) | {"KERAS_BACKEND": "torch"}


def load_cells(args: argparse.Namespace, datasets: Collection[str]) -> dict[str, dict[str, Cell]]:
    """Every cell by data set and method, whatever the filters chose to run."""
    methods = [method for group in args.groups.values() for method in group]
    return {d: {m: Cell.load(cell_path(args.results, d, m)) for m in methods} for d in datasets}
