"""Fit from Zarr files on two Dask workers, with a driver that may not hold the data. Linux only."""

import argparse
import resource
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest import mock

import dask.array as da
import numpy as np
import psutil
import zarr
from distributed import Client, LocalCluster
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from steadfit import LDL4C, RGDR, RobustPCA
from steadfit._optim import Descent
from steadfit._runtime.progress import Progress
from steadfit.dask import DaskLDL4C, DaskRGDR, DaskRobustPCA
from steadfit.datasets import make_subspace_outliers

from .papers.reducers import largest_angle
from .runner.tables import markdown
from .speed.worker import resident_bytes

MIB = 2**20
CHUNK_ROWS = 62_500
TABLES = ["scaling", "partition", "scheduling"]
MODELS = {
    "LDL4C": (LDL4C, DaskLDL4C, {}),
    "RobustPCA": (RobustPCA, DaskRobustPCA, {"n_components": 10}),
    "RGDR": (RGDR, DaskRGDR, {"n_components": 10, "max_iter": 5}),
}


def write_files(folder: Path, n_rows: int) -> None:
    """64 features near 10 dimensions with a tenth scattered, and 10 labels; a chunk at a time."""
    rng, step = np.random.default_rng(0), min(CHUNK_ROWS, n_rows // 2)
    basis = np.linalg.qr(rng.normal(size=(64, 10)))[0].T * np.linspace(5, 2, 10)[:, None]
    weights = rng.normal(0, 0.15, (64, 10))
    X, D = (
        zarr.create_array(
            folder / name, shape=(n_rows, p), chunks=(step, p), dtype="f8", compressors=None
        )
        for name, p in (("X", 64), ("D", 10))
    )
    for first in range(0, n_rows, step):
        rows = rng.normal(size=(step, 10)) @ basis + rng.normal(0, 0.3, (step, 64))
        rows[::10] = rng.normal(0, 5, rows[::10].shape)
        X[first : first + step] = rows
        D[first : first + step] = softmax(rows @ weights + rng.normal(size=(step, 10)), axis=1)


@contextmanager
def cluster(threads: int = 1) -> Iterator[Client]:
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None}
    with LocalCluster(n_workers=2, threads_per_worker=threads, **options) as own, Client(own) as c:
        yield c


class Marks(Progress):
    """Notes the clock and the loopback interface's byte count around each iteration."""

    def __init__(self) -> None:
        super().__init__("", 0, "")
        self.runs: list[list[tuple[float, int]]] = [[]]  # one for each solver of the fit

    def begin_run(self) -> None:
        self.runs.append([])
        self.advance()

    def advance(self, steps: int = 1, **figures: float) -> None:
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        self.runs[-1].append((time.perf_counter(), sent))

    def iterations(self) -> list[np.ndarray]:
        """The seconds and bytes of each. A solver's last is left out: it may read no data."""
        return [step for run in self.runs for step in np.diff(run[:-1], axis=0)]


def timed_fit(model: Any, read: Any) -> dict[str, Any]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    progress = Marks()
    model._progress = lambda *_, **__: progress
    begin = Descent.__init__

    def begin_with_a_mark(descent: Descent, *args: Any) -> None:
        """So that the first iteration counts too: RobustPCA often needs only two."""
        begin(descent, *args)
        if descent.stopping.progress is progress:
            progress.begin_run()

    start = time.perf_counter()
    with mock.patch.object(Descent, "__init__", begin_with_a_mark):
        model.fit(read("X"), read("D"))
    total = time.perf_counter() - start
    del model._progress
    steps = progress.iterations()
    seconds, sent = np.median(steps, axis=0) if len(steps) else (np.nan, np.nan)
    return {"total": total, "iteration": seconds, "sent": sent, "peak": resident_bytes("VmHWM")}


def in_one_process(name: str, folder: Path) -> dict[str, Any]:
    cls, _, parameters = MODELS[name]
    model = cls(n_threads=2, **parameters)
    return timed_fit(model, lambda array: zarr.open_array(folder / array)[:]) | {"model": model}


