"""Run real and simulated crowds through CrowdLDL4C and its peers, and print Markdown tables.

    python -m bench.crowd --data FOLDER

FOLDER has a folder `crowd`, laid out as docs/crowd-results.md says. Without it, only the simulated
crowds run. bench/crowd/requirements.txt lists the peers. Everything runs on one thread.
"""

import argparse
import functools
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from . import report
from .data import BAD_VOTERS, REAL_SETS, load_real, simulate
from .measures import Results, decisions, measure
from .methods import METHODS, OURS

BAD_SHARES = (0.25, 0.5, 0.75)
# These need nothing beyond steadfit's own dependencies.
TINY_METHODS = [OURS, "LDL4C", "Majority vote", "Soft labels"]


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.crowd",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/crowd"), help="keeps the results")
    parser.add_argument("--sets", nargs="+", choices=REAL_SETS, default=REAL_SETS)
    parser.add_argument("--methods", nargs="+", choices=METHODS)
    parser.add_argument("--again", nargs="+", choices=METHODS, default=[], help="ignore kept ones")
    parser.add_argument("--seeds", type=int, default=3, help="of the sweep; 0 skips it")
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    options = parser.parse_args(arguments)
    options.methods = options.methods or (TINY_METHODS if options.tiny else list(METHODS))
    return options


def run_real(options: argparse.Namespace, results: Results) -> list[str]:
    if options.tiny:
        crowds = {"simulated": simulate("guess", 0.25, 0, n_items=60)}
    elif options.data:
        crowds = {name: load_real(options.data / "crowd", name) for name in options.sets}
    else:
        return []
    grid: report.Grid = {name: {} for name in crowds}
    decided = {}
    for name, crowd in crowds.items():
        for method in options.methods:
            compute = functools.partial(measure, method, crowd, not options.tiny)
            grid[name][method] = results.get(f"{name}: {method}", compute, method in options.again)
        compute = functools.partial(decisions, crowd, 2 if options.tiny else 20)
        decided[name] = results.get(f"{name}: decisions", compute, OURS in options.again)
    return [*report.real_tables(grid), report.decision_table(decided)]


def run_sweep(options: argparse.Namespace, results: Results) -> list[str]:
    """Linear models only, so that it measures what is done about the voters."""
    crowds = {"are all good": ("guess", 0.0)}
    if not options.tiny:
        crowds |= {
            f"{bad}: {share:.0%}": (bad, share) for bad in BAD_VOTERS for share in BAD_SHARES
        }
    methods = [method for method in options.methods if not method.startswith("LDL4C")]
    accuracies = {name: {method: [] for method in methods} for name in crowds}
    for name, (bad_voters, share) in crowds.items():
        for seed in range(2 if options.tiny else options.seeds):
            crowd = simulate(bad_voters, share, seed, 60 if options.tiny else 600)
            for method in methods:
                compute = functools.partial(measure, method, crowd, False)
                result = results.get(f"{name}, {seed}: {method}", compute, method in options.again)
                accuracies[name][method].append(np.mean(result["right"]))
    return [report.sweep_table(accuracies)]


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    results = Results(options.out / ("tiny.json" if options.tiny else "results.json"))
    with threadpool_limits(1):
        tables = run_real(options, results) + (run_sweep(options, results) if options.seeds else [])
    print("\n\n".join(tables))


if __name__ == "__main__":
    main()
