"""The records of the graph kernels."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._typing import Array

# The points in a leaf of `tree_order`, and the branches of each node above; kGroupSize in C++.
GROUP_SIZE = 32


class Neighbors(NamedTuple):
    """One row a point, ordered by squared distance and then by id."""

    ids: Array
    distances: Array


class Edges(NamedTuple):
    """Row i of the adjacency matrix A holds strengths[i] at the columns ids[i]."""

    ids: Array
    strengths: Array  # S * C: each edge's share times its robust weight


class EdgeRule(NamedTuple):
    """How a row chooses its edges: the arguments of `connect`."""

    candidates: Array
    squared_scale: float
    ridge: float
