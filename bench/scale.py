"""Time and peak memory of each estimator's fit at one size, and at ten times it along each axis."""

import argparse
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import steadfit
from steadfit.datasets import make_subspace_outliers

from .runner.tables import markdown
from .speed import problems
from .speed.case import Work
from .speed.report import duration
from .speed.worker import first_run

FACTOR = 10
VOTES_PER_ITEM = 5


class Subject(NamedTuple):
    """`prepare` takes the sizes by name, and returns the fit to time."""

    prepare: Callable[..., Callable[[], Any]]
    sizes: dict[str, int]


def classifier(name: str, **options: Any) -> Callable[..., Any]:
    def prepare(rows: int, features: int, labels: int) -> Callable[[], Any]:
        X, D = problems.distributions(rows, features, labels)
        return lambda: getattr(steadfit, name)(**options).fit(X, D)

    return prepare


def crowd(rows: int, features: int, labels: int, voters: int) -> Callable[[], Any]:
    """Simulated voters, who each know the label with their own probability, or else guess."""
    X, D = problems.distributions(rows, features, labels)
    rng = np.random.default_rng(0)
    items = np.arange(rows).repeat(VOTES_PER_ITEM)
    first_voter = rng.integers(voters, size=rows).repeat(VOTES_PER_ITEM)
    who = (first_voter + np.tile(np.arange(VOTES_PER_ITEM), rows)) % voters
    knows = rng.random(len(items)) < rng.uniform(0.3, 0.9, voters)[who]
    cast = np.where(knows, D.argmax(axis=1)[items], rng.integers(labels, size=len(items)))
    votes = steadfit.Votes.from_table(items, who, cast)
    return lambda: steadfit.CrowdLDL4C().fit(X, votes)


def reducer(name: str, missing: float = 0, **options: Any) -> Callable[..., Any]:
    def prepare(rows: int, features: int, components: int, **more: int) -> Callable[[], Any]:
        X = make_subspace_outliers(rows, features, components, random_state=0)[0]
        X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
        sizes = {"n_components": components} | {f"n_{axis}": size for axis, size in more.items()}
        return lambda: getattr(steadfit, name)(**sizes, **options).fit(X)

    return prepare


LABELLED = {"rows": 20_000, "features": 32, "labels": 5}
TABLE = {"rows": 20_000, "features": 64, "components": 3}
SUBJECTS = {
    "LDL4C": Subject(classifier("LDL4C"), LABELLED),
    "LDL4C, RBF": Subject(classifier("LDL4C", kernel="rbf"), LABELLED | {"rows": 5000}),
    "LDL4CCV": Subject(classifier("LDL4CCV"), LABELLED | {"rows": 2000}),
    "CrowdLDL4C": Subject(crowd, LABELLED | {"voters": 100}),
    "RobustPCA, whole rows": Subject(reducer("RobustPCA", cellwise=False), TABLE),
    "RobustPCA, 10% missing": Subject(reducer("RobustPCA", missing=0.1), TABLE),
    "RGDR": Subject(reducer("RGDR"), TABLE | {"neighbors": 10}),
    "RGDRDetector": Subject(reducer("RGDRDetector"), TABLE | {"neighbors": 10}),
}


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
