"""What solvers know of where rows live. `steadfit.dask` keeps them on a cluster instead."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp

from steadfit._typing import Array

Part = TypeVar("Part")
Part_co = TypeVar("Part_co", covariant=True)
Result = TypeVar("Result")


class Shards(ABC, Generic[Part_co]):
    """Parts of a data set, in row order. Functions must be pure: a lost part is computed again."""

    @abstractmethod
    def map(self, function: Callable[..., Result], *args: Any) -> Shards[Result]:
        """function(part, *args) for each part, left where the part is."""

    @abstractmethod
    def gather(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """function(part, *args) for each part, brought here."""

    @abstractmethod
    def total(self, function: Callable[..., Any], *args: Any) -> tuple[Any, ...]:
        """The fieldwise sum of the tuples function(part, *args), in a fixed order."""


class InMemory(Shards[Part]):
    """A single part, in this process."""

    def __init__(self, part: Part) -> None:
        self.part = part

    def map(self, function: Callable[..., Result], *args: Any) -> InMemory[Result]:
        return InMemory(function(self.part, *args))

    def gather(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return [function(self.part, *args)]

    def total(self, function: Callable[..., Any], *args: Any) -> tuple[Any, ...]:
        return function(self.part, *args)


def add_fieldwise(records: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    return functools.reduce(lambda a, b: tuple(x + y for x, y in zip(a, b, strict=True)), records)


def draw_rows(counts: dict[int, int], size: int, rng: np.random.Generator) -> dict[int, Array]:
    """Draw at most `size` rows from parts with the given counts; return positions within each.

    The draw depends on the total alone, so it is the same however the rows are split.
    """
    total = sum(counts.values())
    drawn = np.sort(rng.choice(total, size, replace=False)) if total > size else np.arange(total)
    starts = np.cumsum([0, *counts.values()])
    cuts = np.searchsorted(drawn, starts)
    return {key: drawn[cuts[i] : cuts[i + 1]] - starts[i] for i, key in enumerate(counts)}


def stack_rows(blocks: list[Any]) -> Any:
    """Stack dense or CSR blocks, as float64."""
    if sp.issparse(blocks[0]):
        return sp.csr_matrix(sp.vstack(blocks), dtype=np.float64)
    return np.concatenate(blocks, dtype=np.float64)


class RowBlock(NamedTuple):
    """Consecutive rows of the user's X: float32, float64 or CSR."""

    X: Any
    first_row: int = 0
