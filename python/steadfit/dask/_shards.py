"""Shards that live on a cluster's workers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, Future, get_client, wait

from steadfit._runtime import Part, Result, Shards, add_fieldwise, single_threaded_blas


class _OnEachPart:
    """A task, opaque so that Dask does not search its arguments for nested tasks."""

    def __init__(
        self, function: Callable[..., Any], args: tuple[Any, ...], then: Callable[..., Any]
    ) -> None:
        self.function, self.args, self.then = function, args, then

    def __call__(self, group: list[Any]) -> Any:
        with single_threaded_blas:
            return self.then([self.function(part, *self.args) for part in group])


class OnCluster(Shards[Part]):
    """Parts in groups, one a worker thread, so that messages do not grow with the rows.

    Each group is a future with its history in the scheduler, which rebuilds it if a worker dies.
    """

    def __init__(self, client: Client, groups: list[Future]) -> None:
        self.client = client
        self.groups = groups

    def _submit(
        self, function: Callable[..., Any], args: tuple[Any, ...], then: Callable[..., Any]
    ) -> list[Future]:
        task = _OnEachPart(function, args, then)
        return self.client.map(task, self.groups, key=f"steadfit{function.__name__}", pure=False)

    def _results(self, futures: list[Future]) -> list[Any]:
        try:
            return list(self.client.gather(futures))
        except (ValueError, TypeError):
            wait(futures)
        # Raise the error of the first bad row, not of the fastest worker.
        return [future.result() for future in futures]

    def map(self, function: Callable[..., Result], *args: Any) -> OnCluster[Result]:
        return OnCluster(self.client, self._submit(function, args, list))

    def gather(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return [
            result
            for group in self._results(self._submit(function, args, list))
            for result in group
        ]

    def total(self, function: Callable[..., Any], *args: Any) -> tuple[Any, ...]:
        return add_fieldwise(self._results(self._submit(function, args, add_fieldwise)))

    def as_array(self, chunks: Sequence[int], trailing: tuple[int, ...]) -> da.Array:
        """The parts, which are float64 arrays with `chunks` rows each, as one Dask array."""
        sizes = [
            sum(chunks[i] for i in members) for members in group_chunks(chunks, len(self.groups))
        ]
        stacked = self._submit(np.asarray, (), np.concatenate)
        wait(stacked)  # or closing the client after a fit would cancel tasks, and log each one
        return da.concatenate(
            [
                da.from_delayed(future, (size, *trailing), np.float64)
                for future, size in zip(stacked, sizes, strict=True)
            ]
        )


def group_chunks(chunks: Sequence[int], count: int) -> list[range]:
    """Cut the chunks into `count` runs, none empty, of about equal numbers of rows."""
    ends = np.cumsum(chunks)
    cuts = [0]
    for group in range(1, count):
        even = int(np.abs(ends - ends[-1] * group / count).argmin()) + 1
        cuts.append(min(max(even, cuts[-1] + 1), len(chunks) - (count - group)))
    return [range(first, last) for first, last in zip(cuts, [*cuts[1:], len(chunks)], strict=True)]


def _worker_threads(client: Client) -> dict[str, int]:
    """The threads of each worker, once there is one."""
    while not (threads := client.nthreads()):
        # An adaptive cluster starts a worker only for a task, and may retire it right after.
        client.submit(int, pure=False).result()
    return threads


def distribute(*arrays: da.Array) -> OnCluster[tuple[Any, ...]]:
    """Load arrays with equal row chunks. A part is (its first row, its block of each array)."""
    try:
        client = get_client()
    except ValueError:
        raise ValueError(
            "Fitting with Dask needs a distributed.Client. Create one first: Client() starts a "
            "local cluster, and Client(address) joins an existing one."
        ) from None
    threads = _worker_threads(client)
    slots = [
        worker
        for turn in range(max(threads.values()))
        for worker in sorted(threads)
        if turn < threads[worker]
    ]
    chunks = arrays[0].chunks[0]
    starts = np.cumsum([0, *chunks]).tolist()
    blocks = [array.to_delayed().ravel() for array in arrays]
    groups = []
    for members, worker in zip(
        group_chunks(chunks, min(len(slots), len(chunks))), slots, strict=False
    ):
        parts = dask.delayed(list)(
            [(starts[i], *(column[i] for column in blocks)) for i in members]
        )
        groups.append(client.compute(parts, workers=[worker], allow_other_workers=True))
    return OnCluster(client, groups)
