"""The records of the graph kernels."""

from __future__ import annotations

from typing import NamedTuple

from steadfit._typing import Array


class Neighbors(NamedTuple):
    """One row a point, ordered by squared distance and then by id."""

    ids: Array
    distances: Array


class Laplacian(NamedTuple):
    """diag(degrees) minus a CSR matrix, in which an entry may be stored twice."""

    starts: Array
    columns: Array
    values: Array
    degrees: Array
