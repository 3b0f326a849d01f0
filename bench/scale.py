"""Time and peak memory of each estimator's fit at one size, and at ten times it along each axis."""

import argparse
import warnings

from threadpoolctl import threadpool_limits

from .fits import SUBJECTS, Subject
from .runner.tables import markdown
from .speed import problems
from .speed.case import Work
from .speed.report import duration
from .speed.worker import first_run

FACTOR = 10


def measure(subject: Subject, sizes: dict[str, int]) -> tuple[float, float]:
    """The seconds of the faster of two quick runs, or of one slow run, and the extra bytes."""
    work = Work(subject.prepare(**sizes))
    runs = [first_run(work)]
    if runs[0]["first"] < 2:
        runs.append(first_run(work))
    problems.forget()
    return min(run["first"] for run in runs), runs[-1]["memory"]


def growth(name: str, subject: Subject, axes: list[str], tiny: bool) -> list[str]:
    sizes = subject.sizes | ({"rows": 300} if tiny else {})
    seconds, memory = measure(subject, sizes)
    row = [name, " x ".join(map(str, sizes.values())), duration(seconds), f"{memory / 2**20:.0f}"]
    for axis in axes:
        if axis in sizes and not (tiny and axis != "rows"):
            larger = measure(subject, sizes | {axis: (2 if tiny else FACTOR) * sizes[axis]})
            row.append(f"{larger[0] / seconds:.1f} / {larger[1] / max(memory, 2**20):.1f}")
        else:
            row.append("")
    return row


def main() -> None:
    every_axis = list(dict.fromkeys(axis for one in SUBJECTS.values() for axis in one.sizes))
    parser = argparse.ArgumentParser("python -m bench.scale", description=__doc__)
    parser.add_argument("--match", default="", help="run only the estimators whose name has this")
    parser.add_argument("--axes", nargs="+", choices=every_axis, default=every_axis)
    parser.add_argument("--tiny", action="store_true", help="tiny inputs, to check that it runs")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        rows = [
            growth(name, subject, args.axes, args.tiny)
            for name, subject in SUBJECTS.items()
            if args.match in name
        ]
    print(f"With {FACTOR} times as many of an axis: the growth in time / in extra memory.\n")
    print(markdown(["Fit", "Size", "Time", "Extra MiB", *map(str.capitalize, args.axes)], rows))


if __name__ == "__main__":
    main()
