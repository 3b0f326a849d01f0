"""What each long fit gains from a second thread, beside a matrix product in the same turns."""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from .fits import SUBJECTS, Subject
from .runner.tables import markdown
from .speed import problems
from .speed.report import duration

MANY_CORES = 16


def seconds(work: Callable[[], Any], threads: int) -> float:
    with threadpool_limits(threads):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def serial_share(gain: float, product_gain: float) -> float:
    """By Amdahl's law, where the parallel part gains what the product does."""
    return float(np.clip((product_gain / gain - 1) / max(product_gain - 1, 1e-9), 0, 1))


def gains(name: str, subject: Subject, rounds: int, tiny: bool) -> list[str]:
    rows = 300 if tiny else subject.long_rows
    fit = subject.prepare(**subject.sizes | {"rows": rows})
    square = np.random.default_rng(0).random((100, 100) if tiny else (1500, 1500))
    turns = []
    for _ in range(rounds):
        turn = []
        for work in (fit, lambda: square @ square):
            turn += [seconds(work, 1), seconds(work, 2)]
            time.sleep(0 if tiny else 0.2)  # the last pool's threads stop spinning
        turns.append(turn)
    problems.forget()
    one, two, product_one, product_two = np.min(turns, axis=0)
    gain, product_gain = one / two, product_one / product_two
    serial = serial_share(gain, product_gain)
    figures = [f"{gain:.2f}", f"{product_gain:.2f}", f"{gain / product_gain:.0%}", f"{serial:.0%}"]
    implied = 1 / (serial + (1 - serial) / MANY_CORES)
    return [name, f"{rows:,}", duration(one), *figures, f"{implied:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.threads", description=__doc__)
    parser.add_argument("--match", default="", help="run only the estimators whose name has this")
    parser.add_argument("--rounds", type=int, default=3, help="a time is the best of this many")
    parser.add_argument("--tiny", action="store_true", help="tiny inputs, to check that it runs")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = [
        gains(name, subject, 1 if args.tiny else args.rounds, args.tiny)
        for name, subject in SUBJECTS.items()
        if args.match in name
    ]
    header = ["Fit", "Rows", "One thread", "Gain", "The product's", "Share of it", "Serial"]
    print(markdown([*header, f"Implied on {MANY_CORES} cores"], rows))


if __name__ == "__main__":
    main()
