"""Compare RobustPCA and RGDRDetector with their peers, and print the tables.

Results are cached, so a run can be resumed. robpy needs an environment of its own, made from
bench/papers/requirements-rgdr.txt.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import clustering, detection, planted, subspace
from .study import Run

ROOT = Path(__file__).resolve().parents[2]
STUDIES = {
    study.name: study
    for study in (
        subspace.STUDY,
        planted.STUDY,
        detection.OUTLIERS,
        detection.GROUPS,
        detection.MONITORING,
        clustering.STUDY,
    )
}


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.tables", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="holds tables/, outliers/ and robust/")
    add("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    add("--match", default="", metavar="TEXT", help="run only methods whose names hold this")
    add("--seeds", type=int, default=3)
    add("--redo", action="store_true", help="first discard the chosen methods' results")
    add("--tiny", action="store_true", help="only check that everything runs")
    add("--peer-python", metavar="PATH", help="the interpreter that has robpy")
    add("--results", type=Path, default=ROOT / "bench" / "results" / "tables", metavar="FOLDER")
    add("--as-peer", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> None:
    args = parse(arguments)
    folder = args.results / "tiny" if args.tiny else args.results
    runs = [Run(args.data, seed, args.tiny) for seed in range(1 if args.tiny else args.seeds)]
    studies = [STUDIES[name] for name in args.studies]
    if args.data is None and (skipped := [study.name for study in studies if study.needs_data]):
        print(f"Not run, for want of --data: {', '.join(skipped)}", file=sys.stderr)
    for study in studies:
        for method in study.methods if args.data or not study.needs_data else ():
            if args.match in method and method.startswith("robpy") == args.as_peer:
                if args.redo or args.tiny:
                    study.path(folder, method).unlink(missing_ok=True)
                print(f"{study.name}: {method}", file=sys.stderr, flush=True)
                with threadpool_limits(1):
                    study.fill(folder, method, runs)
    if args.as_peer:
        return
    if args.peer_python:
        places = ["--results", str(args.results.resolve())]
        places += ["--data", str(args.data.resolve())] if args.data else []
        command = [str(Path(args.peer_python).absolute()), "-m", "bench.tables", "--as-peer"]
        subprocess.run([*command, *arguments, *places], cwd=ROOT, check=True)
    else:
        print("robpy was not run, for want of --peer-python.", file=sys.stderr)
    print("\n\n".join(table for study in studies for table in study.tables(folder, len(runs))))


if __name__ == "__main__":
    main(sys.argv[1:])
