"""Random rows that are the same in any order of the table, any units and any split."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from steadfit._robust.constants import MOST_SORTED_ROWS
from steadfit._robust.order import key_count, sort_keys, sort_roughly, sort_rows
from steadfit._runtime import InMemory, Result, RowBlock, Shards, stack_rows
from steadfit._typing import Array


class Sampler:
    """Draws up to `most` ranks of the sorted rows, once. A sample is the first few of them."""

    def __init__(self, blocks: Shards[RowBlock], most: int, rng: np.random.Generator) -> None:
        firsts, counts, n_keys = zip(*blocks.gather(_shape), strict=True)
        self._blocks, self._firsts = blocks, firsts
        self._starts, n = np.cumsum([0, *counts]), sum(counts)
        self.n_rows: int = n
        if n > MOST_SORTED_ROWS:
            self.positions = rng.choice(n, min(most, n), replace=False)
            return
        # Each rank draws its own lot, so rows with no values, which sort last, move no other.
        lots = rng.random(n)
        ranks = np.argpartition(lots, most)[:most] if most < n else np.arange(n)
        ranks = ranks[sort_roughly(lots[ranks])[0]]
        self.positions = sort_rows(self._keys, n, max(n_keys), ranks)[0][ranks]

    def rows(self, size: int) -> Any:
        """At most `size` rows in float64, in random order."""
        parts, places = self.apply(size, _itself)
        return stack_rows(parts)[places] if len(parts) > 1 else stack_rows(parts)

    def apply(
        self, size: int, function: Callable[..., Result], *args: Any
    ) -> tuple[list[Result], Array]:
        """function(rows, *args) for each block's part of a sample, computed where the block is.

        Also the order that turns the joined parts into the sample.
        """
        by_block, places = self._by_block(self.positions[:size])
        return self._blocks.gather(_on_rows, by_block, function, args), places

    def _keys(self, rows: Array | None, start: int, stop: int) -> Array:
        if rows is None:
            return np.concatenate(self._blocks.gather(_keys, None, start, stop))
        by_block, places = self._by_block(rows)
        return np.concatenate(self._blocks.gather(_keys, by_block, start, stop))[places]

    def _by_block(self, rows: Array) -> tuple[dict[int, Array], Array]:
        places = np.arange(len(rows))
        if len(self._firsts) == 1:
            return {self._firsts[0]: rows}, places
        ascending = np.argsort(rows)
        places[ascending] = np.arange(len(rows))
        parts = np.split(rows[ascending], np.searchsorted(rows[ascending], self._starts[1:-1]))
        within = (part - start for part, start in zip(parts, self._starts, strict=False))
        return dict(zip(self._firsts, within, strict=True)), places


def shuffled_rows(X: Any, size: int, rng: np.random.Generator) -> Array:
    """The positions of a `Sampler`'s rows, for a dense or CSR matrix in memory."""
    return Sampler(InMemory(RowBlock(X)), size, rng).positions


def _shape(block: RowBlock) -> tuple[int, int, int]:
    return block.first_row, block.X.shape[0], key_count(block.X)


def _keys(block: RowBlock, by_block: dict[int, Array] | None, start: int, stop: int) -> Array:
    return sort_keys(block.X, None if by_block is None else by_block[block.first_row], start, stop)


def _on_rows(
    block: RowBlock,
    by_block: dict[int, Array],
    function: Callable[..., Result],
    args: tuple[Any, ...],
) -> Result:
    X, rows = block.X, by_block[block.first_row]
    is_plain = isinstance(X, np.ndarray) and X.flags.c_contiguous
    return function(X.take(rows, axis=0) if is_plain else X[rows], *args)


def _itself(X: Any) -> Any:
    return X