def on_workers(name: str, folder: Path, allowed: int) -> dict[str, Any]:
    _, cls, parameters = MODELS[name]
    model = cls(**parameters)
    with cluster() as client:
        client.run(lambda: [__import__(module) and None for module in ("steadfit.dask", "zarr")])
        # After the workers have started, so that only the driver and its scheduler are bound.
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, allowed))
        result = timed_fit(model, lambda array: da.from_zarr(str(folder / array)))
        workers = max(client.run(resident_bytes, "VmHWM").values())
    return result | {"model": model.to_local(), "workers": workers}


def in_new_process(function: Any, *args: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def _angle(a: Any, b: Any) -> str:
    return f"{largest_angle(a.components_, b.components_):.2f}°"


def scaling_rows(n_rows: int, allowed: int, models: list[str]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, n_rows)
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        sample = zarr.open_array(folder / "X")[:10_000]
        for model in models:
            one = in_new_process(in_one_process, model, folder)
            many = in_new_process(on_workers, model, folder, allowed)
            a, b = one["model"], many["model"]
            if model != "LDL4C":
                gap = _angle(a, b)
            else:
                gap = f"{np.abs(a.predict_proba(sample) - b.predict_proba(sample)).max():.0e}"
            yield [
                f"{model}, {n_rows:,}",
                *(f"{x / MIB:,.0f}" for x in (size, many["peak"], many["workers"], one["peak"])),
                f"{many['total']:.1f} / {one['total']:.1f}",
                f"{1e3 * many['iteration']:,.0f} / {1e3 * one['iteration']:,.0f}",
                f"{many['sent'] / 1024:.0f}",
                gap,
            ]


def partition_rows() -> Iterator[list[str]]:
    """What a graph within each of 8 chunks changes, against one graph over all the rows."""
    synthetic, _, bad = make_subspace_outliers(8000, 50, 5, outlier_fraction=0.125, random_state=0)
    digits, digit = load_digits(return_X_y=True)
    layouts = {
        "Synthetic, shuffled": (synthetic, 5),
        "Synthetic, sorted by a feature": (synthetic[synthetic[:, 0].argsort()], 5),
        "Synthetic, all outliers in one chunk": (synthetic[bad.argsort()], 5),
        "Digits, 10 components": (digits, 10),
        "Digits sorted by class, 10 components": (digits[digit.argsort()], 10),
        "Digits sorted by class, 13 components": (digits[digit.argsort()], 13),
    }
    with cluster():
        for name, (X, d) in layouts.items():
            one, many = RGDR(d).fit(X), DaskRGDR(d).fit(da.from_array(X, (-(-len(X) // 8), -1)))
            same = np.mean(one.outlier_map(X).flags == many.to_local().outlier_map(X).flags)
            yield [name, _angle(one, many), f"{same:.1%}"]


def scheduling_rows() -> Iterator[list[str]]:
    """An iteration with next to no arithmetic, over 100 worker threads."""
    X, _, _ = make_subspace_outliers(20_000, 64, 10, random_state=0)
    arrays = {"X": X, "D": softmax(X[:, :10], axis=1)}
    with cluster(threads=50):
        for name, (_, cls, parameters) in MODELS.items():
            fit = timed_fit(cls(**parameters), lambda key: da.from_array(arrays[key], (200, -1)))
            yield [name, f"{1e3 * fit['iteration']:.0f}", f"{fit['sent'] / 1024:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.cluster", description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[2_000_000])
    parser.add_argument("--driver-mib", type=int, default=900, help="the driver's memory limit")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--tiny", action="store_true", help="only RobustPCA's fit, on 2,000 rows")
    args = parser.parse_args()
    sizes, allowed = ([2000], 1 << 40) if args.tiny else (args.rows, args.driver_mib * MIB)
    header = ["Model, rows", "Files, MiB", "Driver", "Largest worker", "One process"]
    header += ["Fit, s", "Iteration, ms", "KiB an iteration", "Difference"]
    if "scaling" in args.tables:
        models = ["RobustPCA"] if args.tiny else list(MODELS)
        rows = [row for n in sizes for row in scaling_rows(n, allowed, models)]
        print(markdown(header, rows), end="\n\n")
    if "partition" in args.tables and not args.tiny:
        print(markdown(["Rows", "Angle", "Same flag"], partition_rows()), end="\n\n")
    if "scheduling" in args.tables and not args.tiny:
        print(markdown(["Model", "ms an iteration", "KiB an iteration"], scheduling_rows()))


if __name__ == "__main__":
    main()
