"""How a fit finds its neighbours: exactly, or by improving the lists it has."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit._backend import Kernels
from steadfit._backend.types.graph import Neighbors
from steadfit._typing import Array

# With neighbors="auto", the search is approximate from this many rows.
APPROXIMATE_FROM_ROWS = 20_000
_LEAF_ROWS = 512
_FIRST_ROUNDS = 4
# Neighbours of neighbours cost three times what a new tree's leaves do.
_TWO_HOPS_EVERY = 4


class Search(NamedTuple):
    width: int  # neighbours a row
    approximate: bool
    seed: int

    def _leaves(self, n_rows: int) -> int:
        leaves = n_rows // max(_LEAF_ROWS, 4 * self.width) if self.approximate else 1
        return 1 << max(leaves.bit_length() - 1, 0)

    def _tree_order(self, Z: Array, step: int, kernels: Kernels) -> Array:
        picks = np.random.default_rng([self.seed, step]).random((self._leaves(len(Z)) - 1, 2))
        return kernels.tree_order(Z, picks)

    def memory_order(self, Z: Array, kernels: Kernels) -> Array | None:
        """An order of the rows that puts neighbours near each other in memory, if that matters."""
        return self._tree_order(Z, 0, kernels) if self._leaves(len(Z)) > 1 else None

    def first(self, Z: Array, kernels: Kernels) -> Neighbors:
        n = len(Z)
        if self._leaves(n) == 1:
            return kernels.nearest_neighbors(Z, self.width)
        ids = (
            np.arange(n, dtype=np.int32)[:, None] + np.arange(1, self.width + 1, dtype=np.int32)
        ) % n
        found = kernels.improve_neighbors(
            Z, ids, np.arange(n, dtype=np.int32), self._leaves(n), False
        )
        for step in range(_FIRST_ROUNDS):
            found = self._improve(Z, found.ids, 1 + step, step > 0, kernels)
        return found

    def update(self, Z: Array, previous: Array, iteration: int, kernels: Kernels) -> Neighbors:
        """Never worse than the previous neighbours, which is what keeps J from rising."""
        if self._leaves(len(Z)) == 1:
            return kernels.nearest_neighbors(Z, self.width, hints=previous)
        two_hops = iteration % _TWO_HOPS_EVERY == 0
        return self._improve(Z, previous, 1 + _FIRST_ROUNDS + iteration, two_hops, kernels)

    def _improve(
        self, Z: Array, ids: Array, step: int, two_hops: bool, kernels: Kernels
    ) -> Neighbors:
        order = self._tree_order(Z, step, kernels)
        return kernels.improve_neighbors(Z, ids, order, self._leaves(len(Z)), two_hops)
