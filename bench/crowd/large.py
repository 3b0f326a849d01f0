"""Time and peak memory of CrowdLDL4C() on large simulated crowds, as a Markdown table."""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from steadfit import CrowdLDL4C

from ..runner.tables import markdown, number
from ..speed.case import Work
from ..speed.worker import first_run
from .data import Crowd, simulate_large

# Items, voters, labels and the type of X.
SIZES = {
    "100k": (100_000, 1000, 10, np.float64),
    "million": (1_000_000, 10_000, 10, np.float64),
    "million32": (1_000_000, 10_000, 10, np.float32),
    "labels": (50_000, 1000, 200, np.float64),
}
HEADER = ["Items", "Voters", "Labels", "X", "Threads", "Seconds", "µs a vote"]
HEADER += ["Extra memory, times X", "Consensus / majority right"]


def measure(crowd: Crowd, threads: int) -> list[str]:
    votes = crowd.votes()

    def quality(model: CrowdLDL4C) -> str:
        found = model.consensus_.argmax(axis=1), votes.counts.argmax(axis=1)
        return " / ".join(number(np.mean(labels == crowd.gold)) for labels in found)

    with threadpool_limits(threads):
        run = first_run(Work(lambda: CrowdLDL4C().fit(crowd.X, votes), quality))
    return [
        *(f"{count:,}" for count in (len(votes), len(votes.voters), len(votes.classes))),
        str(crowd.X.dtype),
        str(threads),
        f"{run['first']:.1f}",
        f"{1e6 * run['first'] / len(crowd.table):.1f}",
        f"{run['memory'] / crowd.X.nbytes:.1f}",
        run["quality"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.crowd.large", description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    rows = []
    for name in options.sizes:
        crowd = simulate_large(*SIZES[name])
        rows += [measure(crowd, threads) for threads in options.threads]
    print(markdown(HEADER, rows))


if __name__ == "__main__":
    main()
