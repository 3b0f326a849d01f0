"""Threads of our own, which stop when their caller does."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from steadfit._runtime.blas import single_threaded_blas

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(threading.local):
    abandoned: tuple[threading.Event, ...] = ()  # one for each map that this thread works under


_this_thread = _ThisThread()


def raise_if_abandoned() -> None:
    """End a worker whose caller has failed or was interrupted. Kernels and solvers call this."""
    for event in _this_thread.abandoned:
        if event.is_set():
            raise CancelledError


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int = 0
) -> Iterator[Result]:
    """Like `map`, in order, on `threads` threads at a time, none of which outlives the iterator.

    Up to `ahead` more results may wait for the consumer, which evens out tasks of unequal length.
    An executor would refuse work once the main thread has ended, and would delay the exit.
    """
    if threads == 1:
        yield from map(function, items)
        return
    free_threads, abandoned = threading.Semaphore(threads), threading.Event()
    enclosing = _this_thread.abandoned

    def work(item: Item, outcome: Future[Result]) -> None:
        _this_thread.abandoned = (*enclosing, abandoned)
        with free_threads, single_threaded_blas:
            try:
                raise_if_abandoned()
                outcome.set_result(function(item))
            except BaseException as error:
                outcome.set_exception(error)

    pending: deque[tuple[threading.Thread, Future[Result]]] = deque()
    try:
        for item in items:
            outcome: Future[Result] = Future()
            pending.append((threading.Thread(target=work, args=(item, outcome)), outcome))
            pending[-1][0].start()
            if len(pending) > threads + ahead:
                yield _take_oldest(pending)
        while pending:
            yield _take_oldest(pending)
    finally:
        abandoned.set()
        for thread, _ in pending:
            if thread.is_alive():
                thread.join()


def _take_oldest(pending: deque[tuple[threading.Thread, Future[Any]]]) -> Any:
    thread, outcome = pending[0]
    result = outcome.result()
    thread.join()
    pending.popleft()
    return result
