"""Time steadfit beside its peers. Contenders take turns, so that a drift hits all of them."""

import argparse
import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

from ..runner.cells import Cell, cell_path
from ..runner.command import RESULTS, ROOT, peer_environment
from .case import Case
from .report import report
from .worker import CASES

SECONDS_PER_CONTENDER = 8


@cache
def worker(python: str, threads: int) -> subprocess.Popen[str]:
    env = peer_environment(threads)
    command, pipe = [python, "-m", "bench.speed.worker"], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env, cwd=ROOT)


def ask(process: Any, *request: Any) -> Any:
    print(json.dumps(request), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline() or sys.exit(f"A worker failed on {request}."))


def measure(case: Case, args: argparse.Namespace) -> list[dict[str, Any]]:
    pythons = {"ldl": args.ldl_python, "rgdr": args.rgdr_python, "peers": args.peer_python}
    pythons["main"] = sys.executable
    data = args.data and str(args.data.resolve())
    entries = []
    for threads in args.threads:
        for name, contender in case.contenders.items():
            if python := pythons[contender.environment]:
                process = worker(python, threads)
                row = {"group": case.group, "case": case.name, "contender": name}
                row |= {"threads": threads, "headline": case.headline, "times": []}
                entries.append(
                    (process, row | ask(process, "prepare", case.name, name, args.tiny, data))
                )
    for turn in range(1 if args.tiny else args.rounds):
        for process, row in entries:
            if (turn + 1) * row["first"] < SECONDS_PER_CONTENDER:
                time.sleep(0 if args.tiny else 0.1)  # the last contender's threads stop spinning
                row["times"].append(
                    ask(process, "time", row["contender"], 0 if args.tiny else 0.15)
                )
    for process, row in entries:
        ask(process, "forget")
        row["seconds"] = min([row["first"], *row["times"]]) / row["units"]
    return [row for _, row in entries]


def main() -> None:
    groups = list(dict.fromkeys(case.group for case in CASES.values()))
    parser = argparse.ArgumentParser("python -m bench.speed", description=__doc__)
    add = parser.add_argument
    add("--groups", nargs="+", choices=groups, default=groups, help="run only these")
    add("--match", default="", metavar="TEXT", help="run only the cases whose name has this")
    add("--headline", action="store_true", help="run only the calls that users make most")
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, default=7, help="the most timed turns of a contender")
    add("--tiny", action="store_true", help="tiny inputs, to check that everything runs")
    add("--data", type=Path, help="a folder with SJAFFE.mat and the rest in or below it")
    add("--ldl-python", metavar="PATH", help="the interpreter of PyLDL's environment")
    add("--rgdr-python", metavar="PATH", help="the interpreter of DDRTree's and ROBPCA's")
    add("--peer-python", metavar="PATH", help="the interpreter of crowd-kit's and coniferest's")
    add("--results", type=Path, default=RESULTS / "speed", metavar="FOLDER")
    args = parser.parse_args()

    # Cases that this run leaves out keep their last figures.
    folder = args.results / "tiny" if args.tiny else args.results
    paths = {name: cell_path(folder, case.group, name) for name, case in CASES.items()}
    for name, case in CASES.items():
        if (
            case.group in args.groups
            and args.match in name
            and (case.headline or not args.headline)
        ):
            missing = case.needs_data and not args.data
            print(name + (": not run, for want of --data" if missing else ""), file=sys.stderr)
            if not missing:
                Cell(measure(case, args), "done").save(paths[name])
    rows = [row for path in paths.values() for row in Cell.load(path).steps]
    report(rows or sys.exit("No case was chosen."), folder / "results")


if __name__ == "__main__":
    main()
