"""Time and peak memory of Consensus and CrowdLDL4C on large simulated crowds, as a table."""

import argparse
from collections.abc import Iterator

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from steadfit import Consensus, CrowdLDL4C

from ..runner.tables import markdown, number
from ..speed.case import Work
from ..speed.worker import first_run
from .data import simulate_large

# Items, voters, labels and features. Each item has five votes.
SIZES = {
    "1m-votes": (200_000, 1000, 10, 0),
    "10m-votes": (2_000_000, 10_000, 10, 0),
    "1m-votes-100-labels": (200_000, 1000, 100, 0),
    "100k-rows": (100_000, 1000, 10, 128),
    "1m-rows": (1_000_000, 10_000, 10, 128),
    "200-labels": (50_000, 1000, 200, 128),
}
HEADER = ["Fit", "Items", "Voters", "Labels", "Threads", "Seconds", "Extra MiB"]
HEADER += ["Consensus / majority right"]


def measure(size: tuple[int, int, int, int], thread_counts: list[int]) -> Iterator[list[str]]:
    *counts, n_features = size
    crowd = simulate_large(*counts, max(n_features, 2))
    votes = crowd.votes()
    model, arguments = (CrowdLDL4C(), [crowd.X, votes]) if n_features else (Consensus(), [votes])

    def quality(fitted: Consensus | CrowdLDL4C) -> str:
        found = fitted.consensus_.argmax(axis=1), fitted.vote_counts_.argmax(axis=1)
        return " / ".join(number(np.mean(labels == crowd.gold)) for labels in found)

    for threads in thread_counts:
        with threadpool_limits(threads):
            run = first_run(Work(lambda: clone(model).fit(*arguments), quality))
        yield [
            type(model).__name__,
            *(f"{count:,}" for count in (*counts, threads)),
            f"{run['first']:.2f}",
            f"{run['memory'] / 2**20:,.0f}",
            run["quality"],
        ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.crowd.large", description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    rows = [row for name in options.sizes for row in measure(SIZES[name], options.threads)]
    print(markdown(HEADER, rows))


if __name__ == "__main__":
    main()
